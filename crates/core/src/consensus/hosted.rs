//! The steps of a host that arbitrates. On an error, the state is as it was.

use serde::Serialize;

use super::issue::Decision;
use super::voter::{Ballot, Voter};
use super::{Consensus, Edit, End, plan};
use crate::reply::vote::{self, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    AwaitBlind,
    AwaitPeers,
    AwaitAdjudication,
    AwaitRevision,
    Converged,
    Unresolved,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StepError {
    #[error("the loop is at {found}, and this step needs {needed}")]
    OutOfOrder { found: Stage, needed: Stage },
    #[error("{0}")]
    Invalid(String),
}

impl Consensus {
    pub fn stage(&self) -> Stage {
        match self.end {
            Some(End::Agreed) => Stage::Converged,
            Some(_) => Stage::Unresolved,
            None if self.arbiter.is_due() => Stage::AwaitBlind,
            None if self.peers.is_empty() || self.peers.iter().any(Voter::is_due) => Stage::AwaitPeers,
            None if self.ruled.is_none() => Stage::AwaitAdjudication,
            None => Stage::AwaitRevision,
        }
    }

    pub fn expect(&self, needed: Stage) -> Result<(), StepError> {
        let found = self.stage();
        if found == needed { Ok(()) } else { Err(StepError::OutOfOrder { found, needed }) }
    }

    /// A verdict that cannot be read is recorded as it is; the host then has to state one in its ruling.
    pub fn record_blind(&mut self, review: &str) -> Result<(), StepError> {
        self.expect(Stage::AwaitBlind)?;
        if review.trim().is_empty() {
            return Err(StepError::Invalid("`blindVerdict` is blank: review the plan yourself first".into()));
        }
        let vote = vote::read(review, "");
        self.arbiter.ballot = vote.verdict.map_or(Ballot::Unreadable, Ballot::Cast);
        self.arbiter.vote = vote.clone();
        self.count(None, vote);
        Ok(())
    }

    /// Where nobody raised anything there is nothing to rule on, and the blind approval is the host's last word.
    pub fn end_if_clean(&mut self) {
        if self.stage() == Stage::AwaitAdjudication && self.is_agreed() {
            self.close_round();
        }
    }

    /// With `will_revise` the loop stays open, since nobody has approved the text that the host is about to give.
    pub fn adjudicate(&mut self, verdict: Verdict, decisions: &[Decision], will_revise: bool) -> Result<(), StepError> {
        self.expect(Stage::AwaitAdjudication)?;
        let mut ruled = Self { ruled: Some(verdict), ..self.clone() };
        ruled.decide(decisions, self.issues.len()).map_err(StepError::Invalid)?;
        if !will_revise && (ruled.is_agreed() || ruled.dead_end().is_some()) {
            ruled.close_round();
        }
        *self = ruled;
        Ok(())
    }

    /// With neither a plan nor edits, the next round reviews the same text with the host's reasons.
    pub fn revise(&mut self, revised: Option<&str>, edits: &[Edit]) -> Result<(), StepError> {
        self.expect(Stage::AwaitRevision)?;
        let base = revised.filter(|text| !text.trim().is_empty()).unwrap_or(&self.draft);
        self.revise_to(plan::apply(base, edits).map_err(StepError::Invalid)?);
        self.close_round();
        Ok(())
    }
}
