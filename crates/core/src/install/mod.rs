//! What each host needs in order to use us, and how that goes into its files. Reading and writing them is the binary's.

mod entry;
mod targets;

pub use self::entry::{HOOK_SECONDS, Launch, key_variables};
pub use self::targets::{Base, Hooks, Passing, Place, TARGETS, Target};

/// Of the server, the program and the plugins. Users' permission rules are written in terms of it.
pub const NAME: &str = "deliberation";
