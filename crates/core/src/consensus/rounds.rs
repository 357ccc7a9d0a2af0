//! When a round is over, and what follows it.

use super::ruling::Bench;
use super::voter::{Ballot, Voter};
use super::{Consensus, End, plan, prompts};
use crate::reply::vote::Verdict;

impl Consensus {
    /// Takes every step that needs no further answer. A host takes its own.
    pub(super) fn advance(&mut self) {
        let have_peers_spoken = !self.peers.iter().any(Voter::is_due);
        if have_peers_spoken && self.panel().all(|peer| matches!(peer.ballot, Ballot::Absent(_))) {
            self.stop(End::DeadPanel);
        }
        let Some(bench) = self.bench.as_ref().filter(|bench| self.end.is_none() && !bench.is_asked()) else { return };
        let has_ruled_early = bench.last_round == self.round();
        if matches!(self.arbiter.ballot, Ballot::Absent(_) | Ballot::Unreadable) {
            // Only once the peers have spoken is it known which of them works.
            if have_peers_spoken {
                self.replace_arbiter();
            }
            return;
        }
        let has_everyone_spoken = have_peers_spoken && !self.arbiter.is_due();
        if self.unruled().next().is_some() {
            // The first objection is ruled on while slower seats think, and the rest together, in one more call.
            if has_everyone_spoken || !has_ruled_early {
                self.ask_for_ruling();
            }
        } else if has_everyone_spoken {
            self.close_round();
        }
    }

    /// Guard 3. Everyone must have spoken.
    pub(super) fn is_agreed(&self) -> bool {
        let is_in_favour = |peer: &Voter| matches!(peer.ballot, Ballot::Cast(Verdict::Approve) | Ballot::Absent(_));
        !self.arbiter.is_due()
            && self.arbiter_verdict() == Some(Verdict::Approve)
            && self.draft == self.plan()
            && self.panel().all(is_in_favour)
            && self.panel().any(|peer| peer.verdict().is_some() && self.is_independent(peer))
            && !self.issues.iter().any(|issue| self.standing(issue).blocks())
    }

    pub(super) fn is_independent(&self, peer: &Voter) -> bool {
        !peer.who.may_be_same_model(&self.arbiter.who)
    }

    /// Why no later round could end in agreement, whatever became of the plan.
    pub(super) fn dead_end(&self) -> Option<End> {
        if self.panel().any(|peer| matches!(peer.ballot, Ballot::Unreadable)) {
            Some(End::UnreadableVerdict)
        } else if !self.panel().any(|peer| peer.can_be_asked() && self.is_independent(peer)) {
            Some(End::NoIndependentVote)
        } else {
            None
        }
    }

    /// Edits that nobody will review are not worth writing.
    pub(super) fn has_next_round(&self) -> bool {
        self.round() < self.max_rounds && self.dead_end().is_none()
    }

    pub(super) fn close_round(&mut self) {
        if self.is_agreed() {
            self.end = Some(End::Agreed);
        } else if !self.has_next_round() {
            self.stop(self.dead_end().unwrap_or(End::MaxRounds));
        } else if self.bench.is_some() && self.awaits_fix() {
            self.stop(End::NotRevised);
        } else {
            self.open_round();
        }
    }

    fn open_round(&mut self) {
        let is_revised = self.draft != self.plan();
        // An approval of this very text stands, and a seat that is merely absent is not what is in the way.
        let must_vote = |(index, peer): (usize, &Voter)| {
            let is_objecting =
                self.issues.iter().any(|issue| issue.peer == Some(index) && self.standing(issue).blocks());
            let is_needed = || !self.panel().any(|peer| peer.verdict().is_some() && self.is_independent(peer));
            let is_undecided = match peer.verdict() {
                Some(verdict) => verdict != Verdict::Approve,
                None => is_objecting || is_needed(),
            };
            peer.can_be_asked() && (is_revised || is_undecided)
        };
        let voters: Vec<bool> = self.peers.iter().enumerate().map(must_vote).collect();
        if self.bench.is_some() && !voters.contains(&true) {
            return self.stop(End::OpenObjection);
        }
        self.plans.push(self.draft.clone());
        for (index, _) in voters.into_iter().enumerate().filter(|(_, must_vote)| *must_vote) {
            self.call_to_vote(Some(index));
        }
        if is_revised || self.bench.is_none() || self.arbiter_verdict() != Some(Verdict::Approve) {
            self.ruled = None;
            self.call_to_vote(None);
        }
    }

    fn call_to_vote(&mut self, peer: Option<usize>) {
        let told = peer.map_or(&self.arbiter, |index| &self.peers[index]).told;
        let is_news = |issue: &&super::Issue| issue.ruling.as_ref().is_some_and(|ruling| ruling.round >= told);
        // Guard 1: the arbiter's blind review hears of its own issues only.
        let rulings = self.issues.iter().filter(is_news).filter(|issue| peer.is_some() || issue.peer.is_none());
        let news = prompts::review_again(&self.plans[told as usize - 1], self.plan(), rulings, peer);
        let round = self.round();
        let voter = peer.map_or(&mut self.arbiter, |index| &mut self.peers[index]);
        voter.thread.say(&news);
        (voter.ballot, voter.told) = (Ballot::Due, round);
    }

    /// A peer takes over, if another model is left to vote. One that approved goes first, so that dissent stays a vote.
    fn replace_arbiter(&mut self) {
        let leaves_a_voter = |index: usize| {
            let others =
                self.peers.iter().enumerate().filter(|(other, peer)| *other != index && peer.verdict().is_some());
            others.into_iter().any(|(_, peer)| !peer.who.may_be_same_model(&self.peers[index].who))
        };
        let candidates =
            (0..self.peers.len()).filter(|index| self.peers[*index].verdict().is_some() && leaves_a_voter(*index));
        let Some(index) = candidates.min_by_key(|index| self.peers[*index].verdict() != Some(Verdict::Approve)) else {
            return self.stop(End::ArbiterFailed);
        };
        let successor = self.peers[index].clone();
        self.peers[index].ballot = Ballot::Promoted;
        self.warnings.push(format!("{}; {} took over as arbiter", self.arbiter_failure(), successor.who.name));
        for issue in self.issues.iter_mut().filter(|issue| issue.peer == Some(index)) {
            issue.peer = None;
        }
        // Its first review was blind. A later one was made having seen rulings on the others' issues.
        self.arbiter = match self.round() {
            1 => successor,
            told => Voter { told, ..Voter::new(successor.who, self.plan()) },
        };
        // No ruling is final without the arbiter's blind objections, and these were made by another.
        let round = self.round();
        self.issues
            .iter_mut()
            .for_each(|issue| issue.ruling = issue.ruling.take().filter(|ruling| ruling.round < round));
        (self.bench, self.ruled, self.draft) = (Some(Bench::default()), None, self.plan().to_owned());
        self.advance();
    }

    pub(super) fn arbiter_failure(&self) -> String {
        let why = match &self.arbiter.ballot {
            Ballot::Absent(error) => format!("failed ({}): {}", error.error_kind, error.message),
            _ => "gave no readable verdict, though asked twice".to_owned(),
        };
        format!("the arbiter {} {why}", self.arbiter.who.name)
    }

    pub(super) fn revise_to(&mut self, revised: String) {
        if plan::differs(&revised, &self.draft) {
            self.draft = revised;
        }
    }
}
