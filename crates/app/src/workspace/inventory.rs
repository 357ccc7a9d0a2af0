//! Every file of a workspace that someone may have written, ignored and secret ones too, which snapshots leave out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use deliberation_core::review::skip::{self, Why};
use walkdir::{DirEntry, WalkDir};

use super::git::working_file::stamp;

/// Output folders that a review does not know by name, since they may hold source. Here git says which files do.
const OUTPUT: &[&str] = &["build", "dist", "target", ".gradle", ".next", ".nuxt", ".terraform", ".tox"];

pub struct Inventory {
    /// By path from the top of the project, each with something that changes when the file does.
    pub files: BTreeMap<PathBuf, String>,
}

impl Inventory {
    /// Of `root`, without what a build or an install makes again.
    pub fn of(top: &Path, root: &Path) -> Self {
        let name = |entry: &DirEntry| entry.path().strip_prefix(top).unwrap_or(entry.path()).to_owned();
        let is_built = |folder: &DirEntry| {
            OUTPUT.iter().any(|output| folder.file_name() == *output)
                || skip::by_name(&format!("{}/", name(folder).display())) == Some(Why::Generated)
                || folder.path().join("CACHEDIR.TAG").exists()
        };
        let is_wanted =
            |entry: &DirEntry| entry.file_name() != ".git" && !(entry.file_type().is_dir() && is_built(entry));
        let entries = WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_wanted).flatten();
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        Self { files: files.filter_map(|file| Some((name(&file), stamp(&file.metadata().ok()?)))).collect() }
    }

    /// What was made, removed or written to between the two.
    pub fn touched<'a>(&'a self, later: &'a Self) -> BTreeSet<&'a PathBuf> {
        let all = self.files.keys().chain(later.files.keys());
        all.filter(|path| self.files.get(*path) != later.files.get(*path)).collect()
    }
}

/// Copies a file, or a symlink as a symlink. There is nothing to copy of anything else.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    if !from.symlink_metadata().is_ok_and(|file| file.is_file() || file.is_symlink()) {
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    #[cfg(unix)]
    if from.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(from)?, to);
    }
    fs::copy(from, to).map(drop)
}
