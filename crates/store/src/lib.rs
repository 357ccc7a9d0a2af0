//! The record of runs: one SQLite file that all our processes share. It stores text as given, so redact first.

mod annotations;
mod calls;
mod chats;
mod consensus;
pub mod council_settings;
pub mod damage;
mod database;
mod exchanges;
mod figures;
mod findings;
mod holds;
mod import;
mod listing;
mod liveness;
mod marks;
mod rests;
mod runs;
mod texts;
mod threads;

pub use annotations::Annotations;
pub use calls::CallRecord;
pub use chats::ChatRecord;
pub use database::{Error, FILE_NAME, Store, create_private_folder, own_folders};
pub use findings::Fate;
pub use holds::HoldId;
pub use import::Stay;
pub use listing::{Filter, Listed};
pub use runs::{RunRecord, RunStart, RunState};
pub use texts::{Lifetime, Text};
