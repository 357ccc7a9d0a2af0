//! What a review leaves out, and whether that stands in the way of a pass.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::secrets::files::is_secret;

const LOCK_FILE_ENDINGS: &[&str] = &[".lock", "package-lock.json", "pnpm-lock.yaml", "go.sum"];
const BUILT_FILE_ENDINGS: &[&str] = &[".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py"];
const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", ".venv", "__pycache__"];
/// Deeper down, these names are as likely to hold source.
const TOP_LEVEL_OUTPUT: &[&str] = &["dist/", "target/", "vendor/", "venv/"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub file: String,
    pub why: Why,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Why {
    Secret,
    Ignored,
    Binary,
    Generated,
    Submodule,
    /// Only its encoding or line endings changed.
    SameText,
    /// A document that the user named, which reviewers cannot be sent.
    NotAttached,
    /// No review could hold it.
    TooLarge,
    Unreadable,
    /// All that changed is bytes that are not UTF-8, which reviewers cannot be shown.
    NotUtf8,
    /// Other files used up the limit on one review.
    OverLimit,
    NoReply,
}

impl Why {
    /// Whether code that should have been read was not.
    pub fn is_gap(self) -> bool {
        matches!(self, Self::TooLarge | Self::Unreadable | Self::NotUtf8) || self.is_worth_retrying()
    }

    pub fn is_worth_retrying(self) -> bool {
        matches!(self, Self::OverLimit | Self::NoReply)
    }
}

pub fn is_lock_file(name: &str) -> bool {
    LOCK_FILE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Why a file is not even read. `path` is relative to the top of the project.
pub fn by_name(path: &str) -> Option<Why> {
    if is_secret(Path::new(path)) {
        return Some(Why::Secret);
    }
    let is_generated = is_lock_file(path)
        || BUILT_FILE_ENDINGS.iter().any(|ending| path.ends_with(ending))
        || TOP_LEVEL_OUTPUT.iter().any(|folder| path.starts_with(folder))
        || path.split('/').any(|name| DEPENDENCY_FOLDERS.contains(&name));
    is_generated.then_some(Why::Generated)
}

pub(super) fn has_generated_mark(text: &str) -> bool {
    let is_mark = |line: &str| {
        let line = line.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '@');
        line.starts_with("@generated") || (line.starts_with("Code generated") && line.contains("DO NOT EDIT"))
    };
    text.lines().take(5).any(is_mark)
}
