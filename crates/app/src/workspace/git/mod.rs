//! Reads a repository through git. It writes nothing there, and runs nothing that the repository names.

pub mod copy;
pub mod history;
mod inquiry;
pub mod library;
pub mod scope;
pub mod snapshot;
mod stash;
mod status;
pub mod withheld;
pub mod working_file;
mod worktrees;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::review::skip::{self, Why};
use deliberation_providers::process::{self, Job};

use self::library::{Library, Version};

const OUTPUT_LIMIT: usize = 1 << 30;
/// Larger blobs are not fetched, even to see whether they are text.
const LARGEST_BLOB: usize = 32 << 20;
/// More paths than this may not fit on a command line.
const MOST_PATHS_NAMED: usize = 100;
const GITLINK_MODE: &str = "160000";
const EXECUTABLE_MODE: &str = "100755";
const SETTINGS: [(&str, &str); 5] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("log.showSignature", "false"),
    ("color.ui", "false"),
    ("protocol.allow", "never"),
];
/// Set by git for its hooks, these would point every repository's commands at one of them.
const INHERITED: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_CONFIG_PARAMETERS"];

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(pub String);

/// A state of a repository that git holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tree<'a> {
    /// `None` before the first commit.
    Commit(Option<&'a str>),
    Index,
}

/// Paths going in and out are relative to the top of the project, which may hold this repository at `prefix`.
pub struct Git<'a> {
    environment: &'a Environment,
    folder: PathBuf,
    /// Empty, or ends with a slash.
    prefix: String,
    settings: Vec<(String, String)>,
    index: Option<PathBuf>,
}

/// Git's folder for this working tree, found without starting git.
pub fn own_folder(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(top.join(fs::read_to_string(&dot_git).ok()?.strip_prefix("gitdir:")?.trim()))
}

/// The one that a repository shares with its worktrees.
pub fn common_folder(top: &Path) -> Option<PathBuf> {
    let own = own_folder(top)?;
    if own == top.join(".git") {
        return Some(own);
    }
    let common = fs::read_to_string(own.join("commondir")).map_or(own.clone(), |common| own.join(common.trim()));
    dunce::canonicalize(common).ok()
}

impl<'a> Git<'a> {
    pub fn new(environment: &'a Environment, top: &Path, prefix: &str) -> Self {
        let settings = SETTINGS.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect();
        Self { environment, folder: top.join(prefix), prefix: prefix.to_owned(), settings, index: None }
    }

    /// The index that a commit in progress is being made from, which `git commit -a` keeps apart.
    pub fn with_callers_index(mut self) -> Self {
        self.index = self.environment.get_os("GIT_INDEX_FILE").map(|path| self.folder.join(path));
        self
    }

    async fn run(&self, arguments: &[&str], input: String) -> Result<Vec<u8>, GitError> {
        let program = process::find(self.environment, "git").ok_or(GitError("git is not on PATH".into()))?;
        let mut variables = self.environment.variables.clone();
        variables.retain(|name, _| INHERITED.iter().all(|inherited| name != inherited));
        variables.extend(self.index.clone().map(|index| ("GIT_INDEX_FILE".into(), index.into())));
        // Unlike `-c`, this form takes any key, and so any name that a repository may give a filter.
        let mut count: usize = self.environment.get("GIT_CONFIG_COUNT").and_then(|n| n.parse().ok()).unwrap_or(0);
        for (key, value) in &self.settings {
            variables.insert(format!("GIT_CONFIG_KEY_{count}").into(), key.into());
            variables.insert(format!("GIT_CONFIG_VALUE_{count}").into(), value.into());
            count += 1;
        }
        let fixed = [
            ("GIT_CONFIG_COUNT", &*count.to_string()),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_NO_LAZY_FETCH", "1"),
        ];
        variables.extend(fixed.map(|(name, value)| (name.into(), value.into())));
        let job = Job {
            program,
            arguments: arguments.iter().map(Into::into).collect(),
            variables,
            directory: self.folder.clone(),
            input: input.into_bytes(),
            output_limit: OUTPUT_LIMIT,
            ..Job::default()
        };
        let failed = |why: &str| GitError(format!("`git {}` failed: {}", arguments[0], why.trim()));
        let (exit, stdout) = process::collect(self.environment, job).await.map_err(|e| failed(&e.to_string()))?;
        if exit.code == 0 { Ok(stdout) } else { Err(failed(&exit.stderr)) }
    }

    async fn text(&self, arguments: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.run(arguments, String::new()).await?).into_owned())
    }

    async fn paths(&self, arguments: &[&str]) -> Result<Vec<String>, GitError> {
        Ok(self.text(arguments).await?.split_terminator('\0').map(|path| format!("{}{path}", self.prefix)).collect())
    }

    /// The paths that differ between a commit and a later state.
    pub async fn changed(&self, from: Option<&str>, to: Tree<'_>) -> Result<Vec<String>, GitError> {
        let names = ["-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
        let arguments = match (from, to) {
            (Some(from), Tree::Commit(Some(to))) => [&["diff-tree", "-r"][..], &names, &[from, to, "--"]].concat(),
            (Some(from), Tree::Index) => [&["diff-index", "--cached"][..], &names, &[from, "--"]].concat(),
            (Some(only), Tree::Commit(None)) | (None, Tree::Commit(Some(only))) => {
                vec!["ls-tree", "-r", "-z", "--name-only", only]
            }
            (None, Tree::Index) => vec!["ls-files", "-z"],
            (None, Tree::Commit(None)) => return Ok(Vec::new()),
        };
        self.paths(&arguments).await
    }

    pub async fn files_under(&self, commit: &str, folder: &str) -> Result<Vec<String>, GitError> {
        self.paths(&["ls-tree", "-r", "-z", "--name-only", commit, "--", folder]).await
    }

    /// Those of `paths` that exist in the tree.
    pub async fn read(
        &self,
        tree: Tree<'_>,
        paths: &[&str],
        library: &mut Library,
    ) -> Result<HashMap<String, Version>, GitError> {
        let (mut arguments, id_column) = match tree {
            Tree::Commit(Some(commit)) if !paths.is_empty() => (vec!["ls-tree", "-r", "-z", commit, "--"], 2),
            Tree::Index if !paths.is_empty() => (vec!["ls-files", "-s", "-z", "--"], 1),
            _ => return Ok(HashMap::new()),
        };
        let wanted: HashMap<&str, &str> =
            paths.iter().filter_map(|path| Some((path.strip_prefix(&self.prefix)?, *path))).collect();
        if wanted.len() <= MOST_PATHS_NAMED {
            arguments.extend(wanted.keys());
        }
        let listing = self.text(&arguments).await?;
        let (mut versions, mut blobs, mut executable) = (HashMap::new(), Vec::new(), HashSet::new());
        for (columns, name) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let (Some(path), Some(id)) = (wanted.get(name), columns.split(' ').nth(id_column)) else { continue };
            executable.extend(columns.starts_with(EXECUTABLE_MODE).then_some(*path));
            match skip::by_name(path) {
                _ if columns.starts_with(GITLINK_MODE) => versions.extend([((*path).into(), Version::submodule())]),
                Some(why) => versions.extend([((*path).into(), Version::Opaque(why, id.to_owned()))]),
                None => blobs.push((*path, id)),
            }
        }
        if blobs.is_empty() {
            return Ok(versions);
        }

        let ids = |blobs: &[(&str, &str)]| blobs.iter().flat_map(|(_, id)| [id, "\n"]).collect::<String>();
        let sizes = self.run(&["cat-file", "--batch-check=%(objectsize)"], ids(&blobs)).await?;
        let (mut fetched, mut lengths) = (Vec::new(), Vec::new());
        for ((path, id), size) in blobs.into_iter().zip(String::from_utf8_lossy(&sizes).lines()) {
            match size.parse::<usize>() {
                Ok(size) if size <= LARGEST_BLOB => {
                    fetched.push((path, id));
                    lengths.push(size);
                }
                size => {
                    let why = if size.is_ok() { Why::TooLarge } else { Why::Unreadable };
                    versions.insert(path.to_owned(), Version::Opaque(why, id.to_owned()));
                }
            }
        }
        // With this format, each blob stands between two line feeds.
        let output = self.run(&["cat-file", "--batch="], ids(&fetched)).await?;
        let mut rest = output.as_slice();
        let contents = lengths.into_iter().map(|length| {
            let blob = rest.get(1..=length).ok_or(GitError("`git cat-file` stopped short".into()));
            rest = rest.get(length + 2..).unwrap_or_default();
            blob.map(library::decode)
        });
        let contents = contents.collect::<Result<Vec<_>, _>>()?;
        for ((path, _), version) in fetched.into_iter().zip(library.add_all(contents)) {
            versions.insert(path.to_owned(), version.with_mode(executable.contains(path)));
        }
        Ok(versions)
    }
}
