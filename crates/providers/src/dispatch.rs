//! What every call gets, whatever its route: a place in its endpoint's queue, a deadline, and retries.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::limits;
use deliberation_core::outcome::{Failure, FailureKind, Outcome, Phase};
use deliberation_core::seat::{Route, Seat};
use parking_lot::Mutex;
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
        let mut backoff = Backoff::default();
        loop {
            let mut outcome = provider.call(&call).await;
            if !backoff.wait(&call, &mut outcome).await {
                return outcome;
            }
        }
    }

    fn queue(&self, seat: &Seat) -> Arc<Semaphore> {
        let (endpoint, places) = match &seat.route {
            Route::Http { base, .. } => (base.clone(), limits::CALLS_PER_ENDPOINT),
            Route::Agent { .. } => (seat.vendor.to_string(), limits::CALLS_PER_AGENT_CLI),
            Route::Command(command) => (command.program.clone(), limits::CALLS_PER_AGENT_CLI),
        };
        let mut queues = self.queues.lock();
        Arc::clone(queues.entry(endpoint).or_insert_with(|| Arc::new(Semaphore::new(places))))
    }
}

#[derive(Default)]
pub(crate) struct Backoff {
    retries: usize,
}

impl Backoff {
    /// Whether to try again now. If the call is stopped meanwhile, that becomes its outcome.
    pub async fn wait(&mut self, call: &Call<'_>, outcome: &mut Outcome) -> bool {
        // A writer may have left half a change, which a second attempt would take for the user's.
        if call.request.writes() {
            return false;
        }
        let wait = match (&outcome.failure, BACKOFF.get(self.retries)) {
            (Some(failure), Some(usual)) if is_worth_retrying(failure, outcome) => {
                failure.retry_after.unwrap_or(*usual)
            }
            _ => return false,
        };
        if wait > LONGEST_WAIT || Instant::now() + wait >= call.deadline {
            return false;
        }
        self.retries += 1;
        (call.on_phase)(Phase::Retrying);
        let Ok(failure) = tokio::time::timeout(wait, call.stopped()).await else { return true };
        outcome.failure = Some(failure);
        false
    }
}

/// An attempt that produced anything was paid for, and is not paid for again unasked.
fn is_worth_retrying(failure: &Failure, outcome: &Outcome) -> bool {
    // Messages counts one token of output before the model has begun.
    let was_paid_for = !outcome.text.is_empty()
        || outcome.usage.is_some_and(|usage| usage.completion_tokens > 1)
        || failure.kind == FailureKind::Empty;
    failure.retryable && !was_paid_for && outcome.trail.opened.is_empty()
}
