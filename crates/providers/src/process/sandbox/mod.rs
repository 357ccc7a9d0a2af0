//! The operating system's confinement, for programs that bring none of their own.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
mod seatbelt;

use std::ffi::{OsStr, OsString};
use std::process::Command;

use serde::{Deserialize, Serialize};

/// The mechanism's name, where this platform has one.
pub const MECHANISM: Option<&str> = match () {
    () if cfg!(target_os = "linux") => Some("Landlock"),
    () if cfg!(target_os = "macos") => Some("sandbox-exec"),
    () => None,
};

/// Everything can be read except `hidden`, and nothing written except `writable`. Paths have their symlinks resolved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sandbox {
    pub writable: Vec<OsString>,
    /// Stays read-only even inside a writable folder, unless `writing` opens it.
    pub workspace: OsString,
    pub hidden: Vec<OsString>,
    pub writing: Option<Writing>,
    /// No TCP connections. Only Landlock does this, from Linux 6.7.
    pub is_offline: bool,
}

/// A folder that can be changed, except for what is hidden or `protected` in it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Writing {
    pub folder: OsString,
    pub protected: Vec<OsString>,
}

impl Sandbox {
    /// Calls `spawn` with a command for `program` that will run confined, or says why there can be none.
    pub(super) fn enter<T: Send>(&self, program: &OsStr, spawn: impl FnOnce(Command) -> T + Send) -> Result<T, String> {
        #[cfg(target_os = "linux")]
        if MECHANISM == Some("Landlock") {
            self.writing.iter().try_for_each(|writing| mounts::cover(self, writing))?;
            return landlock::confined(self, || spawn(Command::new(program)));
        }
        seatbelt::command(self, program).map(spawn)
    }
}
