//! The record of runs: one SQLite file that all our processes share. It stores text as given, so redact first.

mod calls;
mod consensus;
mod database;
mod liveness;
mod rests;
mod runs;
mod texts;

pub use calls::CallRecord;
pub use database::{Error, FILE_NAME, Store};
pub use runs::{RunRecord, RunStart, RunState};
pub use texts::{Lifetime, Text};
