//! The files that hosts install, made from `assets/`. The repository holds a copy of each, which a test keeps equal.

mod claude_code;
mod commands;
mod other_hosts;

use serde_json::Value;

pub use self::claude_code::aliases;
pub use self::commands::Command;
use crate::install::shell_word;

/// A path from the repository's root, with `/` between its parts, and the file's text.
pub type File = (String, String);

/// Every native file. `setup` installs from this list too, so a file that is written by hand joins it as it is.
pub fn files() -> Vec<File> {
    use other_hosts::{codex, cursor, gemini, kiro, opencode};
    [claude_code::files(), codex(), cursor(), gemini(), kiro(), opencode()].concat()
}

/// The files under `folder`, by their paths from there, as they go onto a machine where we are at `program`.
pub fn installed(folder: &str, program: &str) -> Vec<File> {
    let place = |(path, text): File| Some((path.strip_prefix(folder)?.to_owned(), with_program(&text, program)));
    files().into_iter().filter_map(place).collect()
}

/// The published texts count on finding us on `PATH`.
pub fn with_program(text: &str, program: &str) -> String {
    let (word, literal) = (shell_word(program), Value::from(program));
    let hook = Value::from(format!("{word} hook ")).to_string();
    text.replace("`deliberation ", &format!("`{word} "))
        .replace(r#""command": "deliberation""#, &format!(r#""command": {literal}"#))
        .replace(r#""deliberation hook "#, hook.trim_end_matches('"'))
        .replace(r#"PROGRAM: string = "deliberation""#, &format!("PROGRAM: string = {literal}"))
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
