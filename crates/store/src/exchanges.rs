//! Fresh-eyes exchanges, each kept 14 days from its last message.

use deliberation_core::council::fresh_eyes::Exchange;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Params, params};

use crate::texts::council_expiry;
use crate::{Error, Store};

impl Store {
    pub fn exchange(&self, id: &str, now: Timestamp) -> Result<Option<Exchange>, Error> {
        self.one_exchange(
            "SELECT body FROM exchanges WHERE id = ? AND expires_at > ?",
            params![id, now.as_millisecond()],
        )
    }

    /// In the project, of this chat if it has one, else of any.
    pub fn last_exchange(&self, project: &str, chat: Option<&str>, now: Timestamp) -> Result<Option<Exchange>, Error> {
        let query = "SELECT body FROM exchanges WHERE project = ? AND expires_at > ?
                     ORDER BY coalesce(chat = ?, 0) DESC, expires_at DESC LIMIT 1";
        self.one_exchange(query, params![project, now.as_millisecond(), chat])
    }

    pub fn save_exchange(
        &mut self,
        exchange: &Exchange,
        (project, chat): (&str, Option<&str>),
        now: Timestamp,
    ) -> Result<(), Error> {
        self.connection.execute(
            "INSERT INTO exchanges (id, project, chat, expires_at, body) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET (expires_at, body) = (?4, ?5)",
            params![exchange.id, project, chat, council_expiry(now), serde_json::to_string(exchange)?],
        )?;
        Ok(())
    }

    fn one_exchange(&self, query: &str, values: impl Params) -> Result<Option<Exchange>, Error> {
        let body: Option<String> = self.connection.query_row(query, values, |row| row.get(0)).optional()?;
        Ok(body.map(|body| serde_json::from_str(&body)).transpose()?)
    }
}
