//! The record of runs: one SQLite file that all our processes share. It stores text as given, so redact first.

mod calls;
mod chats;
mod consensus;
pub mod council_settings;
mod database;
mod exchanges;
mod findings;
mod liveness;
mod rests;
mod runs;
mod texts;
mod threads;

pub use calls::CallRecord;
pub use chats::ChatRecord;
pub use database::{Error, FILE_NAME, Store, create_private_folder};
pub use findings::Fate;
pub use runs::{RunRecord, RunStart, RunState};
pub use texts::{Lifetime, Text};
