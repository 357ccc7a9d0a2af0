//! Whether files have changed since a moment, by their times alone.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, iter};

use ignore::WalkBuilder;

use super::Workspace;
use super::git::own_folder;

impl Workspace {
    /// The working tree, and the files in which git notes staging, commits and checkouts.
    pub fn traces(&self) -> impl Iterator<Item = PathBuf> {
        let notes =
            own_folder(&self.top).into_iter().flat_map(|git| ["HEAD", "index", "logs/HEAD"].map(|name| git.join(name)));
        iter::once(self.top.clone()).chain(notes.filter(|path| path.exists()))
    }
}

/// A folder's own time shows a file that was removed from it.
pub fn is_older(path: &Path, time: SystemTime) -> bool {
    let mut walk =
        WalkBuilder::new(path).hidden(false).ignore(false).filter_entry(|it| it.file_name() != ".git").build();
    let modified = |entry: ignore::DirEntry| {
        fs::metadata(entry.path()).or(fs::symlink_metadata(entry.path())).ok()?.modified().ok()
    };
    walk.all(|entry| entry.ok().and_then(modified).is_some_and(|modified| modified <= time))
}
