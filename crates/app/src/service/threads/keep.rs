//! Keeps the thread of every answer: with its run in the store or, when no text may be stored, in memory.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use deliberation_core::answer::Answer;
use deliberation_core::config::Retention;
use deliberation_core::conversation::Conversation;
use deliberation_core::digest::short_digest;
use deliberation_core::packet::{self, Attachment};
use deliberation_core::request::{Document, Image, Request, Turn};
use deliberation_core::thread::{Isolation, Origin, Outline, Passages, ShownImage, Thread};
use deliberation_store::{Lifetime, Text};
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use crate::service::recorder::Pending;
use crate::service::run::{RunPlan, Task};
use crate::service::{Error, Service};

const KEPT_IN_MEMORY: Duration = Duration::from_hours(24);
const MOST_BYTES_IN_MEMORY: usize = 256 << 20;
/// The texts of a run that its first turn is made of.
const OPENING_PARTS: [&str; 3] = ["instructions", "evidence", "prompt"];

/// Oldest first.
#[derive(Default)]
pub struct InMemory(Mutex<VecDeque<(Instant, String, Thread)>>);

impl InMemory {
    fn fresh(&self) -> MutexGuard<'_, VecDeque<(Instant, String, Thread)>> {
        let mut threads = self.0.lock();
        let mut bytes = 0;
        let kept = threads.iter().rev().take_while(|(made, _, thread)| {
            bytes += thread.instructions.len() + thread.turns.iter().map(|turn| turn.text.len()).sum::<usize>();
            bytes <= MOST_BYTES_IN_MEMORY && made.elapsed() < KEPT_IN_MEMORY
        });
        let expired = threads.len() - kept.count();
        threads.drain(..expired);
        threads
    }
}

/// Writes down one run's threads.
pub struct Scribe {
    run: String,
    expert: Option<String>,
    workspace: PathBuf,
    retention: Retention,
    passages: Passages,
}

impl Scribe {
    /// `is_new` says that the plan's texts are about to be stored.
    pub(in crate::service) fn new(run: &str, plan: &RunPlan<'_>, is_new: bool) -> Self {
        let stored = plan.texts.iter().filter(|text| is_new && OPENING_PARTS.contains(&&*text.part));
        Self {
            run: run.to_owned(),
            expert: plan.setting.expert_name().map(str::to_owned),
            workspace: plan.setting.workspace.root.clone(),
            retention: plan.config.retention,
            passages: Passages(stored.map(|text| (text.part.to_string(), text.body.clone())).collect()),
        }
    }

    /// `answer` is masked.
    pub(in crate::service) fn keep(
        &mut self,
        service: &Service,
        Task { seat, request, .. }: Task<'_>,
        answer: &Answer,
        conversation: Option<Conversation>,
    ) -> Option<Pending<()>> {
        let id = answer.thread_id.clone()?;
        let origin = Origin {
            run: self.run.clone(),
            seat: seat.name.clone(),
            model: seat.model.clone(),
            route: answer.route.clone(),
            expert: self.expert.clone(),
            workspace: self.workspace.clone(),
            folder: request.workspace.clone(),
            wrote: request.writes(),
            isolation: match request.writes() && request.workspace != self.workspace {
                true => Some(Isolation { run: self.run.clone(), folder: request.workspace.clone() }),
                false => request.isolation.clone(),
            },
            web_search: request.web_search,
            distrusts_workspace: request.distrusts_workspace,
            images: request.images.iter().map(shown).collect(),
            documents: request.documents.iter().filter_map(Document::label_for_user).collect(),
            conversation,
        };
        let turns = turns_of(request).into_iter().chain([Turn::assistant(answer.text.as_str())]).collect();
        let thread = Thread { origin, instructions: request.instructions.clone(), turns };
        if self.retention == Retention::Never {
            service.threads.fresh().push_back((Instant::now(), id, thread));
            return None;
        }
        let known = self.passages.0.len();
        let outline = serde_json::to_string(&self.passages.outline(&id, &thread));
        let texts = self.passages.0[known..].iter().cloned().chain(outline.map(|outline| (id, outline.into())));
        let texts: Vec<_> = texts.map(|(part, body)| Text::new(part, body, Lifetime::Working)).collect();
        let (run, retention) = (self.run.clone(), self.retention);
        Some(service.recorder.submit(move |store| store.add_texts(&run, &texts, retention, Timestamp::now())))
    }
}

fn shown(image: &Image) -> ShownImage {
    ShownImage { path: image.path.clone(), label: image.label.clone(), digest: short_digest(&image.bytes) }
}

/// With text that was uploaded put back among the attachments, so that any seat can go on from them.
fn turns_of(request: &Request) -> Vec<Turn> {
    let uploads = request.documents.iter().filter_map(|document| match document {
        Document::Upload { label, bytes, is_text: true } => {
            Some(Attachment { path: label.clone(), text: String::from_utf8_lossy(bytes).into_owned() })
        }
        _ => None,
    });
    let (evidence, mut turns) = (packet::evidence(&uploads.collect::<Vec<_>>(), &[]), request.turns.clone());
    if let Some(last) = turns.last_mut().filter(|_| !evidence.is_empty()) {
        last.text = (evidence + &last.text).into();
    }
    turns
}

impl Service {
    pub(in crate::service) async fn thread(&self, id: &str) -> Result<Thread, Error> {
        if let Some((.., thread)) = self.threads.fresh().iter().find(|(_, kept, _)| kept == id) {
            return Ok(thread.clone());
        }
        let unknown = || {
            let why = "Give the whole `threadId` of an earlier answer";
            Error::UnknownThread(format!("There is no thread `{}`. {why}.", &id[..id.floor_char_boundary(64)]))
        };
        let name = uuid::Uuid::try_parse(id).map_err(|_| unknown())?.to_string();
        let run = self.recorder.submit(move |store| store.find_run(Some(&name), Timestamp::now())).done().await?;
        let run = run.ok_or_else(unknown)?;
        let call = run.calls.iter().find(|call| call.answer.thread_id.as_deref() == Some(id)).ok_or_else(unknown)?;
        let outline = run.texts.get(id).and_then(|outline| serde_json::from_str::<Outline>(outline).ok());
        outline.and_then(|outline| outline.fill(&run.texts, &call.answer.text)).ok_or_else(|| {
            Error::UnknownThread(format!(
                "The thread `{id}` has expired. A thread lasts 24 hours or, with `sessions.persist` false, as long as \
                 the process that made it."
            ))
        })
    }
}
