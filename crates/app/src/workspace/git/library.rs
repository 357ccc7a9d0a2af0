//! The versions of files that snapshots refer to. Text is masked as it comes in, so no secret is ever stored.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use deliberation_core::digest::short_digest;
use deliberation_core::review::diff::{self, FileChange};
use deliberation_core::review::skip::{Skipped, Why};
use deliberation_core::secrets::Redactor;
use serde::{Deserialize, Serialize};

use crate::workspace::text::{self, Decoded, TextError};

pub const LARGEST_TEXT: usize = 4 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    /// The key of a text in the library.
    Text(String),
    /// The same, of a file that may be run.
    Executable(String),
    /// Not held, with something that changes when the file does.
    Opaque(Why, String),
}

impl Version {
    pub fn submodule() -> Self {
        Self::Opaque(Why::Submodule, String::new())
    }

    pub fn key(&self) -> Option<&str> {
        if let Self::Text(key) | Self::Executable(key) = self { Some(key) } else { None }
    }

    pub fn with_mode(self, is_executable: bool) -> Self {
        match self {
            Self::Text(key) | Self::Executable(key) if is_executable => Self::Executable(key),
            Self::Executable(key) => Self::Text(key),
            other => other,
        }
    }
}

/// `None` is a file that does not exist.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl Edit {
    fn made_executable(&self) -> Option<bool> {
        match (&self.old, &self.new) {
            (Some(Version::Text(_)), Some(Version::Executable(_))) => Some(true),
            (Some(Version::Executable(_)), Some(Version::Text(_))) => Some(false),
            _ => None,
        }
    }
}

/// By path.
pub type Edits = BTreeMap<String, Edit>;

pub struct Library {
    pub texts: HashMap<String, Arc<str>>,
    pub redactor: Redactor,
}

pub struct Content {
    pub text: String,
    /// The bytes that are not UTF-8. Versions that differ only in these read alike, and are still not the same.
    lost: Vec<u8>,
}

pub fn decode(bytes: &[u8]) -> Result<Content, Version> {
    let Decoded { text, is_lossy } = text::read(bytes, LARGEST_TEXT).map_err(|error| {
        Version::Opaque(
            if matches!(error, TextError::Binary) { Why::Binary } else { Why::TooLarge },
            short_digest(bytes),
        )
    })?;
    let lost = is_lossy.then(|| bytes.utf8_chunks().flat_map(|chunk| chunk.invalid()).copied().collect());
    Ok(Content { text, lost: lost.unwrap_or_default() })
}

impl Library {
    pub fn new(redactor: Redactor) -> Self {
        Self { texts: HashMap::new(), redactor }
    }

    /// Masks the texts together and holds them. What is not text passes through.
    pub fn add_all(&mut self, contents: Vec<Result<Content, Version>>) -> Vec<Version> {
        let mut masked = self.redactor.mask_all(contents.iter().flatten().map(|content| &*content.text)).into_iter();
        let version = |content: &Result<Content, Version>| match content {
            Ok(content) => self.hold(&masked.next().unwrap_or_default(), &content.lost),
            Err(opaque) => opaque.clone(),
        };
        contents.iter().map(version).collect()
    }

    fn hold(&mut self, text: &str, lost: &[u8]) -> Version {
        let key = if lost.is_empty() { short_digest(text) } else { short_digest([text.as_bytes(), lost].concat()) };
        self.texts.entry(key.clone()).or_insert_with(|| text.into());
        Version::Text(key)
    }

    pub fn text(&self, version: &Version) -> Result<&Arc<str>, Why> {
        match version {
            Version::Text(key) | Version::Executable(key) => self.texts.get(key).ok_or(Why::Unreadable),
            Version::Opaque(why, _) => Err(*why),
        }
    }

    /// `base` with someone else's edit made to it too, so that their edit drops out of a diff against the result.
    pub fn replay(&mut self, theirs: &Edit, base: Option<Version>) -> Option<Version> {
        if base == theirs.old {
            return theirs.new.clone();
        }
        let text = |version: &Option<Version>| self.text(version.as_ref()?).ok().cloned();
        let is_executable = theirs.made_executable().unwrap_or(matches!(base, Some(Version::Executable(_))));
        let replayed = match (text(&theirs.old), text(&theirs.new), text(&base)) {
            (Some(from), Some(to), Some(text)) if from != to => Some(self.hold(&diff::replay(&from, &to, &text), &[])),
            _ => base,
        };
        replayed.map(|version| version.with_mode(is_executable))
    }

    /// Adds later edits to earlier ones, leaving out whatever happened to those files in between.
    pub fn follow(&mut self, edits: &mut Edits, later: &Edits) {
        for (path, next) in later {
            let old = match edits.remove(path) {
                Some(earlier) => self.replay(&Edit { old: earlier.new, new: next.old.clone() }, earlier.old),
                None => next.old.clone(),
            };
            if old != next.new {
                edits.insert(path.clone(), Edit { old, new: next.new.clone() });
            }
        }
    }

    /// The edits that can be shown as a diff, and those that cannot.
    pub fn changes<'a>(
        &self,
        edits: impl IntoIterator<Item = (&'a String, &'a Edit)>,
    ) -> (Vec<FileChange>, Vec<Skipped>) {
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for (path, edit) in edits {
            let [old, new] =
                [&edit.old, &edit.new].map(|side| side.as_ref().map(|v| self.text(v).cloned()).transpose());
            let change =
                |old, new| FileChange { path: path.clone(), old, new, made_executable: edit.made_executable() };
            match (old, new) {
                (Ok(old), Ok(new))
                    if old == new && edit.old.as_ref().map(Version::key) != edit.new.as_ref().map(Version::key) =>
                {
                    skipped.push(Skipped { file: path.clone(), why: Why::NotUtf8 });
                }
                (Ok(old), Ok(new)) => files.push(change(old, new)),
                (Err(Why::Binary), Ok(new @ Some(_))) => files.push(change(None, new)),
                // One NUL byte must not excuse a source file from review.
                (Ok(Some(_)), Err(Why::Binary)) => skipped.push(Skipped { file: path.clone(), why: Why::Unreadable }),
                (_, Err(why)) | (Err(why), _) => skipped.push(Skipped { file: path.clone(), why }),
            }
        }
        (files, skipped)
    }
}
