//! A run: one piece of work with an id, a deadline and a cancellation, whose calls are reported and recorded.

mod call;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::answer::{Answer, Totals};
use deliberation_core::config::{Config, Retention};
use deliberation_core::consensus::report::Cast;
use deliberation_core::host::Host;
use deliberation_core::outcome::Phase;
use deliberation_core::rest::Rest;
use deliberation_core::secrets::Redactor;
use deliberation_store::{Lifetime, RunStart, Store, Text};
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub(super) use self::call::Task;
use super::Service;
use super::brief::Setting;
use super::debug_log::DebugLog;
use super::history::upkeep::Policy;
use super::purse::Purse;
use super::recorder::Pending;
use super::threads::Scribe;

/// For a run with no limit of its own, whose calls each have one.
const NO_LIMIT: Duration = Duration::from_hours(24 * 365);

/// Who asked for the work, and how they follow and stop it.
#[derive(Clone)]
pub struct Caller {
    pub host: Option<Host>,
    pub cancel: CancellationToken,
    pub on_event: OnEvent,
}

pub type OnEvent = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// `call` counts a run's calls from 0, in the order in which they start.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    Started { run: &'a str, call: usize, seat: &'a str, role: &'a str, round: u32 },
    Phase { call: usize, seat: &'a str, phase: Phase },
    Answered { call: usize, answer: &'a Answer },
    Voted(&'a Cast),
}

pub(super) struct RunPlan<'a> {
    pub tool: &'a str,
    pub config: &'a Config,
    pub setting: &'a Setting,
    pub redactor: Redactor,
    pub texts: Vec<Text>,
    pub time_limit: Option<Duration>,
}

/// The end of every result.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub run_id: String,
    /// The run's id again, when its text is in the store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    pub ms: u64,
    #[serde(flatten)]
    pub totals: Totals,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub is_recorded: bool,
}

/// How far a run has come, for one that goes on in a later call, perhaps in another process.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Progress {
    id: String,
    calls: usize,
    totals: Totals,
}

pub(super) struct Run<'a> {
    pub id: String,
    service: &'a Service,
    caller: &'a Caller,
    started: Instant,
    deadline: Instant,
    retention: Retention,
    policy: Policy,
    pub purse: Purse<'a>,
    pub log: DebugLog<'a>,
    ledger: Mutex<Ledger>,
}

struct Ledger {
    calls: usize,
    totals: Totals,
    rests: HashMap<String, Rest>,
    redactor: Redactor,
    scribe: Scribe,
    writes: Vec<Pending<()>>,
    warnings: Vec<String>,
}

impl Service {
    /// Without a store nobody rests, and the question is still answered.
    pub(super) fn rests(&self) -> impl Future<Output = HashMap<String, Rest>> + use<> {
        let rests = self.recorder.submit(|store| store.rests(Timestamp::now()));
        async { rests.done().await.unwrap_or_default() }
    }

    pub(super) fn start_run<'a>(
        &'a self,
        plan: RunPlan<'_>,
        rests: HashMap<String, Rest>,
        caller: &'a Caller,
    ) -> Run<'a> {
        self.continue_run(plan, None, rests, caller)
    }

    /// Starts the run, unless it has `progress`.
    pub(super) fn continue_run<'a>(
        &'a self,
        plan: RunPlan<'_>,
        progress: Option<Progress>,
        rests: HashMap<String, Rest>,
        caller: &'a Caller,
    ) -> Run<'a> {
        let (is_new, started) = (progress.is_none(), Instant::now());
        let retention = match plan.config.retention {
            // Its findings have a lifetime of their own, and a check of every turn would crowd out the user's records.
            Retention::Kept { .. } if matches!(plan.tool, "council" | "fresh-eyes") => Retention::OneDay,
            retention => retention,
        };
        let new = || Progress { id: Uuid::new_v4().to_string(), calls: 0, totals: Totals::default() };
        let Progress { id, calls, totals } = progress.unwrap_or_else(new);
        let scribe = Scribe::new(&id, &plan, is_new);
        let RunPlan { tool, config, setting, redactor, texts, time_limit } = plan;
        let start = RunStart {
            id: id.clone(),
            tool: tool.to_owned(),
            expert: setting.expert_name().map(str::to_owned),
            host: caller.host.as_ref().map(|host| host.name.clone()),
            workspace: setting.workspace.root.display().to_string(),
            repository: setting.workspace.top.display().to_string(),
            redactions: redactor.count() as u32,
            started_at: Timestamp::now(),
        };
        let writes = Vec::from_iter(
            is_new.then(|| self.recorder.submit(move |store| store.start_run(&start, &texts, retention))),
        );
        self.import(config);
        let warnings = [config.warnings.as_slice(), &setting.warnings].concat();
        let ledger = Mutex::new(Ledger { calls, totals, rests, redactor, scribe, writes, warnings });
        Run {
            purse: Purse::new(self, config.budget, id.clone()),
            log: DebugLog::new(self, config, tool),
            policy: Policy::of(config),
            id,
            service: self,
            caller,
            started,
            deadline: started + time_limit.unwrap_or(NO_LIMIT),
            retention,
            ledger,
        }
    }
}

impl Run<'_> {
    pub fn is_past_deadline(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// For a model's text that goes on to another seat or into the store.
    pub fn mask(&self, text: &str) -> String {
        self.ledger().redactor.mask(text).into_owned()
    }

    pub fn warn(&self, warning: String) {
        self.ledger().warnings.push(warning);
    }

    /// A write that is committed by the time the run has finished.
    pub fn write(&self, write: impl FnOnce(&mut Store) -> Result<(), deliberation_store::Error> + Send + 'static) {
        self.ledger().writes.push(self.service.recorder.submit(write));
    }

    pub fn progress(&self) -> Progress {
        let ledger = self.ledger();
        Progress { id: self.id.clone(), calls: ledger.calls, totals: ledger.totals.clone() }
    }

    /// Returns once the record is committed. `texts` must be masked already.
    pub async fn finish(self, outcome: &'static str, mut texts: Vec<Text>) -> Summary {
        let Self { id, service, started, retention, policy, purse, log, ledger, .. } = self;
        let Ledger { totals, mut writes, mut warnings, mut redactor, .. } = ledger.into_inner();
        warnings.extend(purse.warnings());
        if !warnings.is_empty() {
            let masked: Vec<_> = warnings.iter().map(|warning| redactor.mask(warning)).collect();
            texts.push(Text::new("warnings", serde_json::json!(masked).to_string(), Lifetime::Record));
        }
        let run_id = id.clone();
        let recorder = &service.recorder;
        writes.push(recorder.submit(move |store| store.finish_run(&id, outcome, &texts, retention, Timestamp::now())));
        service.prune(policy);
        let mut first_error = None;
        for write in writes {
            first_error = first_error.or(write.done().await.err());
        }
        let is_recorded = first_error.is_none();
        if !is_recorded {
            log.persist_failed(&run_id);
        }
        warnings.extend(recorder.notices());
        let session_id = (is_recorded && retention != Retention::Never).then(|| run_id.clone());
        warnings.extend(first_error.map(|error| format!("this run was not recorded in the store: {error}")));
        Summary { run_id, session_id, ms: started.elapsed().as_millis() as u64, totals, warnings, is_recorded }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }
}
