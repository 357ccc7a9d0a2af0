//! `git_log`, `git_diff` and `git_blame`. Git names commits and hands over whole files; we lay out the text, after
//! the gate and the redactor.

use std::path::Path;

use deliberation_core::repository::Arguments;

use super::{Explorer, Found, MOST_BYTES, Problem, files, is_under, shown};
use crate::workspace::git::library::Library;
use crate::workspace::git::scope::Scope;
use crate::workspace::git::snapshot::Project;
use crate::workspace::git::{Tree, common_folder};

impl Explorer {
    pub(super) fn project(&self) -> Project<'_> {
        Project { environment: &self.ground.environment, top: &self.ground.workspace.top }
    }

    pub(super) fn library(&self) -> Library {
        Library::new(self.ground.redactor().clone())
    }

    /// The path's label, and the path from the top of the project.
    fn in_git(&self, named: &str) -> Result<(String, String), Problem> {
        let workspace = &self.ground.workspace;
        let label = self.ground.gate().admit_name(Path::new(named))?;
        // Git would go on looking upwards, and might find a repository of dotfiles.
        common_folder(&workspace.top).ok_or(Problem::Other("this is not a git repository"))?;
        let from_top = crate::workspace::gate::label(&workspace.top, &workspace.root.join(&label));
        Ok((label, from_top))
    }

    fn head(&self) -> &str {
        self.reviewed.as_ref().and_then(|reviewed| reviewed.after.head()).unwrap_or("HEAD")
    }

    pub(super) async fn log(&self, arguments: &Arguments) -> Found {
        let (label, path) = self.in_git(&arguments.path)?;
        let log = self.project().git("").log(self.head(), shown(&path)).await?;
        Ok((if log.is_empty() { "No commits.".into() } else { log }, format!("git log {}", shown(&label))))
    }

    pub(super) async fn diff(&self, arguments: &Arguments) -> Found {
        let (label, folder) = self.in_git(&arguments.path)?;
        let (scope, what) = match (&arguments.commit, &arguments.base) {
            (Some(commit), _) => (Scope::Commit(commit.clone()), format!("{commit} ")),
            (None, Some(base)) => (Scope::Base(base.clone()), format!("{base}... ")),
            (None, None) => (Scope::Uncommitted, String::new()),
        };
        let changes = match self.reviewed.as_ref().filter(|_| scope == Scope::Uncommitted) {
            Some(reviewed) => reviewed.change.clone(),
            None => {
                let mut library = self.library();
                let edits = self.project().change(&scope, &mut library).await?.edits;
                library.changes(edits.iter().filter(|(_, edit)| edit.old != edit.new)).0
            }
        };
        let (mut gate, mut text) = (self.ground.gate(), String::new());
        for mut change in changes.into_iter().filter(|change| is_under(&change.path, &folder)) {
            let path = self.ground.workspace.top.join(&change.path);
            if gate.admit_name(&path).is_err() {
                continue;
            }
            // A symlink's change is shown under its own name, not its target's.
            change.path = gate.label(&path);
            text += &change.pieces(usize::MAX).concat();
            if text.len() > MOST_BYTES {
                break;
            }
        }
        let text = if text.is_empty() { "No text file that you may read has changed.".into() } else { text };
        Ok((text, format!("git diff {what}{}", shown(&label))))
    }

    pub(super) async fn blame(&self, arguments: &Arguments) -> Found {
        let (label, path) = self.in_git(&arguments.path)?;
        let (git, mut library) = (self.project().git(""), self.library());
        let commit = git.commit(self.head()).await?;
        let versions = git.read(Tree::Commit(Some(&commit)), &[&path], &mut library).await?;
        let file = versions.get(&path).and_then(|version| library.text(version).ok());
        let file = file.ok_or(Problem::Other("no such source file is committed"))?;
        let origins = git.blame(&commit, &path).await?;
        let (text, range) = files::numbered(file, arguments, |line| origins.get(line - 1).map_or("", String::as_str))?;
        Ok((text, format!("git blame {label}{range}")))
    }
}
