//! Arguing a plan to consensus: one pure state machine, whether a model or the host arbitrates.
//!
//! A driver asks whoever is [`Consensus::wanted`] and passes on each answer. Every decision is taken here, from
//! state that can be stored at any point, so no order of answers, failures and restarts gets past a guard:
//!
//! 1. The arbiter's own verdict is made with no peer's text in sight, and no round ends without it.
//! 2. A peer reviews alone, and a model arbiter sees no names.
//! 3. Agreement needs the arbiter and every answering peer to approve the final text, one of them being another
//!    model than the arbiter's, and no issue left open.
//! 4. Every issue gets a ruling, and a dismissal a reason.

pub mod arbiter;
mod hosted;
mod issue;
mod plan;
pub mod prompts;
pub mod report;
mod rounds;
mod ruling;
pub mod stored;
pub mod synthesis;
mod thread;
mod voter;

use serde::{Deserialize, Serialize};

pub use self::hosted::{Stage, StepError};
use self::issue::Issue;
pub use self::issue::{Action, Decision};
pub use self::plan::{Edit, diff};
use self::ruling::Bench;
pub use self::voter::Identity;
use self::voter::{Ballot, Voter};
use crate::answer::Answer;
use crate::reply::vote::Verdict;
use crate::request::Turn;

pub const MOST_ROUNDS: u32 = 50;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Consensus {
    /// The text under review in each round so far.
    plans: Vec<String>,
    /// This round's text with the edits made since.
    draft: String,
    max_rounds: u32,
    peers: Vec<Voter>,
    /// The arbiter as a blind reviewer.
    arbiter: Voter,
    /// A model arbiter's conversation about the peers' issues. `None` when the host arbitrates.
    bench: Option<Bench>,
    issues: Vec<Issue>,
    /// The arbiter's verdict on this round's text, having seen the issues. It supersedes the blind one.
    ruled: Option<Verdict>,
    votes: Vec<report::Cast>,
    warnings: Vec<String>,
    end: Option<End>,
    /// Set when money ran out, and not time.
    spending_cap: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Who {
    /// By the order in which the peers were seated.
    Peer(usize),
    Blind,
    Ruling,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum End {
    Agreed,
    MaxRounds,
    /// The deadline came, or a spending cap.
    BudgetExhausted,
    Cancelled,
    #[serde(rename = "all-providers-circuit-broken")]
    #[strum(to_string = "all-providers-circuit-broken")]
    DeadPanel,
    ArbiterFailed,
    UnreadableVerdict,
    /// Only the arbiter's own model is left to vote.
    NoIndependentVote,
    /// An objection stands, and its author can no longer be asked.
    OpenObjection,
    /// The arbiter accepted an issue and would not change the plan.
    NotRevised,
}

impl Consensus {
    pub fn with_model(plan: &str, arbiter: Identity, peers: Vec<Identity>, max_rounds: u32) -> Self {
        let mut consensus = Self { bench: Some(Bench::default()), ..Self::with_host(plan, arbiter, max_rounds) };
        consensus.seat(peers);
        consensus
    }

    /// Peers are seated later, by [`Self::seat`].
    pub fn with_host(plan: &str, host: Identity, max_rounds: u32) -> Self {
        Self {
            plans: vec![plan.to_owned()],
            draft: plan.to_owned(),
            max_rounds: max_rounds.clamp(1, MOST_ROUNDS),
            peers: Vec::new(),
            arbiter: Voter::new(host, plan),
            bench: None,
            issues: Vec::new(),
            ruled: None,
            votes: Vec::new(),
            warnings: Vec::new(),
            end: None,
            spending_cap: None,
        }
    }

    /// Does nothing once there are peers: a panel cannot be swapped for a more agreeable one.
    pub fn seat(&mut self, peers: Vec<Identity>) {
        if self.peers.is_empty() {
            let opening = Voter::new(self.arbiter.who.clone(), self.plan());
            self.peers = peers.into_iter().map(|who| Voter { who, ..opening.clone() }).collect();
        }
    }

    pub fn round(&self) -> u32 {
        self.plans.len() as u32
    }

    pub fn end(&self) -> Option<End> {
        self.end
    }

    /// The latest text, which nobody has reviewed yet if the arbiter has just edited it.
    pub fn draft(&self) -> &str {
        &self.draft
    }

    pub fn peer_names(&self) -> impl Iterator<Item = &str> {
        self.peers.iter().map(|peer| peer.who.name.as_str())
    }

    pub fn has_independent_peer(&self) -> bool {
        self.panel().any(|peer| self.is_independent(peer))
    }

    pub fn votes(&self) -> &[report::Cast] {
        &self.votes
    }

    /// Whose answer is awaited. Each stays listed until [`Self::hear`] is given it.
    pub fn wanted(&self) -> Vec<Who> {
        let is_hosts_turn = self.bench.is_none() && self.arbiter.is_due();
        if self.end.is_some() || is_hosts_turn {
            return Vec::new();
        }
        let peers = self.peers.iter().enumerate().filter(|(_, peer)| peer.is_due()).map(|(index, _)| Who::Peer(index));
        let ruling = self.bench.as_ref().is_some_and(Bench::is_asked).then_some(Who::Ruling);
        peers.chain(self.arbiter.is_due().then_some(Who::Blind)).chain(ruling).collect()
    }

    /// The seat to ask and its conversation so far.
    pub fn request(&self, who: Who) -> (&str, &[Turn]) {
        match (who, &self.bench) {
            (Who::Peer(index), _) => (&self.peers[index].who.name, self.peers[index].thread.turns()),
            (Who::Ruling, Some(bench)) => (&self.arbiter.who.name, bench.thread.turns()),
            _ => (&self.arbiter.who.name, self.arbiter.thread.turns()),
        }
    }

    /// An answer that is not awaited is ignored, as is one from an arbiter that has since been replaced.
    pub fn hear(&mut self, who: Who, answer: &Answer) {
        if !self.wanted().contains(&who) || self.request(who).0 != answer.provider {
            return;
        }
        match who {
            Who::Peer(index) => self.hear_vote(Some(index), answer),
            Who::Blind => self.hear_vote(None, answer),
            Who::Ruling => self.hear_ruling(answer),
        }
        self.advance();
    }

    /// For the deadline or a cancellation. The calls that this cuts short must not be passed on as failures, or the
    /// seats that happened to be quick would carry the vote.
    pub fn stop(&mut self, end: End) {
        if end != End::Agreed {
            self.end.get_or_insert(end);
        }
    }

    pub fn stop_at_spending_cap(&mut self, cause: String) {
        if self.end.is_none() {
            (self.end, self.spending_cap) = (Some(End::BudgetExhausted), Some(cause));
        }
    }

    /// How the plan changed after each round.
    pub fn revisions(&self) -> Vec<String> {
        let later = self.plans.iter().skip(1).chain([&self.draft]);
        self.plans.iter().zip(later).map(|(before, after)| diff(before, after)).collect()
    }

    fn plan(&self) -> &str {
        self.plans.last().map_or("", String::as_str)
    }

    fn arbiter_verdict(&self) -> Option<Verdict> {
        self.ruled.or(self.arbiter.verdict())
    }

    /// Peers only: one that took over as arbiter has left the panel.
    fn panel(&self) -> impl Iterator<Item = &Voter> {
        self.peers.iter().filter(|peer| !matches!(peer.ballot, Ballot::Promoted))
    }
}
