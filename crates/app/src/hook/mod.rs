//! `deliberation hook HOST`: one event in, at most one reply out.
//!
//! Hosts take exit status 2 for a block, so no path here ends with it, and the arguments do not go through `clap`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use deliberation_core::council::messages::{Language, Message};
use deliberation_core::council::plugin::misfit;
use tokio_util::sync::CancellationToken;

use crate::band::effect;
use crate::environment;
use crate::hosts::message::{self, Unreadable};
use crate::hosts::{HOSTS, Happening, HookEvent, HostRow};
use crate::render::{council, inert};
use crate::service::Service;
use crate::service::council::Watched;
use crate::service::council::turn::Verdict;
use crate::service::run::{Caller, Event, OnEvent};

const USAGE: &str = "usage: deliberation hook claude|codex|gemini|cursor|opencode [--time-limit SECONDS]";
const USUAL_LIMIT: Duration = Duration::from_mins(5);
/// Claude Code lets its mod wait for as long as it likes.
const BAND_LIMIT: Duration = Duration::from_hours(24);
/// Kept back from the host's limit: half to finish a check that was stopped, and half to answer without it.
const MARGIN: Duration = Duration::from_secs(6);

/// `None` unless this process was started as a hook.
pub fn main(arguments: &[OsString]) -> Option<ExitCode> {
    let words: Vec<&str> = arguments.iter().skip(1).map(|word| word.to_str().unwrap_or_default()).collect();
    let (name, host_limit) = match words.as_slice() {
        ["hook", .., "-h" | "--help"] => return None,
        ["hook", "claude", "--plugin", version] => return Some(greet(version)),
        ["hook", "claude", "--band"] => ("claude", Some(BAND_LIMIT.as_secs())),
        ["hook", name] => (*name, None),
        ["hook", name, "--time-limit", seconds] if seconds.parse::<u32>().is_ok() => (*name, seconds.parse().ok()),
        ["hook", ..] => ("", None),
        _ => return None,
    };
    let Some(host) = HOSTS.iter().find(|host| host.name == name) else {
        let _ = writeln!(io::stderr(), "{USAGE}");
        return Some(ExitCode::FAILURE);
    };
    let is_for_band = words.ends_with(&["--band"]);
    match verdict(host, host_limit.map(Duration::from_secs), is_for_band) {
        Some(verdict) if is_for_band => effect::end_check(&verdict),
        verdict => answer(host, verdict.as_ref()),
    }
    Some(ExitCode::SUCCESS)
}

/// At the start of a session: one line, if the plugin, the program and Claude Code do not fit together.
fn greet(plugin: &str) -> ExitCode {
    let Ok(environment) = environment::capture() else { return ExitCode::SUCCESS };
    // As in `claude-code_2-1-358_harness`. Old releases set none, and other hosts load these hooks too.
    let claude_code = match environment.get("AI_AGENT") {
        Some(agent) => agent.starts_with("claude-code").then(|| agent.to_owned()),
        None => environment.get("CLAUDE_CODE_ENTRYPOINT").map(|_| String::new()),
    };
    if let Some(why) = misfit(plugin, claude_code.as_deref()) {
        let line = Service::new(environment).language().say(why);
        let _ = writeln!(io::stdout(), "{}", serde_json::json!({ "systemMessage": line }));
    }
    ExitCode::SUCCESS
}

fn verdict(host: &'static HostRow, host_limit: Option<Duration>, is_for_band: bool) -> Option<Verdict> {
    let started = Instant::now();
    let event = match message::read(io::stdin().lock()) {
        Ok(payload) => Ok(host.read(&payload)?),
        Err(Unreadable::Absent) => return None,
        Err(why) => Err(why),
    };
    let environment = environment::capture().ok()?;
    if environment.get("COUNCIL_REVIEWER") == Some("1") {
        return None;
    }
    let event = match event {
        Ok(event) => event,
        // It may have been a stop, where silence would be taken for a pass. Hosts start a hook in the chat's folder.
        Err(why) => {
            let watched = Watched::find(&environment, &environment.working_dir, "").transpose()?;
            let language = watched.map(|watched| watched.language).unwrap_or_default();
            return Some(Verdict::broken(&format!("the host's event {why}"), language));
        }
    };
    let is_stop = matches!(event.happening, Happening::Stop(_));
    // The mod sets this while the Stop hooks of a turn that it has checked run.
    if is_stop && environment.get("DELIBERATION_CHECKED") == Some(&event.chat) {
        return None;
    }
    let watched = Watched::find(&environment, &event.cwd, &event.chat).transpose()?;
    if host.is_headless(&event, &environment) {
        return None;
    }
    let verdict = match watched {
        Ok(watched) => {
            let host_limit = host_limit.unwrap_or_else(|| host.time_limit(&environment, watched.top()));
            let on_event =
                if is_for_band { effect::follow_check(watched.language) } else { Arc::new(|_: Event<'_>| {}) };
            in_time(Service::new(environment), host, event, watched, started, host_limit, on_event)
        }
        Err(error) => Verdict::broken(&error.to_string(), Language::default()),
    };
    // At a prompt there is no verdict to give; what went wrong shows at the stop.
    is_stop.then_some(verdict)
}

/// The work has a thread of its own, so that neither a panic nor a stuck disk can keep the turn from ending.
fn in_time(
    service: Service,
    host: &'static HostRow,
    event: HookEvent,
    watched: Watched,
    started: Instant,
    host_limit: Duration,
    on_event: OnEvent,
) -> Verdict {
    let language = watched.language;
    let margin = MARGIN.min(host_limit / 3);
    let limit = service.council_time_limit().unwrap_or(USUAL_LIMIT).min(host_limit - margin);
    let deadline = started + limit;
    let (sender, result) = mpsc::channel();
    let work = move || {
        let caller = Caller { host: host.identity(), cancel: CancellationToken::new(), on_event };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let verdict = runtime.map_err(|error| error.to_string()).and_then(|runtime| {
            let verdict = runtime.block_on(service.on_hook(host, &event, &watched, deadline.into(), &caller));
            runtime.shutdown_background();
            verdict.map_err(|error| error.to_string())
        });
        service.close();
        let _ = sender.send(verdict.unwrap_or_else(|why| Verdict::broken(&why, language)));
    };
    let _ = thread::Builder::new().stack_size(8 << 20).spawn(work);
    match result.recv_timeout((deadline + margin / 2).saturating_duration_since(Instant::now())) {
        Ok(verdict) => verdict,
        Err(mpsc::RecvTimeoutError::Timeout) => Verdict::saying(Message::OutOfTime, language),
        Err(mpsc::RecvTimeoutError::Disconnected) => Verdict::broken(&language.say(Message::Crashed), language),
    }
}

fn answer(host: &HostRow, verdict: Option<&Verdict>) {
    let line = verdict.and_then(council::verdict);
    let block = verdict.and_then(|verdict| verdict.block.as_deref()).map(inert);
    if let Some(reply) = host.reply(line.as_deref(), block.as_deref()) {
        let _ = writeln!(io::stdout(), "{reply}");
    }
    if let Some(line) = line.filter(|_| !host.shows_lines()) {
        let _ = writeln!(io::stderr(), "{line}");
    }
}
