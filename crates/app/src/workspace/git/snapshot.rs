//! The working tree at one moment: each repository's commit, and the files that differ from it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use deliberation_core::environment::Environment;
use deliberation_core::review::skip::{self, Why};
use serde::{Deserialize, Serialize};

use super::library::{LARGEST_TEXT, Library, Version};
use super::status::Status;
use super::working_file::{content, is_executable, stamp};
use super::{Git, GitError, Tree, common_folder};
use crate::workspace::text;

/// Of files read anew in one snapshot. The latest edits are read first.
const MOST_BYTES_READ: u64 = 64 << 20;
const MOST_FILES_OUTSIDE_GIT: usize = 20_000;
/// Some file systems keep times this coarsely, so a file changed so shortly before a snapshot is read again.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);
/// Enough of the reflog to find the same place in it later.
const BOOKMARK_ENTRIES: usize = 3;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub taken: SystemTime,
    /// By prefix: the project itself, its submodules and other repositories inside it.
    pub(super) repositories: BTreeMap<String, Position>,
    /// Outside git, every file.
    pub(super) dirty: BTreeMap<String, Dirty>,
    /// Files, and folders with a closing slash. They stay unsent when a turn changes the rules that ignored them.
    pub(super) ignored: BTreeSet<String>,
    /// Newest first.
    #[serde(default)]
    pub(super) stashes: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    pub head: Option<String>,
    pub bookmark: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Dirty {
    stamp: String,
    pub version: Option<Version>,
}

/// Where snapshots are taken.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub environment: &'a Environment,
    pub top: &'a Path,
}

impl<'a> Project<'a> {
    pub fn git(self, prefix: &str) -> Git<'a> {
        Git::new(self.environment, self.top, prefix)
    }

    /// Files that have not been touched since `earlier` are not read again.
    pub async fn snapshot(self, earlier: Option<&Snapshot>, library: &mut Library) -> Result<Snapshot, GitError> {
        let mut snapshot = Snapshot { repositories: BTreeMap::new(), ..Snapshot::of_commit(None) };
        let mut withheld = HashMap::new();
        let own = common_folder(self.top);
        if let Some(common) = &own {
            snapshot.stashes = self.stashes(common).await;
        }
        let (mut present, mut inner) = if own.is_some() { (Vec::new(), Vec::new()) } else { self.walk()? };
        let can_run = |path: &&String| self.top.join(path).symlink_metadata().is_ok_and(|file| is_executable(&file));
        let mut runnable: BTreeSet<String> = present.iter().filter(can_run).cloned().collect();
        inner.extend(own.as_ref().map(|_| String::new()));
        while let Some(prefix) = inner.pop() {
            let git = self.git(&prefix);
            let (status, bookmark) = tokio::join!(self.git(&prefix).status(), git.reflog(BOOKMARK_ENTRIES));
            let Status { head, entries, ignored, untracked, executable, encrypted } = status?;
            runnable.extend(executable);
            snapshot.ignored.extend(ignored);
            let was_ignored =
                untracked.into_iter().filter(|path| earlier.is_some_and(|earlier| earlier.withholds(path)));
            withheld.extend(
                encrypted
                    .into_iter()
                    .map(|path| (path, Why::Secret))
                    .chain(was_ignored.map(|path| (path, Why::Ignored))),
            );
            let mut folders = submodules(&self.top.join(&prefix), &prefix);
            for (path, exists) in entries {
                if exists && (path.ends_with('/') || self.top.join(&path).symlink_metadata().is_ok_and(|m| m.is_dir()))
                {
                    let path = path.trim_end_matches('/');
                    folders.push(format!("{path}/"));
                    snapshot.dirty.insert(path.into(), Dirty::settled(Some(Version::submodule())));
                } else if exists {
                    present.push(path);
                } else {
                    snapshot.dirty.insert(path, Dirty::settled(None));
                }
            }
            // A worktree of this very repository is another chat's place of work.
            let is_inner = |folder: &String| {
                let path = self.top.join(folder.trim_end_matches('/'));
                skip::by_name(folder).is_none()
                    && dunce::canonicalize(&path).is_ok_and(|real| real == path && real != self.top.join(&prefix))
                    && common_folder(&path).is_some_and(|common| Some(common) != own)
            };
            folders.sort();
            folders.dedup();
            inner.extend(folders.into_iter().filter(is_inner));
            snapshot.repositories.insert(prefix, Position { head, bookmark });
        }
        self.capture(present, &withheld, earlier, &mut snapshot, library);
        for (path, dirty) in &mut snapshot.dirty {
            dirty.version = dirty.version.take().map(|version| version.with_mode(runnable.contains(path)));
        }
        Ok(snapshot)
    }

    /// The visible files of a folder that is no repository, and the repositories in it.
    fn walk(self) -> Result<(Vec<String>, Vec<String>), GitError> {
        let refuse = |why: &str| GitError(format!("{} is not a git repository, and {why}", self.top.display()));
        if !self.top.is_dir() {
            return Err(refuse("no longer exists"));
        }
        if dunce::canonicalize(&self.environment.home).is_ok_and(|home| home.starts_with(self.top)) {
            return Err(refuse("holds your whole home folder"));
        }
        let top = self.top.to_owned();
        let name = move |path: &Path| path.strip_prefix(&top).unwrap_or(path).to_string_lossy().replace('\\', "/");
        let (mut walk, name_of) = (ignore::WalkBuilder::new(self.top), name.clone());
        walk.ignore(false).parents(false).require_git(false).filter_entry(move |entry| {
            let is_built = entry.path().is_dir() && skip::by_name(&(name_of(entry.path()) + "/")).is_some();
            !is_built && !entry.path().with_file_name(".git").exists()
        });
        let (mut files, mut repositories) = (Vec::new(), Vec::new());
        for entry in walk.build().flatten().skip(1) {
            match entry.file_type().is_some_and(|kind| kind.is_dir()) {
                true => repositories.extend(common_folder(entry.path()).map(|_| name(entry.path()) + "/")),
                false => files.push(name(entry.path())),
            }
            if files.len() > MOST_FILES_OUTSIDE_GIT {
                return Err(refuse(&format!("holds more than {MOST_FILES_OUTSIDE_GIT} files")));
            }
        }
        Ok((files, repositories))
    }

    fn capture(
        self,
        paths: Vec<String>,
        withheld: &HashMap<String, Why>,
        earlier: Option<&Snapshot>,
        snapshot: &mut Snapshot,
        library: &mut Library,
    ) {
        let mut unread = Vec::new();
        for path in paths.into_iter().filter(|path| !self.top.join(path).starts_with(&self.environment.state_dir)) {
            let Ok(metadata) = self.top.join(&path).symlink_metadata() else {
                snapshot.dirty.insert(path, Dirty::settled(Some(Version::Opaque(Why::Unreadable, String::new()))));
                continue;
            };
            let (stamp, modified) = (stamp(&metadata), metadata.modified().unwrap_or(snapshot.taken));
            let known = earlier.and_then(|earlier| {
                let known = earlier.dirty.get(&path).filter(|known| known.stamp == stamp)?;
                let is_opaque = matches!(known.version, Some(Version::Opaque(..)));
                (is_opaque || modified + CLOCK_GRAIN < earlier.taken).then(|| known.clone())
            });
            match known {
                Some(known) => drop(snapshot.dirty.insert(path, known)),
                None => unread.push((Reverse(modified), path, stamp, metadata)),
            }
        }
        unread.sort_by_key(|(modified, ..)| *modified);
        let mut spent = 0;
        let content = |(_, path, stamp, metadata): &(_, String, String, Metadata)| {
            let opaque = |why| Version::Opaque(why, stamp.clone());
            if let Some(why) = skip::by_name(path)
                .or(withheld.get(path).copied())
                .or((spent > MOST_BYTES_READ).then_some(Why::TooLarge))
            {
                return Err(opaque(why));
            }
            let content = content(&self.top.join(path), metadata);
            spent += content.as_ref().map_or(0, |content| content.text.len() as u64);
            content
        };
        let versions = library.add_all(unread.iter().map(content).collect());
        for ((_, path, stamp, _), version) in unread.into_iter().zip(versions) {
            snapshot.dirty.insert(path, Dirty { stamp, version: Some(version) });
        }
    }

    /// Those of `paths` that existed at the time of the snapshot.
    pub async fn read(
        self,
        snapshot: &Snapshot,
        paths: &[&str],
        library: &mut Library,
    ) -> Result<HashMap<String, Version>, GitError> {
        let (mut versions, mut committed) = (HashMap::new(), BTreeMap::<_, Vec<&str>>::new());
        for path in paths {
            if let Some(dirty) = snapshot.dirty.get(*path) {
                versions.extend(dirty.version.clone().map(|version| ((*path).to_owned(), version)));
            } else if let Some((prefix, position)) = snapshot.repository_of(path) {
                committed.entry((prefix, position.head.as_deref())).or_default().push(path);
            }
        }
        for ((prefix, head), paths) in committed {
            versions.extend(self.git(prefix).read(Tree::Commit(head), &paths, library).await?);
        }
        Ok(versions)
    }
}

impl Snapshot {
    /// A commit with no edits on top of it.
    pub(super) fn of_commit(head: Option<String>) -> Self {
        let repositories = [(String::new(), Position { head, bookmark: Vec::new() })].into();
        Self {
            taken: SystemTime::now(),
            repositories,
            dirty: BTreeMap::new(),
            ignored: BTreeSet::new(),
            stashes: Vec::new(),
        }
    }

    /// Whether git ignored this path, then or when it was last held.
    pub(super) fn withholds(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
        let was_withheld = |dirty: &Dirty| matches!(dirty.version, Some(Version::Opaque(Why::Ignored, _)));
        folders.chain([path]).any(|name| self.ignored.contains(name)) || self.dirty.get(path).is_some_and(was_withheld)
    }

    pub(super) fn head(&self) -> Option<&str> {
        self.repositories.get("")?.head.as_deref()
    }

    pub fn is_outside_git(&self) -> bool {
        !self.repositories.contains_key("")
    }

    /// `prefix` ends with a slash.
    pub fn covers_repository(&self, prefix: &str) -> bool {
        self.repositories.contains_key(prefix)
    }

    /// Whether nothing has happened between the two, as far as can be told without reading more.
    pub fn is_same(&self, other: &Self) -> bool {
        self.repositories == other.repositories && self.stashes == other.stashes && self.versions().eq(other.versions())
    }

    pub fn versions(&self) -> impl Iterator<Item = (&String, &Option<Version>)> {
        self.dirty.iter().map(|(path, dirty)| (path, &dirty.version))
    }

    pub(super) fn repository_of(&self, path: &str) -> Option<(&String, &Position)> {
        self.repositories.iter().rfind(|(prefix, _)| path.starts_with(*prefix))
    }
}

impl Dirty {
    /// For a file that is not held, its stamp is the only way to tell that committing it did not change it.
    pub fn is_opaque_and_untouched(&self, path: &Path) -> bool {
        matches!(self.version, Some(Version::Opaque(..)))
            && path.symlink_metadata().is_ok_and(|metadata| stamp(&metadata) == self.stamp)
    }

    fn settled(version: Option<Version>) -> Self {
        Self { stamp: String::new(), version }
    }
}

pub(super) fn submodules(folder: &Path, prefix: &str) -> Vec<String> {
    let list = folder.join(".gitmodules");
    let list = list.is_file().then(|| text::read_file(&list, LARGEST_TEXT).ok()).flatten();
    let settings = list.iter().flat_map(|list| list.text.lines()).filter_map(|line| line.split_once('='));
    let paths = settings.filter(|(key, _)| key.trim() == "path");
    paths.map(|(_, path)| format!("{prefix}{}/", path.trim().trim_matches(['"', '/']))).collect()
}
