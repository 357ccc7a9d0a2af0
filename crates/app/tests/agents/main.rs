//! Agent CLI seats, through the real binary and stand-in CLIs.
#![cfg(target_os = "linux")]

mod answers;
mod confinement;
mod implement;
mod keys;
mod lifetime;
mod settings;
mod threads;

use deliberation_testkit::{Home, Value, json, stand_in};

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_deliberation"))
}

#[track_caller]
fn ask(home: &Home, seat: &str) -> Value {
    stand_in::ask(home, seat, "Is it right?", &[])
}

fn seat(home: &Home, commands: &str) {
    let command = ["sh", "-c", &format!("exec 2>&1; {commands}; echo done")];
    home.config_models(json!({ "shell": { "provider": "command", "command": command } }));
}

/// What these shell commands print, stderr included, when they run as a `command` seat.
#[track_caller]
fn run_as_seat(home: &Home, commands: &str, options: &[&str]) -> String {
    seat(home, commands);
    let result = stand_in::ask(home, "command:shell", "Go.", options);
    assert_eq!(result["status"], "complete", "{result}");
    result["text"].as_str().expect("an answer").to_owned()
}

/// The `doctor` check on this subject.
#[track_caller]
fn check(home: &Home, subject: &str) -> Value {
    let report = home.run(&["doctor", "--json"]).json();
    let found = report["checks"].as_array().into_iter().flatten().find(|check| check["subject"] == subject);
    found.unwrap_or_else(|| panic!("no check on {subject} in {report:#}")).clone()
}

#[track_caller]
fn assert_mentions(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{text} does not mention {part}");
}
