//! A recorded run, read back.

use deliberation_core::answer::{Answer, Totals};
use deliberation_core::change::Change;
use deliberation_core::config::Retention;
use deliberation_core::consensus::report::Report;
use deliberation_core::debate::Matrix;
use deliberation_store::{RunRecord, RunState};
use jiff::Timestamp;
use serde::Serialize;

use super::{Error, Service};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown {
    pub run_id: String,
    pub tool: String,
    pub created_at: Timestamp,
    /// How it ended, or `running`, or `interrupted` if its process died first.
    pub state: String,
    pub expert: Option<String>,
    pub workspace: String,
    /// `None` once the text has expired, or if it was never stored.
    pub question: Option<String>,
    pub results: Vec<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consensus: Option<Report>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debate: Option<Matrix>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    pub redactions: u32,
    pub ms: Option<u64>,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Service {
    /// By the start of a run's id, or by a thread id; with neither, the latest.
    pub async fn show(&self, name: Option<String>) -> Result<Shown, Error> {
        // A broken config says nothing on how long records are kept, so only dated text expires then.
        let retention = self.config_from_file().ok().flatten().map_or(Retention::OneDay, |config| config.retention);
        self.recorder.submit(move |store| store.prune(retention, Timestamp::now()));
        let missing = match &name {
            Some(name) => format!("No recorded run has the id `{name}`."),
            None => "No run has been recorded yet.".to_owned(),
        };
        let found = self.recorder.submit(move |store| store.find_run(name.as_deref(), Timestamp::now())).done().await;
        let RunRecord { start, state, mut texts, calls } = match found {
            Err(error @ deliberation_store::Error::Ambiguous(_)) => return Err(Error::Argument(format!("{error}."))),
            found => found?.ok_or(Error::Argument(missing))?,
        };
        let (state, ms) = match state {
            RunState::Running => ("running".into(), None),
            RunState::Interrupted => ("interrupted".into(), None),
            RunState::Finished { outcome, ms } => (outcome, Some(ms)),
        };
        let results: Vec<Answer> = calls.into_iter().map(|call| call.answer).collect();
        Ok(Shown {
            run_id: start.id,
            tool: start.tool,
            created_at: start.started_at,
            state,
            expert: start.expert,
            workspace: start.workspace,
            question: texts.remove("prompt"),
            consensus: texts.get("consensus").and_then(|report| serde_json::from_str(report).ok()),
            debate: texts.get("debate").and_then(|matrix| serde_json::from_str(matrix).ok()),
            change: texts.get("change").and_then(|change| serde_json::from_str(change).ok()),
            totals: Totals::of(&results),
            results,
            redactions: start.redactions,
            ms,
        })
    }
}
