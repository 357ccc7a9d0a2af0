//! The record of past runs: listing, annotating, repeating and analysing them.

pub mod analyze;
mod changes;
pub mod details;
pub mod revisit;
mod session;
pub(super) mod upkeep;

use std::path::Path;

use deliberation_core::answer::Totals;
use deliberation_core::config::Retention;
use deliberation_core::limits::describe_bytes;
use deliberation_store::{Filter, Listed};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

pub use self::changes::Change;
use super::show::{Shown, state_and_time};
use super::{Error, Service};

const NOTE_BYTES: usize = 100 * 1024;

#[derive(Debug, Serialize)]
pub struct Listing {
    /// Newest first.
    pub runs: Vec<Entry>,
    /// Whether older runs match too.
    pub more: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub run_id: String,
    pub parent_id: Option<String>,
    pub tool: String,
    pub created_at: Timestamp,
    pub state: String,
    pub workspace: String,
    pub seats: Vec<String>,
    /// Its first characters, while the text is kept.
    pub question: Option<String>,
    pub ms: Option<u64>,
    #[serde(flatten)]
    pub totals: Totals,
}

impl From<Listed> for Entry {
    fn from(Listed { start, state, parent, seats, totals, question }: Listed) -> Self {
        let (state, ms) = state_and_time(state);
        let (run_id, created_at) = (start.id, start.started_at);
        let (tool, workspace) = (start.tool, start.workspace);
        Self { run_id, parent_id: parent, tool, created_at, state, workspace, seats, question, ms, totals }
    }
}

impl Service {
    /// `filter.repository` may be any folder in the repository, and `filter.seat` a record's id.
    pub async fn history(&self, mut filter: Filter) -> Result<Listing, Error> {
        self.tidy();
        // A repository or a seat that is gone is still in the record, under its full name.
        filter.repository = filter.repository.map(|folder| {
            let top = self.workspace(Some(Path::new(&folder))).map(|workspace| workspace.top);
            top.unwrap_or_else(|_| self.environment.absolute(Path::new(&folder))).display().to_string()
        });
        let seat = |name: &str| Some(self.config_on_disk().ok()?.roster.find(name).ok()?.name);
        filter.seat = filter.seat.map(|name| seat(&name).unwrap_or(name));
        let limit = filter.limit;
        filter.limit = limit.saturating_add(1);
        let listed = self.recorder.submit(move |store| store.list_runs(&filter, Timestamp::now())).done().await?;
        let more = listed.len() > limit;
        let runs = listed.into_iter().take(limit).map(Entry::from).collect();
        Ok(Listing { runs, more, warnings: self.recorder.notices() })
    }

    /// `judgements` say, by a finding's id, whether the user upholds it. Returns once all is committed.
    pub async fn annotate(&self, name: String, note: &str, judgements: Vec<(String, bool)>) -> Result<Shown, Error> {
        let config = self.config_on_disk()?;
        let refuse = |why: &str| Err(Error::Argument(format!("Cannot annotate `{name}`: {why}.")));
        let is_dismissed =
            |id: &str| judgements.iter().any(|(other, upheld)| !upheld && other.eq_ignore_ascii_case(id));
        if let Some((id, _)) = judgements.iter().find(|(id, upheld)| *upheld && is_dismissed(id)) {
            return Err(Error::Argument(format!("`{id}` cannot be both upheld and dismissed.")));
        }
        let note = Some(note).filter(|note| !note.trim().is_empty());
        match note {
            None if judgements.is_empty() => return refuse("the note is blank"),
            Some(_) if config.retention == Retention::Never => {
                return refuse("`sessions.persist` keeps text off the disk");
            }
            Some(note) if note.len() > NOTE_BYTES => {
                return refuse(&format!("the note passes the limit of {}", describe_bytes(NOTE_BYTES)));
            }
            _ => {}
        }
        let Shown { run_id: id, details: before, .. } = self.show(Some(name.clone())).await?;
        let mut redactor = self.redactor(&config, &[]).await;
        let note = note.map(|note| json!({ "note": redactor.mask(note), "at": session::iso(Timestamp::now()) }));
        let run = id.clone();
        let written =
            self.recorder.submit(move |store| store.annotate(&run, note.as_ref(), &judgements, Timestamp::now()));
        match written.done().await {
            Err(deliberation_store::Error::Refused(why)) => refuse(&why),
            written => {
                written?;
                let mut shown = self.show(Some(id)).await?;
                shown.details.warnings.splice(..0, before.warnings);
                Ok(shown)
            }
        }
    }
}
