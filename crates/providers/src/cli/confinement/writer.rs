//! What changes when a CLI may write. A writer that cannot be confined does not run.

use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::request::{Access, Request};

use super::{Hidden, OPT_OUT, is_enforced, keep_outermost, resolved};
use crate::cli::adapter::{Launch, Profile};
use crate::process::sandbox::{MECHANISM, Sandbox, Writing};
use crate::process::shell;

pub fn admit(environment: &Environment, profile: &Profile, request: &Request) -> Result<(), Failure> {
    if !request.writes() || is_enforced(environment, profile.guard) {
        return Ok(());
    }
    let fix = match MECHANISM {
        Some(_) => format!("Unset {OPT_OUT}, or use Codex, which has a sandbox of its own."),
        None => "This platform has no sandbox that we can use. Run deliberation in WSL.".into(),
    };
    Err(Failure::new(FailureKind::Sandbox, format!("{} may not write without a sandbox", profile.title), fix))
}

pub async fn hide_originals_secrets(
    environment: &Environment,
    profile: &Profile,
    request: &Request,
    hidden: &mut Hidden,
) {
    let Access::Write { original: Some(original), .. } = &request.access else { return };
    let original = Request { workspace: original.clone(), ..Request::default() };
    let Hidden { project, paths, .. } = super::survey(environment, profile, &original).await;
    hidden.original = Some(project);
    hidden.paths.extend(paths);
    keep_outermost(&mut hidden.paths);
}

/// The parts of the workspace that a writer can read but not change. `None` for an adviser.
pub fn protected(environment: &Environment, request: &Request, hidden: &Hidden) -> Option<Vec<PathBuf>> {
    let Access::Write { protected, .. } = &request.access else { return None };
    // We start our own binary again for each of the writer's commands.
    let all = protected.iter().chain(&hidden.repositories).chain([&environment.executable]).map(|path| resolved(path));
    let is_open = |path: &PathBuf| !hidden.paths.iter().any(|hidden| path.starts_with(hidden));
    let mut paths: Vec<_> = all.filter(|path| path.starts_with(&request.workspace)).filter(is_open).collect();
    keep_outermost(&mut paths);
    Some(paths)
}

pub(super) fn writing(environment: &Environment, request: &Request, hidden: &Hidden) -> Option<Writing> {
    let protected = protected(environment, request, hidden)?.into_iter().map(Into::into).collect();
    Some(Writing { folder: request.workspace.clone().into(), protected })
}

/// The start of a command line that runs one shell command with the workspace and the scratch folder alone writable,
/// without the CLI's login or the network, and with only the variables that the launch has so far.
pub fn shell_prefix(launch: &mut Launch) -> Option<String> {
    let (profile, workspace) = (launch.profile, &launch.request.workspace);
    let program = launch.environment.executable.to_str().filter(|_| shell::IS_AVAILABLE)?;
    let os = |path: &Path| resolved(path).into_os_string();
    let sandbox = Sandbox {
        writable: vec![os(launch.scratch)],
        workspace: launch.hidden.project.clone().into(),
        hidden: profile.readable.iter().chain(&profile.writable).map(|path| os(path)).collect(),
        writing: Some(Writing { folder: workspace.into(), protected: Vec::new() }),
        is_offline: true,
    };
    let rules = shell::Rules { sandbox, variables: launch.job.variables.keys().cloned().collect() };
    launch.variable(shell::VARIABLE, serde_json::to_string(&rules).ok()?);
    Some(format!("{program} {}", shell::WORD))
}
