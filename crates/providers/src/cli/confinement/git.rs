//! Keeps `git log` and `git diff` working for an adviser, without the repository's hooks or its secret files.

mod encrypted;
mod history;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::secrets::files::{SECRET_FOLDERS, SECRET_NAMES, SHAREABLE_ENDINGS};

pub(super) use self::encrypted::{ciphers_in, encrypted_files};
use self::history::History;
use super::{Hidden, resolved};
use crate::cli::variables;
use crate::process::{self, Job, Variables};

const OUTPUT_LIMIT: usize = 64 << 20;
const SETTINGS: [&str; 3] = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.splitIndex=false"];
const HISTORY_IS_OPEN: &str = "could read committed secret files: the history could not be copied without them";

/// What git holds of the hidden files.
#[derive(Default)]
pub struct Committed {
    /// The names of those in the index, each ending with a NUL.
    tracked: Vec<u8>,
    /// Set if git holds a secret file. `Some(None)` is a history that cannot be copied.
    history: Option<Option<History>>,
}

/// Only reads, and starts git only if something in the project is hidden.
pub async fn committed(environment: &Environment, hidden: &Hidden) -> Committed {
    if !hidden.project.join(".git").exists() {
        return Committed::default();
    }
    let own = Git { environment, folder: hidden.project.clone() };
    let tracked = own.tracked_among(&hidden.paths).await;
    // An isolated copy borrows its history.
    let original = hidden.original.clone().map(|folder| Git { environment, folder });
    let in_source = match &original {
        Some(original) => &original.tracked_among(&hidden.paths).await,
        None => &tracked,
    };
    let source = original.unwrap_or(own);
    let has_secrets = history::has_secrets(in_source) || source.once_tracked_a_secret(&hidden.paths).await;
    let history = if has_secrets { Some(source.history(&hidden.repositories).await) } else { None };
    Committed { tracked, history }
}

/// Sets the adviser's variables, and may hide more. Returns a note if history had to stay open.
pub async fn tame_git(
    environment: &Environment,
    Committed { tracked, history }: Committed,
    hidden: &mut Hidden,
    scratch: &Path,
    variables: &mut Variables,
) -> io::Result<Option<String>> {
    if !hidden.project.join(".git").exists() {
        return Ok(None);
    }
    let own = scratch.join("git");
    let [attributes_file, index, objects] = ["attributes", "index", "objects"].map(|name| own.join(name));
    fs::create_dir_all(&own)?;
    fs::write(&attributes_file, attributes())?;
    let mut settings = encrypted::settings(hidden);
    settings.push(format!("core.attributesFile={}", attributes_file.display()));
    variables.extend(configured(&settings));

    let git = Git { environment, folder: hidden.project.clone() };
    if !tracked.is_empty() && git.copy_index(tracked, &index).await.is_some() {
        variables.insert("GIT_INDEX_FILE".into(), index.into());
    }
    match history {
        None => Ok(None),
        Some(Some(history)) if git.copy_history(&history, &objects).await.is_some() => {
            hidden.paths.push(history.store);
            super::keep_outermost(&mut hidden.paths);
            variables.insert("GIT_OBJECT_DIRECTORY".into(), objects.into());
            Ok(None)
        }
        Some(_) => Ok(Some(HISTORY_IS_OPEN.into())),
    }
}

fn configured(more: &[String]) -> [(OsString, OsString); 3] {
    // The form that `git -c` itself uses. Codex would strip GIT_CONFIG_KEY_0, taking it for a key.
    let settings = SETTINGS.into_iter().chain(more.iter().map(String::as_str));
    let quoted: Vec<_> = settings.map(|setting| format!("'{}'", setting.replace('\'', r"'\''"))).collect();
    [("GIT_CONFIG_PARAMETERS", &*quoted.join(" ")), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1")]
        .map(|(name, value)| (name.into(), value.into()))
}

/// Marks secret files as binary, so that diffs of commits do not show what they hold.
fn attributes() -> String {
    // Quoted, since a name may hold a space.
    let names = SECRET_NAMES.iter().map(|name| format!("{name:?} -diff\n"));
    let shareable = SHAREABLE_ENDINGS.iter().map(|ending| format!("*{ending} !diff\n"));
    names.chain(shareable).chain(SECRET_FOLDERS.iter().map(|name| format!("**/{name}/** -diff\n"))).collect()
}

/// Our own runs of git, in one repository. `None` is a command that failed.
struct Git<'a> {
    environment: &'a Environment,
    folder: PathBuf,
}

impl Git<'_> {
    fn job(&self, words: &str, more: &[&OsStr]) -> Job {
        // None of these commands makes a temporary file.
        let mut variables = variables::basic(self.environment, &self.folder);
        variables.extend(configured(&[]));
        Job {
            arguments: words.split(' ').map(OsString::from).chain(more.iter().map(Into::into)).collect(),
            variables,
            directory: self.folder.clone(),
            output_limit: OUTPUT_LIMIT,
            ..Job::default()
        }
    }

    async fn run(&self, job: Job) -> Option<Vec<u8>> {
        let job = Job { program: process::find(self.environment, "git")?, ..job };
        let (exit, stdout) = process::collect(self.environment, job).await.ok()?;
        (exit.code == 0).then_some(stdout)
    }

    async fn text(&self, job: Job) -> Option<String> {
        Some(String::from_utf8_lossy(&self.run(job).await?).into_owned())
    }

    /// One of git's own files, by the options of `rev-parse`.
    async fn place(&self, options: &str) -> Option<PathBuf> {
        let path = self.text(self.job(&format!("rev-parse {options}"), &[])).await?;
        Some(resolved(&self.folder.join(path.trim_end_matches('\n'))))
    }

    fn inside<'p>(&self, paths: &'p [PathBuf]) -> Vec<&'p OsStr> {
        paths.iter().filter_map(|path| Some(path.strip_prefix(&self.folder).ok()?.as_os_str())).collect()
    }

    /// The names in the index that are at or under these paths, each ending with a NUL.
    async fn tracked_among(&self, paths: &[PathBuf]) -> Vec<u8> {
        let inside = self.inside(paths);
        if inside.is_empty() {
            return Vec::new();
        }
        self.run(self.job("--literal-pathspecs ls-files -z --", &inside)).await.unwrap_or_default()
    }

    /// `git diff` stops at a tracked file that it cannot read, so the adviser gets a copy of the index in which the
    /// hidden ones count as unchanged.
    async fn copy_index(&self, hidden: Vec<u8>, copy: &Path) -> Option<()> {
        let index = self.place("--git-path index").await?;
        fs::copy(&index, copy).ok()?;
        // Git compares this time with each file's, to notice edits made in the same instant as the index.
        File::options().write(true).open(copy).ok()?.set_modified(fs::metadata(&index).ok()?.modified().ok()?).ok()?;
        let mut update = Job { input: hidden, ..self.job("update-index --assume-unchanged -z --stdin", &[]) };
        update.variables.insert("GIT_INDEX_FILE".into(), copy.into());
        self.run(update).await.map(drop)
    }
}
