//! API keys, from a variable or from a command of the user's.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::seat::KeySource;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::process::{self, Job};

/// Long enough to unlock a password manager.
const COMMAND_LIMIT: Duration = Duration::from_secs(60);
const KEPT_FOR: Duration = Duration::from_secs(5 * 60);
const OUTPUT_LIMIT: usize = 64 * 1024;

/// The latest run of one command. Its lock is held while the command runs.
type LastRun = Arc<tokio::sync::Mutex<Option<(Instant, Result<String, Failure>)>>>;

pub struct Keys {
    environment: Arc<Environment>,
    runs: Mutex<HashMap<String, LastRun>>,
    resolved: Mutex<BTreeSet<String>>,
}

impl Keys {
    pub fn new(environment: Arc<Environment>) -> Self {
        Self { environment, runs: Mutex::default(), resolved: Mutex::default() }
    }

    /// `None` means that the call goes out with no key.
    pub async fn get(&self, source: &KeySource) -> Result<Option<String>, Failure> {
        self.check(source)?;
        match source {
            KeySource::None => Ok(None),
            KeySource::Variable { name, .. } => Ok(self.environment.get(name).map(str::to_owned)),
            KeySource::Command(command) => self.shared_run(command).await.map(Some),
        }
    }

    /// As much as can be known without running a command.
    pub fn check(&self, source: &KeySource) -> Result<(), Failure> {
        match source {
            KeySource::Variable { name, required: true } if self.environment.get(name).is_none() => Err(Failure::new(
                FailureKind::MissingAuth,
                format!("{name} is not set"),
                format!(
                    "Set {name}. If your host does not pass it on to MCP servers, set `apiKeyCommand` in the config."
                ),
            )),
            _ => Ok(()),
        }
    }

    /// Every key that a command has given so far, for masking.
    pub fn resolved(&self) -> Vec<String> {
        self.resolved.lock().iter().cloned().collect()
    }

    async fn shared_run(&self, command: &str) -> Result<String, Failure> {
        let asked = Instant::now();
        let last = self.runs.lock().entry(command.into()).or_default().clone();
        let mut last = last.lock().await;
        match &*last {
            Some((ended, Ok(key))) if ended.elapsed() < KEPT_FOR => return Ok(key.clone()),
            // Those who waited for a run share its failure; a later caller tries again.
            Some((ended, Err(failure))) if *ended > asked => return Err(failure.clone()),
            _ => {}
        }
        let result = self.run(command).await.map_err(|problem| {
            let fix = "Run it in a terminal, and make it print the key on its first line.";
            Failure::new(FailureKind::MissingAuth, format!("`apiKeyCommand` {problem}"), fix)
        });
        self.resolved.lock().extend(result.clone());
        *last = Some((Instant::now(), result.clone()));
        result
    }

    /// The error quotes neither the command nor its output, since either may hold the key.
    async fn run(&self, command: &str) -> Result<String, String> {
        let mut job = Job {
            variables: self.environment.variables.clone(),
            directory: self.environment.home.clone(),
            output_limit: OUTPUT_LIMIT,
            ..Job::default()
        };
        if cfg!(windows) {
            // cmd does not undo the quoting of an argument, but it expands a variable as it stands.
            job.program = self.environment.get("COMSPEC").unwrap_or("cmd.exe").into();
            job.arguments = ["/D", "/C", "%DELIBERATION_KEY_COMMAND%"].map(Into::into).into();
            job.variables.insert("DELIBERATION_KEY_COMMAND".into(), command.into());
        } else {
            job.program = "/bin/sh".into();
            job.arguments = vec!["-c".into(), command.into()];
        }
        let (exit, stdout) = tokio::time::timeout(COMMAND_LIMIT, process::collect(&self.environment, job))
            .await
            .map_err(|_| format!("did not finish within {} s", COMMAND_LIMIT.as_secs()))?
            .map_err(|error| format!("failed: {error}"))?;
        if exit.code != 0 {
            return Err(format!("exited with code {}", exit.code));
        }
        // Password managers print notes after the first line.
        let (stdout, ..) = encoding_rs::UTF_8.decode(&stdout);
        match stdout.trim_start().lines().next().map(str::trim) {
            None => Err("printed nothing".into()),
            Some(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key.into()),
            Some(key) if key.contains('\0') => Err("printed UTF-16 without a byte order mark".into()),
            Some(_) => Err("printed spaces or other characters that no key has".into()),
        }
    }
}
