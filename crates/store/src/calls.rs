//! Calls: one row of figures each, with the answer's text beside it.

use deliberation_core::answer::{Answer, AnswerError};
use deliberation_core::config::Retention;
use deliberation_core::outcome::{Cost, FailureKind, Status, Trail, Usage};
use jiff::Timestamp;
use rusqlite::{Connection, Row, named_params};

use crate::runs::{seq_of, timestamp};
use crate::texts::{self, Lifetime, Parts, Text};
use crate::{Error, Store};

#[derive(Debug, Clone, PartialEq)]
pub struct CallRecord {
    pub position: u32,
    /// What the seat was asked to do in its run, such as `answer`.
    pub role: String,
    pub round: u32,
    pub started_at: Timestamp,
    /// An agent CLI's own id for the conversation.
    pub conversation: Option<String>,
    /// The model as it was asked for, which the provider may know by another name.
    pub asked_model: Option<String>,
    pub was_sent: bool,
    pub answer: Answer,
}

impl Store {
    pub fn record_call(&mut self, run_id: &str, call: CallRecord, retention: Retention) -> Result<(), Error> {
        let CallRecord { answer, .. } = &call;
        let (usage, error) = (answer.usage, answer.error.as_ref());
        let (cost_kind, cost_usd) = answer.cost.map(cost_columns).unzip();
        let transaction = self.connection.transaction()?;
        let run = seq_of(&transaction, run_id)?;
        let seq = transaction
            .prepare_cached(
                "INSERT INTO calls (run, position, role, round, thread_id, conversation, seat, model, family, route,
                    independent, effort, status, error_kind, retryable, http_status, started_at, ms,
                    prompt_tokens, completion_tokens, cached_tokens, cost_kind, cost_usd, asked_model, was_sent)
                 VALUES (:run, :position, :role, :round, :thread_id, :conversation, :seat, :model, :family, :route,
                    :independent, :effort, :status, :error_kind, :retryable, :http_status, :started_at, :ms,
                    :prompt_tokens, :completion_tokens, :cached_tokens, :cost_kind, :cost_usd, :asked_model, :was_sent)",
            )?
            .insert(named_params! {
                ":run": run,
                ":position": call.position,
                ":role": call.role,
                ":round": call.round,
                ":thread_id": answer.thread_id,
                ":conversation": call.conversation,
                ":seat": answer.provider,
                ":model": answer.model,
                ":family": answer.family,
                ":route": answer.route,
                ":independent": answer.independent,
                ":effort": answer.reasoning_effort.map(|effort| effort.to_string()),
                ":status": answer.status.to_string(),
                ":error_kind": error.map(|error| error.error_kind.to_string()),
                ":retryable": error.map(|error| error.retryable),
                ":http_status": error.and_then(|error| error.http_status),
                ":started_at": call.started_at.as_millisecond(),
                ":ms": answer.ms.cast_signed(),
                ":prompt_tokens": usage.map(|usage| usage.prompt_tokens.cast_signed()),
                ":completion_tokens": usage.map(|usage| usage.completion_tokens.cast_signed()),
                ":cached_tokens": usage.and_then(|usage| usage.cached_tokens).map(u64::cast_signed),
                ":asked_model": call.asked_model,
                ":was_sent": call.was_sent,
                ":cost_kind": cost_kind,
                ":cost_usd": cost_usd.flatten(),
            })?;
        // A provider's reason may quote the prompt, so it counts as text.
        let (message, fix) = call.answer.error.map(|error| (error.message, error.fix)).unwrap_or_default();
        let trail = Some(&call.answer.trail).filter(|trail| **trail != Trail::default());
        let trail = trail.and_then(|trail| serde_json::to_string(trail).ok()).unwrap_or_default();
        let texts = [
            Text::new("trail", trail, Lifetime::Answer),
            Text::new("answer", call.answer.text, Lifetime::Answer),
            Text::new("message", message, Lifetime::Record),
            Text::new("fix", fix, Lifetime::Record),
        ];
        texts::insert(&transaction, (run, Some(seq)), &texts, retention, call.started_at)?;
        Ok(transaction.commit()?)
    }
}

pub(crate) fn read(connection: &Connection, run: i64, parts: &mut Parts) -> Result<Vec<CallRecord>, Error> {
    let mut statement = connection.prepare_cached("SELECT * FROM calls WHERE run = ? ORDER BY round, position, seq")?;
    let calls = statement.query_map([run], |row| read_call(row, parts))?;
    Ok(calls.collect::<Result<_, _>>()?)
}

fn read_call(row: &Row<'_>, parts: &mut Parts) -> rusqlite::Result<CallRecord> {
    let mut texts = parts.remove(&Some(row.get("seq")?)).unwrap_or_default();
    let mut text = |part: &str| texts.remove(part).unwrap_or_default();
    let word = |column: &str| row.get::<_, Option<String>>(column);
    let count = |column: &str| row.get::<_, Option<i64>>(column).map(|count| count.map(i64::cast_unsigned));
    let error = match word("error_kind")? {
        Some(kind) => Some(AnswerError {
            error_kind: kind.parse().unwrap_or(FailureKind::Unknown),
            retryable: row.get("retryable")?,
            message: text("message"),
            fix: text("fix"),
            http_status: row.get("http_status")?,
            retry_after_ms: None,
        }),
        None => None,
    };
    let cached_tokens = count("cached_tokens")?;
    let tokens = count("prompt_tokens")?.zip(count("completion_tokens")?);
    let usd = row.get("cost_usd")?;
    let answer = Answer {
        provider: row.get("seat")?,
        model: row.get("model")?,
        text: text("answer"),
        thread_id: row.get("thread_id")?,
        is_error: error.is_some(),
        status: word("status")?.and_then(|status| status.parse().ok()).unwrap_or(Status::Failed),
        error,
        ms: count("ms")?.unwrap_or_default(),
        reasoning_effort: word("effort")?.and_then(|effort| effort.parse().ok()),
        usage: tokens.map(|(prompt, completion)| Usage::new(prompt, completion, cached_tokens)),
        cost: word("cost_kind")?.map(|kind| cost_from_columns(&kind, usd)),
        family: row.get("family")?,
        route: row.get("route")?,
        independent: row.get("independent")?,
        resting_until: None,
        trail: serde_json::from_str(&text("trail")).unwrap_or_default(),
    };
    Ok(CallRecord {
        position: row.get("position")?,
        role: row.get("role")?,
        round: row.get("round")?,
        started_at: timestamp(row, "started_at")?,
        conversation: row.get("conversation")?,
        asked_model: row.get("asked_model")?,
        was_sent: row.get("was_sent")?,
        answer,
    })
}

fn cost_columns(cost: Cost) -> (&'static str, Option<f64>) {
    match cost {
        Cost::Billed(usd) => ("billed", Some(usd)),
        Cost::Estimated(usd) => ("estimated", Some(usd)),
        Cost::Subscription => ("subscription", None),
        Cost::Unknown => ("unknown", None),
    }
}

pub(crate) fn cost_from_columns(kind: &str, usd: Option<f64>) -> Cost {
    match (kind, usd) {
        ("billed", Some(usd)) => Cost::Billed(usd),
        ("estimated", Some(usd)) => Cost::Estimated(usd),
        ("subscription", _) => Cost::Subscription,
        _ => Cost::Unknown,
    }
}
