//! A run's share of the budget: money is held before each call, and settled after it.

use std::collections::BTreeSet;
use std::time::Duration;

use deliberation_core::answer::Answer;
use deliberation_core::budget::{ASSUMED_PRICE, Account, Admission, Budget, Order, Spending, assumed_usd};
use deliberation_core::outcome::{Cost, Failure, FailureKind, Status, Usage};
use deliberation_core::request::Request;
use deliberation_core::seat::{Seat, Setup};
use deliberation_core::vendors::Vendor;
use deliberation_store::HoldId;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Service;

/// Another process cannot tell us when its call has ended.
const POLL: Duration = Duration::from_millis(40);

pub(super) struct Purse<'a> {
    service: &'a Service,
    budget: Budget,
    run_id: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stop: Option<String>,
    warnings: BTreeSet<String>,
    /// This process's own count, which stands in when the store cannot be used.
    own: Spending,
}

pub(super) struct Hold<'a> {
    purse: &'a Purse<'a>,
    id: Option<HoldId>,
    usd: f64,
    order: Order,
    /// Set where the money, and not the config, limits the answer.
    answer_limit: Option<u32>,
}

impl<'a> Purse<'a> {
    pub fn new(service: &'a Service, budget: Budget, run_id: String) -> Self {
        Self { service, budget, run_id, state: Mutex::default() }
    }

    /// Waits until the call fits the budget, or fails if it never will. `None` for a call that no budget counts.
    pub async fn reserve(
        &self,
        (seat, setup): (&Seat, &Setup),
        request: &Request,
        deadline: Instant,
        cancel: &CancellationToken,
    ) -> Result<Option<Hold<'_>>, Failure> {
        if !self.budget.is_set() || !setup.is_metered {
            return Ok(None);
        }
        let order = Order {
            prompt_tokens: request.estimated_tokens(),
            price: self.service.providers.http.catalogue.listing(seat).and_then(|listing| listing.price),
            stops_itself: seat.vendor == Vendor::Claude || request.repository.is_some(),
        };
        loop {
            let (budget, run, name, model) = (self.budget, self.run_id.clone(), seat.name.clone(), setup.model.clone());
            let reserved = self.service.recorder.submit(move |store| {
                let precedents = store.precedents(&name, model.as_deref(), Timestamp::now())?;
                store.reserve(&run, budget, order.quote(&precedents), Timestamp::now())
            });
            let (admission, id) = reserved.done().await.unwrap_or_else(|error| {
                let mut state = self.state();
                state.warnings.insert(format!("only this run's own spending is counted against the budget: {error}"));
                (budget.admit(state.account(), order.quote(&[])), None)
            });
            match admission {
                Admission::Granted(usd) => {
                    self.state().own.held += usd;
                    let is_tighter = |limit: &u32| seat.max_output_tokens.is_none_or(|own| *limit < own);
                    let answer_limit = order.answer_limit(usd).filter(is_tighter);
                    return Ok(Some(Hold { purse: self, id, usd, order, answer_limit }));
                }
                Admission::Refused(failure) => return Err(failure),
                Admission::Wait if Instant::now() >= deadline => {
                    let message = "not sent: other calls held the rest of the budget until the time ran out";
                    return Err(Failure::new(FailureKind::Budget, message, "Ask again, or raise `budget`."));
                }
                Admission::Wait => {
                    let cancelled = || Failure::new(FailureKind::Cancelled, "the call was cancelled", "Ask again.");
                    cancel.run_until_cancelled(tokio::time::sleep(POLL)).await.ok_or_else(cancelled)?;
                }
            }
        }
    }

    /// After the call has been given to the store.
    pub async fn settle(&self, hold: Option<Hold<'_>>, answer: &Answer) {
        if let Some(error) = answer.error.as_ref().filter(|error| error.error_kind == FailureKind::Budget) {
            self.state().stop.get_or_insert_with(|| format!("{}: {}", answer.provider, error.message));
        }
        let Some(mut hold) = hold else { return };
        if let Some(tokens) = hold.answer_limit.filter(|_| answer.status == Status::Truncated) {
            let why = format!("{}: cut off at the {tokens} tokens that `budget` had room for", answer.provider);
            self.state().stop.get_or_insert(why);
        }
        let (priced, assumed) = match answer.cost {
            Some(Cost::Billed(usd) | Cost::Estimated(usd)) => (usd, 0.0),
            Some(Cost::Subscription) | None => (0.0, 0.0),
            Some(Cost::Unknown) => {
                let (seat, (read, written)) = (&answer.provider, ASSUMED_PRICE);
                self.state().warnings.insert(format!(
                    "{seat} has no known price, so the budget counts ${read} and ${written} for a million tokens in and out"
                ));
                let by_length = Usage::new(hold.order.prompt_tokens, answer.text.len().div_ceil(4) as u64, None);
                (0.0, assumed_usd(answer.usage.unwrap_or(by_length)))
            }
        };
        self.state().own.spent += priced + assumed;
        let mut account = self.state().account();
        if let Some(id) = hold.id.take() {
            let run = self.run_id.clone();
            let settled = self.service.recorder.submit(move |store| store.settle(&run, id, assumed, Timestamp::now()));
            account = settled.done().await.unwrap_or(account);
        }
        let mut state = self.state();
        state.stop = state.stop.take().or(self.budget.overrun(account));
    }

    /// Why the run can no longer approve anything.
    pub fn stop(&self) -> Option<String> {
        self.state().stop.as_ref().map(|why| format!("a spending cap was reached ({why})"))
    }

    pub fn warnings(&self) -> Vec<String> {
        self.stop().into_iter().chain(self.state().warnings.clone()).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl State {
    fn account(&self) -> Account {
        Account { run: self.own, day: self.own }
    }
}

impl Hold<'_> {
    /// The seat and its request, told how much they may spend.
    pub fn limit(&self, seat: &Seat, request: &Request) -> (Seat, Request) {
        let budget_usd = Some(request.budget_usd.map_or(self.usd, |usd| usd.min(self.usd)));
        let max_output_tokens = self.answer_limit.or(seat.max_output_tokens);
        (Seat { max_output_tokens, ..seat.clone() }, Request { budget_usd, ..request.clone() })
    }
}

impl Drop for Hold<'_> {
    /// A call that was dropped on its way counts in full, and keeps nobody waiting.
    fn drop(&mut self) {
        self.purse.state().own.held -= self.usd;
        if let Some(id) = self.id {
            let (run, usd) = (self.purse.run_id.clone(), self.usd);
            self.purse.service.recorder.submit(move |store| store.settle(&run, id, usd, Timestamp::now()));
        }
    }
}
