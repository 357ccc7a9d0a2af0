//! Threads are texts of the run that made them, and so expire with it.

use deliberation_core::config::Retention;
use jiff::Timestamp;

use crate::runs::seq_of;
use crate::texts::{self, Text};
use crate::{Error, Store};

impl Store {
    pub fn add_texts(
        &mut self,
        run_id: &str,
        texts: &[Text],
        retention: Retention,
        now: Timestamp,
    ) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        texts::insert(&transaction, (seq_of(&transaction, run_id)?, None), texts, retention, now)?;
        Ok(transaction.commit()?)
    }

    /// True for the first to ask, among all our processes. Whatever that one adds to the CLI's conversation is no part
    /// of this thread, so nobody else may resume it from here.
    pub fn take_conversation(&mut self, thread_id: &str) -> Result<bool, Error> {
        let take = "UPDATE calls SET conversation = NULL WHERE thread_id = ? AND conversation IS NOT NULL";
        Ok(self.connection.execute(take, [thread_id])? > 0)
    }
}
