//! What users and models wrote, and how long it stays.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::config::Retention;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use crate::{Error, Store, marks};

/// The config file that last asked for text to be kept.
const KEPT_BY: &str = "kept by";
/// Set while deleted text may still be in the journal.
const UNSWEPT: &str = "unswept";

pub(crate) fn one_day_after(now: Timestamp) -> i64 {
    now.as_millisecond() + Duration::from_hours(24).as_millis() as i64
}

pub(crate) fn council_expiry(now: Timestamp) -> i64 {
    now.as_millisecond() + Duration::from_hours(14 * 24).as_millis() as i64
}

pub struct Text {
    pub part: Cow<'static, str>,
    pub body: Arc<str>,
    pub lifetime: Lifetime,
}

/// What `sessions.persist` does for a text. Without it, every kind is kept one day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// Kept with the run's record.
    Record,
    /// Kept with it only under `captureText`.
    Answer,
    /// Needed only to go on with a recent run.
    Working,
    /// Kept 14 days whatever the setting: using the council is consent to its records.
    Council,
}

impl Text {
    pub fn new(part: impl Into<Cow<'static, str>>, body: impl Into<Arc<str>>, lifetime: Lifetime) -> Self {
        Self { part: part.into(), body: body.into(), lifetime }
    }
}

pub(crate) fn insert(
    connection: &Connection,
    (run, call): (i64, Option<i64>),
    texts: &[Text],
    retention: Retention,
    now: Timestamp,
) -> Result<(), Error> {
    for text in texts.iter().filter(|text| !text.body.is_empty()) {
        let expires_at = match (retention, text.lifetime) {
            (_, Lifetime::Council) => Some(council_expiry(now)),
            (Retention::Never, _) => continue,
            (Retention::Kept { .. }, Lifetime::Record) | (Retention::Kept { answers: true, .. }, Lifetime::Answer) => {
                None
            }
            _ => Some(one_day_after(now)),
        };
        connection
            .prepare_cached("INSERT INTO texts (run, call, part, expires_at, body) VALUES (?, ?, ?, ?, ?)")?
            .execute(params![run, call, &*text.part, expires_at, &*text.body])?;
    }
    Ok(())
}

/// The parts of a run, under `None`, and of each of its calls.
pub(crate) type Parts = HashMap<Option<i64>, HashMap<String, String>>;

pub(crate) fn read(connection: &Connection, run: i64, now: Timestamp) -> Result<Parts, Error> {
    let mut statement = connection
        .prepare("SELECT call, part, body FROM texts WHERE run = ? AND (expires_at IS NULL OR expires_at > ?)")?;
    let mut rows = statement.query([run, now.as_millisecond()])?;
    let mut parts = Parts::new();
    while let Some(row) = rows.next()? {
        parts.entry(row.get(0)?).or_default().insert(row.get(1)?, row.get(2)?);
    }
    Ok(parts)
}

impl Store {
    /// When the config file that had text kept stops asking for that, the text gets the lifetime that the file now
    /// names. Another file, as `DELIBERATION_CONFIG` may name for one project, has no say in it.
    pub fn follow_config(&mut self, config_file: &str, retention: Retention) -> Result<(), Error> {
        let is_keeper = marks::get(&self.connection, KEPT_BY)?.as_deref() == Some(config_file);
        let lifetime = match retention {
            Retention::Kept { .. } if !is_keeper => return Ok(marks::set(&self.connection, KEPT_BY, config_file)?),
            Retention::OneDay if is_keeper => one_day_after(Timestamp::UNIX_EPOCH),
            Retention::Never if is_keeper => 0,
            _ => return Ok(()),
        };
        let transaction = self.connection.transaction()?;
        transaction.execute(
            "UPDATE texts SET expires_at = ? + (SELECT started_at FROM runs WHERE seq = run) WHERE expires_at IS NULL",
            [lifetime],
        )?;
        transaction.execute("UPDATE runs SET kept = 0 WHERE kept", [])?;
        marks::clear(&transaction, KEPT_BY, config_file)?;
        Ok(transaction.commit()?)
    }

    /// Removes expired text from the file and its journal. Figures stay.
    pub fn prune(&mut self, retention: Retention, now: Timestamp) -> Result<(), Error> {
        let now = now.as_millisecond();
        let transaction = self.connection.transaction()?;
        let mut removed = transaction.prepare_cached("DELETE FROM texts WHERE expires_at <= ?")?.execute([now])?;
        removed += transaction.prepare_cached("DELETE FROM rests WHERE until <= ?")?.execute([now])?;
        removed += transaction.prepare_cached("DELETE FROM loops WHERE expires_at <= ?")?.execute([now])?;
        removed += transaction.prepare_cached("DELETE FROM exchanges WHERE expires_at <= ?")?.execute([now])?;
        removed += crate::chats::prune(&transaction, now)?;
        if let Retention::Kept { max_records, max_age, .. } = retention {
            let oldest = max_age.map(|age| now.saturating_sub(age.as_millis() as i64));
            let dropped: Vec<i64> = transaction
                .prepare_cached(
                    "UPDATE runs SET kept = 0 WHERE kept AND seq <= max(
                        coalesce((SELECT seq FROM runs WHERE kept AND ?1 IS NOT NULL
                                  ORDER BY seq DESC LIMIT 1 OFFSET coalesce(?1, 0)), 0),
                        coalesce((SELECT seq - 1 FROM runs WHERE kept AND started_at >= coalesce(?2, 0)
                                  ORDER BY seq LIMIT 1), (SELECT max(seq) FROM runs))
                     ) RETURNING seq",
                )?
                .query_map(params![max_records.map(|limit| limit as i64), oldest], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            for run in dropped {
                removed += transaction.execute("DELETE FROM texts WHERE run = ?", [run])?;
            }
        }
        if removed > 0 {
            marks::set(&transaction, UNSWEPT, &uuid::Uuid::new_v4().to_string())?;
        }
        let unswept = marks::get(&transaction, UNSWEPT)?;
        transaction.commit()?;
        if let Some(mark) = unswept
            && self.empty_journal()?
        {
            marks::clear(&self.connection, UNSWEPT, &mark)?;
        }
        Ok(self.owner.sweep()?)
    }
}
