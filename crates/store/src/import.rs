//! Taking in the Node server's records and its debug log.

use std::collections::HashSet;

use deliberation_core::node::{LoggedCall, Record};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use crate::{Error, Store, marks};

/// How long imported text stays.
#[derive(Debug, Clone, Copy)]
pub enum Stay {
    /// Only the figures are taken.
    Never,
    Until(Timestamp),
    Forever,
}

fn mark_name(source: &str) -> String {
    format!("imported {source}")
}

impl Store {
    /// Whether `source` has been imported as it was at this `version`.
    pub fn has_imported(&self, source: &str, version: &str) -> Result<bool, Error> {
        Ok(marks::get(&self.connection, &mark_name(source))?.as_deref() == Some(version))
    }

    /// A record that is here already is left as it is, and text that has expired does not come back.
    pub fn import_records(&mut self, source: &str, version: &str, records: &[Record], stay: Stay) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        for record in records {
            let known: Option<(i64, Option<String>)> = transaction
                .prepare_cached("SELECT seq, imported FROM runs WHERE id = ?")?
                .query_row([&record.id], |row| Ok((row.get(0)?, row.get(1)?)))
                .optional()?;
            let run = match known {
                None => insert_figures(&transaction, record)?,
                Some((run, Some(imported))) if imported == "figures" => run,
                Some(_) => continue,
            };
            match stay {
                Stay::Never => {}
                Stay::Until(end) => insert_texts(&transaction, run, record, Some(end.as_millisecond()))?,
                Stay::Forever => insert_texts(&transaction, run, record, None)?,
            }
        }
        marks::set(&transaction, &mark_name(source), version)?;
        Ok(transaction.commit()?)
    }

    /// We write to the same log, so lines about our own calls are passed over.
    pub fn import_log(&mut self, source: &str, version: &str, calls: &[LoggedCall]) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        let known: HashSet<(String, i64)> = transaction
            .prepare(
                "SELECT seat, started_at FROM calls WHERE was_sent UNION SELECT seat, started_at FROM logged_calls",
            )?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        for call in calls.iter().filter(|call| !known.contains(&(call.provider.clone(), call.started_at()))) {
            transaction.prepare_cached("INSERT INTO logged_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?.execute(
                params![
                    call.started_at(),
                    call.tool,
                    call.provider,
                    call.model,
                    call.reasoning_effort,
                    call.ms,
                    call.is_error,
                    call.usage.as_ref().and_then(|usage| usage.total_tokens),
                ],
            )?;
        }
        marks::set(&transaction, &mark_name(source), version)?;
        Ok(transaction.commit()?)
    }
}

fn insert_figures(connection: &Connection, record: &Record) -> Result<i64, Error> {
    let at = record.created_at.as_millisecond();
    let run = connection
        .prepare_cached(
            "INSERT INTO runs (id, parent, tool, expert, verdict, outcome, started_at, finished_at, imported,
                workspace, redactions, owner, kept)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, 'figures', '', 0, '', 0)",
        )?
        .insert(params![
            record.id,
            record.parent_id,
            record.tool,
            record.expert,
            record.verdict,
            record.outcome(),
            at
        ])?;
    for (position, opinion) in (0_u32..).zip(&record.opinions) {
        connection
            .prepare_cached(
                "INSERT INTO calls (run, position, seat, model, started_at, role, round, family, status, ms, was_sent, cost_kind)
                 VALUES (?, ?, ?, ?, ?, 'answer', 1, '', 'complete', 0, 0, 'unknown')",
            )?
            .execute(params![run, position, opinion.provider, opinion.model.as_deref().unwrap_or_default(), at])?;
        connection
            .prepare_cached("INSERT INTO votes (run, seat, verdict, round, is_arbiter) VALUES (?, ?, ?, 1, 0)")?
            .execute(params![run, opinion.provider, opinion.verdict])?;
    }
    Ok(run)
}

fn insert_texts(connection: &Connection, run: i64, record: &Record, expires_at: Option<i64>) -> Result<(), Error> {
    let mut insert = connection.prepare_cached(
        "INSERT INTO texts (run, call, part, expires_at, body)
         VALUES (?1, (SELECT seq FROM calls WHERE run = ?1 AND position = ?2), ?3, ?4, ?5)",
    )?;
    let own = [("prompt", record.question.clone()), ("record", record.whole.to_string())].into_iter();
    let own = own.chain(record.synthesis.clone().map(|synthesis| ("synthesis", synthesis)));
    for (part, body) in own.chain(record.annotations.iter().map(|note| ("note", note.to_string()))) {
        insert.execute(params![run, None::<u32>, part, expires_at, body])?;
    }
    for (position, opinion) in (0_u32..).zip(&record.opinions).filter(|(_, opinion)| opinion.text.is_some()) {
        insert.execute(params![run, position, "answer", expires_at, opinion.text])?;
    }
    connection.execute("UPDATE runs SET imported = 'text' WHERE seq = ?", [run])?;
    Ok(())
}
