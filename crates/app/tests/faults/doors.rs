//! One call, by MCP or the command line as the seed says, and perhaps cancelled or killed on its way.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use deliberation_testkit::{Value, json};

use crate::plan::{Case, Dice};
use crate::tally::Oracle;
use crate::world::World;

/// A call may queue behind two hundred others, and a consensus makes several in a row.
const NEVER_ANSWERED: Duration = Duration::from_mins(10);

pub struct Caller<'a> {
    pub world: &'a World,
    pub case: Case,
    pub dice: Dice,
    pub folder: PathBuf,
    /// Some call of this case got no reply.
    pub was_interrupted: bool,
}

pub fn signal(name: &str, pid: u32) {
    Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).stderr(Stdio::null()).status().unwrap();
}

impl Caller<'_> {
    /// `command` is the same call on the command line, where the prompt is piped.
    pub fn call(&mut self, tool: &str, arguments: Value, command: &[&str]) -> Option<Value> {
        if self.dice.chance(70) {
            return self.mcp(tool, arguments);
        }
        let input = arguments["prompt"].as_str().unwrap_or_default().to_owned();
        let interruption = self.interruption();
        let (code, stdout) = self.command(&[command, &["--json"]].concat(), input, interruption)?;
        let mut reply: Value = serde_json::from_str(&stdout).ok()?;
        reply["exit"] = json!(code);
        Some(reply)
    }

    /// How long a call gets before its caller gives up.
    pub fn interruption(&mut self) -> Option<Duration> {
        let (is_due, after) = (self.dice.chance(12), self.dice.pick(&[10, 100, 1000, 3000]));
        let after = Duration::from_millis(self.dice.below(after));
        (is_due && !self.world.options.is_sabotaged).then_some(after)
    }

    pub fn mcp(&mut self, tool: &str, mut arguments: Value) -> Option<Value> {
        let (world, interruption) = (self.world, self.interruption());
        let is_fragile = self.dice.chance(35);
        world.tally.count("Calls by MCP", tool);
        arguments["cwd"] = json!(self.folder);
        let reply = world.during_call(|| {
            let fragile = Arc::clone(&world.fragile.lock().unwrap());
            let server = if is_fragile { &fragile } else { &world.steady };
            let mut params = json!({ "name": tool, "arguments": arguments });
            loop {
                let (id, response) = server.request("tools/call", params);
                let response = match response.recv_timeout(interruption.unwrap_or(NEVER_ANSWERED)) {
                    Ok(response) => response,
                    Err(RecvTimeoutError::Disconnected) => return Err("calls lost with a server"),
                    Err(RecvTimeoutError::Timeout) if interruption.is_some() => {
                        server.notify("notifications/cancelled", json!({ "requestId": id }));
                        return Err("MCP calls cancelled");
                    }
                    Err(RecvTimeoutError::Timeout) => json!("no response"),
                };
                let text = response["result"]["content"][0]["text"].as_str().unwrap_or_default();
                let Ok(reply) = serde_json::from_str::<Value>(text) else {
                    world.tally.violate(Oracle::Panic, format!("{:?}: {tool} got {response}", self.case));
                    return Err("calls never answered");
                };
                if reply["status"] != "running" {
                    return Ok(reply);
                }
                world.tally.count("Checked", "waits for a long call");
                params = json!({ "name": "wait", "arguments": { "runId": reply["runId"] } });
            }
        });
        self.was_interrupted |= reply.is_err();
        reply.inspect_err(|why| world.tally.count("Interruptions", *why)).ok()
    }

    /// The exit status and stdout, unless our signal ended it.
    pub fn command(&mut self, words: &[&str], input: String, interruption: Option<Duration>) -> Option<(i32, String)> {
        let (world, stop) = (self.world, self.dice.pick(&["INT", "TERM", "KILL", "KILL"]));
        world.tally.count("Calls by command", words[0]);
        let mut command = world.home.command(words);
        command.current_dir(&self.folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (output, was_stopped) = world.during_call(|| {
            let mut child = command.spawn().unwrap();
            let mut stdin = child.stdin.take().unwrap();
            thread::spawn(move || stdin.write_all(input.as_bytes()));
            let (sender, ended) = mpsc::channel();
            let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
            let stderr = thread::spawn(|| std::io::read_to_string(stderr).unwrap());
            thread::spawn(move || sender.send(std::io::read_to_string(stdout).unwrap_or_default()));
            let early = ended.recv_timeout(interruption.unwrap_or(NEVER_ANSWERED)).ok();
            let was_stopped = early.is_none();
            if was_stopped {
                // It has not been waited for, so the id is still its own.
                signal(stop, child.id());
                world.tally.count("Interruptions", format!("commands sent {stop}"));
            }
            let stdout = early.or_else(|| ended.recv_timeout(NEVER_ANSWERED).ok()).expect("a signal stops a command");
            ((child.wait().unwrap(), stdout, stderr.join().unwrap()), was_stopped)
        });
        let (status, stdout, stderr) = output;
        world.tally.inspect("a command's result", &stdout);
        world.tally.inspect("a command's stderr", &stderr);
        let is_ours = was_stopped && matches!(status.signal(), Some(2 | 9 | 15));
        if (was_stopped && interruption.is_none()) || !(is_ours || matches!(status.code(), Some(0..=2))) {
            world.tally.violate(Oracle::Panic, format!("{:?}: {words:?} ended with {status}: {stderr}", self.case));
        }
        self.was_interrupted |= was_stopped;
        Some((status.code()?, stdout))
    }
}
