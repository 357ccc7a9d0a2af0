//! `doctor`'s checks. The program is started as for a call, with arguments that spend no tokens.

use std::ffi::OsString;
use std::time::Duration;

use deliberation_core::check::Check;
use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::request::Request;
use deliberation_core::seat::Seat;

use super::adapter::{Agent, Guard, Login, Profile};
use super::driver::not_run;
use super::trouble::Trouble;
use super::{Agents, confinement};
use crate::process::{self, Job, sandbox};

const PROBE_LIMIT: Duration = Duration::from_secs(30);

impl Agents {
    pub(super) async fn examine(&self, agent: &Agent, seat: &Seat) -> Vec<Check> {
        let profile = &agent.profile;
        let subject = |topic: &str| format!("{} {topic}", seat.name);
        let failed = |topic: &str, failure: Failure| Check::fail(subject(topic), failure.message, failure.fix);
        let workspace = confinement::resolved(&self.environment.working_dir);
        let prepared = match self.prepare(agent, seat, &Request { workspace, ..Request::default() }, None).await {
            Ok(prepared) => prepared,
            Err(failure) => return vec![failed("setup", failure)],
        };
        let job = prepared.job;
        let version = if profile.prints_plain_text {
            // We know no harmless arguments for a program of the user's, so we try its sandbox on our own.
            let ours = Job { program: self.environment.executable.clone(), ..job.clone() };
            self.probe(profile, ours, vec!["--version".into()]).await.map(|_| String::new())
        } else {
            self.probe(profile, job.clone(), vec!["--version".into()]).await
        };
        let program = match version {
            Ok(version) => Check::ok(subject("program"), format!("{} {version}", profile.program.display()).trim_end()),
            Err(failure) if failure.kind == FailureKind::Sandbox => return vec![failed("sandbox", failure)],
            Err(failure) => return vec![failed("program", failure)],
        };
        let login = match profile.login {
            Login::Missing => Check::warn(subject("login"), "no login or key was found", profile.sign_in),
            _ => Check::ok(subject("login"), profile.route()),
        };
        let held = |by: &str| Check::ok(subject("sandbox"), format!("{by}: it cannot write or read secret files"));
        let sandbox = match (prepared.sandbox_probe, job.sandbox.as_ref().and(sandbox::MECHANISM)) {
            (Some(arguments), _) => match self.probe(profile, job, arguments).await {
                Ok(_) => held(&format!("{}'s own", profile.title)),
                Err(failure) => failed("sandbox", failure),
            },
            (None, Some(mechanism)) => held(mechanism),
            (None, None) => unconfined(subject("sandbox"), profile.guard),
        };
        vec![program, login, sandbox]
    }

    /// The first line that the program prints.
    async fn probe(&self, profile: &Profile, job: Job, arguments: Vec<OsString>) -> Result<String, Failure> {
        // The scratch folder has to outlast this run, for the next probe.
        let job = Job { arguments, input: Vec::new(), scratch: None, ..job };
        let failed = |trouble: Trouble| trouble.into_failure(profile);
        let (exit, stdout) = tokio::time::timeout(PROBE_LIMIT, process::collect(&self.environment, job))
            .await
            .map_err(|_| failed(Trouble::new(format!("it did not respond within {} s", PROBE_LIMIT.as_secs()))))?
            .map_err(|error| not_run(profile, error))?;
        if exit.code != 0 {
            let silent = || Trouble::new(format!("it exited with code {}", exit.code));
            return Err(failed(Trouble::from_stderr(&exit.stderr).unwrap_or_else(silent)));
        }
        Ok(String::from_utf8_lossy(&stdout).lines().next().unwrap_or_default().trim().to_owned())
    }
}

fn unconfined(subject: String, guard: Guard) -> Check {
    let detail = match guard {
        Guard::Own => "it cannot write, but it can read secret files",
        Guard::RulesAndOurs => "none: only its own tool rules keep it from writing and from secret files",
        Guard::Ours => "none: it can write, and read secret files",
    };
    let fix = match sandbox::MECHANISM {
        Some(_) => format!("Unset {}.", confinement::OPT_OUT),
        None => "This platform has no sandbox that we can use. Run deliberation in WSL, or use an HTTP seat.".into(),
    };
    Check::warn(subject, detail, fix)
}
