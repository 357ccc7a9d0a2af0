//! What every call gets, whatever its route: a place in its endpoint's queue, a deadline, and retries.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use deliberation_core::limits;
use deliberation_core::outcome::{Failure, FailureKind, Outcome, Phase};
use deliberation_core::seat::{Route, Seat};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::provider::{Call, Provider};

/// Before the second attempt and before the third, unless the provider names a time.
const BACKOFF: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// Past this, the caller is better served by the other seats' answers now.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Dispatcher {
    queues: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Dispatcher {
    /// `call.deadline` is the run's. The seat's own timeout starts once it has left the queue.
    pub async fn run(&self, provider: &dyn Provider, call: Call<'_>) -> Outcome {
        let queue = self.queue(call.seat);
        let _place = tokio::select! {
            biased;
            failure = call.stopped() => return failure.into(),
            place = queue.acquire() => place,
        };
        let call = Call { deadline: call.deadline.min(Instant::now() + call.seat.timeout), ..call };
        let mut backoff = BACKOFF.into_iter();
        loop {
            let outcome = provider.call(&call).await;
            let wait = match (&outcome.failure, backoff.next()) {
                // A writer may have left half a change, which a second attempt would take for the user's.
                (Some(failure), Some(usual)) if !call.request.writes() && is_worth_retrying(failure, &outcome) => {
                    failure.retry_after.unwrap_or(usual)
                }
                _ => return outcome,
            };
            if wait > LONGEST_WAIT || Instant::now() + wait >= call.deadline {
                return outcome;
            }
            (call.on_phase)(Phase::Retrying);
            tokio::select! {
                biased;
                failure = call.stopped() => return failure.into(),
                () = tokio::time::sleep(wait) => {}
            }
        }
    }

    fn queue(&self, seat: &Seat) -> Arc<Semaphore> {
        let (endpoint, places) = match &seat.route {
            Route::Http { base, .. } => (base.clone(), limits::CALLS_PER_ENDPOINT),
            Route::Agent { .. } => (seat.vendor.to_string(), limits::CALLS_PER_AGENT_CLI),
            Route::Command(command) => (command.program.clone(), limits::CALLS_PER_AGENT_CLI),
        };
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(queues.entry(endpoint).or_insert_with(|| Arc::new(Semaphore::new(places))))
    }
}

/// An attempt that produced anything was paid for, and is not paid for again unasked.
fn is_worth_retrying(failure: &Failure, outcome: &Outcome) -> bool {
    // Messages counts one token of output before the model has begun.
    let was_paid_for = !outcome.text.is_empty()
        || outcome.usage.is_some_and(|usage| usage.completion_tokens > 1)
        || failure.kind == FailureKind::Empty;
    failure.retryable && !was_paid_for
}
