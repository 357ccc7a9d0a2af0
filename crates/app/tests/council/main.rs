//! The council and `review`, through the real binary, against scripted reviewers.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod acceptance;
mod elsewhere;
mod escapes;
mod findings;
mod fresh_eyes;
mod gate;
mod hosts;
mod reading;
mod review;
mod safety;
mod saved;
mod seeing;
#[path = "../support/mod.rs"]
mod support;

use deliberation_testkit::{Output, Reply, Request, run};
use support::*;

const GOOD: &str = "def total(items):\n    return sum(items)\n";
const BUG_LINE: &str = "return sum(items) / 0";
const BUGGY: &str = "def total(items):\n    return sum(items) / 0\n";
const CLAIM: &str = "Divides by zero on every call.";

fn clean() -> Reply {
    findings(json!([]))
}

fn bug() -> Value {
    json!({ "severity": "P1", "file": "pay.py", "line": 2, "quote": BUG_LINE, "claim": CLAIM, "fix": "Drop it." })
}

/// Reports the bug whenever a diff adds it.
fn hunter() -> ModelApi {
    ModelApi::start(|request| if adds(request, BUG_LINE) { findings([bug()]) } else { clean() })
}

fn adds(request: &Request, text: &str) -> bool {
    request.all_text().lines().any(|line| line.starts_with('+') && line.contains(text))
}

fn last_sent(api: &ModelApi) -> String {
    api.requests().last().expect("a reviewer was asked").user_turns().concat()
}

/// A repository with one commit, whose reviewers are these seats, each of its own family.
fn repository(api: &ModelApi, seats: &[&str]) -> Home {
    let home = home_with(api, seats).with_git();
    configure(&home, "council", json!({ "reviewers": { "review": seats, "accept": [seats[0]] } }));
    home.write(home.home.join(".gitconfig"), "[user]\nname = test\nemail = test@example.invalid\n");
    home.write("pay.py", GOOD);
    shell(&home, "git add -A && git commit -m start");
    home
}

#[track_caller]
fn shell(home: &Home, commands: &str) -> String {
    run(home.program("sh").args(["-ec", commands]), "").success().stdout
}

fn council(api: &ModelApi, mode: &str) -> Home {
    let home = repository(api, &["a"]);
    home.run(&["council", mode]).success();
    home
}

/// One chat in Claude Code, as its hooks see it.
struct Chat<'a> {
    home: &'a Home,
    id: &'static str,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Silent,
    Line(String),
    Block(String),
}

impl<'a> Chat<'a> {
    fn new(home: &'a Home) -> Self {
        Self { home, id: "chat" }
    }

    fn transcript(&self) -> std::path::PathBuf {
        self.home.home.join(format!("{}.jsonl", self.id))
    }

    fn record(&self, row: Value) {
        let rows = std::fs::read_to_string(self.transcript()).unwrap_or_default();
        self.home.write(self.transcript(), format!("{rows}{row}\n"));
    }

    #[track_caller]
    fn event(&self, host: &str, mut payload: Value) -> Output {
        let common = json!({ "session_id": self.id, "cwd": self.home.project, "transcript_path": self.transcript() });
        for (key, value) in common.as_object().unwrap() {
            payload.as_object_mut().unwrap().entry(key).or_insert(value.clone());
        }
        self.home.run_with_stdin(&["hook", host], payload.to_string()).success()
    }

    #[track_caller]
    fn prompt_from(&self, origin: &str, text: &str) {
        assert_eq!(self.event("claude", json!({ "hook_event_name": "UserPromptSubmit", "prompt": text })).stdout, "");
        self.record(json!({ "type": "user", "origin": { "kind": origin }, "message": { "content": text } }));
    }

    #[track_caller]
    fn prompt(&self, text: &str) {
        self.prompt_from("human", text);
    }

    /// Never admits to `stop_hook_active`, so the count of checks has to be ours.
    #[track_caller]
    fn stop(&self, answer: &str) -> Verdict {
        Verdict::of(&self.event("claude", json!({ "hook_event_name": "Stop", "last_assistant_message": answer })))
    }

    #[track_caller]
    fn turn(&self, commands: &str) -> Verdict {
        self.prompt("Go on.");
        shell(self.home, commands);
        self.stop("Here it is.")
    }

    #[track_caller]
    fn plant_bug(&self) -> Verdict {
        self.turn(&format!("printf '{BUGGY}' > pay.py"))
    }
}

impl Verdict {
    fn of(output: &Output) -> Self {
        if output.stdout.is_empty() {
            return Self::Silent;
        }
        let (reply, text) = (output.json(), |value: &Value| value.as_str().unwrap().to_owned());
        if reply["decision"] == "block" {
            Self::Block(text(&reply["reason"]))
        } else {
            Self::Line(text(&reply["systemMessage"]))
        }
    }

    #[track_caller]
    fn blocks(self) -> String {
        let Self::Block(reason) = self else { panic!("not a block: {self:?}") };
        reason
    }

    #[track_caller]
    fn says(self, parts: &[&str]) -> String {
        let Self::Line(line) = self else { panic!("not a line for the user: {self:?}") };
        assert_has(&line, parts);
        assert_eq!(line.contains("passed"), parts.iter().any(|part| part.contains("passed")), "{line}");
        line
    }
}
