//! Uploads at xAI, and what was done with them.

use deliberation_core::limits::describe_bytes;
use deliberation_providers::RemoteFile;
use jiff::Timestamp;

use super::{BAD, counted, inert_line, paint};
use crate::service::grok_files::{Chore, Upkeep};

pub fn upkeep(upkeep: &Upkeep, chore: &Chore) -> String {
    let files = counted(upkeep.files.len(), "upload");
    let (shown, summary) = match chore {
        Chore::List => (&upkeep.files[..], format!("{files} of ours.")),
        Chore::Prune { .. } if upkeep.dry_run => (&upkeep.files[..], format!("Dry run: --yes would delete {files}.")),
        Chore::Prune { .. } => (&upkeep.files[..], format!("Deleted {} of {files}.", upkeep.deleted)),
        Chore::Collect { .. } => (&[][..], format!("Dropped {} from the cache.", counted(upkeep.forgotten, "record"))),
    };
    let errors = upkeep.errors.iter().map(|error| format!("{} {}\n", paint(BAD, "failed:"), inert_line(error)));
    shown.iter().map(row).chain(errors).chain([summary + "\n"]).collect()
}

fn row(file: &RemoteFile) -> String {
    let day = |time: Option<Timestamp>, absent: &str| {
        time.map_or(absent.into(), |time| time.strftime("%Y-%m-%d").to_string())
    };
    let size = file.bytes.map(|bytes| describe_bytes(bytes as usize)).unwrap_or_default();
    let (made, expires) = (day(file.created_at, "?"), day(file.expires_at, "no end"));
    inert_line(&format!("{}  {made} to {expires}  {size:>9}  {}", file.id, file.filename)) + "\n"
}
