//! The one decision on whether a path may be read for a model.

use std::io;
use std::path::{Path, PathBuf};

use deliberation_core::secrets::files::is_secret;
use ignore::{IncrementalIgnore, WalkBuilder};

use super::Workspace;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("it does not exist")]
    Missing,
    #[error("it is outside the workspace")]
    Outside,
    #[error("it is a secret file, and those are never sent")]
    Secret,
    #[error("git ignores it, and ignored files are never sent")]
    Ignored,
    #[error("it is neither a file nor a folder")]
    Special,
    #[error("{0}")]
    Unreadable(io::Error),
}

pub struct Gate<'a> {
    workspace: &'a Workspace,
    ignored: Option<IncrementalIgnore>,
}

/// A path that passed, with symlinks resolved.
pub struct Admitted {
    pub path: PathBuf,
    pub is_folder: bool,
}

impl<'a> Gate<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, ignored: ignore_rules(&workspace.top) }
    }

    /// Both the name and what it leads to have to pass.
    pub fn admit(&mut self, named: &Path) -> Result<Admitted, Refusal> {
        let named = self.workspace.root.join(named);
        if is_secret(&named) {
            return Err(Refusal::Secret);
        }
        let path = dunce::canonicalize(&named).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Refusal::Missing,
            _ => Refusal::Unreadable(error),
        })?;
        let inside = path.strip_prefix(&self.workspace.root).map_err(|_| Refusal::Outside)?;
        // Git's own files hold remotes' credentials, and the secret files of past commits.
        if is_secret(&path) || inside.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(Refusal::Secret);
        }
        let kind = path.metadata().map_err(Refusal::Unreadable)?;
        if !kind.is_file() && !kind.is_dir() {
            return Err(Refusal::Special);
        }
        if self.is_ignored(&path, kind.is_dir()) {
            return Err(Refusal::Ignored);
        }
        Ok(Admitted { path, is_folder: kind.is_dir() })
    }

    /// `path` is absolute and inside the workspace.
    pub fn is_ignored(&mut self, path: &Path, is_folder: bool) -> bool {
        let rules_and_path = self.ignored.as_mut().zip(path.strip_prefix(&self.workspace.top).ok());
        rules_and_path.is_none_or(|(rules, path)| rules.matched(path, is_folder).is_ignore())
    }

    /// As models and users see it: relative to the workspace, with forward slashes.
    pub fn label(&self, path: &Path) -> String {
        let names = path.strip_prefix(&self.workspace.root).unwrap_or(path).iter();
        names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
    }
}

fn ignore_rules(top: &Path) -> Option<IncrementalIgnore> {
    let is_repository = top.join(".git").exists();
    // `.ignore` files are for search tools, and can bring back what git ignores.
    let mut rules = WalkBuilder::new(top);
    rules.hidden(false).ignore(false).parents(false).current_dir(top).require_git(is_repository);
    rules.build_matchers().pop()
}
