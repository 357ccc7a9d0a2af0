//! Runs: recorded when they start, so that one that is killed still shows.

use std::collections::HashMap;

use deliberation_core::config::Retention;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use crate::annotations::{self, Annotations};
use crate::calls::{self, CallRecord};
use crate::texts::{self, Text};
use crate::{Error, Store};

#[derive(Debug, Clone, PartialEq)]
pub struct RunStart {
    pub id: String,
    pub tool: String,
    pub expert: Option<String>,
    pub host: Option<String>,
    pub workspace: String,
    /// The top of the project that holds the workspace.
    pub repository: String,
    pub redactions: u32,
    pub started_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RunState {
    Running,
    /// Its process died first.
    Interrupted,
    Finished {
        outcome: String,
        ms: u64,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunRecord {
    pub start: RunStart,
    pub state: RunState,
    /// The parts that are still kept.
    pub texts: HashMap<String, String>,
    pub calls: Vec<CallRecord>,
    pub annotations: Annotations,
}

impl Store {
    pub fn start_run(&mut self, run: &RunStart, texts: &[Text], retention: Retention) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        let seq = transaction
            .prepare_cached(
                "INSERT INTO runs (id, tool, expert, host, workspace, repository, redactions, owner, kept, started_at)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?
            .insert(params![
                run.id,
                run.tool,
                run.expert,
                run.host,
                run.workspace,
                run.repository,
                run.redactions,
                self.owner.name,
                matches!(retention, Retention::Kept { .. }),
                run.started_at.as_millisecond(),
            ])?;
        texts::insert(&transaction, (seq, None), texts, retention, run.started_at)?;
        Ok(transaction.commit()?)
    }

    /// `texts` are what the run came to, beyond its calls' answers.
    pub fn finish_run(
        &mut self,
        id: &str,
        outcome: &str,
        texts: &[Text],
        retention: Retention,
        now: Timestamp,
    ) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        let seq = seq_of(&transaction, id)?;
        transaction.prepare_cached("UPDATE runs SET outcome = ?, finished_at = ? WHERE seq = ?")?.execute(params![
            outcome,
            now.as_millisecond(),
            seq
        ])?;
        texts::insert(&transaction, (seq, None), texts, retention, now)?;
        Ok(transaction.commit()?)
    }

    /// By the start of its id or by one of its thread ids; with neither, the latest.
    pub fn find_run(&self, name: Option<&str>, now: Timestamp) -> Result<Option<RunRecord>, Error> {
        let filter = match name {
            Some(_) => {
                "WHERE id BETWEEN ?1 AND ?1 || '~' OR seq = (SELECT max(run) FROM calls WHERE thread_id = ?1)
                 ORDER BY id LIMIT 2"
            }
            None => "ORDER BY started_at DESC, seq DESC LIMIT 1",
        };
        let mut statement = self.connection.prepare(&format!("SELECT * FROM runs {filter}"))?;
        let rows = statement.query_map(rusqlite::params_from_iter(name), |row| self.read_run(row))?;
        let mut found = rows.collect::<Result<Vec<_>, _>>()?;
        if found.first().is_some_and(|(_, start, _)| Some(start.id.as_str()) == name) {
            found.truncate(1);
        } else if found.len() > 1 {
            return Err(Error::Ambiguous(name.unwrap_or_default().to_owned()));
        }
        let Some((seq, start, state)) = found.pop() else { return Ok(None) };
        let mut parts = texts::read(&self.connection, seq, now)?;
        let calls = calls::read(&self.connection, seq, &mut parts)?;
        let annotations = annotations::read(&self.connection, seq, now)?;
        Ok(Some(RunRecord { start, state, texts: parts.remove(&None).unwrap_or_default(), calls, annotations }))
    }

    pub(crate) fn read_run(&self, row: &Row<'_>) -> rusqlite::Result<(i64, RunStart, RunState)> {
        let start = RunStart {
            id: row.get("id")?,
            tool: row.get("tool")?,
            expert: row.get("expert")?,
            host: row.get("host")?,
            workspace: row.get("workspace")?,
            repository: row.get("repository")?,
            redactions: row.get("redactions")?,
            started_at: timestamp(row, "started_at")?,
        };
        let state = match row.get("outcome")? {
            Some(outcome) => {
                let elapsed = timestamp(row, "finished_at")?.duration_since(start.started_at);
                RunState::Finished { outcome, ms: elapsed.as_millis().max(0) as u64 }
            }
            None if self.owner.is_alive(&row.get::<_, String>("owner")?) => RunState::Running,
            None => RunState::Interrupted,
        };
        Ok((row.get("seq")?, start, state))
    }
}

pub(crate) fn seq_of(connection: &Connection, id: &str) -> rusqlite::Result<i64> {
    connection.prepare_cached("SELECT seq FROM runs WHERE id = ?")?.query_row([id], |row| row.get(0))
}

pub(crate) fn timestamp(row: &Row<'_>, column: &str) -> rusqlite::Result<Timestamp> {
    Timestamp::from_millisecond(row.get(column)?).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
