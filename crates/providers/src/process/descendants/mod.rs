//! How a supervisor keeps hold of everything that its program starts, on each platform.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub(super) use platform::Descendants;

/// The exit code that shells give to a killed program.
pub(super) const KILLED: u8 = 137;
