//! Tells a running run from one whose process died. A lock ends with its process, and unlike a pid is never reused.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::database::{create_private_folder, open_private};
use crate::{Error, Store};

pub(crate) struct Owner {
    pub name: String,
    folder: PathBuf,
    _lock: File,
}

impl Owner {
    pub fn claim(folder: &Path) -> io::Result<Self> {
        create_private_folder(folder)?;
        let name = uuid::Uuid::new_v4().to_string();
        let lock = open_private(&folder.join(&name))?;
        lock.lock()?;
        Ok(Self { name, folder: folder.to_owned(), _lock: lock })
    }

    pub fn is_alive(&self, name: &str) -> bool {
        File::open(self.folder.join(name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Removes the files of processes that were killed.
    pub fn sweep(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)?.flatten() {
            // A new file may be about to be locked.
            let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            if age > Some(Duration::from_mins(1)) && !self.is_alive(&entry.file_name().to_string_lossy()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

impl Store {
    /// A lock among all our processes, held until the file is dropped or its process dies. `None` if it is taken.
    pub fn try_lock(&self, name: &str) -> Result<Option<File>, Error> {
        let file = open_private(&self.owner.folder.join(name))?;
        // A fresh date keeps the sweep from removing it under us.
        file.set_modified(SystemTime::now())?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(&self.name));
    }
}
