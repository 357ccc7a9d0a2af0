//! How a supervisor keeps hold of everything that its program starts, on each platform.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::time::Duration;

pub(super) use platform::Descendants;

/// The exit code that shells give to a killed program.
pub(super) const KILLED: u8 = 137;
/// A process that outlasts this is stuck in the kernel or belongs to another user.
const SWEEP_LIMIT: Duration = Duration::from_secs(1);
