//! Real model servers, and whatever else needs fixed ports or a network of its own.
//!
//! `scripts/install-tools`, then with `.tools/bin` on `PATH`:
//! `scripts/isolated cargo test --test real_llama -- --ignored`
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod consensus;
mod llama;
mod network;
mod ollama;
mod server;
mod tools;

use deliberation_testkit::{Home, Value};

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_deliberation"))
}

#[track_caller]
fn ask(home: &Home, prompt: &str) -> Value {
    let output = home.run_with_stdin(&["ask", "--json", "--instructions", "Answer in one word."], prompt);
    let result = output.json()["results"][0].take();
    assert!(result.is_object(), "{output:#?}");
    result
}

/// The name and context size of each seat that is found with no config.
fn discovered(home: &Home) -> Value {
    let seats = home.run(&["panel", "--json"]).json()["seats"].take();
    let summary = |seat: &Value| Value::from([seat["provider"].clone(), seat["contextTokens"].clone()]);
    seats.as_array().into_iter().flatten().map(summary).collect()
}

const EASY: &str = "What is the capital of France?";

#[track_caller]
fn assert_paris(result: &Value) {
    assert!(result["status"] == "complete" && result["text"].as_str().unwrap().contains("Paris"), "{result:#}");
    assert!(result["usage"]["promptTokens"].as_u64().unwrap() > 10, "{result:#}");
}

/// About 3,000 tokens, for a context of 2,048.
fn too_long() -> String {
    "one two three four ".repeat(750)
}
