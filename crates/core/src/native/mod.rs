//! The files that hosts install, made from `assets/`. The repository holds a copy of each, which a test keeps equal.

mod claude_code;
mod commands;
mod other_hosts;

use serde_json::Value;

pub use self::claude_code::aliases;
pub use self::commands::Command;

/// A path from the repository's root, with `/` between its parts, and the file's text.
pub type File = (String, String);

/// Every native file. `setup` installs from this list too, so a file that is written by hand joins it as it is.
pub fn files() -> Vec<File> {
    use other_hosts::{codex, cursor, gemini, kiro, opencode};
    [claude_code::files(), codex(), cursor(), gemini(), kiro(), opencode()].concat()
}

fn json_file(path: impl Into<String>, value: Value) -> File {
    (path.into(), format!("{value:#}\n"))
}

/// `fields` is an object. Its values are written as JSON, which YAML reads.
fn markdown_file(path: impl Into<String>, fields: Value, body: &str) -> File {
    let fields = fields.as_object().into_iter().flatten();
    let front_matter: String = fields.map(|(key, value)| format!("{key}: {value}\n")).collect();
    (path.into(), format!("---\n{front_matter}---\n\n{}\n", body.trim_end()))
}
