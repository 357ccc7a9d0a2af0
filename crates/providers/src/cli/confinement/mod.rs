//! What an adviser may not read or write, whichever sandbox enforces it.

mod git;
mod scan;
pub mod writer;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::request::Request;
use deliberation_core::secrets::files::HOME_SECRETS;

pub use self::git::{committed, tame_git};
use self::scan::Scan;
use super::adapter::{Guard, Profile};
use super::{settings, variables};
use crate::disk::off_thread;
use crate::process::sandbox::{MECHANISM, Sandbox};

/// Turns off our sandbox. Codex's own stays on.
pub const OPT_OUT: &str = "DELIBERATION_DISABLE_OS_SANDBOX";

/// All paths have their symlinks resolved.
#[derive(Debug, Default)]
pub struct Hidden {
    /// The repository that holds the workspace, else the workspace.
    pub project: PathBuf,
    /// Sorted, and none inside another.
    pub paths: Vec<PathBuf>,
    /// The project's symlinks that lead out of it, or to a secret.
    pub doors: Vec<PathBuf>,
    /// Every `.git` in the project.
    repositories: Vec<PathBuf>,
    /// The filters and diff drivers with which they encrypt.
    ciphers: BTreeSet<String>,
    /// The project that this one is a copy of.
    original: Option<PathBuf>,
    /// Where the project's symlinks lead out of it.
    links: Vec<PathBuf>,
}

impl Hidden {
    /// Whether a walk of the project that follows symlinks could come upon `path` or something in it.
    pub fn reaches(&self, path: &Path) -> bool {
        let path = resolved(path);
        path.starts_with(&self.project)
            || self.links.iter().any(|link| path.starts_with(link) || link.starts_with(&path))
    }
}

fn is_enforced(environment: &Environment, guard: Guard) -> bool {
    MECHANISM.is_some() && (guard == Guard::Own || environment.get(OPT_OUT) != Some("1"))
}

pub async fn survey(environment: &Environment, profile: &Profile, request: &Request) -> Hidden {
    let workspace = request.workspace.as_path();
    let home = resolved(&environment.home);
    // A home folder that is a repository of dotfiles is not the project.
    let mut folders = workspace.ancestors().take_while(|folder| !home.starts_with(folder));
    let project = folders.find(|folder| folder.join(".git").exists()).unwrap_or(workspace).to_owned();
    if profile.guard != Guard::RulesAndOurs && !is_enforced(environment, profile.guard) {
        return Hidden { project, ..Hidden::default() };
    }
    for folder in &profile.writable {
        // A rule needs something to hold on to. The CLI reports it if the folder cannot be made.
        let _ = fs::create_dir_all(folder);
    }
    let certificates = variables::matching(environment, variables::CERTIFICATES).map(|(_, path)| path.into());
    let needed = certificates.chain(profile.readable.iter().chain(&profile.writable).cloned());
    let search_path = std::env::split_paths(environment.get_os("PATH").unwrap_or_default());
    let levels = workspace.ancestors().take_while(|folder| folder.starts_with(&project));
    let own = levels.flat_map(|folder| profile.hidden.iter().map(|path| folder.join(path)));
    let mut scan = Scan {
        known: known_secrets(environment).chain(own).collect(),
        instructions: if request.distrusts_workspace { profile.instructions } else { &[] },
        needed: needed.collect(),
        programs: search_path.chain([profile.program.clone(), std::env::temp_dir()]).collect(),
        workspace: workspace.to_owned(),
        project,
        home,
    };
    let hidden = search(scan.clone()).await;
    let encrypted = git::encrypted_files(environment, &hidden).await;
    if encrypted.is_empty() {
        return hidden;
    }
    scan.known.extend(encrypted);
    search(scan).await
}

async fn search(scan: Scan) -> Hidden {
    off_thread(move || scan.run()).await
}

/// Logins, keys and our own files, wherever the environment has put them.
pub fn known_secrets(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let moved = [
        ("CODEX_HOME", ""),
        ("CLAUDE_CONFIG_DIR", ""),
        ("GEMINI_CLI_HOME", ".gemini"),
        ("XDG_DATA_HOME", "opencode"),
        ("XDG_CONFIG_HOME", "opencode"),
        ("XDG_CONFIG_HOME", "gh"),
    ];
    let moved =
        moved.into_iter().filter_map(|(variable, name)| Some(Path::new(environment.get_os(variable)?).join(name)));
    (HOME_SECRETS.iter().map(|path| environment.home.join(path)))
        .chain(moved)
        .chain(settings::aws_files(environment))
        .chain(settings::google_cloud_files(environment))
        .chain([environment.config_file.clone(), environment.state_dir.clone()])
}

/// Our sandbox for this run, where there is to be one.
pub fn sandbox(
    environment: &Environment,
    profile: &Profile,
    request: &Request,
    hidden: &Hidden,
    scratch: &Path,
) -> Option<Sandbox> {
    (profile.guard != Guard::Own && is_enforced(environment, profile.guard)).then(|| Sandbox {
        writable: profile
            .writable
            .iter()
            .map(PathBuf::as_path)
            .chain([scratch])
            .map(|path| resolved(path).into())
            .collect(),
        workspace: hidden.project.clone().into(),
        hidden: hidden.paths.iter().map(Into::into).collect(),
        writing: writer::writing(environment, request, hidden),
        is_offline: false,
    })
}

/// Whether a sandbox's launcher wrote this line, in place of running a command.
pub fn is_sandbox_complaint(line: &str) -> bool {
    line.starts_with("bwrap: ") || line.starts_with("sandbox-exec: ")
}

fn keep_outermost(paths: &mut Vec<PathBuf>) {
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
}

/// Spelt as the workspace is. On Windows the standard library's `\\?\C:` would compare unequal to its `C:`.
pub fn resolved(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
