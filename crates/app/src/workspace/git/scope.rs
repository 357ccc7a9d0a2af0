//! The change that `review` is pointed at, and the guidelines that stood before a change.

use std::collections::{BTreeSet, HashMap};

use deliberation_core::packet::Attachment;

use super::history::edit;
use super::library::{Edits, Library, Version};
use super::snapshot::{Project, Snapshot};
use super::{Git, GitError, Tree, common_folder};

/// They apply to the folder that holds them, and to all below it.
const INSTRUCTION_FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "REVIEW.md"];
const OWN_FOLDER: &str = ".deliberation/";

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Scope {
    #[default]
    Uncommitted,
    Staged,
    /// The commits since this branch left that one.
    Base(String),
    Commit(String),
}

pub struct Change {
    pub edits: Edits,
    pub before: Snapshot,
    pub after: After,
}

/// Where the files are that a change leaves.
#[derive(Clone)]
pub enum After {
    Snapshot(Snapshot),
    Index,
}

impl Project<'_> {
    pub async fn change(self, scope: &Scope, library: &mut Library) -> Result<Change, GitError> {
        if common_folder(self.top).is_none() {
            return Err(GitError(format!("{} is not in a git repository", self.top.display())));
        }
        let git = self.git("").with_callers_index();
        let (from, to) = match scope {
            Scope::Uncommitted => {
                let now = self.snapshot(None, library).await?;
                let (paths, mut before) = (now.dirty.keys().cloned().collect(), now.clone());
                before.dirty.clear();
                return self.between(before, After::Snapshot(now), paths, library).await;
            }
            Scope::Staged => (git.commit("HEAD").await.ok(), None),
            Scope::Base(base) => {
                let (base, head) = (git.commit(base).await?, git.commit("HEAD").await?);
                let apart = |_| GitError("the two share no history; a shallow clone needs all of it fetched".into());
                (Some(git.text(&["merge-base", &base, &head]).await.map_err(apart)?.trim().to_owned()), Some(head))
            }
            Scope::Commit(name) => {
                let commit = git.commit(name).await?;
                (git.first_parent(&commit).await?, Some(commit))
            }
        };
        let paths = git.changed(from.as_deref(), if to.is_some() { Tree::Commit(to.as_deref()) } else { Tree::Index });
        let paths = paths.await?;
        let after = to.map_or(After::Index, |to| After::Snapshot(Snapshot::of_commit(Some(to))));
        self.between(Snapshot::of_commit(from), after, paths, library).await
    }

    async fn between(
        self,
        before: Snapshot,
        after: After,
        paths: Vec<String>,
        library: &mut Library,
    ) -> Result<Change, GitError> {
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let (old, new) = (self.read(&before, &paths, library).await?, self.read_after(&after, &paths, library).await?);
        let edits = paths.into_iter().map(|path| (path.to_owned(), edit(&old, &new, path))).collect();
        Ok(Change { edits, before, after })
    }

    pub async fn read_after(
        self,
        after: &After,
        paths: &[&str],
        library: &mut Library,
    ) -> Result<HashMap<String, Version>, GitError> {
        match after {
            After::Snapshot(snapshot) => self.read(snapshot, paths, library).await,
            After::Index => self.git("").with_callers_index().read(Tree::Index, paths, library).await,
        }
    }

    /// The guidelines for the edited files. One that is itself among the edits counts as it was before them.
    pub async fn guidelines(
        self,
        before: &Snapshot,
        edits: &Edits,
        library: &mut Library,
    ) -> Result<Vec<Attachment>, GitError> {
        let folders = edits.keys().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..=at])).chain([""]);
        let folders: BTreeSet<&str> = folders.collect();
        let mut paths: BTreeSet<String> =
            folders.iter().flat_map(|folder| INSTRUCTION_FILES.map(|name| format!("{folder}{name}"))).collect();
        let committed = match before.head() {
            Some(head) => self.git("").files_under(head, OWN_FOLDER).await?,
            None => Vec::new(),
        };
        let is_guideline = |path: &&String| {
            path.strip_prefix(OWN_FOLDER).is_some_and(|name| name.ends_with(".md") && !name.starts_with("experts/"))
        };
        paths.extend(committed.iter().chain(before.dirty.keys()).chain(edits.keys()).filter(is_guideline).cloned());
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let versions = self.read(before, &paths, library).await?;
        let mut seen = BTreeSet::new();
        let guideline = |path: &str| {
            let version = edits.get(path).map_or(versions.get(path), |edit| edit.old.as_ref())?;
            let text = library.text(version).ok().filter(|text| seen.insert(*text))?;
            Some(Attachment { path: path.to_owned(), text: text.to_string() })
        };
        Ok(paths.into_iter().filter_map(guideline).collect())
    }
}

impl Git<'_> {
    pub async fn commit(&self, name: &str) -> Result<String, GitError> {
        let found = self.text(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await;
        let id = found.ok().map(|id| id.trim().to_owned()).filter(|id| id.bytes().all(|b| b.is_ascii_hexdigit()));
        id.ok_or_else(|| GitError(format!("`{name}` names no commit")))
    }

    /// Read from the commit itself, since at the edge of a shallow clone git would call it the first of all.
    async fn first_parent(&self, commit: &str) -> Result<Option<String>, GitError> {
        let object = self.text(&["cat-file", "commit", commit]).await?;
        let Some(parent) = object.lines().nth(1).and_then(|line| line.strip_prefix("parent ")) else { return Ok(None) };
        self.commit(parent)
            .await
            .map(Some)
            .map_err(|_| GitError("its parent is missing from this shallow clone".into()))
    }
}
