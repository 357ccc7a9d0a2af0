//! Going on from an earlier answer, on its seat or another.

mod keep;

use std::sync::Arc;

use deliberation_core::conversation::Resume;
use deliberation_core::digest::short_digest;
use deliberation_core::limits::{self, describe_bytes};
use deliberation_core::request::{Image, Request};
use deliberation_core::seat::Seat;
use deliberation_core::thread::{ShownImage, Thread};
use serde::Deserialize;

pub use self::keep::{InMemory, Scribe};
use super::ask::Planned;
use super::brief::{Brief, Question};
use super::{Error, Service};
use crate::workspace::media;

/// The arguments that say what to go on from, and with which model.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sequel {
    pub thread_id: Option<String>,
    /// In place of the seat's own.
    pub model: Option<String>,
}

/// A thread that is being continued.
pub(super) struct Earlier {
    id: String,
    pub thread: Thread,
    /// Whether the caller left the instructions to the thread.
    keeps_role: bool,
}

impl Service {
    /// Fills in from the thread what the caller left open. Its rights are not among that: `writes` is the caller's.
    pub(super) async fn recall(
        &self,
        sequel: &Sequel,
        question: &mut Question,
        seats: &mut Vec<String>,
        writes: bool,
    ) -> Result<Option<Earlier>, Error> {
        let Some(id) = sequel.thread_id.as_deref().map(|id| id.trim().to_owned()) else { return Ok(None) };
        let thread = self.thread(&id).await?;
        let origin = &thread.origin;
        if seats.is_empty() {
            seats.push(origin.seat.clone());
        }
        let cwd = question.cwd.get_or_insert_with(|| origin.workspace.clone());
        let is_open = |text: &Option<String>| text.as_deref().is_none_or(|text| text.trim().is_empty());
        let keeps_role = is_open(&question.expert) && is_open(&question.developer_instructions);
        if keeps_role {
            let is_still_there = self.setting(Some(cwd), origin.expert.as_deref()).await.is_ok();
            question.expert = origin.expert.clone().filter(|_| is_still_there);
            // An adviser's instructions forbid the changes that a writer's ask for.
            question.developer_instructions = (origin.wrote == writes).then(|| thread.instructions.to_string());
        }
        question.earlier = thread.turns.clone();
        Ok(Some(Earlier { id, thread, keeps_role }))
    }

    /// The seat's own conversation, if it still ends where the thread does. It is handed out once.
    pub(super) async fn take_conversation(&self, earlier: &Earlier, seat: &Seat, request: &Request) -> Option<Resume> {
        let resume = earlier.thread.resume_for(seat, &self.providers.setup(seat).ok()?, request)?;
        let id = earlier.id.clone();
        self.recorder.submit(move |store| store.take_conversation(&id)).done().await.ok()?.then_some(resume)
    }

    pub(super) async fn resume_where_possible(&self, earlier: &Earlier, tasks: &mut [Planned]) {
        for (seat, request, _) in tasks {
            if let Some(resume) = self.take_conversation(earlier, seat, request).await {
                Arc::make_mut(request).resume = Some(resume);
            }
        }
    }
}

impl Sequel {
    /// Puts the caller's model on the one seat that is asked, or the thread's on the thread's seat.
    pub(super) fn seat_model(&self, earlier: Option<&Earlier>, seats: &mut [Seat]) -> Result<(), Error> {
        let origin = earlier.map(|earlier| &earlier.thread.origin);
        let kept = origin.filter(|origin| matches!(seats, [seat] if seat.name == origin.seat));
        let Some(model) = self.model.as_deref().or(kept.and_then(|origin| origin.model.as_deref())) else {
            return Ok(());
        };
        let [seat] = seats else { return Err(Error::Argument("`model` needs exactly one seat.".into())) };
        if model.starts_with('-') || model.contains(char::is_control) {
            return Err(Error::Argument("Bad argument `model`: that is not a model's name.".into()));
        }
        if seat.model.as_deref() != Some(model) {
            // What the config says of the seat's own model does not hold for another.
            *seat = Seat { model: Some(model.into()), configured_family: None, context_tokens: None, ..seat.clone() };
        }
        Ok(())
    }
}

impl Earlier {
    /// Puts the thread's turns and images before each task's own.
    pub fn precede(&self, tasks: &mut [Planned], brief: &mut Brief) -> Result<(), Error> {
        let Thread { origin, turns, .. } = &self.thread;
        let unsent = |name| format!("{name} is not kept with the thread; attach it again if it is needed");
        brief.setting.warnings.extend(origin.documents.iter().map(unsent));
        let mut images = Vec::new();
        for shown in &origin.images {
            match read_again(shown) {
                Some(image) => images.push(image),
                None => {
                    brief.setting.warnings.push(format!("{} has changed or gone, and is not sent again", shown.label))
                }
            }
        }
        for (_, request, _) in tasks {
            let request = Arc::make_mut(request);
            request.turns.splice(..0, turns.iter().cloned());
            request.images.retain(|image| !images.contains(image));
            request.images.splice(..0, images.iter().cloned());
            request.web_search |= self.keeps_role && origin.web_search;
            request.isolation.clone_from(&origin.isolation);
            request.distrusts_workspace |= origin.distrusts_workspace;
            if request.bytes() > limits::PACKET_BYTES {
                let (size, limit) = (describe_bytes(request.bytes()), describe_bytes(limits::PACKET_BYTES));
                return Err(Error::Argument(format!("The thread has grown to {size}; the limit is {limit}.")));
            }
        }
        Ok(())
    }
}

/// Only the very bytes that have gone out before.
fn read_again(shown: &ShownImage) -> Option<Image> {
    let image = shown.path.is_file().then(|| media::image(&shown.path, &shown.label))??.ok()?;
    (short_digest(&image.bytes) == shown.digest).then_some(image)
}
