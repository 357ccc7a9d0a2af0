//! Findings as figures: who raised each, whether it stood, and what became of it.

use deliberation_core::review::Finding;
use rusqlite::params;

use crate::runs::seq_of;
use crate::{Error, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Fixed,
    Rejected,
    LeftOpen,
}

impl Fate {
    fn name(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::Rejected => "rejected",
            Self::LeftOpen => "left-open",
        }
    }
}

impl Store {
    pub fn record_findings(&mut self, run_id: &str, findings: &[Finding]) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        let run = seq_of(&transaction, run_id)?;
        for Finding { id, severity, status, refutation, rejection, reports, .. } in findings {
            let refuter = refutation.as_ref().map(|refutation| &refutation.seat);
            let fate = rejection.as_ref().map(|_| Fate::Rejected.name());
            let finding = transaction
                .prepare_cached(
                    "INSERT INTO findings (run, id, severity, status, refuted_by, fate) VALUES (?,?,?,?,?,?)",
                )?
                .insert(params![run, id, severity.to_string(), status.to_string(), refuter, fate])?;
            for report in reports {
                transaction
                    .prepare_cached(
                        "INSERT INTO finding_reports (finding, seat, family, severity) VALUES (?, ?, ?, ?)",
                    )?
                    .execute(params![finding, report.seat, report.family, report.severity.to_string()])?;
            }
        }
        Ok(transaction.commit()?)
    }

    pub fn settle_findings(&mut self, run_id: &str, ids: &[String], fate: Fate) -> Result<(), Error> {
        self.connection.execute(
            "UPDATE findings SET fate = ? WHERE run = ? AND id IN (SELECT value FROM json_each(?))",
            params![fate.name(), seq_of(&self.connection, run_id)?, serde_json::to_string(ids)?],
        )?;
        Ok(())
    }
}
