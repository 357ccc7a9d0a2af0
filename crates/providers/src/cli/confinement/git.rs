//! Keeps `git log` and `git diff` working for an adviser, without the repository's hooks or its secret files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use deliberation_core::environment::Environment;
use deliberation_core::secrets::files::{SECRET_FOLDERS, SECRET_NAMES, SHAREABLE_ENDINGS};

use super::Hidden;
use crate::cli::adapter::Launch;
use crate::cli::variables;
use crate::process::{self, Job, Variables};

const OUTPUT_LIMIT: usize = 16 << 20;

pub async fn tame_git(launch: &mut Launch<'_>, tracked_secrets: Option<Vec<u8>>) -> io::Result<()> {
    if !launch.hidden.project.join(".git").exists() {
        return Ok(());
    }
    let attributes = launch.file("git/attributes", attributes())?;
    let settings = [
        "core.fsmonitor=false".into(),
        "core.hooksPath=/dev/null".into(),
        "core.splitIndex=false".into(),
        format!("core.attributesFile={}", attributes.display()),
    ];
    // The form that `git -c` itself uses. Codex would strip GIT_CONFIG_KEY_0, taking it for a key.
    let quoted = settings.map(|setting| format!("'{}'", setting.replace('\'', r"'\''")));
    launch.variable("GIT_CONFIG_PARAMETERS", quoted.join(" "));
    launch.variable("GIT_OPTIONAL_LOCKS", "0");
    let index = launch.scratch.join("git/index");
    if let Some(tracked) = tracked_secrets
        && index_without(tracked, launch, &index).await.is_some()
    {
        launch.variable("GIT_INDEX_FILE", index);
    }
    Ok(())
}

/// Marks secret files as binary, so that diffs of commits do not show what they hold.
fn attributes() -> String {
    let names = SECRET_NAMES.iter().map(|name| format!("{name} -diff\n"));
    let shareable = SHAREABLE_ENDINGS.iter().map(|ending| format!("*{ending} !diff\n"));
    names.chain(shareable).chain(SECRET_FOLDERS.iter().map(|name| format!("**/{name}/** -diff\n"))).collect()
}

/// The hidden files that git tracks, each ended by a NUL. `None` if there are none, or git cannot tell.
pub async fn tracked_secrets(environment: &Environment, hidden: &Hidden) -> Option<Vec<u8>> {
    let project = &hidden.project;
    let inside: Vec<_> = hidden.paths.iter().filter_map(|path| path.strip_prefix(project).ok()).collect();
    if inside.is_empty() || !project.join(".git").exists() {
        return None;
    }
    // A listing makes no temporary file, so it needs no folder of its own.
    let variables = variables::basic(environment, project);
    let mut list = git(environment, project, "--literal-pathspecs ls-files -z --", variables)?;
    list.arguments.extend(inside.into_iter().map(Into::into));
    run(environment, list).await.filter(|names| !names.is_empty())
}

/// `git diff` stops at a tracked file that it cannot read, so the adviser gets a copy of the index in which the hidden
/// ones count as unchanged. `None` if git cannot make it.
async fn index_without(tracked: Vec<u8>, launch: &Launch<'_>, copy: &Path) -> Option<()> {
    let (environment, project) = (launch.environment, &launch.hidden.project);
    let git = |words| git(environment, project, words, launch.job.variables.clone());
    let index = run(environment, git("rev-parse --git-path index")?).await?;
    let index = project.join(String::from_utf8_lossy(&index).trim_end());
    fs::copy(&index, copy).ok()?;
    // Git compares this time with each file's, to notice edits made in the same instant as the index.
    File::options().write(true).open(copy).ok()?.set_modified(fs::metadata(&index).ok()?.modified().ok()?).ok()?;
    let mut update = Job { input: tracked, ..git("update-index --assume-unchanged -z --stdin")? };
    update.variables.insert("GIT_INDEX_FILE".into(), copy.into());
    run(environment, update).await.map(drop)
}

fn git(environment: &Environment, project: &Path, words: &str, variables: Variables) -> Option<Job> {
    Some(Job {
        program: process::find(environment, "git")?,
        arguments: ["-c", "core.fsmonitor=false"].into_iter().chain(words.split(' ')).map(OsString::from).collect(),
        variables,
        directory: project.into(),
        output_limit: OUTPUT_LIMIT,
        ..Job::default()
    })
}

async fn run(environment: &Environment, job: Job) -> Option<Vec<u8>> {
    let (exit, stdout) = process::collect(environment, job).await.ok()?;
    (exit.code == 0).then_some(stdout)
}
