//! What API seats have besides text: repository tools, images, web search, uploads and the catalogue.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod caps;
mod catalogue;
mod media;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod uploads;
mod wire;

use deliberation_testkit::{Reply, Request};
use support::*;

/// One vendor for each wire format.
const FORMATS: [&str; 3] = ["openrouter", "xai", "anthropic"];

fn seated(api: &ModelApi, vendor: &str) -> Home {
    let home = empty_home().with_git();
    seat(&home, api, vendor);
    home
}

fn seat(home: &Home, api: &ModelApi, vendor: &str) {
    home.config_models(json!({ "seat": api.model(vendor, "maker/model") }));
}

#[track_caller]
fn ask(home: &Home, flags: &[&str]) -> Value {
    let output = home.run(&[&["ask", "--json", "Is it sound?"], flags].concat());
    let result = output.json()["results"][0].take();
    assert!(result.is_object(), "{output:#?}");
    result
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({ "path": path }))
}

/// What the tools give for one turn of calls.
#[track_caller]
fn results_of<const N: usize>(home: &Home, flags: &[&str], calls: [(&str, Value); N]) -> [String; N] {
    let api = ModelApi::sequence([Reply::tools(calls), Reply::text("Done.")]);
    seat(home, &api, "openrouter");
    assert_eq!(ask(home, &[&["--explore"], flags].concat())["text"], "Done.");
    api.requests()[1].tool_results().try_into().unwrap()
}

fn commit(home: &Home, message: &str) {
    home.git(&["add", "--all", "--force"]);
    home.git(&["-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "commit", "-m", message]);
}
