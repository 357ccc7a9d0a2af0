//! A tighter sandbox for the commands of a CLI that is itself inside ours. The CLI needs its own folder, its key and
//! the network, and the commands that a model gives it must have none of them.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::sandbox::Sandbox;

/// Our binary takes this word and then one shell command.
pub const WORD: &str = "--confined-shell";
/// Holds the `Rules`. A file would be within reach of an earlier command.
pub const VARIABLE: &str = "DELIBERATION_SHELL_RULES";
/// macOS does not let a sandbox start inside another.
pub const IS_AVAILABLE: bool = cfg!(target_os = "linux");
/// What a shell returns for a command that it could not run.
const NOT_RUN: u8 = 126;

#[derive(Serialize, Deserialize)]
pub struct Rules {
    pub sandbox: Sandbox,
    /// The variables that a command keeps.
    pub variables: Vec<OsString>,
}

pub(super) fn run(command: &OsStr) -> ExitCode {
    ExitCode::from(confined(command).unwrap_or_else(|why| {
        let _ = writeln!(io::stderr(), "deliberation: the command was not run: {why}");
        NOT_RUN
    }))
}

fn confined(command: &OsStr) -> Result<u8, String> {
    let rules = std::env::var(VARIABLE).map_err(|error| error.to_string())?;
    let Rules { sandbox, variables } = serde_json::from_str(&rules).map_err(|error| error.to_string())?;
    let status = sandbox.enter("bash".as_ref(), |mut shell| {
        let kept = std::env::vars_os().filter(|(name, _)| variables.contains(name));
        shell.arg("-c").arg(command).env_clear().envs(kept).status()
    })?;
    let code = status.map_err(|error| error.to_string())?.code();
    Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(super::descendants::KILLED))
}
