//! One call to an agent CLI, from the request to the outcome.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::time::Duration;

use deliberation_core::outcome::{Cost, Failure, FailureKind, Outcome, Phase};
use deliberation_core::request::Request;
use deliberation_core::seat::{Effort, Seat};
use tempfile::TempDir;
use tokio::sync::Notify;

use super::adapter::{Agent, Launch, Login, Profile};
use super::reply::Reply;
use super::trouble::Trouble;
use super::{Agents, confinement, prompt, variables};
use crate::Call;
use crate::process::{self, Exit, Job};

/// Events repeat the prompt and every file that was read, so this is far above any answer.
const OUTPUT_LIMIT: usize = 64 << 20;
/// How long a CLI may linger after its last word.
const EXIT_GRACE: Duration = Duration::from_secs(3);

pub(super) struct Prepared {
    pub job: Job,
    pub effort: Option<Effort>,
    pub sandbox_probe: Option<Vec<OsString>>,
    journal: Option<File>,
    /// Removed when this is dropped, should the supervisor never get to it.
    pub _scratch: TempDir,
}

impl Agents {
    pub(super) async fn drive(&self, agent: &Agent, call: &Call<'_>) -> Outcome {
        let profile = &agent.profile;
        let (mut reply, mut effort) = (Reply::default(), None);
        let work = async {
            let prepared = self.prepare(agent, call.seat, call.request).await?;
            effort = prepared.effort;
            let exit = self.listen(agent, prepared.job, &mut reply, call).await?;
            agent.adapter.conclude(exit.code, prepared.journal, &mut reply);
            Ok(exit)
        };
        let ended = tokio::select! {
            biased;
            stop = call.stopped() => Err(stop),
            ended = work => ended,
        };
        let failure = match ended {
            Ok(exit) => judge(profile, &reply, &exit).map(|trouble| trouble.into_failure(profile)),
            Err(stop) if stop.kind == FailureKind::Timeout => match &reply.setback {
                Some(setback) => {
                    Some(Failure { message: format!("{}; last report: {}", stop.message, setback.message), ..stop })
                }
                None => Some(stop),
            },
            Err(failure) => Some(failure),
        };
        let cost = match (&profile.login, reply.dollars) {
            (Login::Subscription, _) => Cost::Subscription,
            // A CLI prices an unknown model at zero.
            (Login::Key(_), Some(dollars)) if dollars > 0.0 => Cost::Estimated(dollars),
            _ => Cost::Unknown,
        };
        Outcome {
            text: reply.text.trim().to_owned(),
            failure,
            model: reply.model.or_else(|| profile.model.clone()),
            effort,
            usage: reply.usage,
            cost,
            conversation: reply.conversation,
            trail: Default::default(),
        }
    }

    pub(super) async fn prepare(&self, agent: &Agent, seat: &Seat, request: &Request) -> Result<Prepared, Failure> {
        let (environment, profile) = (&*self.environment, &agent.profile);
        if !request.workspace.is_dir() {
            let message = format!("the folder {} does not exist", request.workspace.display());
            return Err(Failure::new(FailureKind::Config, message, "Pass an existing folder as `cwd`."));
        }
        let unwritable = |error: io::Error| {
            let message = format!("the files for {} could not be written: {error}", profile.title);
            Failure::new(FailureKind::Config, message, "Check that TMPDIR and your home folder are writable.")
        };
        let key = self.keys.get(&profile.key).await?;
        let hidden = confinement::survey(&self.environment, profile, &request.workspace).await;
        let scratch = confinement::scratch_folder().map_err(unwritable)?;
        let job = Job {
            program: profile.program.clone(),
            variables: variables::basic(environment, scratch.path()),
            directory: request.workspace.clone(),
            output_limit: OUTPUT_LIMIT,
            sandbox: confinement::sandbox(environment, profile, &hidden, scratch.path()),
            scratch: Some(scratch.path().into()),
            ..Job::default()
        };
        let mut launch = Launch {
            environment,
            profile,
            seat,
            request,
            key,
            effort: request.effort.or(seat.effort).or(profile.effort).or(request.is_review.then_some(Effort::High)),
            scratch: scratch.path(),
            hidden: &hidden,
            prompt: prompt::flatten(request),
            job,
            sandbox_probe: None,
            journal: None,
        };
        confinement::tame_git(&mut launch).await.map_err(unwritable)?;
        agent.adapter.prepare(&mut launch).map_err(unwritable)?;
        let Launch { job, prompt, effort, sandbox_probe, journal, .. } = launch;
        Ok(Prepared {
            job: Job { input: prompt.into_bytes(), ..job },
            effort,
            sandbox_probe,
            journal,
            _scratch: scratch,
        })
    }

    async fn listen(&self, agent: &Agent, job: Job, reply: &mut Reply, call: &Call<'_>) -> Result<Exit, Failure> {
        let profile = &agent.profile;
        let last_word = Notify::new();
        let mut take_line = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            let line = line.trim_start_matches('\u{feff}');
            if profile.prints_plain_text {
                reply.text.push_str(line);
                reply.phase = Some(Phase::Writing);
            } else if let Ok(event) = serde_json::from_str(line) {
                agent.adapter.read(&event, reply);
            } else if let Some(stray) = Trouble::from_stderr(line) {
                reply.setback.get_or_insert(stray);
            }
            reply.phase.take().map(call.on_phase);
            if reply.ending.is_some() {
                last_word.notify_one();
            }
        };
        let mut line = Vec::new();
        let run = process::stream(&self.environment, job, |bytes| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    take_line(&std::mem::take(&mut line));
                }
            }
        });
        let lingered = async {
            last_word.notified().await;
            tokio::time::sleep(EXIT_GRACE).await;
        };
        let exit = tokio::select! {
            biased;
            exit = run => exit.map_err(|error| not_run(profile, error))?,
            () = lingered => Exit::default(),
        };
        if !line.is_empty() {
            take_line(&line);
        }
        Ok(exit)
    }
}

pub(super) fn not_run(profile: &Profile, error: process::Error) -> Failure {
    let program = profile.program.display();
    match error {
        process::Error::Start(cause) => Failure::new(
            FailureKind::NotFound,
            format!("{program} did not start: {cause}"),
            "Reinstall it; if it is a script, check the interpreter on its first line.",
        ),
        process::Error::Sandbox(cause) => Failure::new(
            FailureKind::Sandbox,
            format!("{} could not be confined: {cause}", profile.title),
            format!("Use an HTTP seat, or set {}=1 to run it without our sandbox.", confinement::OPT_OUT),
        ),
        error => Trouble::of_kind(FailureKind::Unknown, format!("{program}: {error}")).into_failure(profile),
    }
}

/// `None` only for a finish that the CLI itself reported, with text, and a clean exit.
fn judge(profile: &Profile, reply: &Reply, exit: &Exit) -> Option<Trouble> {
    let (code, stderr) = (exit.code, &exit.stderr);
    let blocked = match &reply.commands {
        Some(commands) => commands.as_ref().err().map(String::as_str),
        None => stderr.lines().find(|line| confinement::is_sandbox_complaint(line)),
    };
    if let Some(complaint) = blocked {
        return Some(Trouble::of_kind(FailureKind::Sandbox, format!("the adviser could read nothing: {complaint}")));
    }
    let is_finished = reply.ending == Some(Ok(())) || profile.prints_plain_text;
    let is_empty = reply.text.trim().is_empty();
    if is_finished && code == 0 && !is_empty {
        return None;
    }
    if let Some(Err(reported)) = &reply.ending {
        return Some(reported.clone());
    }
    let setback = reply.setback.clone().filter(|_| !is_finished);
    let clues: Vec<_> = setback.into_iter().chain(Trouble::from_stderr(stderr)).collect();
    // Codex logs a failed WebSocket attempt even in runs that go well.
    let explains = |kind| kind != FailureKind::Unknown && !(is_finished && code == 0 && kind == FailureKind::Network);
    if let Some(clue) = clues.iter().find(|clue| explains(clue.cause())) {
        return Some(clue.clone());
    }
    let (kind, what) = match (code, is_empty) {
        (0, true) => (FailureKind::Empty, "gave no answer".into()),
        (0, false) => (FailureKind::Truncated, "stopped before the end of its answer".into()),
        _ => (FailureKind::Unknown, format!("exited with code {code}")),
    };
    let said = clues.last().map(|clue| format!(": {}", clue.message)).unwrap_or_default();
    Some(Trouble::of_kind(kind, format!("{} {what}{said}", profile.title)))
}
