//! Every tool call is a job that can outlive its request, since hosts give up on a request long before models finish.
//!
//! A job ends with the last request for it that is cancelled, with the server, or when nobody comes back for it.

mod inputs;
mod so_far;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::environment::Environment;
use deliberation_core::limits::TOOL_CALLS;
use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::model::JsonObject;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::inputs::Inputs;
use self::so_far::SoFar;
use super::Reply;
use crate::service::Error;
use crate::service::run::{Event, OnEvent};

pub const WAIT_DESCRIPTION: &str =
    "Go on waiting for a call that returned status running. Returns its result, or running again. Free.";

/// Kept back from the host's limit, for the reply to reach it.
const MARGIN: Duration = Duration::from_secs(10);
/// How long work goes on with nobody waiting: time for an agent's next step, and for its user to approve that.
const LONGEST_UNATTENDED: Duration = Duration::from_mins(5);
const RESULTS_KEPT: Duration = Duration::from_hours(1);

/// One request for a job's result.
pub struct Waiter {
    /// `None` for a host that waits for ever.
    pub host_limit: Option<Duration>,
    pub arrived: Instant,
    pub cancelled: CancellationToken,
    pub on_event: OnEvent,
}

pub struct Jobs {
    all: Arc<Mutex<Vec<Arc<Job>>>>,
    tasks: TaskTracker,
    stop: CancellationToken,
}

struct Job {
    inputs: Inputs,
    cancel: CancellationToken,
    so_far: Mutex<SoFar>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    listeners: Vec<OnEvent>,
    reply: Option<Reply>,
    /// Some request went away with `running`, so its id is known.
    was_left: bool,
    was_collected: bool,
}

pub fn wait_properties() -> Value {
    json!({ "runId": { "type": "string" } })
}

impl Jobs {
    pub fn new(stop: CancellationToken) -> Self {
        Self { all: Arc::default(), tasks: TaskTracker::new(), stop }
    }

    /// Starts the work, unless the same call is running already or its result has yet to be collected.
    pub async fn call<F>(
        &self,
        inputs: Inputs,
        environment: &Environment,
        waiter: Waiter,
        work: impl FnOnce(CancellationToken, OnEvent) -> F,
    ) -> Reply
    where
        F: Future<Output = Reply> + Send + 'static,
    {
        let is_open = |job: &Job| {
            let state = job.state.borrow();
            !job.cancel.is_cancelled() && !state.was_collected && (state.was_left || !job.inputs.came_with(&inputs))
        };
        let same = self.all.lock().iter().rfind(|job| job.inputs.is_same_call(&inputs) && is_open(job)).cloned();
        if let Some(job) = same
            && job.inputs.are_unchanged(environment).await
            && !job.cancel.is_cancelled()
        {
            return job.attend(waiter).await;
        }
        if self.all.lock().iter().filter(|job| job.state.borrow().reply.is_none()).count() >= TOOL_CALLS {
            let why = format!("{TOOL_CALLS} calls are in flight, which is the limit. Wait for some, or cancel them.");
            return Error::Argument(why).into();
        }
        let (cancel, so_far, state) = (self.stop.child_token(), Mutex::default(), watch::Sender::default());
        let job = Arc::new(Job { inputs, cancel, so_far, state });
        let heard = Arc::clone(&job);
        let work = work(job.cancel.clone(), Arc::new(move |event| heard.hear(event)));
        let patience = waiter.host_limit.map_or(LONGEST_UNATTENDED, |limit| LONGEST_UNATTENDED.min(limit * 5));
        self.all.lock().push(Arc::clone(&job));
        let (all, stop, running) = (Arc::clone(&self.all), self.stop.clone(), Arc::clone(&job));
        self.tasks.spawn(async move {
            running.run(work, patience).await;
            if running.state.borrow().was_left {
                stop.run_until_cancelled(sleep(RESULTS_KEPT)).await;
            }
            all.lock().retain(|job| !Arc::ptr_eq(job, &running));
        });
        job.attend(waiter).await
    }

    pub async fn wait(&self, arguments: &JsonObject, waiter: Waiter) -> Result<Reply, Error> {
        let id = arguments.get("runId").and_then(Value::as_str).map(str::trim);
        let id = id.ok_or_else(|| Error::Argument("Give the `runId` of the result that said `running`.".into()))?;
        // The steps of a hosted consensus share one run, and the latest is meant.
        let job = self.all.lock().iter().rfind(|job| job.so_far.lock().is_named(id)).cloned();
        let unknown =
            "No call of this server is waiting under that `runId`. If it has ended, `deliberation show` has it.";
        Ok(job.ok_or_else(|| Error::Argument(unknown.into()))?.attend(waiter).await)
    }

    /// Stopped work still ends its calls and records itself.
    pub async fn close(&self) {
        self.stop.cancel();
        self.tasks.close();
        let _ = timeout(Duration::from_secs(5), self.tasks.wait()).await;
    }
}

impl Job {
    fn hear(&self, event: Event<'_>) {
        self.so_far.lock().hear(event);
        self.state.borrow().listeners.iter().for_each(|listener| listener(event));
    }

    async fn run(&self, work: impl Future<Output = Reply>, patience: Duration) {
        let crashed = |_| Reply::new(&json!({ "error": "The call crashed. Please report this." }), true);
        let mut work = std::pin::pin!(AssertUnwindSafe(work).catch_unwind());
        let reply = tokio::select! {
            reply = &mut work => reply,
            () = self.unattended_for(patience) => {
                self.cancel.cancel();
                work.await
            }
        };
        self.state.send_modify(|state| state.reply = Some(reply.unwrap_or_else(crashed)));
    }

    async fn unattended_for(&self, patience: Duration) {
        let mut state = self.state.subscribe();
        loop {
            let _ = state.wait_for(|state| state.listeners.is_empty()).await;
            if timeout(patience, state.changed()).await.is_err() {
                return;
            }
        }
    }

    async fn attend(&self, Waiter { host_limit, arrived, cancelled, on_event }: Waiter) -> Reply {
        self.state.send_modify(|state| state.listeners.push(Arc::clone(&on_event)));
        let mut state = self.state.subscribe();
        let done = cancelled.run_until_cancelled(async { drop(state.wait_for(|state| state.reply.is_some()).await) });
        match host_limit {
            Some(limit) => drop(tokio::time::timeout_at(arrived + limit - MARGIN.min(limit / 3), done).await),
            None => drop(done.await),
        }
        let mut reply = None;
        self.state.send_modify(|state| {
            state.listeners.retain(|listener| !Arc::ptr_eq(listener, &on_event));
            reply.clone_from(&state.reply);
            match (&reply, cancelled.is_cancelled()) {
                (None, true) if state.listeners.is_empty() => self.cancel.cancel(),
                (_, true) => {}
                (None, false) => state.was_left = true,
                (Some(_), false) => state.was_collected = true,
            }
        });
        reply.unwrap_or_else(|| Reply::new(&self.so_far.lock().running(), false))
    }
}
