//! Money set aside before a call is sent, so that a budget holds across parallel calls and processes.

use deliberation_core::budget::{Account, Admission, Budget, Precedent, Quote, Spending};
use deliberation_core::outcome::Usage;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, params};

use crate::liveness::Owner;
use crate::{Error, Store};

const PRECEDENTS: u32 = 20;

#[derive(Debug, Clone, Copy)]
pub struct HoldId(i64);

fn one_day_before(now: Timestamp) -> i64 {
    now.as_millisecond() - SignedDuration::from_hours(24).as_millis() as i64
}

impl Store {
    /// The latest calls to this model on this seat that showed a price or their tokens.
    pub fn precedents(&self, seat: &str, model: Option<&str>, now: Timestamp) -> Result<Vec<Precedent>, Error> {
        let mut statement = self.connection.prepare_cached(
            "SELECT cost_usd, prompt_tokens, completion_tokens, started_at > ? FROM calls
             WHERE seat = ? AND asked_model IS ? AND coalesce(cost_usd, prompt_tokens) IS NOT NULL
             ORDER BY started_at DESC LIMIT ?",
        )?;
        let precedents = statement.query_map(params![one_day_before(now), seat, model, PRECEDENTS], |row| {
            let tokens = row.get::<_, Option<i64>>(1)?.zip(row.get::<_, Option<i64>>(2)?);
            let usage = tokens.map(|(prompt, answer)| Usage::new(prompt.cast_unsigned(), answer.cast_unsigned(), None));
            Ok(Precedent { usd: row.get(0)?, usage, is_of_last_day: row.get(3)? })
        })?;
        Ok(precedents.collect::<Result<_, _>>()?)
    }

    /// Decides and holds in one transaction. There is an id when the call is granted.
    pub fn reserve(
        &mut self,
        run: &str,
        budget: Budget,
        quote: Quote,
        now: Timestamp,
    ) -> Result<(Admission, Option<HoldId>), Error> {
        let transaction = self.connection.transaction()?;
        let admission = budget.admit(account(&transaction, &self.owner, run, now)?, quote);
        let Admission::Granted(usd) = admission else { return Ok((admission, None)) };
        let id = transaction
            .prepare_cached("INSERT INTO holds (run, at, usd, owner) VALUES (?, ?, ?, ?)")?
            .insert(params![run, now.as_millisecond(), usd, self.owner.name])?;
        transaction.commit()?;
        Ok((admission, Some(HoldId(id))))
    }

    /// Once the call is recorded. `assumed` goes on counting in place of a price that never came.
    pub fn settle(&mut self, run: &str, hold: HoldId, assumed: f64, now: Timestamp) -> Result<Account, Error> {
        let transaction = self.connection.transaction()?;
        // The owner is named since the id may be of a store that has been set aside.
        let settle = "UPDATE holds SET owner = NULL, usd = ? WHERE seq = ? AND owner = ?";
        transaction.prepare_cached(settle)?.execute(params![assumed, hold.0, self.owner.name])?;
        let forget = "DELETE FROM holds WHERE (seq = ? AND usd = 0) OR at < ?";
        transaction.prepare_cached(forget)?.execute([hold.0, one_day_before(now)])?;
        let account = account(&transaction, &self.owner, run, now)?;
        transaction.commit()?;
        Ok(account)
    }
}

fn account(connection: &Connection, us: &Owner, run: &str, now: Timestamp) -> Result<Account, Error> {
    let since = one_day_before(now);
    let mut priced = connection.prepare_cached(
        "SELECT (SELECT total(cost_usd) FROM calls WHERE run = (SELECT seq FROM runs WHERE id = ?)),
                (SELECT total(cost_usd) FROM calls WHERE started_at > ? AND cost_usd > 0)",
    )?;
    let spending = |spent| Spending { spent, held: 0.0 };
    let mut account = priced
        .query_row(params![run, since], |row| Ok(Account { run: spending(row.get(0)?), day: spending(row.get(1)?) }))?;
    let mut holds =
        connection.prepare_cached("SELECT owner, run = ?, total(usd) FROM holds WHERE at > ? GROUP BY 1, 2")?;
    let mut rows = holds.query(params![run, since])?;
    while let Some(row) = rows.next()? {
        // What a killed process had sent may well have been billed.
        let is_in_flight = row.get::<_, Option<String>>(0)?.is_some_and(|owner| us.is_alive(&owner));
        let usd: f64 = row.get(2)?;
        for sum in [Some(&mut account.day), row.get::<_, bool>(1)?.then_some(&mut account.run)].into_iter().flatten() {
            *if is_in_flight { &mut sum.held } else { &mut sum.spent } += usd;
        }
    }
    Ok(account)
}
