//! A program under measurement, and the set-up that every side gets.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use deliberation_testkit::{Handshake, Home, McpClient, ModelApi, Reply, Value, json};

pub const ANSWER: &str = "The plan is sound.";
pub const SEATS: usize = 3;

pub struct Subject {
    program: PathBuf,
    /// For us, those that start the MCP server.
    arguments: Vec<String>,
}

impl Subject {
    pub fn ours() -> Self {
        let program = std::env::current_exe().expect("our own path").with_file_name("deliberation");
        Self { program, arguments: vec!["mcp".to_owned()] }
    }

    /// The command is split at spaces and run with no shell, whose start would count against the peer.
    pub fn peer(variable: &str) -> Option<Self> {
        let command = std::env::var(variable).ok()?;
        let mut words = command.split_whitespace();
        let program = which::which(words.next()?).unwrap_or_else(|error| panic!("{variable}: {error}"));
        Some(Self { program, arguments: words.map(str::to_owned).collect() })
    }

    pub fn home(&self) -> Home {
        Home::new(&self.program)
    }

    pub fn command(&self, home: &Home) -> Command {
        let mut command = home.program(&self.program);
        command.args(&self.arguments);
        command
    }

    /// A fresh home with `models` records, of which the first three are the panel, on an API that takes `delay`.
    pub fn stage(&self, models: usize, delay: Duration) -> Stage<'_> {
        self.stage_replying(models, Reply::text(ANSWER).delay(delay), false)
    }

    pub fn stage_replying(&self, models: usize, reply: Reply, has_codex: bool) -> Stage<'_> {
        let api = ModelApi::sequence([reply]);
        let home = self.home().env("OPENROUTER_API_KEY", "benchmark-key");
        let record = |n| {
            let record =
                json!({ "provider": "openrouter", "model": format!("maker{n}/model"), "consensus": n < SEATS });
            (format!("m{n}"), record)
        };
        let off = json!({ "enabled": false });
        home.config(json!({
            "version": 1,
            "providers": { "codex": { "enabled": has_codex }, "gemini": off, "grok": off, "openrouter": { "apiBase": api.base() } },
            "models": (0..models).map(record).collect::<Value>(),
        }));
        Stage { subject: self, home, api }
    }
}

pub struct Stage<'a> {
    subject: &'a Subject,
    pub home: Home,
    pub api: ModelApi,
}

impl Stage<'_> {
    /// Starts the server as a host does, and returns it with its tool list.
    pub fn connect(&self) -> (McpClient, Value) {
        let mut client = McpClient::spawn(&mut self.subject.command(&self.home));
        client.handshake(Handshake::Initialize, "benchmark");
        let tools = client.list_tools();
        (client, tools)
    }
}

/// Milliseconds from writing an `ask-all` to reading its reply.
pub fn ask_all(client: &mut McpClient, arguments: Value) -> f64 {
    let (id, line) = client.encode("tools/call", json!({ "name": "ask-all", "arguments": arguments }));
    let (ms, result) = timed(|| {
        client.write(line);
        client.finish_call(id)
    });
    assert_answered(&result.json);
    ms
}

/// A side that fails fast must not look fast.
pub fn assert_answered(result: &Value) {
    let answers = result["results"].as_array().into_iter().flatten().filter(|answer| answer["text"] == ANSWER);
    assert_eq!(answers.count(), SEATS, "not every seat answered: {result}");
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (milliseconds(start.elapsed()), result)
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// `VmRSS` or `VmHWM` of the server, in megabytes.
pub fn memory(client: &McpClient, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", client.pid())).expect("Linux's /proc");
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes: f64 = line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok()).expect("a memory figure");
    kibibytes * 1024.0 / 1e6
}

/// Source code of about this size, with the quotes and line breaks that cost something to escape.
pub fn source_code(bytes: usize) -> String {
    let mut code = String::new();
    while code.len() < bytes {
        let n = code.len();
        code += &format!("fn step_{n}(input: &str) -> usize {{\n    input.split(\"{n}\").count() + 1\n}}\n");
    }
    code
}
