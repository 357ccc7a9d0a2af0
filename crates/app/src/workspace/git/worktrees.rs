//! The other working trees of a repository.

use std::fs;
use std::path::PathBuf;

use super::common_folder;
use super::history::MOST_ENTRIES;
use super::snapshot::{Position, Project, Snapshot};

impl Project<'_> {
    /// Those made since the snapshot, each with one of itself as it began. Where there are none, git is not started.
    pub async fn worktrees_since(self, start: &Snapshot) -> Vec<(PathBuf, Snapshot)> {
        let records = common_folder(self.top).and_then(|common| fs::read_dir(common.join("worktrees")).ok());
        let new_top = |record: PathBuf| {
            // Git writes this file once.
            record.join("commondir").metadata().ok()?.modified().ok().filter(|made| *made >= start.taken)?;
            let dot_git = record.join(fs::read_to_string(record.join("gitdir")).ok()?.trim_end());
            dunce::canonicalize(dot_git.parent()?).ok()
        };
        let mut found = Vec::new();
        for top in records.into_iter().flatten().flatten().filter_map(|record| new_top(record.path())) {
            let first = Project { top: &top, ..self }.git("").reflog(MOST_ENTRIES).await.pop();
            let head = first.as_deref().and_then(|entry| entry.split(' ').next()).or(start.head()).map(str::to_owned);
            let repositories = [(String::new(), Position { head, bookmark: Vec::from_iter(first) })].into();
            found.push((top, Snapshot { repositories, dirty: Default::default(), ..start.clone() }));
        }
        found
    }

    /// Whether all that another worktree holds is committed, and in this one's history.
    pub async fn has_merged(self, other: &Snapshot) -> bool {
        let Some(head) = other.head().filter(|_| other.dirty.is_empty()) else { return false };
        self.git("").text(&["merge-base", "--is-ancestor", head, "HEAD"]).await.is_ok()
    }
}
