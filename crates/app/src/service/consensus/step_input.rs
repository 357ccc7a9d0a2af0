//! What a host gives in one step of a consensus, and what that does to the state.

use deliberation_core::consensus::{Consensus, Decision, Edit, Stage, StepError};
use deliberation_core::limits;
use deliberation_core::reply::vote::Verdict;
use deliberation_core::secrets::Redactor;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::service::Error;
use crate::service::brief::Question;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    pub(super) action: String,
    pub(super) session_id: Option<String>,
    round: Option<u32>,
    pub(super) max_rounds: Option<u32>,
    blind_verdict: Option<String>,
    verdict: Option<String>,
    decisions: Vec<Decision>,
    revised_plan: Option<String>,
    edits: Vec<Edit>,
    #[serde(flatten)]
    pub(super) question: Question,
}

/// Why a step was not taken. The loop is as it was.
#[derive(Debug, thiserror::Error)]
pub enum StepRefusal {
    #[error("Give the `sessionId` that `init` returned.")]
    MissingId,
    #[error("No open loop has this id: it has ended, or was last used over a day ago. Start again with `init`.")]
    Expired,
    #[error("unknown action: {0}")]
    UnknownAction(String),
    #[error(transparent)]
    Step(#[from] StepError),
    #[error(transparent)]
    Other(#[from] Error),
}

impl StepRefusal {
    pub fn envelope(&self) -> Value {
        let (error, key) = match self {
            Self::MissingId => ("missing-sessionId", "note"),
            Self::Expired => ("session-expired", "note"),
            Self::UnknownAction(_) => return json!({ "error": self.to_string() }),
            Self::Step(StepError::OutOfOrder { .. }) => ("unexpected-action-for-status", "detail"),
            Self::Step(_) | Self::Other(_) => ("step-failed", "detail"),
        };
        json!({ "error": error, key: self.to_string() })
    }
}

impl Step {
    /// All that the host wrote.
    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        let edits = self.edits.iter().flat_map(|edit| [&edit.find, &edit.replace]);
        let decisions = self.decisions.iter().flat_map(|decision| decision.description.iter().chain(&decision.reason));
        self.blind_verdict.iter().chain(&self.revised_plan).chain(edits).chain(decisions)
    }

    /// Whether the step goes on to ask the peers, and ends the loop if nobody raises anything.
    pub(super) fn runs_on(&self) -> bool {
        self.blind_verdict.is_some() && self.action != "record_blind"
    }
}

/// The host's own part of a step. Everything that it wrote is masked on the way in.
pub(super) fn apply(consensus: &mut Consensus, step: &Step, redactor: &mut Redactor) -> Result<(), StepRefusal> {
    let invalid = |why: String| StepRefusal::Step(StepError::Invalid(why));
    if let Some(round) = step.round.filter(|round| *round != consensus.round()) {
        return Err(invalid(format!("the loop is in round {}, not {round}", consensus.round())));
    }
    // A whole new plan is masked first, so that its secrets get the numbers that they had in the old one.
    let revised = step.revised_plan.as_deref().map(|plan| redactor.mask(plan).into_owned());
    let plan = revised.clone().unwrap_or_else(|| consensus.draft().to_owned());
    redactor.mask(&plan);
    let mut masked =
        |edit: &Edit| Edit { find: redactor.requote(&edit.find, &plan), replace: redactor.mask(&edit.replace).into() };
    let edits: Vec<Edit> = step.edits.iter().map(&mut masked).collect();
    let mut mask = |text: &str| redactor.mask(text).into_owned();
    if plan.len() + edits.iter().map(|edit| edit.replace.len()).sum::<usize>() > limits::PACKET_BYTES {
        return Err(invalid(format!("the plan passes the limit of {}", limits::describe_bytes(limits::PACKET_BYTES))));
    }

    match step.action.as_str() {
        "init" => {}
        "record_blind" => return Ok(consensus.record_blind(&mask(step.blind_verdict.as_deref().unwrap_or_default()))?),
        "dispatch_peers" if consensus.stage() == Stage::AwaitAdjudication => return Ok(()),
        "dispatch_peers" => return Ok(consensus.expect(Stage::AwaitPeers)?),
        "submit_adjudication" => {
            consensus.expect(Stage::AwaitAdjudication)?;
            let verdict = step.verdict.as_deref().and_then(|verdict| verdict.trim().parse::<Verdict>().ok());
            let verdict =
                verdict.ok_or_else(|| invalid("`verdict` must be APPROVE, REQUEST_CHANGES or REJECT".into()))?;
            let decisions: Vec<Decision> =
                step.decisions.iter().map(|decision| decision.clone().map_text(&mut mask)).collect();
            let revises = revised.is_some() || !edits.is_empty();
            consensus.adjudicate(verdict, &decisions, revises)?;
            if consensus.end().is_none() && (revises || step.blind_verdict.is_some()) {
                consensus.revise(revised.as_deref(), &edits)?;
            }
        }
        "submit_revision" => consensus.revise(revised.as_deref(), &edits)?,
        other => return Err(StepRefusal::UnknownAction(other.to_owned())),
    }
    if let Some(review) = step.blind_verdict.as_deref().filter(|_| consensus.end().is_none()) {
        consensus.record_blind(&mask(review))?;
    }
    Ok(())
}
