//! Finding runs. Every filter has an index in time order, so a page takes as long in a large store as in a small one.

use std::collections::HashSet;

use deliberation_core::answer::Totals;
use jiff::Timestamp;
use rusqlite::{ToSql, params};

use crate::texts::Parts;
use crate::{Error, RunStart, RunState, Store, calls};

const EXCERPT_CHARACTERS: u32 = 200;

#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub repository: Option<String>,
    pub seat: Option<String>,
    pub outcome: Option<String>,
    pub tool: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Each must stand somewhere in the run's text, in any case.
    pub words: Vec<String>,
    pub limit: usize,
}

pub struct Listed {
    pub start: RunStart,
    pub state: RunState,
    pub parent: Option<String>,
    pub seats: Vec<String>,
    pub totals: Totals,
    /// The start of the question, or the files that a review covered, while that is kept.
    pub question: Option<String>,
}

impl Store {
    /// Newest first.
    pub fn list_runs(&self, filter: &Filter, now: Timestamp) -> Result<Vec<Listed>, Error> {
        let (since, until) = (filter.since.map(|at| at.as_millisecond()), filter.until.map(|at| at.as_millisecond()));
        // These two are not stored: they depend on whether the run's process is alive.
        let open_state = match filter.outcome.as_deref() {
            Some("running") => Some(RunState::Running),
            Some("interrupted") => Some(RunState::Interrupted),
            _ => None,
        };
        let outcome = filter.outcome.as_ref().map(|outcome| open_state.is_none().then_some(outcome));
        let (source, clock) = match filter.seat {
            Some(_) => ("calls CROSS JOIN runs ON runs.seq = calls.run", "calls.started_at"),
            None => ("runs", "runs.started_at"),
        };
        let (from, before) = (format!("{clock} >= ?"), format!("{clock} < ?"));
        let tests: [(&str, Option<&dyn ToSql>); 6] = [
            ("repository = ?", filter.repository.as_ref().map(|value| value as _)),
            ("seat = ?", filter.seat.as_ref().map(|value| value as _)),
            ("outcome IS ?", outcome.as_ref().map(|value| value as _)),
            ("tool = ?", filter.tool.as_ref().map(|value| value as _)),
            (&from, since.as_ref().map(|value| value as _)),
            (&before, until.as_ref().map(|value| value as _)),
        ];
        let (mut tests, values): (Vec<&str>, Vec<_>) =
            tests.into_iter().filter_map(|(test, value)| Some((test, value?))).unzip();
        tests.push(if filter.words.is_empty() { "true" } else { "runs.seq IN (SELECT run FROM texts)" });
        let sql = format!("SELECT runs.* FROM {source} WHERE {} ORDER BY {clock} DESC", tests.join(" AND "));

        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query(values.as_slice())?;
        let (mut seen, mut listed) = (HashSet::new(), Vec::new());
        while listed.len() < filter.limit
            && let Some(row) = rows.next()?
        {
            let (seq, start, state) = self.read_run(row)?;
            if seen.insert(seq) && open_state.iter().all(|open| *open == state) && self.says(seq, &filter.words, now)? {
                let calls = calls::read(&self.connection, seq, &mut Parts::new())?;
                let mut seats = Vec::from_iter(calls.iter().map(|call| call.answer.provider.clone()));
                let mut named = HashSet::new();
                seats.retain(|seat| named.insert(seat.clone()));
                let (totals, question) = (Totals::of(calls.iter().map(|call| &call.answer)), self.excerpt(seq, now)?);
                listed.push(Listed { start, state, parent: row.get("parent")?, seats, totals, question });
            }
        }
        Ok(listed)
    }

    /// Reads the text itself: an index of words would slow every run, and be a second copy to erase.
    fn says(&self, run: i64, words: &[String], now: Timestamp) -> Result<bool, Error> {
        let mut missing: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let mut statement = self.connection.prepare_cached(
            "SELECT CASE WHEN part = 'note' THEN body ->> 'note'
                         WHEN part IN ('consensus', 'review')
                         THEN (SELECT coalesce(group_concat(atom, char(10)), '') FROM json_tree(body) WHERE type = 'text')
                         ELSE body END
             FROM texts
             WHERE run = ? AND (expires_at IS NULL OR expires_at > ?)
               AND part IN ('prompt', 'answer', 'synthesis', 'consensus', 'review', 'note')",
        )?;
        let mut rows = statement.query([run, now.as_millisecond()])?;
        while !missing.is_empty()
            && let Some(row) = rows.next()?
        {
            let body = row.get::<_, String>(0)?.to_lowercase();
            missing.retain(|word| !body.contains(word));
        }
        Ok(missing.is_empty())
    }

    fn excerpt(&self, run: i64, now: Timestamp) -> Result<Option<String>, Error> {
        let mut statement = self.connection.prepare_cached(
            "SELECT max(substr(iif(part = 'review',
                 (SELECT group_concat(value, ', ') FROM json_each(body, '$.coverage.reviewed')), body), 1, ?))
             FROM texts JOIN runs ON runs.seq = run
             WHERE run = ? AND part = iif(tool IN ('review', 'council'), 'review', 'prompt')
               AND (expires_at IS NULL OR expires_at > ?)",
        )?;
        Ok(statement.query_row(params![EXCERPT_CHARACTERS, run, now.as_millisecond()], |row| row.get(0))?)
    }
}
