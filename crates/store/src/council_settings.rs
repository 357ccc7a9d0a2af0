//! The council's modes. They have a small file of their own, so that a hook learns it is off without opening SQLite.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use deliberation_core::council::settings::Settings;

use crate::Error;
use crate::database::{create_private_folder, open_private};

const FILE_NAME: &str = "council.json";

/// `None` if the council has never been set.
pub fn read(folder: &Path) -> Result<Option<Settings>, Error> {
    match fs::read(folder.join(FILE_NAME)) {
        Ok(bytes) => Ok(Some(serde_json::from_slice(&bytes)?)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Writers take turns, and a reader sees the file either whole as it was or whole as it is.
pub fn update<T>(folder: &Path, change: impl FnOnce(&mut Settings) -> T) -> Result<T, Error> {
    create_private_folder(folder)?;
    let turn = open_private(&folder.join("council.lock"))?;
    turn.lock()?;
    let (path, draft) = (folder.join(FILE_NAME), folder.join("council.json.new"));
    let mut settings = match read(folder) {
        // Otherwise a damaged file could not even be turned off.
        Err(Error::Json(_)) => fs::rename(&path, folder.join("council.json.damaged")).map(|()| None)?,
        read => read?,
    }
    .unwrap_or_default();
    let result = change(&mut settings);
    let mut file = open_private(&draft)?;
    file.set_len(0)?;
    file.write_all(&serde_json::to_vec_pretty(&settings)?)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    Ok(result)
}
