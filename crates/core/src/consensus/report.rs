//! What a consensus came to, as callers see it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use super::issue::Standing;
use super::issue::{Action, Issue};
use super::voter::{Ballot, Voter};
use super::{Consensus, End, plan};
use crate::answer::{AnswerError, UNNAMED_MODEL};
use crate::outcome::{FailureKind, Trail};
use crate::reply::issues::Objection;
use crate::reply::vote::Verdict;
use crate::review::similarity::{self, Claim};
use crate::seat::Effort;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub converged: bool,
    /// `APPROVE` only on agreement, and `None` where the work broke off with no objection standing.
    pub verdict: Option<Verdict>,
    pub confidence: Confidence,
    pub rounds: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<End>,
    /// Why there is no agreement, in a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub final_plan: String,
    /// False if the plan's last edits were made after the last review.
    pub final_plan_reviewed: bool,
    /// From the first plan to the final one.
    pub diff: String,
    pub issues: Vec<IssueReport>,
    /// The issues that still stand in the way.
    pub dissent: Vec<IssueReport>,
    pub absent: Vec<Absence>,
    pub families: Families,
    /// Each peer's latest review.
    pub opinions: Vec<Opinion>,
    pub blind_verdict: Option<String>,
    pub votes: Vec<Cast>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Confidence {
    None,
    Low,
    Medium,
    High,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IssueReport {
    pub id: usize,
    pub source: String,
    pub by_arbiter: bool,
    pub round: u32,
    #[serde(flatten)]
    pub objection: Objection,
    pub action: Option<Action>,
    pub reason: Option<String>,
    pub status: Standing,
}

/// A peer with no vote on the last text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Absence {
    pub source: String,
    pub why: String,
}

/// The makers whose models cast a vote on the last text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Families {
    pub count: usize,
    pub voted: BTreeSet<String>,
    pub includes_arbiter: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opinion {
    pub source: String,
    pub is_error: bool,
    #[serde(flatten)]
    pub error: Option<AnswerError>,
    pub verdict: Option<Verdict>,
    pub critical_issues: Vec<Objection>,
    pub model: String,
    pub family: Option<String>,
    /// Whether it is another model than the arbiter's.
    pub independent: bool,
    pub reasoning_effort: Option<Effort>,
    pub ms: u64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(flatten)]
    pub trail: Trail,
}

/// One seat's vote in one round. With neither a verdict nor a failure, it was unreadable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cast {
    pub round: u32,
    pub seat: String,
    pub is_arbiter: bool,
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureKind>,
}

impl Report {
    /// For each issue, the id of the first one that says the same.
    pub fn topics(&self) -> Vec<usize> {
        let claims: Vec<Claim<'_>> = (self.issues.iter())
            .map(|issue| Claim { text: &issue.objection.description, source: &issue.source, file: None, line: None })
            .collect();
        let mut topics: Vec<usize> = self.issues.iter().map(|issue| issue.id).collect();
        for group in similarity::group(&claims) {
            let first = group.iter().map(|place| topics[*place]).min().unwrap_or_default();
            group.into_iter().for_each(|place| topics[place] = first);
        }
        topics
    }
}

impl Consensus {
    pub fn arbiter_name(&self) -> &str {
        &self.arbiter.who.name
    }

    pub fn report(&self) -> Report {
        let converged = self.end == Some(End::Agreed);
        let issues: Vec<IssueReport> = self.issues.iter().map(|issue| self.issue_report(issue)).collect();
        let dissent: Vec<IssueReport> = issues.iter().filter(|issue| issue.status.blocks()).cloned().collect();
        let voters = self.panel().filter(|peer| peer.verdict().is_some());
        let voted: BTreeSet<String> = voters.filter_map(|peer| peer.who.family.clone()).collect();
        let includes_arbiter = self.arbiter.who.family.as_ref().is_some_and(|family| voted.contains(family));
        let absent = self.panel().filter_map(absence).collect::<Vec<_>>();
        Report {
            converged,
            verdict: match self.end {
                Some(End::Agreed) => Some(Verdict::Approve),
                _ if self.arbiter_verdict() == Some(Verdict::Reject) => Some(Verdict::Reject),
                Some(End::MaxRounds | End::OpenObjection | End::NotRevised) => Some(Verdict::RequestChanges),
                _ => None,
            },
            confidence: match self.round() {
                _ if !converged => Confidence::None,
                1 if voted.len() >= 2 => Confidence::High,
                1..=3 => Confidence::Medium,
                _ => Confidence::Low,
            },
            rounds: self.round(),
            stop_reason: self.end.filter(|_| !converged),
            cause: self.end.and_then(|end| self.cause(end, &absent)),
            final_plan: self.draft.clone(),
            final_plan_reviewed: self.draft == self.plan() && !self.peers.iter().any(Voter::is_due),
            diff: plan::diff(&self.plans[0], &self.draft),
            issues,
            dissent,
            absent,
            families: Families { count: voted.len(), voted, includes_arbiter },
            opinions: self.panel().filter(|peer| !peer.is_due()).map(|peer| self.opinion(peer)).collect(),
            blind_verdict: Some(&self.arbiter).filter(|arbiter| !arbiter.is_due()).and_then(blind_verdict),
            votes: self.votes.clone(),
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let failed = self.panel().filter(|peer| matches!(peer.ballot, Ballot::Absent(_))).filter_map(absence);
        let failed = failed.map(|Absence { source, why }| format!("{source} did not vote: {why}"));
        let alike = self.panel().filter(|peer| !self.is_independent(peer));
        let alike =
            alike.map(|peer| format!("{} is not independent: it may be the arbiter's own model", peer.who.name));
        let is_unseen = |issue: &&Issue| self.end == Some(End::Agreed) && issue.is_pressed;
        let unseen = self.issues.iter().filter(is_unseen).map(|Issue { id, source, .. }| {
            format!("the fix for issue {id} was approved by the others, but not by {source}, who raised it")
        });
        self.warnings.iter().cloned().chain(failed).chain(alike).chain(unseen).collect()
    }

    fn cause(&self, end: End, absent: &[Absence]) -> Option<String> {
        let absences = absent.iter().map(|absence| format!("{}: {}", absence.source, absence.why));
        let absences = absences.collect::<Vec<_>>().join("; ");
        let unreadable = self.panel().filter(|peer| matches!(peer.ballot, Ballot::Unreadable));
        let unreadable = unreadable.map(|peer| peer.who.name.as_str()).collect::<Vec<_>>().join(", ");
        Some(match end {
            End::Agreed => return None,
            End::MaxRounds => format!("no agreement by round {}, the last one allowed", self.max_rounds),
            End::BudgetExhausted => {
                self.spending_cap.clone().unwrap_or("the time limit, `consensus.maxWallMs`, was reached".into())
            }
            End::Cancelled => "it was cancelled".into(),
            End::DeadPanel => format!("no peer answered. {absences}"),
            End::ArbiterFailed => format!("{}, and no peer could take over", self.arbiter_failure()),
            End::UnreadableVerdict => format!("no verdict could be read from {unreadable}, though asked twice"),
            End::NoIndependentVote => format!("no model but the arbiter's own is left to vote. {absences}"),
            End::OpenObjection => format!("an objection stands, and its author cannot be asked again. {absences}"),
            End::NotRevised => "the arbiter found the plan wanting, but would not change it".into(),
        })
    }

    fn issue_report(&self, issue: &Issue) -> IssueReport {
        IssueReport {
            id: issue.id,
            source: issue.source.clone(),
            by_arbiter: issue.peer.is_none(),
            round: issue.round,
            objection: issue.objection.clone(),
            action: issue.ruling.as_ref().map(|ruling| ruling.action),
            reason: issue.ruling.as_ref().map(|ruling| ruling.reason.clone()).filter(|reason| !reason.is_empty()),
            status: match self.standing(issue) {
                Standing::Fixed if issue.is_pressed && self.end.is_some_and(|end| end != End::Agreed) => {
                    Standing::Edited
                }
                standing => standing,
            },
        }
    }

    fn opinion(&self, peer: &Voter) -> Opinion {
        let error = if let Ballot::Absent(error) = &peer.ballot { Some(error.clone()) } else { None };
        Opinion {
            source: peer.who.name.clone(),
            is_error: error.is_some(),
            error,
            verdict: peer.verdict(),
            critical_issues: peer.vote.objections.clone(),
            model: peer.who.model.clone().unwrap_or_else(|| UNNAMED_MODEL.into()),
            family: peer.who.family.clone(),
            independent: self.is_independent(peer),
            reasoning_effort: peer.effort,
            ms: peer.ms,
            text: peer.vote.reasoning.clone(),
            trail: peer.trail.clone(),
        }
    }
}

fn absence(peer: &Voter) -> Option<Absence> {
    let why = match &peer.ballot {
        Ballot::Absent(error) => {
            format!("{} ({}). {}", error.message.trim_end_matches('.'), error.error_kind, error.fix)
        }
        Ballot::Unreadable => "its verdict could not be read".into(),
        Ballot::Due | Ballot::Clarifying => "it had not answered yet".into(),
        Ballot::Cast(_) | Ballot::Promoted => return None,
    };
    Some(Absence { source: peer.who.name.clone(), why })
}

fn blind_verdict(arbiter: &Voter) -> Option<String> {
    let reasoning = arbiter.vote.reasoning.clone();
    match arbiter.vote.verdict.map(|verdict| verdict.to_string()) {
        Some(verdict) if !reasoning.contains(&verdict) => {
            Some(format!("{reasoning}\nVERDICT: {verdict}").trim().into())
        }
        _ => Some(reasoning).filter(|reasoning| !reasoning.is_empty()),
    }
}
