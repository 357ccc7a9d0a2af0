//! From a caller's arguments to the masked text that seats are given.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use deliberation_core::config::{Config, Retention};
use deliberation_core::experts::Expert;
use deliberation_core::limits::{self, describe_bytes};
use deliberation_core::packet::{self, Skipped};
use deliberation_core::repository::Repository;
use deliberation_core::request::{Document, Request, Turn};
use deliberation_core::seat::{Effort, KeySource, Route, Seat};
use deliberation_core::secrets::Redactor;
use deliberation_providers::disk::off_thread;
use deliberation_store::{Lifetime, Text};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::run::RunPlan;
use super::{Error, Service, merged};
use crate::workspace::Workspace;
use crate::workspace::attachments::{self, FileEntry, Gathered, Mode, renamed};
use crate::workspace::experts::Experts;
use crate::workspace::explore::Explorer;
use crate::workspace::gate::Gate;
use crate::workspace::git::snapshot::Project;
use crate::workspace::git::withheld::Withheld;

/// The arguments that every asking tool shares.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Question {
    pub prompt: String,
    pub expert: Option<String>,
    pub developer_instructions: Option<String>,
    pub cwd: Option<PathBuf>,
    pub reasoning_effort: Option<Effort>,
    #[serde(deserialize_with = "file_entries")]
    pub files: Vec<FileEntry>,
    /// Whether API seats may read the repository; unset, the config says.
    pub explore: Option<bool>,
    /// The turns of the thread that it goes on from.
    #[serde(skip)]
    pub earlier: Vec<Turn>,
}

impl Question {
    pub(super) fn require_prompt(&self) -> Result<(), Error> {
        let blank = || Error::Argument("There is no question: `prompt` is missing or blank.".into());
        if self.prompt.trim().is_empty() { Err(blank()) } else { Ok(()) }
    }
}

/// Models often write a bare path where an object belongs.
fn file_entries<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<FileEntry>, D::Error> {
    let entries = Option::<Vec<Value>>::deserialize(deserializer)?.unwrap_or_default();
    let entry = |entry| match entry {
        Value::String(path) => Ok(FileEntry { path: Some(path.into()), ..FileEntry::default() }),
        other => FileEntry::deserialize(other).map_err(serde::de::Error::custom),
    };
    entries.into_iter().map(entry).collect()
}

/// Where a question is asked, and as whom.
pub(super) struct Setting {
    pub workspace: Workspace,
    pub expert: Option<Expert>,
    pub warnings: Vec<String>,
}

impl Setting {
    pub fn expert_name(&self) -> Option<&str> {
        self.expert.as_ref().map(|expert| expert.name.as_str())
    }
}

pub(super) struct Brief {
    pub setting: Setting,
    pub prompt: Arc<str>,
    pub evidence: Evidence,
    pub contents: Contents,
    pub redactor: Redactor,
    /// All but the turns.
    request: Request,
    /// All that is needed, beside the prompt, to repeat the run.
    arguments: Value,
}

/// What went out besides the question.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Contents {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attached: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    pub redactions: usize,
}

/// The attachments, laid out to stand before the prompt.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Evidence {
    text: Arc<str>,
    /// From `orientation`, and so only for seats that cannot look around by themselves.
    is_overview: bool,
    pub file_sizes: Vec<usize>,
    /// What is left of `text` for a seat that gets some of the files as uploads.
    #[serde(skip)]
    beside_uploads: Option<Arc<str>>,
}

impl Evidence {
    pub fn goes_to(&self, seat: &Seat) -> bool {
        !self.text.is_empty() && (!self.is_overview || matches!(seat.route, Route::Http { .. }))
    }

    /// Seats for which this is the same get the same text.
    pub fn variant(&self, seat: &Seat) -> (bool, bool) {
        (self.goes_to(seat), self.beside_uploads.is_some() && seat.takes_documents())
    }

    /// The conversation as this seat gets it.
    pub fn before(&self, turns: &[Turn], seat: &Seat) -> Vec<Turn> {
        let mut turns = turns.to_vec();
        if let Some(first) = turns.first_mut().filter(|_| self.goes_to(seat)) {
            let text = self.beside_uploads.as_ref().filter(|_| seat.takes_documents()).unwrap_or(&self.text);
            first.text = [&**text, &first.text].concat().into();
        }
        turns
    }
}

impl Brief {
    pub fn request(&self, turns: Vec<Turn>) -> Request {
        Request { turns, ..self.request.clone() }
    }

    /// Adds arguments that are not the question's own.
    pub fn remember(&mut self, arguments: Value) {
        self.arguments = merged(self.arguments.take(), arguments);
    }

    pub fn run_plan<'a>(&'a self, tool: &'a str, config: &'a Config) -> RunPlan<'a> {
        let (redactor, texts) = (self.redactor.clone(), self.texts());
        RunPlan { tool, config, setting: &self.setting, redactor, texts, time_limit: None }
    }

    pub fn texts(&self) -> Vec<Text> {
        vec![
            Text::new("prompt", Arc::clone(&self.prompt), Lifetime::Record),
            Text::new("arguments", self.arguments.to_string(), Lifetime::Record),
            Text::new("instructions", Arc::clone(&self.request.instructions), Lifetime::Working),
            Text::new("evidence", Arc::clone(&self.evidence.text), Lifetime::Working),
        ]
    }
}

impl Service {
    pub(super) async fn setting(&self, cwd: Option<&Path>, expert: Option<&str>) -> Result<Setting, Error> {
        let workspace = self.workspace(cwd)?;
        let Some(name) = expert.filter(|name| !name.trim().is_empty()) else {
            return Ok(Setting { workspace, expert: None, warnings: Vec::new() });
        };
        let experts = Experts::find(&self.environment, &workspace);
        let expert = experts.load(name).await?;
        Ok(Setting { workspace, expert: Some(expert), warnings: experts.warnings() })
    }

    /// A redactor that also knows our own keys, those that `seats` get from a command among them.
    pub(super) async fn redactor(&self, config: &Config, seats: &[Seat]) -> Redactor {
        let from_variables = config.roster.members.iter().filter_map(|member| match &member.seat.key {
            KeySource::Variable { name, .. } => self.environment.get(name).map(str::to_owned),
            _ => None,
        });
        Redactor::new(
            &self.environment,
            self.providers.keys_from_commands(seats).await.into_iter().chain(from_variables),
        )
    }

    pub(super) async fn brief(
        &self,
        config: &Config,
        question: Question,
        mut setting: Setting,
        seats: &[Seat],
    ) -> Result<Brief, Error> {
        question.require_prompt()?;
        if !question.files.is_empty()
            && let Ok(own) = self.workspace(None)
            && own.root != setting.workspace.root
            && own.root.starts_with(&setting.workspace.root)
        {
            let root = setting.workspace.root.display();
            setting.warnings.push(format!("files are attached from {root}, above the folder that we were started in"));
        }
        let has_api_seat = seats.iter().any(|seat| matches!(seat.route, Route::Http { .. }));
        let overview_files = if question.files.is_empty() && question.earlier.is_empty() && has_api_seat {
            config.orientation_files
        } else {
            0
        };
        let keep_transcript = config.retention != Retention::Never;
        let mut redactor = self.redactor(config, seats).await;
        question.earlier.iter().for_each(|turn| redactor.reserve(&turn.text));
        let attaches = !question.files.is_empty() || overview_files > 0;
        let is_quick = !attaches && question.prompt.len() < 32 * 1024;
        let project = Project { environment: &self.environment, top: &setting.workspace.top };
        let withheld = if attaches { Some(project.withheld().await) } else { None };
        let explores = question.explore.unwrap_or(config.explores);
        let upload_above = seats.iter().any(Seat::takes_documents).then(|| {
            self.environment.get("GROK_INLINE_MAX_BYTES").and_then(|bytes| bytes.parse().ok()).unwrap_or(256 * 1024)
        });
        let work =
            move || compose(question, setting, withheld, redactor, (overview_files, upload_above), keep_transcript);
        let mut brief = if is_quick { work() } else { off_thread(work).await }?;
        brief.request.repository = explores.then(|| self.explorer(config, &brief.setting.workspace, &brief.redactor));
        Ok(brief)
    }

    /// The repository tools over the files on disk, for `Request::repository`.
    pub(super) fn explorer(&self, config: &Config, workspace: &Workspace, redactor: &Redactor) -> Arc<dyn Repository> {
        Arc::new(Explorer::new(&self.environment, workspace, redactor, config.explore_caps))
    }
}

fn compose(
    question: Question,
    mut setting: Setting,
    withheld: Option<Withheld>,
    mut redactor: Redactor,
    (overview_files, upload_above): (usize, Option<usize>),
    keep_transcript: bool,
) -> Result<Brief, Error> {
    let gate = withheld.as_ref().map(|withheld| Gate::new(&setting.workspace, withheld));
    let Gathered { attachments, images, mut documents, modes, skipped, warnings } = match gate {
        None => Gathered::default(),
        Some(gate) if overview_files == 0 => attachments::gather(gate, &question.files)?,
        Some(gate) => attachments::overview(gate, overview_files),
    };
    setting.warnings.extend(warnings);
    let evidence = packet::evidence(&attachments, &skipped);
    let file_sizes = attachments.iter().map(|file| file.text.len()).collect();
    let attached =
        attachments.iter().map(|file| file.path.clone()).chain(images.iter().map(|image| image.label.clone()));
    let attached = attached.chain(documents.iter().filter_map(Document::label_for_user)).collect();

    let own_instructions = question.developer_instructions.filter(|text| !text.trim().is_empty());
    let has_own_instructions = own_instructions.is_some();
    let instructions = own_instructions.or(setting.expert.as_ref().map(Expert::instructions)).unwrap_or_default();
    let bytes = instructions.len() + evidence.len() + question.prompt.len();
    if bytes > limits::PACKET_BYTES {
        let (size, limit) = (describe_bytes(bytes), describe_bytes(limits::PACKET_BYTES));
        return Err(Error::Argument(format!("The question and its files come to {size}; the limit is {limit}.")));
    }
    let [instructions, evidence, prompt] =
        redactor.mask_together([&instructions, &evidence, &question.prompt]).map(Arc::<str>::from);
    let (mut inline, not_text) = (Vec::new(), documents.len());
    for (file, (mode, filename)) in attachments.into_iter().zip(modes) {
        match upload_above {
            Some(most) if mode == Mode::Upload || (mode == Mode::Auto && file.text.len() > most) => {
                let (label, bytes) =
                    (renamed(&file.path, filename.as_deref()), redactor.mask(&file.text).as_bytes().into());
                documents.push(Document::Upload { label, bytes, is_text: true });
            }
            _ => inline.push(file),
        }
    }
    let beside_uploads =
        (documents.len() > not_text).then(|| redactor.mask(&packet::evidence(&inline, &skipped)).into());
    // A URL may be signed.
    let mut files = question.files;
    files
        .iter_mut()
        .filter_map(|entry| entry.file_url.as_mut())
        .for_each(|url| *url = redactor.clone().mask(url).into());
    let mut files = serde_json::to_value(files).unwrap_or_default();
    for entry in files.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        entry.retain(|_, value| !value.is_null());
    }
    let arguments = json!({
        "explore": question.explore,
        "expert": question.expert,
        "developerInstructions": has_own_instructions.then_some(&instructions),
        "reasoningEffort": question.reasoning_effort,
        "files": files,
    });
    let request = Request {
        instructions,
        effort: question.reasoning_effort,
        is_review: setting.expert.as_ref().is_some_and(|expert| expert.is_review),
        workspace: setting.workspace.root.clone(),
        keep_transcript,
        images,
        documents,
        web_search: setting.expert.as_ref().is_some_and(Expert::searches_the_web),
        ..Request::default()
    };
    let evidence = Evidence { text: evidence, is_overview: overview_files > 0, file_sizes, beside_uploads };
    let contents = Contents { attached, skipped, redactions: redactor.count() };
    Ok(Brief { setting, prompt, evidence, contents, redactor, request, arguments })
}
