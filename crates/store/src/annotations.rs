//! What is added to a run after its end: notes, the user's rulings, and its link to the run that it repeats.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde_json::Value;

use crate::runs::seq_of;
use crate::{Error, Store};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Annotations {
    pub parent: Option<String>,
    /// Each is `{note, at}`, oldest first.
    pub notes: Vec<Value>,
    /// Whether the user upheld a finding, by its id.
    pub judgements: BTreeMap<String, bool>,
}

impl Store {
    /// All of it or none. A note lasts as long as the run's own text.
    pub fn annotate(
        &mut self,
        id: &str,
        note: Option<&Value>,
        judgements: &[(String, bool)],
        now: Timestamp,
    ) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        let run = seq_of(&transaction, id)?;
        if let Some(note) = note {
            let added = transaction.execute(
                "INSERT INTO texts (run, part, expires_at, body)
                 SELECT run, 'note', expires_at, ? FROM texts WHERE run = ? AND (expires_at IS NULL OR expires_at > ?)
                 ORDER BY expires_at DESC NULLS FIRST LIMIT 1",
                params![note.to_string(), run, now.as_millisecond()],
            )?;
            if added == 0 {
                return Err(Error::Refused("its text is not kept, so a note would not be".into()));
            }
        }
        for (finding, is_upheld) in judgements {
            let added = transaction.execute(
                "INSERT OR REPLACE INTO judgements (run, finding, is_upheld)
                 SELECT run, id, ?3 FROM findings WHERE run = ?1 AND id = upper(?2)
                 UNION SELECT run, ?2, ?3 FROM issues WHERE run = ?1 AND CAST(number AS TEXT) = ?2",
                params![run, finding, is_upheld],
            )?;
            if added == 0 {
                return Err(Error::Refused(format!("it has no finding or issue `{finding}`")));
            }
        }
        Ok(transaction.commit()?)
    }

    pub fn link_to_parent(&self, id: &str, parent: &str) -> Result<(), Error> {
        self.connection.execute("UPDATE runs SET parent = ? WHERE id = ?", [parent, id])?;
        Ok(())
    }
}

pub(crate) fn read(connection: &Connection, run: i64, now: Timestamp) -> Result<Annotations, Error> {
    let mut notes = connection.prepare(
        "SELECT body FROM texts WHERE run = ? AND part = 'note' AND (expires_at IS NULL OR expires_at > ?) ORDER BY rowid",
    )?;
    let notes = notes.query_and_then([run, now.as_millisecond()], |row| Ok(row.get::<_, String>(0)?.parse()?))?;
    let mut judgements = connection.prepare("SELECT finding, is_upheld FROM judgements WHERE run = ?")?;
    let judgements = judgements.query_map([run], |row| Ok((row.get(0)?, row.get(1)?)))?;
    Ok(Annotations {
        parent: connection.query_row("SELECT parent FROM runs WHERE seq = ?", [run], |row| row.get(0))?,
        notes: notes.collect::<Result<_, Error>>()?,
        judgements: judgements.collect::<Result<_, _>>()?,
    })
}
