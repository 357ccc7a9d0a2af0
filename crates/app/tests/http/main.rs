//! Seats on model APIs, through the real binary and a scripted server.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod answers;
mod doctor;
mod errors;
mod keys;
mod provider;
mod requests;

mod timing;

use deliberation_testkit::{Home, ModelApi, Value, json};

/// One vendor for each wire format.
const FORMATS: [&str; 3] = ["openrouter", "xai", "anthropic"];

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_deliberation"))
}

/// Makes the panel one seat of `vendor` on `api`, with further settings.
fn seat(home: &Home, api: &ModelApi, vendor: &str, settings: Value) {
    let mut record = api.model(vendor, "maker/model");
    record.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    home.config_models(json!({ "seat": record }));
}

#[track_caller]
fn first_result(home: &Home, prompt: &str) -> Value {
    let output = home.run_with_stdin(&["ask", "--json", "--instructions", "Be brief."], prompt);
    let result = output.json()["results"][0].take();
    assert!(result.is_object(), "{output:#?}");
    result
}

#[track_caller]
fn ask_with(api: &ModelApi, vendor: &str, settings: Value) -> Value {
    let home = home();
    seat(&home, api, vendor, settings);
    first_result(&home, "Is it safe?")
}

#[track_caller]
fn ask(api: &ModelApi, vendor: &str) -> Value {
    ask_with(api, vendor, json!({}))
}

#[track_caller]
fn assert_answer(result: &Value, text: &str) {
    assert_eq!((&result["status"], &result["text"]), (&json!("complete"), &json!(text)), "{result:#}");
}

#[track_caller]
fn assert_failure(result: &Value, kind: &str, words: &str) {
    assert_eq!((&result["isError"], &result["errorKind"]), (&json!(true), &json!(kind)), "{result:#}");
    assert!(result["message"].as_str().unwrap().contains(words), "no {words:?} in {result:#}");
    assert!(!result["fix"].as_str().unwrap().is_empty());
}

fn chat_chunk(text: &str, finish: Option<&str>) -> Value {
    json!({ "choices": [{ "delta": { "content": text }, "finish_reason": finish }] })
}
