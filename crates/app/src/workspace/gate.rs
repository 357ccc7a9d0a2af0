//! The one decision on whether a path may be read for a model.

use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::secrets::files::{is_secret, is_secret_name};
use ignore::{IncrementalIgnore, WalkBuilder, WalkParallel};

use super::Workspace;
use super::git::snapshot::Project;
use super::git::withheld::Withheld;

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
    /// Secret by their place, whatever their names.
    private: HashSet<PathBuf>,
    ignored_by_git: &'a HashSet<PathBuf>,
}

/// A path that passed, with symlinks resolved.
pub struct Admitted {
    pub path: PathBuf,
    pub is_folder: bool,
}

impl<'a> Gate<'a> {
    pub fn new(workspace: &'a Workspace, withheld: &'a Withheld) -> Self {
        let ignored = ignore_rules(&workspace.top).build_matchers().pop();
        Self { workspace, ignored, private: withheld.secrets_in(&workspace.root), ignored_by_git: &withheld.ignored }
    }

    pub fn is_secret(&self, path: &Path) -> bool {
        is_secret(path) || path.ancestors().any(|place| self.private.contains(place))
    }

    /// The label of a path that passes. One that is not on disk, as in an earlier commit, is judged by its name.
    pub fn admit_name(&mut self, named: &Path) -> Result<String, Refusal> {
        let path = match self.admit(named) {
            Err(Refusal::Missing) => self.workspace.root.join(named),
            admitted => return Ok(self.label(&admitted?.path)),
        };
        if path.components().any(|part| part == Component::ParentDir) {
            return Err(Refusal::Outside);
        }
        self.judge_place(&path)?;
        if self.is_ignored(&path, false) { Err(Refusal::Ignored) } else { Ok(self.label(&path)) }
    }

    /// Visits what would pass at or under `start`, and follows no symlink.
    pub fn walk(&self, start: &Path) -> WalkParallel {
        let (start, closed) = (start.to_owned(), &self.private | self.ignored_by_git);
        let start_depth = start.strip_prefix(&self.workspace.top).map_or(0, |below| below.iter().count());
        // From the top, so that the same ignore files apply.
        let mut walk = ignore_rules(&self.workspace.top);
        walk.filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            (entry.depth() > start_depth || start.starts_with(entry.path()))
                && !name.eq_ignore_ascii_case(".git")
                && !is_secret_name(&name)
                && !closed.contains(entry.path())
        });
        walk.build_parallel()
    }

    fn judge_place(&self, path: &Path) -> Result<(), Refusal> {
        let inside = path.strip_prefix(&self.workspace.root).map_err(|_| Refusal::Outside)?;
        // Git's own files hold remotes' credentials, and the secret files of past commits.
        let is_closed = self.is_secret(path) || inside.iter().any(|name| name.eq_ignore_ascii_case(".git"));
        if is_closed { Err(Refusal::Secret) } else { Ok(()) }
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
        self.judge_place(&path)?;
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
            || path.ancestors().any(|place| self.ignored_by_git.contains(place))
    }

    /// As models and users see it: relative to the workspace, with forward slashes.
    pub fn label(&self, path: &Path) -> String {
        label(&self.workspace.root, path)
    }
}

/// A person may name a file anywhere, even an ignored one, but not a secret one.
pub async fn admit_from_person(environment: &Environment, path: &Path) -> Result<(), Refusal> {
    let real = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let is_encrypted = match real.parent().and_then(|folder| Workspace::open(folder, &environment.home).ok()) {
        Some(Workspace { top, .. }) => Project { environment, top: &top }.withheld().await.encrypted.contains(&real),
        None => false,
    };
    if is_encrypted || is_secret(path) || is_secret(&real) { Err(Refusal::Secret) } else { Ok(()) }
}

pub fn label(folder: &Path, path: &Path) -> String {
    let names = path.strip_prefix(folder).unwrap_or(path).iter();
    names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn ignore_rules(top: &Path) -> WalkBuilder {
    let is_repository = top.join(".git").exists();
    // `.ignore` files are for search tools, and can bring back what git ignores.
    let mut rules = WalkBuilder::new(top);
    rules.hidden(false).ignore(false).parents(false).current_dir(top).require_git(is_repository);
    rules
}
