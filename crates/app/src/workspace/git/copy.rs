//! A throwaway worktree with the user's files as they are now. It is a repository of its own, which borrows the
//! history and adds nothing to theirs.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use deliberation_core::environment::Environment;
use deliberation_core::secrets::files::is_secret;
use deliberation_providers::disk::{off_thread, private_temporary};
use tempfile::TempDir;

use super::snapshot::{Project, Snapshot};
use super::{Git, GitError, common_folder};
use crate::workspace::Workspace;
use crate::workspace::inventory::{Inventory, copy_file};

const PREFIX: &str = "deliberation-copy-";
/// Git takes every file byte for byte, and runs no filter on it.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
const SHA256_DIGITS: usize = 64;

pub struct Copy<'a> {
    environment: &'a Environment,
    pub workspace: Workspace,
    folder: TempDir,
}

impl<'a> Copy<'a> {
    /// Takes the place of the copy that held `earlier` if that is free, so that a CLI finds its paths again.
    pub async fn make(
        project: Project<'a>,
        root: &Path,
        now: &Snapshot,
        earlier: Option<&Path>,
    ) -> Result<Self, GitError> {
        let failed = |error: io::Error| GitError(format!("the isolated copy could not be made: {error}"));
        let folder = private_folder(earlier).map_err(failed)?;
        let name = project.top.file_name().unwrap_or("project".as_ref());
        let top = dunce::canonicalize(folder.path()).map_err(failed)?.join(name);
        let root = top.iter().chain(root.strip_prefix(project.top).unwrap_or(Path::new(""))).collect();
        let copy = Self { environment: project.environment, workspace: Workspace { root, top }, folder };

        let mut files = project.tracked(now).await?.into_keys().collect::<Vec<_>>();
        files.extend(now.versions().map(|(path, _)| path.into()));
        if now.is_outside_git() {
            files.extend(Inventory::of(project.top, project.top).files.into_keys());
        }
        let encrypted = project.withheld().await.encrypted;
        files.retain(|path| !encrypted.contains(&project.top.join(path)));
        files.sort();
        files.dedup();
        let (from, to) = (project.top.to_owned(), copy.workspace.clone());
        let fill = move || {
            fs::create_dir_all(&to.root)?;
            // A tracked folder may since have become a symlink, which is copied as one.
            let is_direct = |path: &&PathBuf| path.ancestors().skip(1).all(|folder| !from.join(folder).is_symlink());
            let mut wanted = files.iter().filter(|path| !is_secret(path)).filter(is_direct);
            wanted.try_for_each(|path| copy_file(&from.join(path), &to.top.join(path)))
        };
        off_thread(fill).await.map_err(failed)?;

        let head = now.head();
        let is_sha256 = head.is_some_and(|head| head.len() == SHA256_DIGITS);
        let format = if is_sha256 { "--object-format=sha256" } else { "--object-format=sha1" };
        copy.git().text(&["init", "--quiet", "--template=", format]).await?;
        copy.borrow_history(project.top).map_err(failed)?;
        copy.commit_all(head).await?;
        Ok(copy)
    }

    /// Brings in what the thread's earlier turns did, unless the user has applied it already.
    pub async fn apply(&self, patch: &Path) -> Result<(), GitError> {
        let (git, patch) = (self.git(), &*patch.to_string_lossy());
        // Forward first: in reverse, a patch can also fit where the code merely looks alike.
        let Err(error) = git.text(&["apply", "--whitespace=nowarn", "--index", patch]).await else { return Ok(()) };
        let stale = |_| GitError(format!("the thread's patch {patch} no longer fits the working tree: {error}"));
        git.text(&["apply", "--whitespace=nowarn", "--check", "--reverse", patch]).await.map(drop).map_err(stale)
    }

    /// From the user's files to the copy's.
    pub async fn patch(&self) -> Result<Vec<u8>, GitError> {
        self.git().text(&["add", "--all"]).await?;
        self.git().run(&["diff-index", "--cached", "--patch", "--binary", "HEAD"], String::new()).await
    }

    /// Leaves the copy on disk, and says where.
    pub fn keep(self) -> PathBuf {
        let _ = self.folder.keep();
        self.workspace.top
    }

    fn git(&self) -> Git<'a> {
        let mut git = Git::new(self.environment, &self.workspace.top, "");
        git.settings.extend(
            [("user.name", "deliberation"), ("user.email", "deliberation@localhost")]
                .map(|(k, v)| (k.into(), v.into())),
        );
        git
    }

    fn borrow_history(&self, source: &Path) -> io::Result<()> {
        let own = self.workspace.top.join(".git");
        fs::create_dir_all(own.join("info"))?;
        fs::write(own.join("info/attributes"), ATTRIBUTES)?;
        let Some(theirs) = common_folder(source) else { return Ok(()) };
        fs::write(own.join("objects/info/alternates"), theirs.join("objects").as_os_str().as_encoded_bytes())?;
        ["shallow", "info/exclude"].into_iter().try_for_each(|name| copy_file(&theirs.join(name), &own.join(name)))
    }

    async fn commit_all(&self, parent: Option<&str>) -> Result<(), GitError> {
        let git = self.git();
        git.text(&["add", "--all", "--force"]).await?;
        let tree = git.text(&["write-tree"]).await?;
        let mut commit = vec!["commit-tree", "--no-gpg-sign", "-m", "The user's uncommitted work", tree.trim()];
        commit.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        git.text(&["update-ref", "HEAD", git.text(&commit).await?.trim()]).await.map(drop)
    }
}

fn private_folder(earlier: Option<&Path>) -> io::Result<TempDir> {
    let mut builder = private_temporary();
    let is_ours = |name: &&OsStr| name.as_encoded_bytes().starts_with(PREFIX.as_bytes());
    let same = earlier.and_then(|path| builder.clone().prefix(path.iter().find(is_ours)?).rand_bytes(0).tempdir().ok());
    same.map_or_else(|| builder.prefix(PREFIX).tempdir(), Ok)
}

impl Project<'_> {
    /// The files in the repositories' indexes, and whether git holds each one's present content.
    pub async fn tracked(self, now: &Snapshot) -> Result<HashMap<PathBuf, bool>, GitError> {
        let mut tracked = HashMap::new();
        for prefix in now.repositories.keys() {
            let listing = self.git(prefix).text(&["ls-files", "-v", "-z"]).await?;
            for (tag, name) in listing.split('\0').filter_map(|entry| entry.split_once(' ')) {
                let path = format!("{prefix}{name}");
                // Under any other tag, git has been told not to look at the file.
                let is_held = tag == "H" && !now.dirty.contains_key(&path);
                tracked.insert(path.into(), is_held);
            }
        }
        Ok(tracked)
    }
}
