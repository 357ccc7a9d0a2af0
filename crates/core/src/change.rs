//! What a writer did to the files, as the files themselves show it.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

use crate::review::diff::FileChange;
use crate::review::skip::Why;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Change {
    /// Made in a copy, so that the working tree is as it was.
    pub isolated: bool,
    pub files: Vec<ChangedFile>,
    /// Masked, and of text files only.
    pub diff: String,
    /// For `git apply`: an isolated change byte for byte, with what its thread's earlier turns did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_file: Option<PathBuf>,
    /// A folder with the earlier content of the changed files that git could not give back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    /// From the top of the project.
    pub file: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// Why it is not in the diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_shown: Option<Why>,
    /// Stand-ins for secrets, which the writer has put in the file as if they were the values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub placeholders: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Added,
    Modified,
    Deleted,
}

impl Status {
    pub fn of(existed: bool, exists: bool) -> Self {
        match (existed, exists) {
            (false, _) => Self::Added,
            (_, false) => Self::Deleted,
            _ => Self::Modified,
        }
    }
}

impl Change {
    /// `placeholders` are those that the writer was sent.
    pub fn add_text(&mut self, change @ FileChange { path, old, new, .. }: &FileChange, placeholders: &[String]) {
        let [before, after] = [old, new].map(|text| text.as_deref().unwrap_or_default());
        // Past this, the diff is still right, only longer than it need be.
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(before, after);
        self.diff.extend([change.header(), diff.unified_diff().to_string()]);
        let count = |tag| diff.iter_all_changes().filter(|line| line.tag() == tag).count();
        let has_landed =
            |placeholder: &&String| after.matches(*placeholder).count() > before.matches(*placeholder).count();
        self.files.push(ChangedFile {
            file: path.clone(),
            status: Status::of(old.is_some(), new.is_some()),
            lines: Some(Lines { added: count(ChangeTag::Insert), removed: count(ChangeTag::Delete) }),
            not_shown: None,
            placeholders: placeholders.iter().filter(has_landed).cloned().collect(),
        });
    }

    /// What the user must not miss.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for ChangedFile { file, status, not_shown, placeholders, .. } in &self.files {
            if !placeholders.is_empty() {
                let placeholders = placeholders.join(", ");
                warnings
                    .push(format!("{file} now holds {placeholders} in place of a secret: put the real value there"));
            }
            if *not_shown == Some(Why::Secret) {
                warnings.push(match status {
                    Status::Deleted => format!("the secret file {file} is no longer in its place"),
                    _ => format!("the secret file {file} was {status}"),
                });
            }
        }
        warnings
    }
}
