//! Shell scripts that stand in for agent CLIs: on a home's `PATH`, signed in, and printing the real ones' events.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Home;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StandIn {
    Codex,
    Claude,
    Agy,
}

/// What a stand-in was given in its latest run.
#[derive(Debug)]
pub struct Seen {
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub stdin: String,
}

impl StandIn {
    pub const ALL: [Self; 3] = [Self::Codex, Self::Claude, Self::Agy];

    pub fn program(self) -> &'static str {
        ["codex", "claude", "agy"][self as usize]
    }

    pub fn seat(self) -> &'static str {
        ["codex", "claude", "gemini"][self as usize]
    }

    /// The CLI's own folder, where it can write even from inside a sandbox.
    pub fn folder(self, home: &Home) -> PathBuf {
        home.home.join([".codex", ".claude", ".gemini/antigravity-cli"][self as usize])
    }

    pub fn login_file(self, home: &Home) -> PathBuf {
        self.folder(home).join(["auth.json", ".credentials.json", "antigravity-oauth-token"][self as usize])
    }

    /// Answers at once, starting no other process, which suits a benchmark.
    pub fn answering(self, home: &Home, text: &str) -> PathBuf {
        self.install(home, &format!("while read -r _; do :; done\n{}", self.answer(text)))
    }

    /// Answers, and keeps what it was given for [`Self::seen`].
    pub fn recording(self, home: &Home, text: &str) -> PathBuf {
        let record = r#"printf '%s\0' "$@" >"$STATE/arguments"; env >"$STATE/variables"; cat >"$STATE/stdin""#;
        self.install(home, &format!("{record}\n{}", self.answer(text)))
    }

    /// Runs shell commands, in which `$STATE` is [`Self::folder`]. They are skipped for `--version`.
    pub fn install(self, home: &Home, commands: &str) -> PathBuf {
        let token = json!({ "accessToken": "stand-in-login" });
        home.write(self.login_file(home), json!({ "tokens": token, "claudeAiOauth": token }).to_string());
        let state = quoted(&self.folder(home).to_string_lossy());
        let commands = format!("STATE={state}\n[ \"$1\" != --version ] || {{ echo 1.2.3; exit; }}\n{commands}");
        script(home, self.program(), &commands)
    }

    /// A shell command that prints a complete answer, which used 1,000 tokens in and 50 out.
    pub fn answer(self, text: &str) -> String {
        let usage = json!({ "input_tokens": 1000, "output_tokens": 50 });
        print(&match self {
            Self::Codex => vec![
                json!({ "type": "thread.started", "thread_id": "stand-in" }),
                json!({ "type": "item.completed", "item": { "id": "item_0", "type": "agent_message", "text": text } }),
                json!({ "type": "turn.completed", "usage": usage }),
            ],
            Self::Claude => vec![json!({
                "type": "result", "subtype": "success", "is_error": false, "result": text,
                "session_id": "stand-in", "total_cost_usd": 0.005, "usage": usage,
            })],
            Self::Agy => vec![json!({
                "event": "result",
                "result": { "conversation_id": "stand-in", "status": "SUCCESS", "response": text, "usage": usage },
            })],
        })
    }

    #[track_caller]
    pub fn seen(self, home: &Home) -> Seen {
        let read = |name| fs::read_to_string(self.folder(home).join(name)).expect("the recording stand-in has run");
        let variables = read("variables");
        let variables = variables.lines().filter_map(|line| line.split_once('='));
        Seen {
            arguments: read("arguments").split_terminator('\0').map(str::to_owned).collect(),
            variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
            stdin: read("stdin"),
        }
    }
}

/// Puts a shell script on the home's `PATH`.
pub fn script(home: &Home, name: &str, commands: &str) -> PathBuf {
    let path = home.write(home.bin.join(name), format!("#!/bin/sh\n{commands}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("the script is ours");
    path
}

/// A shell command that prints these events, one to a line.
pub fn print(events: &[Value]) -> String {
    format!("printf '%s\\n' {}", events.iter().map(|event| quoted(&event.to_string())).collect::<Vec<_>>().join(" "))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The command lines of the living processes that have this home as their `HOME`.
#[cfg(target_os = "linux")]
pub fn processes(home: &Home) -> Vec<String> {
    processes_by_id(home).into_values().collect()
}

#[cfg(target_os = "linux")]
pub fn processes_by_id(home: &Home) -> BTreeMap<u32, String> {
    let mark = format!("HOME={}", home.home.display());
    let command_line = |process: PathBuf| {
        let id = process.file_name()?.to_str()?.parse().ok()?;
        let variables = fs::read(process.join("environ")).ok()?;
        variables.split(|byte| *byte == 0).find(|variable| *variable == mark.as_bytes())?;
        Some((id, String::from_utf8_lossy(&fs::read(process.join("cmdline")).ok()?).replace('\0', " ")))
    };
    fs::read_dir("/proc").expect("/proc is mounted").flatten().filter_map(|entry| command_line(entry.path())).collect()
}

/// Fails unless, within the promised two seconds, nothing runs for this home but the MCP server, and no run's
/// temporary folder is left.
#[cfg(target_os = "linux")]
#[track_caller]
pub fn assert_nothing_is_left(home: &Home) {
    let start = std::time::Instant::now();
    loop {
        let is_late = start.elapsed().as_secs() >= 2;
        let folders = fs::read_dir(&home.tmp).expect("the temporary folder").flatten();
        let mut left: Vec<_> = folders.map(|entry| entry.path().display().to_string()).collect();
        left.extend(processes(home).into_iter().filter(|command| !command.ends_with(" mcp ")));
        if left.is_empty() {
            return;
        }
        assert!(!is_late, "left behind: {left:#?}");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// Asks one seat on the command line, and returns its result.
#[track_caller]
pub fn ask(home: &Home, seat: &str, prompt: &str, options: &[&str]) -> Value {
    let output = home.run_with_stdin(&[&["ask", "--json", "-m", seat], options].concat(), prompt);
    let result = output.json()["results"][0].take();
    assert!(result.is_object(), "{output:#?}");
    result
}
