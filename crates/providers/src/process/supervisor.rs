//! The helper process between us and a program. Its stdin carries one line of orders, then the program's input, and
//! then stays open for as long as we want the program to live.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::descendants::{Descendants, KILLED};
use super::sandbox::Sandbox;
use super::{Error, Job, shell};

pub(super) const WORD: &str = "__supervise";
/// Begins stderr when the program never ran. An `Error` follows, as JSON.
pub(super) const REPORT_PREFIX: &str = "deliberation supervisor: ";
/// Time for a program that was asked to stop to save its state, well inside our promise of two seconds.
const GRACE: Duration = Duration::from_millis(500);
const SPOOL_INTERVAL: Duration = Duration::from_millis(50);

/// Paths are `OsString`s because those serialise even when they are not UTF-8.
#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    program: OsString,
    arguments: Vec<OsString>,
    directory: OsString,
    input_bytes: u64,
    sandbox: Option<Sandbox>,
    spool: Option<OsString>,
}

impl Orders {
    pub(super) fn line_for(job: &Job) -> Vec<u8> {
        let orders = Self {
            program: job.program.clone().into(),
            arguments: job.arguments.clone(),
            directory: job.directory.clone().into(),
            input_bytes: job.input.len() as u64,
            sandbox: job.sandbox.clone(),
            spool: job.spool.clone().map(Into::into),
        };
        let mut line = serde_json::to_vec(&orders).expect("orders hold only strings and numbers");
        line.push(b'\n');
        line
    }
}

enum Event {
    Exited(u8),
    Abandoned,
}

/// Acts as the supervisor or the confined shell if started as one. Call it first in `main`, before any thread exists.
pub fn run_helper(arguments: &[OsString]) -> Option<ExitCode> {
    if let [_, word, command] = arguments
        && word == shell::WORD
    {
        return Some(shell::run(command));
    }
    if arguments.get(1)? != WORD {
        return None;
    }
    let mut line = Vec::new();
    let read = io::stdin().lock().read_until(b'\n', &mut line);
    let orders = read.ok().and_then(|_| serde_json::from_slice::<Orders>(&line).ok());
    let result = orders.map_or(Ok(KILLED), |orders| supervise(&orders));
    // An argument, since whoever started us may be killed before the orders are sent.
    if let Some(scratch) = arguments.get(2) {
        let _ = fs::remove_dir_all(scratch);
    }
    Some(result.map_or_else(report, ExitCode::from))
}

fn report(error: Error) -> ExitCode {
    let _ = write!(io::stderr(), "{REPORT_PREFIX}{}", serde_json::json!(error));
    ExitCode::FAILURE
}

fn supervise(orders: &Orders) -> Result<u8, Error> {
    let failed = |error: io::Error| Error::Start(error.to_string());
    let descendants = Descendants::adopt().map_err(failed)?;
    // The whole input comes first, so that a program never answers half a prompt.
    let mut input = Vec::new();
    io::stdin().take(orders.input_bytes).read_to_end(&mut input).map_err(failed)?;
    if input.len() as u64 != orders.input_bytes {
        return Ok(KILLED);
    }
    let mut child = start(orders, &descendants)?;
    let mut spool = orders.spool.as_ref().and_then(|path| File::open(path).ok());
    let program = child.id();

    let mut stdin = child.stdin.take().expect("stdin is piped");
    thread::spawn(move || stdin.write_all(&input));
    let (exited, events) = mpsc::channel();
    let abandoned = exited.clone();
    thread::spawn(move || exited.send(Event::Exited(Descendants::wait_for(child))));
    thread::spawn(move || {
        let _ = io::stdin().read(&mut [0]);
        abandoned.send(Event::Abandoned)
    });

    let code = match next_event(&events, spool.as_mut()) {
        Event::Exited(code) => code,
        Event::Abandoned => {
            if descendants.ask_to_stop(program) {
                let _ = events.recv_timeout(GRACE);
            }
            KILLED
        }
    };
    descendants.kill_all(program);
    Ok(code)
}

fn start(orders: &Orders, descendants: &Descendants) -> Result<Child, Error> {
    let spawn = |mut command: Command| {
        command.args(&orders.arguments).current_dir(&orders.directory).stdin(Stdio::piped());
        if let Some(spool) = &orders.spool {
            command.stdout(File::create(spool)?);
        }
        descendants.spawn(command)
    };
    let spawned = match &orders.sandbox {
        Some(sandbox) => sandbox.enter(&orders.program, spawn).map_err(Error::Sandbox)?,
        None => spawn(Command::new(&orders.program)),
    };
    spawned.map_err(|error| Error::Start(error.to_string()))
}

/// Relays the spool, if there is one, while it waits.
fn next_event(events: &Receiver<Event>, spool: Option<&mut File>) -> Event {
    let Some(spool) = spool else {
        return events.recv().unwrap_or(Event::Abandoned);
    };
    let mut stdout = io::stdout();
    loop {
        let event = events.recv_timeout(SPOOL_INTERVAL);
        let relayed = io::copy(spool, &mut stdout).and_then(|_| stdout.flush());
        match event {
            Ok(event) => return event,
            Err(RecvTimeoutError::Timeout) if relayed.is_ok() => {}
            Err(_) => return Event::Abandoned,
        }
    }
}
