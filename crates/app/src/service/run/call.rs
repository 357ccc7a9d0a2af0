//! One call of a run: whether it is sent, and how its outcome becomes an answer on record.

use std::time::Duration;

use deliberation_core::answer::{Answer, UNNAMED_MODEL};
use deliberation_core::config::Retention;
use deliberation_core::conversation::Conversation;
use deliberation_core::limits::{PACKET_BYTES, describe_bytes};
use deliberation_core::outcome::{Cost, Failure, FailureKind, Outcome, Phase};
use deliberation_core::request::{Document, Request};
use deliberation_core::rest::{self, Rest};
use deliberation_core::seat::{Route, Seat, Setup};
use deliberation_providers::Call;
use deliberation_store::CallRecord;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Event, Run};
use crate::service::Service;

/// One call to make.
#[derive(Clone, Copy)]
pub(in crate::service) struct Task<'a> {
    pub seat: &'a Seat,
    pub request: &'a Request,
    pub role: &'static str,
    pub round: u32,
    /// A reason not to ask this seat that only the caller knows. It is reported and recorded like any failure.
    pub obstacle: Option<&'a Failure>,
}

impl Service {
    /// Why this request would not be sent to this seat, as far as can be told without trying.
    pub(in crate::service) fn obstacle(&self, seat: &Seat, request: &Request) -> Option<Failure> {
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

    async fn send(&self, number: usize, Task { seat, request, .. }: Task<'_>, cancel: &CancellationToken) -> Outcome {
        let last_phase = Mutex::new(Phase::Waiting);
        let on_phase = |phase| {
            if std::mem::replace(&mut *last_phase.lock(), phase) != phase {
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
            model: model.unwrap_or_else(|| UNNAMED_MODEL.into()),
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
}
