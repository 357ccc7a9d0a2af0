//! Keeps `git log` and `git diff` working for an adviser, without the repository's hooks or its secret files.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::Path;

use deliberation_core::secrets::files::{SECRET_FOLDERS, SECRET_NAMES, SHAREABLE_ENDINGS};

use crate::cli::adapter::Launch;
use crate::process::{self, Job};

const OUTPUT_LIMIT: usize = 16 << 20;

pub async fn tame_git(launch: &mut Launch<'_>) -> io::Result<()> {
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
    if index_without_hidden_files(launch, &index).await.is_some() {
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

/// `git diff` stops at a tracked file that it cannot read, so the adviser gets a copy of the index in which the hidden
/// ones count as unchanged. `None` if there are none, or git cannot tell.
async fn index_without_hidden_files(launch: &Launch<'_>, copy: &Path) -> Option<()> {
    let project = &launch.hidden.project;
    let inside: Vec<_> =
        launch.hidden.paths.iter().filter_map(|path| Some(path.strip_prefix(project).ok()?.as_os_str())).collect();
    if inside.is_empty() {
        return None;
    }
    let program = process::find(launch.environment, "git")?;
    let git = |words: &str, paths: &[&OsStr]| Job {
        program: program.clone(),
        arguments: words.split(' ').map(OsString::from).chain(paths.iter().map(Into::into)).collect(),
        variables: launch.job.variables.clone(),
        directory: project.clone(),
        output_limit: OUTPUT_LIMIT,
        ..Job::default()
    };
    let run = async |job| {
        let (exit, stdout) = process::collect(launch.environment, job).await.ok()?;
        (exit.code == 0).then_some(stdout)
    };
    let tracked = run(git("--literal-pathspecs ls-files -z --", &inside)).await.filter(|names| !names.is_empty())?;
    let index = run(git("rev-parse --git-path index", &[])).await?;
    let index = project.join(String::from_utf8_lossy(&index).trim_end());
    fs::copy(&index, copy).ok()?;
    // Git compares this time with each file's, to notice edits made in the same instant as the index.
    File::options().write(true).open(copy).ok()?.set_modified(fs::metadata(&index).ok()?.modified().ok()?).ok()?;
    let mut update = Job { input: tracked, ..git("update-index --assume-unchanged -z --stdin", &[]) };
    update.variables.insert("GIT_INDEX_FILE".into(), copy.into());
    run(update).await.map(drop)
}
