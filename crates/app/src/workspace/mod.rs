//! The folder that a question is about, and what may be read from it for a model.

pub mod attachments;
pub mod backup;
pub mod experts;
pub mod explore;
pub mod freshness;
pub mod gate;
pub mod git;
mod globs;
pub mod inventory;
pub mod media;
pub mod specs;
pub mod text;

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone)]
pub struct Workspace {
    /// With symlinks resolved.
    pub root: PathBuf,
    /// The top of the project that holds it, whose ignore rules and experts apply.
    pub top: PathBuf,
}

impl Workspace {
    pub fn open(folder: &Path, home: &Path) -> io::Result<Self> {
        let root = dunce::canonicalize(folder)?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        // A dotfiles repository in the home folder ignores every project, and is the top of none.
        let home = dunce::canonicalize(home).unwrap_or_default();
        let enclosing = || root.ancestors().take_while(|folder| *folder != home);
        let repository = enclosing().find(|folder| folder.join(".git").exists());
        let top = repository.or_else(|| enclosing().filter(|folder| folder.join(".gitignore").exists()).last());
        Ok(Self { top: top.unwrap_or(&root).to_owned(), root })
    }

    pub fn whole_project(&self) -> Self {
        Self { root: self.top.clone(), top: self.top.clone() }
    }
}
