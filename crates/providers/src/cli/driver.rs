//! One call to an agent CLI, from the request to the outcome.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::pin::pin;
use std::time::Duration;

use deliberation_core::conversation::Resume;
use deliberation_core::limits::{PROGRAM_OUTPUT_BYTES, REPLY_BYTES, describe_bytes};
use deliberation_core::outcome::{Cost, Failure, FailureKind, Outcome, Phase};
use deliberation_core::reply::json_line;
use deliberation_core::request::Request;
use deliberation_core::seat::{Effort, Seat};
use tempfile::TempDir;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::adapter::{Agent, Launch, Login, Profile};
use super::reply::Reply;
use super::trouble::Trouble;
use super::{Agents, confinement, prompt, variables};
use crate::process::{self, Exit, Job};
use crate::{Call, disk};

/// How long a CLI may linger after its last word.
const EXIT_GRACE: Duration = Duration::from_secs(3);
const REPLAYED: &str = "no longer had the conversation: got the stored history";

pub(super) struct Prepared {
    pub job: Job,
    pub effort: Option<Effort>,
    pub sandbox_probe: Option<Vec<OsString>>,
    journal: Option<File>,
    notes: Vec<String>,
    /// Removed when this is dropped, should the supervisor never get to it.
    pub _scratch: TempDir,
}

impl Agents {
    pub(super) async fn drive(&self, agent: &Agent, call: &Call<'_>) -> Outcome {
        let request = call.request;
        let can_resume = agent.profile.resumes && request.keep_transcript;
        if let Some(resume) = request.resume.as_ref().filter(|resume| can_resume && is_plain(&resume.conversation.id)) {
            let (outcome, is_lost) = self.attempt(agent, call, Some(resume)).await;
            if !is_lost {
                return outcome;
            }
            let (mut replayed, _) = self.attempt(agent, call, None).await;
            replayed.trail.notes.push(REPLAYED.into());
            return replayed;
        }
        self.attempt(agent, call, None).await.0
    }

    /// Also says whether the conversation to resume was lost, and nothing has been done that a replay would repeat.
    async fn attempt(&self, agent: &Agent, call: &Call<'_>, resume: Option<&Resume>) -> (Outcome, bool) {
        let (profile, writes) = (&agent.profile, call.request.writes());
        let mut reply = Reply { earlier: resume.map(|resume| resume.conversation.clone()), ..Reply::default() };
        let (mut effort, halt) = (None, CancellationToken::new());
        let work = async {
            let prepared = halt.run_until_cancelled(self.prepare(agent, call.seat, call.request, resume)).await;
            let Some(prepared) = prepared.transpose()? else { return Ok(Exit::default()) };
            (effort, reply.trail.notes) = (prepared.effort, prepared.notes);
            let exit = self.listen(agent, prepared.job, &mut reply, call, &halt).await?;
            agent.adapter.conclude(exit.code, prepared.journal, &mut reply);
            Ok(exit)
        };
        let ended = {
            let mut work = pin!(work);
            tokio::select! {
                biased;
                stop = call.stopped() => {
                    // Whoever looks at the files next must see all that a writer did.
                    if writes {
                        halt.cancel();
                        let _ = tokio::time::timeout(EXIT_GRACE, work).await;
                    }
                    Err(stop)
                }
                ended = &mut work => ended,
            }
        };
        let is_unknown = resume.is_some() && ended.as_ref().is_ok_and(|exit| knows_no_such_conversation(&reply, exit));
        let is_lost = is_unknown || reply.has_strayed() && !writes;
        if reply.has_searched {
            reply.cite_links();
        }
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
        let outcome = Outcome {
            conversation: reply.conversation_so_far(),
            text: reply.text.trim().to_owned(),
            failure,
            model: reply.model.or_else(|| profile.model.clone()),
            effort,
            usage: reply.usage,
            cost,
            trail: reply.trail,
        };
        (outcome, is_lost)
    }

    pub(super) async fn prepare(
        &self,
        agent: &Agent,
        seat: &Seat,
        request: &Request,
        resume: Option<&Resume>,
    ) -> Result<Prepared, Failure> {
        let (environment, profile) = (&*self.environment, &agent.profile);
        if !request.workspace.is_dir() {
            let message = format!("the folder {} does not exist", request.workspace.display());
            return Err(Failure::new(FailureKind::Config, message, "Pass an existing folder as `cwd`."));
        }
        confinement::writer::admit(environment, profile, request)?;
        let unwritable = |error: io::Error| {
            let message = format!("the files for {} could not be written: {error}", profile.title);
            Failure::new(FailureKind::Config, message, "Check that TMPDIR and your home folder are writable.")
        };
        let key = self.keys.get(&profile.key).await?;
        let mut hidden = confinement::survey(environment, profile, request).await;
        confinement::writer::hide_originals_secrets(environment, profile, request, &mut hidden).await;
        // Until the supervisor starts, a kill would leave the folder behind, so what takes time comes before it.
        let committed = confinement::committed(environment, &hidden).await;
        // It may come to hold a copy of a login.
        let scratch = disk::private_temporary().tempdir().map_err(unwritable)?;
        let mut variables = variables::basic(environment, scratch.path());
        let note = confinement::tame_git(environment, committed, &mut hidden, scratch.path(), &mut variables)
            .await
            .map_err(unwritable)?;
        let job = Job {
            program: profile.program.clone(),
            variables,
            directory: request.workspace.clone(),
            output_limit: if profile.prints_plain_text { REPLY_BYTES } else { PROGRAM_OUTPUT_BYTES },
            sandbox: confinement::sandbox(environment, profile, request, &hidden, scratch.path()),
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
            prompt: if resume.is_some() { prompt::follow_up(request) } else { prompt::flatten(request) },
            resume: resume.map(|resume| resume.conversation.id.as_str()),
            images: request.images.get(resume.map_or(0, |resume| resume.images)..).unwrap_or_default(),
            notes: Vec::from_iter(note),
            job,
            sandbox_probe: None,
            journal: None,
        };
        agent.adapter.prepare(&mut launch).map_err(unwritable)?;
        let Launch { job, prompt, effort, sandbox_probe, journal, notes, .. } = launch;
        Ok(Prepared {
            job: Job { input: prompt.into_bytes(), ..job },
            effort,
            sandbox_probe,
            journal,
            notes,
            _scratch: scratch,
        })
    }

    async fn listen(
        &self,
        agent: &Agent,
        job: Job,
        reply: &mut Reply,
        call: &Call<'_>,
        halt: &CancellationToken,
    ) -> Result<Exit, Failure> {
        let profile = &agent.profile;
        let (last_word, mut has_ended) = watch::channel(false);
        let mut take_line = |line: &[u8]| {
            read_line(agent, line, reply);
            reply.phase.take().map(call.on_phase);
            if reply.has_strayed() {
                halt.cancel();
            }
            last_word.send_replace(reply.ending.is_some());
        };
        let mut line = Vec::new();
        let mut has_lingered = false;
        let lingered = async {
            while has_ended.wait_for(|has_ended| *has_ended).await.is_ok() {
                if tokio::time::timeout(EXIT_GRACE, has_ended.wait_for(|has_ended| !has_ended)).await.is_err() {
                    break;
                }
            }
        };
        let enough = async { has_lingered = halt.run_until_cancelled(lingered).await.is_some() };
        let run = process::stream(&self.environment, job, enough, |bytes| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    take_line(&std::mem::take(&mut line));
                }
            }
        });
        let ran = run.await;
        if ran.is_ok() && !line.is_empty() {
            take_line(&line);
        }
        // Megabytes of noise would fill the caller's context.
        let is_oversized = reply.text.len() > REPLY_BYTES;
        if is_oversized || matches!(ran, Err(process::Error::TooMuchOutput(_))) {
            reply.text = String::new();
        }
        let exit = ran.map_err(|error| match error {
            process::Error::Sandbox(cause) if call.request.writes() => {
                Trouble::of_kind(FailureKind::Sandbox, cause).into_failure(profile)
            }
            error => not_run(profile, error),
        })?;
        if is_oversized {
            let message = format!("the answer of {} is larger than {}", profile.title, describe_bytes(REPLY_BYTES));
            return Err(Failure::new(FailureKind::Parse, message, "Ask for a shorter answer."));
        }
        Ok(if has_lingered { Exit::default() } else { exit })
    }
}

pub(super) fn read_line(agent: &Agent, line: &[u8], reply: &mut Reply) {
    let line = String::from_utf8_lossy(line);
    let line = line.trim_start_matches('\u{feff}');
    if agent.profile.prints_plain_text {
        reply.text.push_str(line);
        reply.phase = Some(Phase::Writing);
    } else if let Some(event) = json_line(line) {
        agent.adapter.read(&event, reply);
    } else if let Some(stray) = Trouble::from_stderr(line) {
        reply.setback.get_or_insert(stray);
    }
}

/// An id becomes an argument, and a CLI takes `latest` for whichever conversation was last.
fn is_plain(id: &str) -> bool {
    let is_word = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_word && !id.starts_with('-') && id != "latest"
}

fn knows_no_such_conversation(reply: &Reply, exit: &Exit) -> bool {
    let reported = reply.ending.iter().filter_map(|ending| ending.as_ref().err()).map(|trouble| &trouble.message);
    let is_untouched = reply.text.is_empty() && reply.usage.is_none_or(|usage| usage.total_tokens == 0);
    is_untouched && reported.chain([&exit.stderr]).any(|message| Trouble::is_lost_conversation(message))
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
pub(super) fn judge(profile: &Profile, reply: &Reply, exit: &Exit) -> Option<Trouble> {
    let (code, stderr) = (exit.code, &exit.stderr);
    if reply.has_strayed() {
        let message = format!("{} began a new conversation in place of the thread's, and was stopped", profile.title);
        return Some(Trouble::of_kind(FailureKind::Unknown, message));
    }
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
