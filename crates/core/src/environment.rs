//! The process's surroundings as a value, captured once by the binary and passed to whoever needs it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Has no `Debug`, since it holds keys.
#[derive(Clone, Default)]
pub struct Environment {
    /// Names are upper-cased on Windows, where their case means nothing.
    pub variables: BTreeMap<OsString, OsString>,
    pub home: PathBuf,
    pub working_dir: PathBuf,
    /// Our own program, which is started again to supervise child processes.
    pub executable: PathBuf,
    pub config_file: PathBuf,
    /// Holds the store. No adviser may read it.
    pub state_dir: PathBuf,
    /// Holds what can be fetched again.
    pub cache_dir: PathBuf,
    /// Holds the copy of our program that hosts start, where they need one.
    pub data_dir: PathBuf,
}

impl Environment {
    /// No shell expands `~` in a host's config or a tool's arguments, so we do.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| self.working_dir.join(path), |rest| self.home.join(rest))
    }

    /// Hosts pass an unset variable as an empty one, so blank counts as absent. `KEY=$(cat FILE)` keeps the file's
    /// byte order mark.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os(name)?
            .to_str()
            .map(|value| value.trim_start_matches('\u{feff}').trim())
            .filter(|value| !value.is_empty())
    }

    pub fn get_os(&self, name: &str) -> Option<&OsStr> {
        let name = OsStr::new(name);
        let value =
            if cfg!(windows) { self.variables.get(&name.to_ascii_uppercase()) } else { self.variables.get(name) };
        value.map(OsString::as_os_str).filter(|value| !value.is_empty())
    }
}
