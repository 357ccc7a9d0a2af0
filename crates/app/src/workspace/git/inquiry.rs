//! What a model may ask about history. Its words reach git only as a literal path, or as a name to resolve.

use std::collections::{BTreeSet, HashMap};

use super::library::Library;
use super::scope::After;
use super::snapshot::Project;
use super::{Git, GitError, Tree};

impl Git<'_> {
    /// No file is named in it.
    pub async fn log(&self, commit: &str, path: &str) -> Result<String, GitError> {
        self.text(&["log", "--max-count=40", "--no-patch", "--format=%h %as %an: %s", commit, "--", path]).await
    }

    /// For each line of the committed file, the commit that last changed it and its author.
    pub async fn blame(&self, commit: &str, path: &str) -> Result<Vec<String>, GitError> {
        let blame = self.text(&["blame", "--porcelain", "--no-textconv", commit, "--", path]).await?;
        let (mut authors, mut origins, mut current) = (HashMap::new(), Vec::new(), None);
        // Each line of the file has a header, facts about a commit not seen before, and then itself after a tab.
        for line in blame.split('\n') {
            match current {
                None => current = line.get(..8),
                Some(id) if line.starts_with('\t') => {
                    origins.push(format!("{id} ({}) ", authors.get(id).unwrap_or(&"")));
                    current = None;
                }
                Some(id) => authors.extend(line.strip_prefix("author ").map(|author| (id, author))),
            }
        }
        Ok(origins)
    }
}

impl After {
    pub fn head(&self) -> Option<&str> {
        let Self::Snapshot(snapshot) = self else { return None };
        snapshot.head()
    }
}

impl Project<'_> {
    /// The paths at which the working tree may not be what a change leaves.
    pub async fn differing_from(self, after: &After, library: &mut Library) -> Result<BTreeSet<String>, GitError> {
        let then = if let After::Snapshot(then) = after { Some(then) } else { None };
        let now = self.snapshot(then, library).await?;
        let mut paths: BTreeSet<String> =
            now.dirty.keys().chain(then.iter().flat_map(|then| then.dirty.keys())).cloned().collect();
        let Some(then) = then else {
            paths.extend(self.git("").with_callers_index().changed(now.head(), Tree::Index).await?);
            return Ok(paths);
        };
        paths.retain(|path| {
            let [then, now] = [then, &now].map(|snapshot| snapshot.dirty.get(path).map(|dirty| &dirty.version));
            then != now
        });
        for (prefix, earlier) in &then.repositories {
            if let Some(later) = now.repositories.get(prefix).filter(|later| later.head != earlier.head) {
                paths.extend(
                    self.git(prefix).changed(earlier.head.as_deref(), Tree::Commit(later.head.as_deref())).await?,
                );
            }
        }
        Ok(paths)
    }
}
