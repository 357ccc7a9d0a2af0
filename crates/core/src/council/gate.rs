//! Whether the end of a turn is checked, and whether the agent is sent back. We count the checks, not the host.

use serde::{Deserialize, Serialize};

use super::claims::claims_done;
use super::settings::{Mode, Standing};
use crate::review::{Finding, Kind, Outcome, Review, Source};

const LONG_ANSWER: usize = 1500;

/// One chat's gate.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Gate {
    /// In this turn.
    checks: u32,
    /// The check that sent the agent back.
    sent_back: Option<Check>,
    pub open: Vec<Finding>,
    /// Each with the agent's reason.
    pub rejected: Vec<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub kind: Kind,
    pub is_deep: bool,
    pub is_recheck: bool,
}

impl Check {
    fn most_in_a_turn(self) -> u32 {
        if self.is_deep { 3 } else { 2 }
    }
}

/// What a turn did.
#[derive(Debug, Clone, Copy)]
pub struct Turn<'a> {
    /// It changed files, or earlier edits still wait for a review.
    pub has_edits: bool,
    pub has_committed: bool,
    pub answer: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Nothing,
    Check(Check),
    /// A check is called for, and the turn has had all that it may.
    Spent,
}

impl Gate {
    pub fn is_waiting_for_fixes(&self) -> bool {
        self.sent_back.is_some()
    }

    pub fn is_in_deep_review(&self) -> bool {
        self.sent_back.is_some_and(|check| check.is_deep)
    }

    /// For a message from the user. Those from hooks and plugins start no turn, or they could loop.
    pub fn start_turn(&mut self) {
        // What an agent says in a later turn is a new claim, even in the same words.
        self.rejected.retain(|finding| finding.evidence.as_ref().is_some_and(|cited| cited.source != Source::Agent));
        *self = Self { rejected: std::mem::take(&mut self.rejected), ..Self::default() };
    }

    pub fn next(&self, standing: Standing, turn: Turn<'_>) -> Step {
        let first = |kind, is_deep| Some(Check { kind, is_deep, is_recheck: false });
        let check = match (self.sent_back, standing.mode) {
            (Some(check), _) if !self.open.is_empty() || turn.has_edits => Some(Check { is_recheck: true, ..check }),
            (Some(_), _) => None,
            _ if standing.is_deep && turn.has_edits => first(Kind::Bugs, true),
            (_, Mode::Accept) if turn.has_edits || turn.has_committed || claims_done(turn.answer) => {
                first(Kind::Acceptance, false)
            }
            (_, Mode::Auto | Mode::Always) if turn.has_edits => first(Kind::Bugs, false),
            (_, Mode::Always) if turn.answer.chars().count() > LONG_ANSWER => first(Kind::Answer, false),
            _ => None,
        };
        match check {
            Some(check) if self.checks >= check.most_in_a_turn() => Step::Spent,
            Some(check) => Step::Check(check),
            None => Step::Nothing,
        }
    }

    /// Comes before the check, so that one which is killed has still been counted.
    pub fn count_check(&mut self) {
        self.checks += 1;
    }

    /// Whether the agent is sent back. If not, the turn ends.
    pub fn conclude(&mut self, check: Check, review: &Review) -> bool {
        self.let_go();
        if review.outcome == Outcome::Block && self.checks < check.most_in_a_turn() {
            (self.sent_back, self.open) = (Some(check), review.blocking().cloned().collect());
        }
        self.is_waiting_for_fixes()
    }

    /// Ends the wait for fixes, and returns what was still open.
    pub fn let_go(&mut self) -> Vec<Finding> {
        self.sent_back = None;
        std::mem::take(&mut self.open)
    }
}
