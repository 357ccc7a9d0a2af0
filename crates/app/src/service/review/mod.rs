//! `review`: any change, checked by the engine that the council uses.

pub(super) mod engine;
pub mod reading;
mod reviewers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deliberation_core::config::Config;
use deliberation_core::node::map_strings;
use deliberation_core::packet::Attachment;
use deliberation_core::request::Request;
use deliberation_core::review::packet::Subject;
use deliberation_core::review::reviewers::Bench;
use deliberation_core::review::{Kind, Review};
use deliberation_store::{Lifetime, Text};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::engine::Assignment;
use super::brief::Contents;
use super::dry_run::{DryRun, Packet};
use super::panel::SeatReport;
use super::run::{Caller, Summary};
use super::{Error, Service};
use crate::workspace::gate::{Gate, admit_from_person};
use crate::workspace::git::library::Library;
use crate::workspace::git::scope::{Change, Scope};
use crate::workspace::git::snapshot::Project;
use crate::workspace::git::withheld::Withheld;
use crate::workspace::{Workspace, specs, text};

/// Some fifty calls to each reviewer. Past it, the range is most likely wrong.
const MOST_DIFF_BYTES: usize = 5_000_000;

#[derive(Serialize, Deserialize)]
pub struct Commission {
    pub scope: Scope,
    /// A file, or the requirements themselves.
    pub accept: Option<String>,
    /// A person may name a file anywhere; a model, only one that it could attach.
    pub is_from_person: bool,
    pub is_deep: bool,
    #[serde(skip)]
    pub cwd: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct Reviewed {
    #[serde(flatten)]
    pub review: Review,
    /// The outcome in words, with whatever qualifies it.
    pub message: String,
    /// What each seat opened, and what it did without.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<reading::Reading>,
    pub redactions: usize,
    #[serde(flatten)]
    pub summary: Summary,
    /// The files that findings cite, masked, for showing the code around them.
    #[serde(skip)]
    pub sources: HashMap<String, Arc<str>>,
}

impl Reviewed {
    pub fn is_useful(&self) -> bool {
        !self.review.reviewers.is_empty() || !self.review.findings.is_empty()
    }
}

impl Service {
    pub async fn review(&self, commission: Commission, caller: &Caller) -> Result<Reviewed, Error> {
        let mut arguments = json!(commission);
        let prepared = caller.cancel.run_until_cancelled(self.prepare_review(commission, caller)).await;
        let (assignment, mut library) = prepared.ok_or(Error::Cancelled)??;
        let retention = assignment.config.retention;
        let reviewed = self.examine(assignment, &mut library, caller).await?;
        map_strings(&mut arguments, &mut |text| library.redactor.mask(text).into_owned());
        let (id, text) =
            (reviewed.summary.run_id.clone(), Text::new("arguments", arguments.to_string(), Lifetime::Record));
        self.recorder.submit(move |store| store.add_texts(&id, &[text], retention, Timestamp::now()));
        Ok(reviewed)
    }

    pub async fn review_dry_run(&self, commission: Commission, caller: &Caller) -> Result<DryRun, Error> {
        let (mut assignment, mut library) = self.prepare_review(commission, caller).await?;
        let (packet, requests, redactions) = assignment.lay_out(&mut library.redactor);
        let Assignment { reviewers, config, .. } = &assignment;
        let report = |seat, request: &Request| SeatReport {
            input_usd: self.input_price(seat, request.estimated_tokens()),
            ..self.report(seat, &reviewers.rests, caller.host.as_ref())
        };
        let packets = packet.parts.iter().zip(requests).map(|(part, request)| Packet {
            seats: reviewers.seats.iter().map(|seat| report(seat, &request)).collect(),
            bytes: request.bytes(),
            estimated_tokens: request.estimated_tokens(),
            instructions: request.instructions,
            text: Arc::clone(&part.text),
        });
        let skipped = packet.skipped.iter().map(|skipped| format!("{} is skipped ({})", skipped.file, skipped.why));
        let missing = reviewers.missing.iter().map(|setback| setback.message.clone());
        let warnings = config
            .warnings
            .iter()
            .cloned()
            .chain(assignment.subject.warnings())
            .chain(missing)
            .chain(skipped)
            .collect();
        let contents = Contents { redactions, ..Contents::default() };
        Ok(DryRun { dry_run: true, packets: packets.collect(), contents, warnings })
    }

    async fn prepare_review(&self, commission: Commission, caller: &Caller) -> Result<(Assignment, Library), Error> {
        let config: Arc<Config> = self.config().await?;
        let workspace = self.workspace(commission.cwd.as_deref())?;
        let project = Project { environment: &self.environment, top: &workspace.top };
        let (mut specs, mut withheld) = (Vec::new(), None);
        if let Some(spec) = &commission.accept {
            let withheld = withheld.insert(project.withheld().await);
            specs.push(self.spec(spec, commission.is_from_person, &workspace, withheld).await?);
        }
        let kind = if specs.is_empty() { Kind::Bugs } else { Kind::Acceptance };
        let bench = Bench::of(kind, commission.is_deep);
        let reviewers = self.reviewers(&config, bench, caller.host.as_ref()).await?;
        let mut library = Library::new(self.redactor(&config, &reviewers.seats).await);
        let Change { edits, before, after } = project.change(&commission.scope, &mut library).await?;
        let guidelines = project.guidelines(&before, &edits, &mut library).await?;
        let (files, mut skipped) = library.changes(&edits);
        let texts = specs.iter().map(|spec| &spec.text);
        let (images, unattached) =
            withheld.map(|withheld| specs::images_named_in(texts, &workspace, &withheld, &edits)).unwrap_or_default();
        skipped.extend(unattached);
        let assignment = Assignment {
            tool: "review",
            subject: Subject { kind, files, skipped, guidelines, specs, ..Subject::default() },
            rejected: Vec::new(),
            workspace: workspace.whole_project(),
            after,
            images,
            reviewers,
            config,
            most_diff_bytes: MOST_DIFF_BYTES,
            deadline: None,
            lifetime: Lifetime::Answer,
        };
        Ok((assignment, library))
    }

    async fn spec(
        &self,
        spec: &str,
        is_from_person: bool,
        workspace: &Workspace,
        withheld: &Withheld,
    ) -> Result<Attachment, Error> {
        let refused = |why: String| Error::Argument(format!("Cannot read the specification `{spec}`: {why}."));
        let path = match spec.starts_with('~') {
            true => self.environment.absolute(Path::new(spec)),
            false => workspace.root.join(spec),
        };
        let is_prose = spec.trim().contains(char::is_whitespace) && !spec.ends_with(".md") && !spec.ends_with(".txt");
        if is_prose && !path.exists() {
            return Ok(Attachment { path: "the request".into(), text: spec.to_owned() });
        }
        let admitted = match is_from_person {
            true => admit_from_person(&self.environment, &path).await,
            false => Gate::new(&workspace.whole_project(), withheld).admit(&path).map(drop),
        };
        admitted.map_err(|refusal| refused(refusal.to_string()))?;
        let text = text::read_file(&path, specs::MOST_BYTES).and_then(text::Decoded::whole);
        let text = text.map_err(|error| refused(error.to_string()))?;
        if text.trim().is_empty() {
            return Err(refused("it is empty".into()));
        }
        Ok(Attachment { path: spec.to_owned(), text })
    }
}
