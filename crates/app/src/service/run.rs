//! A run: one piece of work with an id, a deadline and a cancellation, whose calls are reported and recorded.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use deliberation_core::answer::{Answer, Totals};
use deliberation_core::config::{Config, Retention};
use deliberation_core::consensus::report::Cast;
use deliberation_core::conversation::Conversation;
use deliberation_core::host::Host;
use deliberation_core::limits::{PACKET_BYTES, describe_bytes};
use deliberation_core::outcome::{Cost, Failure, FailureKind, Outcome, Phase};
use deliberation_core::request::{Document, Request};
use deliberation_core::rest::{self, Rest};
use deliberation_core::seat::{Route, Seat, Setup};
use deliberation_core::secrets::Redactor;
use deliberation_providers::Call;
use deliberation_store::{CallRecord, Lifetime, RunStart, Store, Text};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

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

/// One call to make.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub seat: &'a Seat,
    pub request: &'a Request,
    pub role: &'static str,
    pub round: u32,
    /// A reason not to ask this seat that only the caller knows. It is reported and recorded like any failure.
    pub obstacle: Option<&'a Failure>,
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

    /// Why this request would not be sent to this seat, as far as can be told without trying.
    pub(super) fn obstacle(&self, seat: &Seat, request: &Request) -> Option<Failure> {
        let is_program = !matches!(seat.route, Route::Http { .. });
        if is_program && self.environment.get("COUNCIL_REVIEWER") == Some("1") {
            let message = "an adviser may not start further advisers";
            return Some(Failure::new(FailureKind::Config, message, "Answer the question yourself."));
        }
        if let Some(name) =
            request.documents.iter().find_map(Document::label_for_user).filter(|_| !seat.takes_documents())
        {
            let message = format!("not sent: only Grok can be given {name}");
            return Some(Failure::new(FailureKind::Config, message, "Attach it as text, or ask Grok alone."));
        }
        // A review or a consensus adds the chat, or other seats' answers, to what was measured at its start.
        if request.bytes() > PACKET_BYTES {
            let (size, limit) = (describe_bytes(request.bytes()), describe_bytes(PACKET_BYTES));
            let message = format!("not sent: the packet comes to {size}; the limit is {limit}");
            return Some(Failure::new(FailureKind::TooLarge, message, "Send less."));
        }
        let (tokens, window) = (request.estimated_tokens(), self.context_tokens(seat)?);
        (tokens > window).then(|| {
            let message = format!("not sent: the packet is about {tokens} tokens, and this seat takes {window}");
            Failure::new(FailureKind::TooLarge, message, "Send less, or ask a seat with a larger context.")
        })
    }
}

impl Run<'_> {
    /// Ends early, with what the seat has written, when `cancel` fires. Pass the caller's token or a child of it.
    pub async fn call(&self, task: Task<'_>, cancel: &CancellationToken) -> Answer {
        let Task { seat, request, .. } = task;
        let number = {
            let mut ledger = self.ledger();
            ledger.calls += 1;
            ledger.calls - 1
        };
        let Task { role, round, .. } = task;
        (self.caller.on_event)(Event::Started { run: &self.id, call: number, seat: &seat.name, role, round });

        let setup = self.service.providers.setup(seat);
        let fingerprint = setup.as_ref().ok().map(|setup| rest::fingerprint(seat, setup, &self.service.environment));
        let mut rest = fingerprint.as_ref().and_then(|fingerprint| self.ledger().rests.get(fingerprint).cloned());
        let obstacle = (setup.as_ref().err().or(task.obstacle).cloned())
            .or_else(|| rest.as_ref().map(|rest| rest.failure(Timestamp::now())))
            .or_else(|| self.service.obstacle(seat, request));
        let admitted = match (obstacle, &setup) {
            (None, Ok(setup)) => self.purse.reserve((seat, setup), request, self.deadline, cancel).await,
            (obstacle, _) => obstacle.map_or(Ok(None), Err),
        };
        let (was_sent, started, started_at) = (admitted.is_ok(), Instant::now(), Timestamp::now());
        let (mut outcome, hold) = match admitted {
            Err(failure) => (failure.into(), None),
            Ok(None) => (self.send(number, task, cancel).await, None),
            Ok(Some(hold)) => {
                let (seat, request) = &hold.limit(seat, request);
                (self.send(number, Task { seat, request, ..task }, cancel).await, Some(hold))
            }
        };
        let asked_model = setup.as_ref().ok().and_then(|setup| setup.model.clone());
        if let Some(failure) = &mut outcome.failure {
            failure.message = self.mask(&failure.message);
            if failure.kind == FailureKind::TooLarge && request.turns.len() > 1 {
                failure.message +=
                    &format!(" (the history of {} earlier turns is part of it)", request.turns.len() - 1);
            }
            if was_sent && let Some(fingerprint) = fingerprint {
                rest = Rest::after(failure, Timestamp::now()).inspect(|rest| self.rest(fingerprint, rest.clone()));
            }
        }

        let conversation = outcome.conversation.take();
        let mut answer = self.answer(task, setup.ok(), outcome, started.elapsed());
        answer.cost = answer.cost.filter(|_| was_sent);
        answer.resting_until = rest.map(|rest| rest.until);
        let (position, role) = (number as u32, task.role.to_owned());
        let id = conversation.as_ref().map(|conversation| conversation.id.clone());
        let call = CallRecord {
            position,
            role,
            round: task.round,
            started_at,
            conversation: id,
            asked_model,
            was_sent,
            answer: answer.clone(),
        };
        self.record(task, call, conversation);
        if was_sent {
            self.log.call(&answer, started_at);
        }
        self.purse.settle(hold, &answer).await;
        (self.caller.on_event)(Event::Answered { call: number, answer: &answer });
        answer
    }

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
        let Ledger { totals, mut writes, mut warnings, mut redactor, .. } =
            ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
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

    async fn send(&self, number: usize, Task { seat, request, .. }: Task<'_>, cancel: &CancellationToken) -> Outcome {
        let last_phase = Mutex::new(Phase::Waiting);
        let on_phase = |phase| {
            if std::mem::replace(&mut *last_phase.lock().unwrap_or_else(PoisonError::into_inner), phase) != phase {
                (self.caller.on_event)(Event::Phase { call: number, seat: &seat.name, phase });
            }
        };
        self.service.providers.call(Call { seat, request, deadline: self.deadline, cancel, on_phase: &on_phase }).await
    }

    fn answer(&self, task: Task<'_>, setup: Option<Setup>, outcome: Outcome, elapsed: Duration) -> Answer {
        let Task { seat, request, .. } = task;
        let status = outcome.status();
        let (route, (planned_model, planned_effort)) = match setup {
            Some(setup) => (Some(setup.route), (setup.model, setup.effort)),
            None => (None, (seat.model.clone(), seat.effort)),
        };
        let model = outcome.model.or(planned_model);
        // A seat that wrote anything knows what it ran at, which may be no effort at all.
        let effort = outcome.effort.or(request.effort.or(planned_effort).filter(|_| outcome.text.is_empty()));
        let family = seat.family(model.as_deref());
        let was_turned_away = outcome.cost == Cost::Unknown
            && outcome.text.is_empty()
            && outcome.failure.as_ref().is_some_and(|failure| failure.http_status.is_some_and(|status| status >= 300));
        Answer {
            provider: seat.name.clone(),
            model: model.unwrap_or_else(|| "default".into()),
            thread_id: (!outcome.text.is_empty()).then(|| Uuid::new_v4().to_string()),
            text: outcome.text,
            is_error: outcome.failure.is_some(),
            status,
            error: outcome.failure.map(Into::into),
            ms: elapsed.as_millis() as u64,
            reasoning_effort: effort,
            usage: outcome.usage,
            cost: (!was_turned_away).then_some(outcome.cost),
            independent: self.caller.host.as_ref().and_then(|host| host.is_independent(&family)),
            family,
            route,
            resting_until: None,
            trail: outcome.trail,
        }
    }

    fn rest(&self, fingerprint: String, mut rest: Rest) {
        self.ledger().rests.insert(fingerprint.clone(), rest.clone());
        // A provider's reason may quote the prompt.
        if self.retention == Retention::Never {
            rest.cause.message = format!("its last call failed ({})", rest.cause.kind);
        }
        self.service.recorder.submit(move |store| store.rest(&fingerprint, &rest));
    }

    fn record(&self, task: Task<'_>, mut call: CallRecord, conversation: Option<Conversation>) {
        self.ledger().totals.add(&call.answer);
        // An agent CLI may quote a secret that it read in a source file.
        call.answer.text = self.mask(&call.answer.text);
        call.answer.trail.sources.iter_mut().for_each(|source| source.url = self.mask(&source.url));
        let kept = self.ledger().scribe.keep(self.service, task, &call.answer, conversation);
        self.ledger().writes.extend(kept);
        let (id, retention) = (self.id.clone(), self.retention);
        self.write(move |store| store.record_call(&id, call, retention));
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
