//! A consensus in the store: its figures when it ends, and its state while a host is arbitrating.

use deliberation_core::consensus::report::Report;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use crate::runs::seq_of;
use crate::texts::one_day_after;
use crate::{Error, Store};

impl Store {
    pub fn record_consensus(&mut self, run_id: &str, report: &Report) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        let run = seq_of(&transaction, run_id)?;
        // A step that is repeated after a crash records its end again.
        transaction.execute("DELETE FROM votes WHERE run = ?", [run])?;
        for vote in &report.votes {
            transaction
                .prepare_cached("INSERT INTO votes (run, round, seat, is_arbiter, verdict) VALUES (?, ?, ?, ?, ?)")?
                .execute(params![run, vote.round, vote.seat, vote.is_arbiter, vote.verdict.map(|v| v.to_string())])?;
        }
        let verdict = report.verdict.map(|verdict| verdict.to_string());
        transaction.execute("UPDATE runs SET verdict = ? WHERE seq = ?", params![verdict, run])?;
        for (issue, topic) in report.issues.iter().zip(report.topics()) {
            transaction
                .prepare_cached(
                    "INSERT OR REPLACE INTO issues (run, number, round, seat, by_arbiter, category, action, status, topic)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                )?
                .execute(params![
                    run,
                    issue.id as i64,
                    issue.round,
                    issue.source,
                    issue.by_arbiter,
                    issue.objection.category.to_string(),
                    issue.action.map(|action| action.to_string()),
                    issue.status.to_string(),
                    topic as i64,
                ])?;
        }
        Ok(transaction.commit()?)
    }

    pub fn save_loop(&self, id: &str, state: &str, now: Timestamp) -> Result<(), Error> {
        let sql = "INSERT OR REPLACE INTO loops (id, expires_at, state) VALUES (?, ?, ?)";
        self.connection.prepare_cached(sql)?.execute(params![id, one_day_after(now), state])?;
        Ok(())
    }

    pub fn load_loop(&self, id: &str, now: Timestamp) -> Result<Option<String>, Error> {
        let mut statement =
            self.connection.prepare_cached("SELECT state FROM loops WHERE id = ? AND expires_at > ?")?;
        Ok(statement.query_row(params![id, now.as_millisecond()], |row| row.get(0)).optional()?)
    }
}
