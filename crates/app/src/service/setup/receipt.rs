//! What `setup` has added, so that it can be told from what is the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use deliberation_core::install::document::Step;
use serde::{Deserialize, Serialize};

use super::disk::{self, Saved};
use crate::service::Error;

const FILE_NAME: &str = "setup.json";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// By host, and one each for the starter config and the copy of the program.
    pub parts: BTreeMap<String, Part>,
    /// Remembered, so that a run from a shell that lacks one does not take it away.
    pub variables: BTreeSet<String>,
    /// Those that did not exist before.
    pub(super) folders: BTreeSet<PathBuf>,
    #[serde(skip)]
    file: PathBuf,
    #[serde(skip)]
    saved: Option<Saved>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Part {
    pub replaces_node: bool,
    pub has_aliases: bool,
    pub files: BTreeMap<PathBuf, Record>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Record {
    /// Our copy of our own program.
    Program,
    Whole {
        digest: String,
    },
    /// Each group of steps is taken back whole, or not at all.
    Edited {
        created: bool,
        groups: Vec<Vec<Step>>,
    },
}

impl Receipt {
    pub fn read(state_dir: &Path) -> Result<Self, Error> {
        let file = state_dir.join(FILE_NAME);
        let read = || -> io::Result<Self> {
            let saved = disk::read(&file)?;
            let receipt = saved.as_ref().map(|saved| serde_json::from_str(&saved.text)).transpose()?;
            Ok(Self { file: file.clone(), saved, ..receipt.unwrap_or_default() })
        };
        read().map_err(|cause| unusable(&file, &cause))
    }

    /// Call it before the file is written.
    pub fn note_folders_of(&mut self, file: &Path) {
        self.folders.extend(file.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned));
    }

    pub fn set(&mut self, part: &str, path: &Path, record: Option<Record>) {
        let files = &mut self.parts.entry(part.to_owned()).or_default().files;
        match record {
            Some(record) => files.insert(path.to_owned(), record),
            None => files.remove(path),
        };
    }

    pub fn save(&mut self) -> Result<(), Error> {
        self.parts.retain(|_, part| !part.files.is_empty());
        let mut save = || -> io::Result<()> {
            self.note_folders_of(&self.file.clone());
            let text = (!self.parts.is_empty()).then(|| serde_json::to_string_pretty(self)).transpose()?;
            if text.as_ref() != self.saved.as_ref().map(|saved| &saved.text) {
                disk::replace(&self.file, self.saved.as_ref(), text.as_deref())?;
                self.saved = disk::read(&self.file)?;
            }
            Ok(())
        };
        save().map_err(|cause| unusable(&self.file, &cause))
    }

    /// Only an empty folder can be removed, and the deepest go first.
    pub fn remove_empty_folders(&mut self) {
        self.folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
        self.folders.retain(|folder| folder.exists());
    }
}

fn unusable(file: &Path, cause: &io::Error) -> Error {
    Error::Argument(format!("The record of what setup added, {}, cannot be used: {cause}.", file.display()))
}
