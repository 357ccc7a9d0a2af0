use async_trait::async_trait;
use deliberation_core::check::Check;
use deliberation_core::outcome::{Failure, FailureKind, Outcome, Phase};
use deliberation_core::request::Request;
use deliberation_core::seat::{Seat, Setup};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

#[async_trait]
pub trait Provider: Send + Sync {
    /// How the seat would run, or why it cannot. Starts no process and opens no connection.
    fn setup(&self, seat: &Seat) -> Result<Setup, Failure>;

    /// One attempt. It ends, with whatever text it has, as soon as `call.stopped()` does.
    /// Dropping the future ends the work too.
    async fn call(&self, call: &Call<'_>) -> Outcome;

    /// Checks the seat by the route that a call takes, spending no tokens.
    async fn diagnose(&self, seat: &Seat) -> Vec<Check>;
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub seat: &'a Seat,
    pub request: &'a Request,
    pub deadline: Instant,
    pub cancel: &'a CancellationToken,
    /// May be told the same phase many times.
    pub on_phase: &'a (dyn Fn(Phase) + Send + Sync),
}

impl Call<'_> {
    pub async fn until_stopped<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            failure = self.stopped() => Err(failure),
            done = work => done,
        }
    }

    /// Resolves at the deadline or on cancellation.
    pub async fn stopped(&self) -> Failure {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Failure::new(FailureKind::Cancelled, "the call was cancelled", "Ask again."),
            () = tokio::time::sleep_until(self.deadline) => Failure::new(
                FailureKind::Timeout,
                "no complete answer came in time",
                format!("Lower the effort, or raise this seat's `timeout` (now {} ms).", self.seat.timeout.as_millis()),
            ),
        }
    }
}
