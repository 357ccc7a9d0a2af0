//! From one file as it is, and what we added to it before, to the file as it should be.

use std::path::{Path, PathBuf};

use deliberation_core::digest::digest;
use deliberation_core::install::Wish;
use deliberation_core::install::document::{self, Document, Format};
use serde::Serialize;
use serde_json::Value;

use super::disk::{self, Saved};
use super::receipt::Record;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Edit,
    Delete,
    Keep,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub path: PathBuf,
    pub action: Action,
    /// Our own words, never the file's: it may hold keys.
    pub details: Vec<String>,
    /// What stays because it is the user's.
    #[serde(skip)]
    pub(super) notes: Vec<String>,
    #[serde(skip)]
    pub(super) before: Option<Saved>,
    #[serde(skip)]
    pub(super) after: Option<String>,
    #[serde(skip)]
    pub(super) record: Option<Record>,
    /// The program that the file is to be a copy of.
    #[serde(skip)]
    pub(super) original: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Document(#[from] document::Error),
}

pub fn left_alone(path: &Path, why: impl std::fmt::Display) -> String {
    format!("{} was left alone: {why}.", path.display())
}

/// An absent file is an empty one.
pub fn open(path: &Path) -> Result<(Option<Saved>, Document), Unusable> {
    let saved = disk::read(path)?;
    let text = saved.as_ref().map(|saved| saved.text.clone()).unwrap_or_default();
    Ok((saved, Document::parse(Format::of(path), text)?))
}

impl Change {
    pub(super) fn take_back(path: &Path, record: &Record) -> Result<Self, Unusable> {
        match record {
            Record::Program if path.exists() => Ok(Self::deletion(path)),
            Record::Program => Ok(Self::new(path, None, None, None)),
            Record::Whole { .. } => Self::of_whole(path, Some(record), None),
            Record::Edited { .. } => Self::of_settings(path, Some(record), |_| Vec::new()),
        }
    }

    /// A file that is all ours, until the user edits it.
    pub(super) fn of_whole(path: &Path, old: Option<&Record>, wanted: Option<String>) -> Result<Self, Unusable> {
        let before = disk::read(path)?;
        let present = before.as_ref().map(|saved| saved.text.clone());
        let is_ours = |text: &str| matches!(old, Some(Record::Whole { digest: ours }) if *ours == digest(text));
        if present.as_deref().is_none_or(|text| is_ours(text) && !path.is_symlink()) {
            let record = wanted.as_deref().map(|text| Record::Whole { digest: digest(text) });
            return Ok(Self::new(path, before, wanted, record));
        }
        let why = if old.is_some() { "it has been edited since setup" } else { "it is your own" };
        let notes = Vec::from_iter((present != wanted).then(|| left_alone(path, why)));
        let record = old.filter(|_| wanted.is_some()).cloned();
        Ok(Self { notes, ..Self::new(path, before, present, record) })
    }

    /// `wishes` sees the settings as they would be without us.
    pub(super) fn of_settings(
        path: &Path,
        old: Option<&Record>,
        wishes: impl FnOnce(&Value) -> Vec<Wish>,
    ) -> Result<Self, Unusable> {
        let (before, present) = open(path)?;
        let (created, old_groups) = match old {
            Some(Record::Edited { created, groups }) if before.is_some() => (*created, groups.as_slice()),
            _ => (before.is_none(), [].as_slice()),
        };
        let (mut document, mut groups, mut notes, mut details) = (present.clone(), Vec::new(), Vec::new(), Vec::new());
        for group in old_groups.iter().rev() {
            if let Err(why) = document.undo(group) {
                notes.push(format!("In {}, {why}, so it stays.", path.display()));
                groups.insert(0, group.clone());
            }
        }
        for Wish { summary, edits } in wishes(document.value()) {
            groups.push(document.apply(&edits)?);
            details.push(summary);
        }
        if !details.is_empty() && document.says_the_same_as(&present) {
            let after = before.as_ref().map(|saved| saved.text.clone());
            return Ok(Self { notes, ..Self::new(path, before, after, old.cloned()) });
        }
        if details.is_empty() {
            details.push("take back what setup did".into());
        }
        let after = match created && document.text().trim().is_empty() {
            false => Some(document.text().to_owned()),
            // The user has moved the file that we made, and a host cannot read JSON with nothing in it.
            true => path.is_symlink().then(|| if Format::of(path) == Format::Json { "{}\n" } else { "" }.to_owned()),
        };
        let record = (!groups.is_empty()).then_some(Record::Edited { created, groups });
        Ok(Self { details, notes, ..Self::new(path, before, after, record) })
    }

    /// For a file of ours that is not text.
    pub(super) fn deletion(path: &Path) -> Self {
        Self { action: Action::Delete, ..Self::new(path, None, None, None) }
    }

    pub(super) fn of_program(path: &Path, original: &Path) -> Result<Self, Unusable> {
        let action = match path.exists() {
            true if std::fs::read(path)? == std::fs::read(original)? => Action::Keep,
            true => Action::Edit,
            false => Action::Create,
        };
        let details = vec!["a copy of this program for hosts to start, since npm may remove its own".into()];
        let (original, record) = (Some(original.to_owned()), Some(Record::Program));
        Ok(Self { action, details, original, ..Self::new(path, None, None, record) })
    }

    pub(super) fn write(&self) -> std::io::Result<()> {
        match (&self.original, &self.before, &self.after) {
            (Some(original), ..) => copy_program(original, &self.path),
            (_, None, None) => std::fs::remove_file(&self.path),
            (_, before, after) => disk::replace(&self.path, before.as_ref(), after.as_deref()),
        }
    }

    fn new(path: &Path, before: Option<Saved>, after: Option<String>, record: Option<Record>) -> Self {
        let action = match (before.as_ref().map(|saved| &saved.text), &after) {
            (before, after) if before == after.as_ref() => Action::Keep,
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            _ => Action::Edit,
        };
        Self {
            path: path.to_owned(),
            action,
            details: Vec::new(),
            notes: Vec::new(),
            before,
            after,
            record,
            original: None,
        }
    }
}

/// By a rename, since hosts may be running the earlier copy.
fn copy_program(original: &Path, path: &Path) -> std::io::Result<()> {
    let folder = path.parent().ok_or(std::io::ErrorKind::InvalidInput)?;
    deliberation_store::create_private_folder(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    std::fs::copy(original, &draft)?;
    Ok(draft.persist(path)?)
}
