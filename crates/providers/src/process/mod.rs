//! The one place that starts processes.
//!
//! Each program runs under a supervisor, which is our own binary started again. The supervisor holds one end of a
//! pipe to us. When the program exits, or the pipe closes because we dropped the run or died, it ends every descendant.

mod descendants;
pub mod sandbox;
pub mod shell;
mod supervisor;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use deliberation_core::environment::Environment;
use deliberation_core::limits::{PROGRAM_OUTPUT_BYTES, describe_bytes};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use self::sandbox::Sandbox;
pub use self::supervisor::run_helper;
use self::supervisor::{Orders, REPORT_PREFIX, WORD};

const STDERR_KEPT: usize = 32 * 1024;
/// How long a pipe may stay silent but open after the supervisor's exit. Only a process that escaped can hold it.
const DRAIN_LIMIT: Duration = Duration::from_millis(250);

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Clone, Default)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The whole environment; nothing is inherited.
    pub variables: Variables,
    pub directory: PathBuf,
    /// Written to stdin, which is then closed.
    pub input: Vec<u8>,
    /// Stdout beyond this many bytes ends the run with `Error::TooMuchOutput`.
    pub output_limit: usize,
    pub sandbox: Option<Sandbox>,
    /// A folder that the supervisor removes at the end, even if we are killed.
    pub scratch: Option<PathBuf>,
    /// A file to stand between the program and our pipe, for programs that exit before a pipe has taken everything.
    pub spool: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exit {
    /// 128 plus the signal's number when a signal ended the program.
    pub code: i32,
    /// The end of it, if it was long.
    pub stderr: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Start(String),
    #[error("{0}")]
    Sandbox(String),
    #[error("it printed more than {}", describe_bytes(*.0))]
    TooMuchOutput(usize),
    #[error("its output could not be read: {0}")]
    Pipe(String),
}

/// Looks for `name` on the captured `PATH`, or takes it as a path if it is one. Knows Windows' `.cmd` and `.exe`.
pub fn find(environment: &Environment, name: impl AsRef<Path>) -> Option<PathBuf> {
    // A relative entry would let the repository under review supply the program.
    let folders = std::env::split_paths(environment.get_os("PATH").unwrap_or_default());
    let path = std::env::join_paths(folders.filter(|folder| folder.is_absolute())).ok();
    which::which_in(name.as_ref(), path.filter(|path| !path.is_empty()), &environment.working_dir).ok()
}

/// Runs the job to its end and returns its stdout. Dropping the future ends the job.
pub async fn collect(environment: &Environment, job: Job) -> Result<(Exit, Vec<u8>), Error> {
    let mut stdout = Vec::new();
    let exit = stream(environment, job, std::future::pending(), |bytes| stdout.extend_from_slice(bytes)).await?;
    Ok((exit, stdout))
}

/// As `collect`, handing over stdout as it comes. A piece may end inside a character.
/// `halt` ends the job too, but unlike a drop lets the caller wait until nothing of it runs.
pub async fn stream(
    environment: &Environment,
    job: Job,
    halt: impl Future<Output = ()>,
    on_output: impl FnMut(&[u8]),
) -> Result<Exit, Error> {
    let mut supervisor = supervisor_command(environment)
        .args(&job.scratch)
        .env_clear()
        .envs(&job.variables)
        .spawn()
        .map_err(|error| Error::Start(format!("its supervisor did not start: {error}")))?;
    let mut lifeline = supervisor.stdin.take().expect("stdin is piped");
    let orders = Orders::line_for(&job);
    let feed = async {
        // A failed write means that the supervisor has exited, and its exit tells why.
        let _ = lifeline.write_all(&orders).await;
        let _ = lifeline.write_all(&job.input).await;
        halt.await;
        drop(lifeline);
        std::future::pending().await
    };
    let exit = tokio::select! {
        exit = watch(&mut supervisor, job.output_limit, on_output) => exit?,
        never = feed => never,
    };
    match exit.stderr.strip_prefix(REPORT_PREFIX).map(serde_json::from_str) {
        Some(Ok(error)) => Err(error),
        _ => Ok(exit),
    }
}

fn supervisor_command(environment: &Environment) -> Command {
    // This name still leads to the running program after an upgrade has replaced it on disk.
    let running = Path::new("/proc/self/exe");
    let mut command =
        Command::new(if cfg!(target_os = "linux") && running.exists() { running } else { &environment.executable });
    #[cfg(unix)]
    command.arg0("deliberation");
    // CREATE_NO_WINDOW: a console of its own, so that Ctrl-C in ours leaves it to clean up.
    #[cfg(windows)]
    command.creation_flags(0x0800_0000);
    command.arg(WORD).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

async fn watch(supervisor: &mut Child, limit: usize, mut on_output: impl FnMut(&[u8])) -> Result<Exit, Error> {
    let broken = |error: io::Error| Error::Pipe(error.to_string());
    let mut stdout = supervisor.stdout.take().expect("stdout is piped");
    let mut stderr = supervisor.stderr.take().expect("stderr is piped");
    let (mut piece, mut errors) = (Vec::with_capacity(64 * 1024), Vec::new());
    let (mut stdout_open, mut stderr_open, mut printed, mut status) = (true, true, 0, None);
    let mut logged = 0;
    while stdout_open || stderr_open || status.is_none() {
        tokio::select! {
            biased;
            read = stdout.read_buf(&mut piece), if stdout_open => {
                stdout_open = read.map_err(broken)? > 0;
                printed += piece.len();
                if printed > limit {
                    return Err(Error::TooMuchOutput(limit));
                }
                on_output(&piece);
                piece.clear();
            }
            read = stderr.read_buf(&mut errors), if stderr_open => {
                let bytes = read.map_err(broken)?;
                (stderr_open, logged) = (bytes > 0, logged + bytes);
                if logged > PROGRAM_OUTPUT_BYTES {
                    return Err(Error::TooMuchOutput(PROGRAM_OUTPUT_BYTES));
                }
                errors.drain(..errors.len().saturating_sub(STDERR_KEPT));
            }
            ended = supervisor.wait(), if status.is_none() => status = Some(ended.map_err(broken)?),
            () = tokio::time::sleep(DRAIN_LIMIT), if status.is_some() => break,
        }
    }
    let code = status.and_then(|status| status.code()).unwrap_or(i32::from(descendants::KILLED));
    Ok(Exit { code, stderr: String::from_utf8_lossy(&errors).into_owned() })
}
