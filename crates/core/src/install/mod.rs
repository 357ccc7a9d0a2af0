//! What each host needs in order to use us, and how that goes into its files. Reading and writing them is the binary's.

pub mod document;
mod entry;
mod starter;
mod targets;
mod wishes;

pub(crate) use self::entry::shell_word;
pub use self::entry::{HOOK_SECONDS, Launch, RELAY_PREFIX, hook_program, key_variables};
pub use self::starter::starter_config;
pub use self::targets::{Base, Hooks, Passing, Place, TARGETS, Target};
pub use self::wishes::{PLUGIN_FROM_SETUP, Wish, command_line, own_plugin};

/// Of the server, the program and the plugins. Users' permission rules are written in terms of it.
pub const NAME: &str = "deliberation";
