//! Setting a damaged store aside while other processes may have it open.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

use crate::database::{create_private_folder, open_private};
use crate::{Error, FILE_NAME};

const ASIDE_PREFIX: &str = "damaged-";

impl Error {
    pub fn is_damage(&self) -> bool {
        let (Self::Sql(error) | Self::Migration(rusqlite_migration::Error::RusqliteError { err: error, .. })) = self
        else {
            return false;
        };
        matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
    }
}

/// Tells a file from a later one of the same name. The file is not opened, since closing it would drop SQLite's locks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity(String);

impl Identity {
    pub fn of(folder: &Path) -> Option<Self> {
        let file = fs::metadata(folder.join(FILE_NAME)).ok()?;
        #[cfg(unix)]
        let number = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(not(unix))]
        let number = file.created().ok();
        Some(Self(format!("{number:?}")))
    }
}

/// Shared while a store is opened, so that nobody pairs the old file with the new one's journal.
pub(crate) fn opening_lock(folder: &Path) -> io::Result<File> {
    open_private(&folder.join("opening.lock"))
}

/// Returns where it went, or `None` if another process has moved it already.
///
/// Those that have it open keep writing to the moved files until their next job, and never touch the new ones: SQLite
/// deletes a journal by name only after a checkpoint on closing, which is turned off.
pub fn set_aside(folder: &Path, damaged: &Identity) -> io::Result<Option<PathBuf>> {
    let lock = opening_lock(folder)?;
    lock.lock()?;
    if Identity::of(folder).as_ref() != Some(damaged) {
        return Ok(None);
    }
    let aside = folder.join(format!("{ASIDE_PREFIX}{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f")));
    create_private_folder(&aside)?;
    // The file goes last, so that a crash on the way leaves no old journal for a new store to find.
    for name in ["-shm", "-wal", ""].map(|ending| format!("{FILE_NAME}{ending}")) {
        match fs::rename(folder.join(&name), aside.join(&name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(Some(aside))
}

pub fn stores_set_aside(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(ASIDE_PREFIX)).map(|e| e.path()).collect()
}
