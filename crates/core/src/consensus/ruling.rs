//! A model arbiter's rulings: asking for them, and taking a reply whole or not at all.

use serde::{Deserialize, Serialize};

use super::issue::{Action, Decision, Ruling};
use super::thread::Thread;
use super::voter::Ballot;
use super::{Consensus, Edit, plan, prompts};
use crate::answer::{Answer, AnswerError};
use crate::outcome::{Failure, FailureKind, Status};
use crate::reply::issues::Objection;
use crate::reply::vote::{self, Verdict};
use crate::reply::{json_objects, without_thinking};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Bench {
    pub thread: Thread,
    /// The round in which it was last asked.
    pub last_round: u32,
    /// The text of the plan as it was last shown.
    shown_plan: Option<String>,
    asked: Option<Asked>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Asked {
    /// The highest id among the issues shown.
    last_issue: usize,
    may_edit: bool,
    is_second_try: bool,
}

#[derive(Deserialize)]
struct Reply {
    rulings: Vec<Decision>,
    #[serde(default)]
    edits: Option<Vec<Edit>>,
    #[serde(default)]
    summary: Option<String>,
}

impl Bench {
    pub fn is_asked(&self) -> bool {
        self.asked.is_some()
    }
}

impl Consensus {
    pub(super) fn ask_for_ruling(&mut self) {
        let asked = Asked { last_issue: self.issues.len(), may_edit: self.has_next_round(), is_second_try: false };
        let Some(mut bench) = self.bench.take() else { return };
        let has_raised = |peer: Option<usize>| self.unruled().any(|issue| issue.peer == peer);
        let voters =
            self.peers.iter().enumerate().map(|(index, peer)| (Some(index), peer)).chain([(None, &self.arbiter)]);
        let reviews = voters.filter(|(peer, _)| has_raised(*peer)).map(|(peer, voter)| prompts::Review {
            is_own: peer.is_none(),
            verdict: voter.verdict(),
            reasoning: &voter.vote.reasoning,
            issues: self.unruled().filter(|issue| issue.peer == peer).collect(),
        });
        bench.thread.say(&prompts::rule(bench.shown_plan.as_deref(), &self.draft, reviews.collect(), asked.may_edit));
        let shown_plan = Some(self.draft.clone());
        self.bench = Some(Bench { last_round: self.round(), shown_plan, asked: Some(asked), ..bench });
    }

    pub(super) fn hear_ruling(&mut self, answer: &Answer) {
        let Some(bench) = &mut self.bench else { return };
        let Some(asked) = bench.asked.take() else { return };
        let complaint = match (&answer.error, answer.status) {
            (None, _) => {
                bench.thread.replied(&answer.text);
                let mut ruled = self.clone();
                match ruled.take_ruling(&answer.text, asked) {
                    Ok(()) => return *self = ruled,
                    Err(complaint) => complaint,
                }
            }
            (Some(_), Status::Truncated) => "the reply was cut off, so write less".to_owned(),
            (Some(error), _) => return self.arbiter_gave_out(error.clone()),
        };
        match &mut self.bench {
            Some(bench) if !asked.is_second_try => {
                bench.thread.say(&prompts::rule_again(&complaint));
                bench.asked = Some(Asked { is_second_try: true, ..asked });
            }
            _ => {
                let message = format!("its ruling could not be used, though asked twice: {complaint}");
                self.arbiter_gave_out(Failure::new(FailureKind::Parse, message, "Choose a stronger arbiter.").into());
            }
        }
    }

    fn arbiter_gave_out(&mut self, error: AnswerError) {
        self.arbiter.ballot = Ballot::Absent(error);
    }

    fn take_ruling(&mut self, text: &str, asked: Asked) -> Result<(), String> {
        let objects = json_objects(without_thinking(text));
        let object = objects.into_iter().map(|(_, object)| object).rfind(|object| object.get("rulings").is_some());
        let object = object.ok_or("it holds no JSON object with `rulings`")?;
        let reply = Reply::deserialize(&object).map_err(|error| error.to_string())?;
        // The summary speaks of the peers' objections, so only the stated verdict is read.
        let verdict = vote::read(&format!("VERDICT: {}", object["verdict"].as_str().unwrap_or("?")), "").verdict;
        let verdict = verdict.ok_or("`verdict` must be APPROVE, REQUEST_CHANGES or REJECT")?;
        self.decide(&reply.rulings, asked.last_issue)?;

        let round = self.round();
        let has_accepted = |this: &Self| {
            let accepts = |ruling: &Ruling| ruling.action == Action::Accept && ruling.round == round;
            this.issues.iter().any(|issue| issue.ruling.as_ref().is_some_and(accepts))
        };
        // An arbiter that blocks alone owes its reason like anyone else.
        if verdict != Verdict::Approve && !has_accepted(self) {
            let reason = reply.summary.filter(|summary| !summary.trim().is_empty());
            let reason = reason.ok_or("you accepted no issue, so approve, or say in `summary` what is still wrong")?;
            let ruling = Ruling { action: Action::Accept, reason: String::new(), round };
            self.raise(None, Objection::uncategorised(&reason), false).ruling = Some(ruling);
        }
        if asked.may_edit && has_accepted(self) {
            self.revise_to(plan::apply(&self.draft, &reply.edits.unwrap_or_default())?);
            if self.awaits_fix() && !asked.is_second_try {
                return Err("you found the plan wanting, but gave no edit that changes it".into());
            }
        }
        self.ruled = Some(verdict);
        Ok(())
    }
}
