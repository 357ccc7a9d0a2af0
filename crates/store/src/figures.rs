//! The record without its text, read in one pass over each table.

use std::collections::HashMap;

use deliberation_core::analysis::figures::{Call, Ending, Finding, History, Ruling, Run};
use rusqlite::{Connection, Row};

use crate::calls::cost_from_columns;
use crate::{Error, Store};

impl Store {
    /// All that started at `since` or later, in milliseconds since the Unix epoch.
    pub fn figures(&self, since: i64) -> Result<History, Error> {
        // One snapshot, which holds up no writer.
        let snapshot = rusqlite::Transaction::new_unchecked(&self.connection, rusqlite::TransactionBehavior::Deferred)?;
        let (mut history, mut places) = (History::default(), HashMap::new());
        each(
            &snapshot,
            "SELECT seq, tool, verdict FROM runs WHERE started_at >= ? ORDER BY started_at",
            since,
            |row| {
                places.insert(row.get::<_, i64>(0)?, history.runs.len());
                history.runs.push(Run { tool: row.get(1)?, verdict: row.get(2)?, ..Run::default() });
                Ok(())
            },
        )?;
        let first = places.keys().min().copied().unwrap_or(i64::MAX);
        let mut of_runs = |sql, add: fn(&mut Run, &Row<'_>) -> rusqlite::Result<()>| {
            each(&snapshot, sql, first, |row| {
                places.get(&row.get(0)?).map_or(Ok(()), |place| add(&mut history.runs[*place], row))
            })
        };
        of_runs(CALLS, |run, row| call(row).map(|call| run.calls.push(call)))?;
        of_runs(VOTES, |run, row| {
            run.votes.insert(row.get(1)?, row.get(2)?);
            Ok(())
        })?;
        for sql in [FINDINGS, ISSUES] {
            of_runs(sql, |run, row| finding(row).map(|finding| run.findings.push(finding)))?;
        }
        each(&snapshot, LOGGED, since, |row| {
            history.logged.push((row.get(0)?, call(row)?));
            Ok(())
        })?;
        Ok(history)
    }
}

const CALLS: &str = "SELECT run, seat, coalesce(asked_model, model), role, round, effort, started_at, ms,
    prompt_tokens + completion_tokens, error_kind IS NOT NULL,
    NOT was_sent OR error_kind IS 'cancelled', cost_kind, cost_usd
    FROM calls WHERE run >= ? ORDER BY run, seq";

const LOGGED: &str = "SELECT tool, seat, model, '', 1, effort, started_at, ms, tokens, is_error, false, 'unknown', NULL
    FROM logged_calls WHERE started_at >= ?";

/// In the order of casting, so that a seat's last vote replaces its earlier ones.
const VOTES: &str = "SELECT run, seat, verdict FROM votes WHERE run >= ? AND NOT is_arbiter ORDER BY run, rowid";

// The rulings are numbered as in `finding`. A seat's name never holds a line break.
const FINDINGS: &str = "SELECT findings.run,
    (SELECT group_concat(seat, char(10)) FROM finding_reports WHERE finding = findings.seq),
    CASE WHEN status = 'refuted' THEN 1 WHEN fate = 'rejected' THEN 2 WHEN status = 'confirmed' THEN 0 ELSE 3 END,
    is_upheld
    FROM findings LEFT JOIN judgements ON judgements.run = findings.run AND finding = id WHERE findings.run >= ?";

const ISSUES: &str = "SELECT issues.run, group_concat(seat, char(10)),
    min(CASE action WHEN 'accept' THEN 0 WHEN 'dismiss' THEN 2 ELSE 3 END), max(is_upheld)
    FROM issues LEFT JOIN judgements ON judgements.run = issues.run AND finding = CAST(number AS TEXT)
    WHERE issues.run >= ? AND NOT by_arbiter GROUP BY issues.run, coalesce(topic, number)";

fn each(
    connection: &Connection,
    sql: &str,
    from: i64,
    take: impl FnMut(&Row<'_>) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    connection.prepare(sql)?.query_map([from], take)?.collect()
}

fn call(row: &Row<'_>) -> rusqlite::Result<Call> {
    let usd = row.get(12)?;
    Ok(Call {
        seat: row.get(1)?,
        model: row.get(2)?,
        role: row.get(3)?,
        round: row.get(4)?,
        effort: row.get(5)?,
        started_at: row.get(6)?,
        ms: row.get::<_, i64>(7)?.cast_unsigned(),
        tokens: row.get::<_, Option<i64>>(8)?.map(i64::cast_unsigned),
        ending: match (row.get(9)?, row.get(10)?) {
            (_, true) => Ending::Unmeasured,
            (true, _) => Ending::Failed,
            (false, _) => Ending::Answered,
        },
        cost: row.get::<_, Option<String>>(11)?.map(|kind| cost_from_columns(&kind, usd)),
    })
}

fn finding(row: &Row<'_>) -> rusqlite::Result<Finding> {
    let users: Option<bool> = row.get(3)?;
    Ok(Finding {
        seats: row.get::<_, Option<String>>(1)?.unwrap_or_default().lines().map(str::to_owned).collect(),
        ruling: match (users, row.get(2)?) {
            (Some(true), _) | (None, 0) => Ruling::Upheld,
            (None, 1) => Ruling::Refuted,
            (Some(false), _) | (None, 2) => Ruling::Dismissed,
            (None, _) => Ruling::Unconfirmed,
        },
        is_users_ruling: users.is_some(),
    })
}
