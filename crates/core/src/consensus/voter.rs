//! One reviewer, and what its answers do to the count.

use serde::{Deserialize, Serialize};

use super::report::Cast;
use super::thread::Thread;
use super::{Consensus, prompts};
use crate::answer::{Answer, AnswerError, UNNAMED_MODEL};
use crate::family;
use crate::outcome::{FailureKind, Status, Trail};
use crate::reply::issues::Objection;
use crate::reply::vote::{self, Verdict, Vote};
use crate::seat::Effort;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    /// `None` when it is not known, as for the host.
    pub model: Option<String>,
    pub family: Option<String>,
    /// The host's own CLI counts as the host's model, whatever it is set to run.
    pub is_hosts_cli: bool,
}

impl Identity {
    /// A model that is not known might be any of its family.
    pub fn may_be_same_model(&self, arbiter: &Self) -> bool {
        let is_same_family = self.family.is_some() && self.family == arbiter.family;
        let is_same_model = match (&self.model, &arbiter.model) {
            (Some(one), Some(other)) => family::may_be_one_model(one, other, is_same_family),
            _ => is_same_family,
        };
        is_same_model || (self.is_hosts_cli && arbiter.is_hosts_cli)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Voter {
    pub who: Identity,
    pub ballot: Ballot,
    pub thread: Thread,
    /// The last round that it was told about.
    pub told: u32,
    /// Its latest review.
    pub vote: Vote,
    pub effort: Option<Effort>,
    pub ms: u64,
    /// Of its latest review.
    pub trail: Trail,
}

/// Where a voter stands on this round's text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Ballot {
    Due,
    /// Asked once more, for the verdict alone.
    Clarifying,
    Cast(Verdict),
    Unreadable,
    Absent(AnswerError),
    /// It took over as arbiter.
    Promoted,
}

impl Voter {
    pub fn new(who: Identity, plan: &str) -> Self {
        let mut thread = Thread::default();
        thread.say(&prompts::review(plan));
        Self {
            who,
            ballot: Ballot::Due,
            thread,
            told: 1,
            vote: Vote::default(),
            effort: None,
            ms: 0,
            trail: Trail::default(),
        }
    }

    pub fn is_due(&self) -> bool {
        matches!(self.ballot, Ballot::Due | Ballot::Clarifying)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        if let Ballot::Cast(verdict) = self.ballot { Some(verdict) } else { None }
    }

    /// A seat that timed out is not waited for again, nor one whose fault will not pass.
    pub fn can_be_asked(&self) -> bool {
        match &self.ballot {
            Ballot::Absent(error) => match error.error_kind {
                FailureKind::Timeout => false,
                FailureKind::Truncated | FailureKind::Refused => true,
                _ => error.retryable,
            },
            Ballot::Promoted => false,
            _ => true,
        }
    }

    /// Returns the vote once it is settled: not while the seat is being asked again.
    fn hear(&mut self, answer: &Answer, plan: &str) -> Option<Vote> {
        let is_second_try = matches!(self.ballot, Ballot::Clarifying);
        self.who.model = Some(answer.model.clone()).filter(|model| model != UNNAMED_MODEL);
        self.who.family = Some(answer.family.clone());
        self.trail = answer.trail.clone();
        (self.effort, self.ms) = (answer.reasoning_effort, answer.ms + if is_second_try { self.ms } else { 0 });

        let mut vote = if answer.status == Status::Refused { Vote::default() } else { vote::read(&answer.text, plan) };
        if answer.status == Status::Complete {
            self.thread.replied(&answer.text);
        } else {
            // An objection can be read from part of a reply; an approval cannot.
            vote.verdict = vote.verdict.filter(|verdict| *verdict != Verdict::Approve);
        }
        if vote.needs_confirming && !is_second_try {
            vote.verdict = None;
        }
        if is_second_try {
            let first = std::mem::take(&mut self.vote);
            // A condition that is dropped on being asked again still gets a ruling.
            let condition = first.reservation.filter(|_| vote.verdict == Some(Verdict::Approve));
            vote.objections.retain(|objection| !first.objections.contains(objection));
            vote.objections
                .splice(..0, first.objections.into_iter().chain(condition.as_deref().map(Objection::uncategorised)));
            vote.reasoning = format!("{}\n\nAsked again: {}", first.reasoning, vote.reasoning);
        }
        self.ballot = match (&answer.error, vote.verdict) {
            (None, Some(verdict)) => Ballot::Cast(verdict),
            // It did answer, and failing now must not take that answer out of the count.
            _ if is_second_try => Ballot::Unreadable,
            (Some(error), _) => Ballot::Absent(error.clone()),
            (None, None) => {
                self.thread.say(prompts::VERDICT_ALONE);
                Ballot::Clarifying
            }
        };
        self.vote = vote;
        (!self.is_due()).then(|| self.vote.clone())
    }
}

impl Consensus {
    /// `peer` is `None` for the arbiter's blind review.
    pub(super) fn hear_vote(&mut self, peer: Option<usize>, answer: &Answer) {
        let plan = self.plans.last().map_or("", String::as_str);
        if let Some(vote) = peer.map_or(&mut self.arbiter, |index| &mut self.peers[index]).hear(answer, plan) {
            self.count(peer, vote);
        }
    }

    pub(super) fn count(&mut self, peer: Option<usize>, mut vote: Vote) {
        let voter = peer.map_or(&self.arbiter, |index| &self.peers[index]);
        let verdict = voter.verdict();
        let failure = if let Ballot::Absent(error) = &voter.ballot { Some(error.error_kind) } else { None };
        let seat = voter.who.name.clone();
        if verdict.is_some() {
            self.issues.iter_mut().filter(|issue| issue.source == seat).for_each(|issue| issue.is_pressed = false);
        }
        self.votes.push(Cast { round: self.round(), seat, is_arbiter: peer.is_none(), verdict, failure });
        // A refusal with no list still has its reasons, and they need a ruling like any other.
        if let Some(refusal) = vote.verdict.filter(|verdict| *verdict != Verdict::Approve && vote.objections.is_empty())
        {
            let reasons =
                if vote.reasoning.is_empty() { format!("{refusal}, with no reason given") } else { vote.reasoning };
            vote.objections.push(Objection::uncategorised(&reasons));
        }
        // So do the misgivings of a reply that was cut off, or gave no verdict.
        if vote.objections.is_empty() {
            vote.objections.extend(vote.reservation.as_deref().map(Objection::uncategorised));
        }
        for objection in vote.objections {
            self.raise(peer, objection, verdict != Some(Verdict::Approve));
        }
    }
}
