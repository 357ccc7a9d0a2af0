//! The council's state for each chat, with the masked files that its snapshots hold.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use crate::texts::council_expiry;
use crate::{Error, Store};

pub struct ChatRecord {
    pub host: String,
    pub id: String,
    pub project: String,
    pub state: String,
    pub last_check: Option<(Timestamp, String)>,
    /// Every file that the state refers to. One that is stored already needs no text.
    pub files: HashMap<String, Option<Arc<str>>>,
}

impl Store {
    pub fn chat(&self, host: &str, id: &str, now: Timestamp) -> Result<Option<String>, Error> {
        let query = "SELECT state FROM chats WHERE host = ? AND id = ? AND expires_at > ?";
        Ok(self.connection.query_row(query, params![host, id, now.as_millisecond()], |row| row.get(0)).optional()?)
    }

    pub fn chat_files(&self, host: &str, id: &str) -> Result<Vec<(String, Arc<str>)>, Error> {
        let query = "SELECT key, body FROM chat_files JOIN chats ON chat = seq WHERE host = ? AND id = ?";
        let mut statement = self.connection.prepare(query)?;
        let files = statement.query_map([host, id], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(files.collect::<Result<_, _>>()?)
    }

    /// The states of the project's other chats that have been saved since then.
    pub fn other_chats(&self, project: &str, (host, id): (&str, &str), since: Timestamp) -> Result<Vec<String>, Error> {
        let query = "SELECT state FROM chats WHERE project = ? AND (host, id) != (?, ?) AND expires_at >= ?";
        let mut statement = self.connection.prepare(query)?;
        let states = statement.query_map(params![project, host, id, council_expiry(since)], |row| row.get(0))?;
        Ok(states.collect::<Result<_, _>>()?)
    }

    /// In the project, of this chat if it has one, else of any.
    pub fn last_check(&self, project: &str, chat: Option<&str>, now: Timestamp) -> Result<Option<String>, Error> {
        let query = "SELECT last_check FROM chats WHERE project = ? AND last_check IS NOT NULL AND expires_at > ?
                     ORDER BY id IS ? DESC, checked_at DESC LIMIT 1";
        let found = self.connection.query_row(query, params![project, now.as_millisecond(), chat], |row| row.get(0));
        Ok(found.optional()?)
    }

    pub fn save_chat(&mut self, chat: &ChatRecord, now: Timestamp) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        let (checked_at, last_check) = chat.last_check.as_ref().map(|(at, check)| (at.as_millisecond(), check)).unzip();
        let seq: i64 = transaction.query_row(
            "INSERT INTO chats (host, id, project, expires_at, checked_at, last_check, state)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET (project, expires_at, checked_at, last_check, state) = (?3, ?4, ?5, ?6, ?7)
             RETURNING seq",
            params![chat.host, chat.id, chat.project, council_expiry(now), checked_at, last_check, chat.state],
            |row| row.get(0),
        )?;
        let keys = serde_json::to_string(&chat.files.keys().collect::<Vec<_>>())?;
        transaction.execute(
            "DELETE FROM chat_files WHERE chat = ? AND key NOT IN (SELECT value FROM json_each(?))",
            params![seq, keys],
        )?;
        for (key, body) in chat.files.iter().filter_map(|(key, body)| Some((key, body.as_deref()?))) {
            let insert = "INSERT OR IGNORE INTO chat_files (chat, key, body) VALUES (?, ?, ?)";
            transaction.prepare_cached(insert)?.execute(params![seq, key, body])?;
        }
        Ok(transaction.commit()?)
    }
}

/// Returns how many chats went.
pub(crate) fn prune(connection: &Connection, now: i64) -> Result<usize, Error> {
    let files = "DELETE FROM chat_files WHERE chat IN (SELECT seq FROM chats WHERE expires_at <= ?)";
    connection.prepare_cached(files)?.execute([now])?;
    Ok(connection.prepare_cached("DELETE FROM chats WHERE expires_at <= ?")?.execute([now])?)
}
