//! Asks whoever the state machine wants, the moment that it wants them.

use std::collections::HashSet;
use std::sync::Arc;

use deliberation_core::consensus::{Consensus, End, Who, prompts};
use deliberation_core::request::Request;
use deliberation_core::seat::Seat;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::service::Service;
use crate::service::brief::Evidence;
use crate::service::run::{Caller, Event, Run, Task};

/// What stays the same through all of a consensus's calls.
pub(super) struct Session<'a> {
    pub seats: Vec<&'a Seat>,
    pub evidence: &'a Evidence,
    /// All but the turns.
    pub reviewer: Request,
    pub arbiter_instructions: Arc<str>,
}

impl Service {
    /// Returns when nobody is wanted any more, or when the caller cancels, which leaves the state open.
    pub(super) async fn drive(
        &self,
        consensus: &mut Consensus,
        session: &Session<'_>,
        run: &Run<'_>,
        caller: &Caller,
        mut on_change: impl FnMut(&Consensus),
    ) {
        let cancel = caller.cancel.child_token();
        let (mut asked, mut calls) = (HashSet::new(), FuturesUnordered::new());
        loop {
            if run.is_past_deadline() && !consensus.wanted().is_empty() {
                consensus.stop(End::BudgetExhausted);
            }
            if consensus.end().is_some() {
                cancel.cancel();
            }
            // Calls in flight are paid for, so a spending cap lets them finish.
            let may_ask = !cancel.is_cancelled() && run.purse.stop().is_none();
            for who in consensus.wanted().into_iter().filter(|who| may_ask && asked.insert(*who)) {
                let Some((seat, request)) = session.request(consensus, who, &run.id) else { continue };
                let (role, round, cancel) = (role(who), consensus.round(), &cancel);
                calls.push(async move {
                    let obstacle = self.past_inline_limit(seat, session.evidence);
                    let task = Task { seat, request: &request, role, round, obstacle: obstacle.as_ref() };
                    (who, run.call(task, cancel).await)
                });
            }
            let Some((who, mut answer)) = calls.next().await else {
                return run.purse.stop().into_iter().for_each(|cause| consensus.stop_at_spending_cap(cause));
            };
            asked.remove(&who);
            // A call that we cut short is no failure of its seat's, and must not take the seat out of the count.
            if answer.is_error && (cancel.is_cancelled() || run.is_past_deadline() || run.purse.stop().is_some()) {
                continue;
            }
            // Its words go on to other seats, and an agent CLI may quote a secret that it read.
            answer.text = run.mask(&answer.text);
            let known_votes = consensus.votes().len();
            let before = run.purse.stop().map(|_| consensus.clone());
            consensus.hear(who, &answer);
            if let Some(before) = before.filter(|_| consensus.end() == Some(End::Agreed)) {
                *consensus = before;
            }
            on_change(consensus);
            consensus.votes()[known_votes..].iter().for_each(|vote| (caller.on_event)(Event::Voted(vote)));
        }
    }
}

impl<'a> Session<'a> {
    fn request(&self, consensus: &Consensus, who: Who, run_id: &str) -> Option<(&'a Seat, Request)> {
        let (name, turns) = consensus.request(who);
        let seat = *self.seats.iter().find(|seat| seat.name == name)?;
        let (instructions, schema) = match who {
            Who::Ruling => (&self.arbiter_instructions, prompts::ruling_schema()),
            Who::Peer(_) | Who::Blind => (&self.reviewer.instructions, prompts::vote_schema()),
        };
        let request = Request {
            instructions: Arc::clone(instructions),
            turns: self.evidence.before(turns, seat),
            is_review: true,
            reply_schema: Some(schema),
            cache_key: Some(format!("{run_id}-{}", role(who))),
            ..self.reviewer.clone()
        };
        Some((seat, request))
    }
}

fn role(who: Who) -> &'static str {
    match who {
        Who::Peer(_) => "review",
        Who::Blind => "blind",
        Who::Ruling => "ruling",
    }
}
