//! Resting seats, stored so that short-lived processes leave them alone too.

use std::collections::HashMap;

use deliberation_core::rest::Rest;
use jiff::Timestamp;
use rusqlite::params;

use crate::runs::timestamp;
use crate::{Error, Store};

impl Store {
    /// By the seat's fingerprint.
    pub fn rests(&self, now: Timestamp) -> Result<HashMap<String, Rest>, Error> {
        let mut statement = self.connection.prepare_cached("SELECT * FROM rests WHERE until > ?")?;
        let mut rows = statement.query([now.as_millisecond()])?;
        let mut rests = HashMap::new();
        while let Some(row) = rows.next()? {
            let cause = serde_json::from_str(&row.get::<_, String>("cause")?)?;
            rests.insert(row.get("fingerprint")?, Rest { until: timestamp(row, "until")?, cause });
        }
        Ok(rests)
    }

    pub fn rest(&self, fingerprint: &str, rest: &Rest) -> Result<(), Error> {
        let row = params![fingerprint, rest.until.as_millisecond(), serde_json::to_string(&rest.cause)?];
        self.connection.execute("INSERT OR REPLACE INTO rests (fingerprint, until, cause) VALUES (?, ?, ?)", row)?;
        Ok(())
    }

    pub fn end_rests(&self) -> Result<(), Error> {
        Ok(self.connection.execute_batch("DELETE FROM rests")?)
    }
}
