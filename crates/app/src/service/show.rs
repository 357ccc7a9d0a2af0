//! A recorded run, read back.

use deliberation_core::answer::{Answer, Totals};
use deliberation_core::change::Change;
use deliberation_core::consensus::report::Report;
use deliberation_core::debate::Matrix;
use deliberation_store::{RunRecord, RunState};
use jiff::Timestamp;
use serde::Serialize;

use super::history::details::Details;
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
    #[serde(flatten)]
    pub details: Details,
}

impl Service {
    /// By the start of a run's id, or by a thread id; with neither, the latest.
    pub async fn show(&self, name: Option<String>) -> Result<Shown, Error> {
        if name.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return Err(Error::Argument("The run's id is blank.".into()));
        }
        self.tidy();
        let missing = match &name {
            Some(name) => format!("No recorded run has the id `{name}`."),
            None => "No run has been recorded yet.".to_owned(),
        };
        let found = self.recorder.submit(move |store| store.find_run(name.as_deref(), Timestamp::now())).done().await;
        let RunRecord { start, state, mut texts, calls, annotations } = match found {
            Err(error @ deliberation_store::Error::Ambiguous(_)) => return Err(Error::Argument(format!("{error}."))),
            // A record that was not imported, or a store that was set aside, may be why.
            found => {
                found?.ok_or_else(|| Error::Argument([vec![missing], self.recorder.notices()].concat().join(" ")))?
            }
        };
        let ((state, ms), question) = (state_and_time(state), texts.remove("prompt"));
        let details = Details::new(annotations, &calls, texts, self.recorder.notices());
        let results: Vec<Answer> = calls.into_iter().map(|call| call.answer).collect();
        Ok(Shown {
            run_id: start.id,
            tool: start.tool,
            created_at: start.started_at,
            state,
            expert: start.expert,
            workspace: start.workspace,
            question,
            consensus: details.part("consensus"),
            debate: details.part("debate"),
            change: details.part("change"),
            details,
            totals: Totals::of(&results),
            results,
            redactions: start.redactions,
            ms,
        })
    }
}

pub(super) fn state_and_time(state: RunState) -> (String, Option<u64>) {
    match state {
        RunState::Running => ("running".into(), None),
        RunState::Interrupted => ("interrupted".into(), None),
        // An imported run has no length.
        RunState::Finished { outcome, ms } => (outcome, (ms > 0).then_some(ms)),
    }
}
