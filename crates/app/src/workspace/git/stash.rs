//! Stashes, which carry edits from one turn into another.

use std::fs;
use std::path::Path;

use super::history::{Work, edit};
use super::library::{Edits, Library, Version};
use super::snapshot::{Project, Snapshot};
use super::{GitError, Tree};

/// Past this many in one turn, what they bring back is reviewed.
const MOST_POPPED: usize = 5;

impl Project<'_> {
    /// Their commits, newest first. Git is started only where it keeps its logs in a form of its own.
    pub(super) async fn stashes(self, common: &Path) -> Vec<String> {
        if common.join("reftable").is_dir() {
            let log = self.git("").text(&["log", "-g", "--format=%H", "refs/stash", "--"]).await;
            return log.unwrap_or_default().lines().map(str::to_owned).collect();
        }
        let log = fs::read(common.join("logs/refs/stash")).unwrap_or_default();
        String::from_utf8_lossy(&log)
            .lines()
            .rev()
            .filter_map(|line| Some(line.split(' ').nth(1)?.to_owned()))
            .collect()
    }

    /// Takes out of a turn's work the edits from before it that it only put aside. Returns the new stashes that may
    /// hold work which no check has seen.
    pub async fn leave_out_stashed(
        self,
        (before, after): (&Snapshot, &Snapshot),
        has_unreviewed: bool,
        work: &mut Work,
        library: &mut Library,
    ) -> Result<Vec<String>, GitError> {
        let mut own = Vec::new();
        for stash in after.stashes.iter().filter(|stash| !before.stashes.contains(stash)) {
            let held = self.held_by(stash, library).await?;
            let earlier = self.read(before, &held.keys().map(String::as_str).collect::<Vec<_>>(), library).await?;
            let is_as_before = |path: &String| {
                held.get(path)
                    .is_some_and(|edit| edit.new.as_ref().map(Version::key) == earlier.get(path).map(Version::key))
            };
            own.extend((has_unreviewed || !held.keys().all(is_as_before)).then(|| stash.clone()));
            work.edits.retain(|path, _| work.has_committed || after.dirty.contains_key(path) || !is_as_before(path));
        }
        Ok(own)
    }

    /// Takes out of a turn's edits what came back from a stash that is not among `own`.
    pub async fn leave_out_unstashed(
        self,
        (before, after): (&Snapshot, &Snapshot),
        own: &[String],
        edits: &mut Edits,
        library: &mut Library,
    ) {
        let is_popped = |stash: &String| !after.stashes.contains(stash);
        // `git stash apply` leaves no trace, and mostly takes the newest.
        let used = before.stashes.iter().filter(|stash| is_popped(stash) || before.stashes.first() == Some(stash));
        for stash in used.filter(|stash| !own.contains(stash)).take(MOST_POPPED) {
            if edits.is_empty() {
                return;
            }
            for (path, theirs) in self.held_by(stash, library).await.unwrap_or_default() {
                let Some(edit) = edits.get_mut(&path) else { continue };
                let old = library.replay(&theirs, edit.old.clone());
                if old == edit.new {
                    edits.remove(&path);
                } else if is_popped(stash) {
                    edit.old = old;
                }
            }
        }
    }

    async fn held_by(self, stash: &str, library: &mut Library) -> Result<Edits, GitError> {
        let (git, mut edits) = (self.git(""), Edits::new());
        let (base, untracked) = (format!("{stash}^"), git.commit(&format!("{stash}^3")).await.ok());
        for (from, to) in [(Some(&*base), Some(stash)), (None, untracked.as_deref())] {
            let paths = git.changed(from, Tree::Commit(to)).await?;
            let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
            let old = git.read(Tree::Commit(from), &paths, library).await?;
            let new = git.read(Tree::Commit(to), &paths, library).await?;
            edits.extend(paths.into_iter().map(|path| (path.to_owned(), edit(&old, &new, path))));
        }
        Ok(edits)
    }
}
