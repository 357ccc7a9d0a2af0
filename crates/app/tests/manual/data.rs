//! Examples of what the program reads or prints: configs, MCP calls, hooks, experts, replies and results.

use deliberation_testkit::{Handshake, McpClient, Reply};

use crate::pages::repository;
use crate::reader::Reader;
use crate::support::*;
use crate::unknown;

/// In an MCP example, starts a line with fields that the call above it must return.
const RETURNS: &str = "// -> ";

pub fn check(example: &str) {
    if example.starts_with(r#"{ "name": "#) {
        return check_calls(example);
    }
    let value = parse(example);
    let schema = parse(&std::fs::read_to_string(repository().join("assets/config.schema.json")).unwrap());
    match value.as_object().and_then(|fields| fields.keys().next()).map_or("", String::as_str) {
        "hooks" => check_hooks(&value["hooks"]),
        "findings" => assert_eq!(review_with_reply(example)["outcome"], "block"),
        "outcome" => assert_has_shape(&review_with_reply(&json!({ "findings": [bug("P1")] }).to_string()), &value),
        "status" => assert_has_shape(&call_that_outlasts_its_host(), &value),
        key if schema["properties"][key].is_object() => check_config(example),
        _ => unknown(example),
    }
}

fn parse(text: &str) -> Value {
    let value = jsonc_parser::parse_to_serde_value(text, &Default::default());
    value.unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn check_config(example: &str) {
    let home = empty_home();
    home.config(example);
    let panel = home.run(&["panel", "--json"]).json();
    assert!(panel["seats"].is_array() && panel["warnings"].as_array().is_none_or(Vec::is_empty), "{panel:#}");
}

/// The `params` of each `tools/call` start at the margin. `SESSION` and `THREAD` stand for ids from the last result.
fn check_calls(example: &str) {
    let reader = Reader::new();
    let (mut server, mut result) = (reader.home.mcp(), Value::Null);
    for call in example[1..].split("\n{") {
        let ids = [("SESSION", &result["sessionId"]), ("THREAD", &result["result"]["threadId"])];
        let fill = |call: String, (name, id): (&str, &Value)| call.replace(name, id.as_str().unwrap_or(name));
        let params = parse(&ids.into_iter().fold(format!("{{{call}"), fill));
        let returned = server.call(params["name"].as_str().unwrap(), params["arguments"].clone());
        assert!(!returned.is_error && returned.json["error"].is_null(), "{params}: {:#}", returned.json);
        result = returned.json;
        for fields in call.lines().filter_map(|line| line.strip_prefix(RETURNS)).map(parse) {
            fields.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&result[key], value, "{result:#}"));
        }
    }
}

fn bug(severity: &str) -> Value {
    json!({
        "severity": severity, "file": "src/pay.rs", "line": 1, "quote": "total / n", "claim": "Rounds half down.",
        "fix": "Round to even.",
    })
}

fn review_with_reply(reply: &str) -> Value {
    Reader::with_reviews(reply.into()).home.run(&["review", "--json"]).json()
}

fn call_that_outlasts_its_host() -> Value {
    let api = ModelApi::sequence([Reply::hang()]);
    let home = home_with(&api, &["slow"]);
    let mut server = McpClient::spawn(&mut home.command(&["mcp", "--time-limit", "1"]));
    server.handshake(Handshake::Initialize, "testkit");
    let mut result = server.call("ask-all", prompt("Why?")).json;
    deliberation_testkit::wait_until("the seat is asked", || {
        result = server.call("wait", json!({ "runId": result["runId"] })).json;
        result["waitingFor"][0].is_string()
    });
    result
}

/// Each field that the example shows is in the real result, with the same type.
fn assert_has_shape(real: &Value, shown: &Value) {
    match shown {
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            assert_has_shape(real.get(key).unwrap_or_else(|| panic!("no `{key}` in {real:#}")), field);
        }),
        Value::Array(items) if real.is_array() => items.iter().for_each(|item| assert_has_shape(&real[0], item)),
        _ => assert_eq!(std::mem::discriminant(real), std::mem::discriminant(shown), "{real} is shown as {shown}"),
    }
}

/// One turn of Claude Code under these hooks, in which `src/pay.rs` and a lock file change. Returns the user's line.
fn checked_turn(hooks: &Value) -> Value {
    let reader = Reader::with_reviews(json!({ "findings": [bug("P2")] }).to_string());
    reader.home.run(&["council", "auto"]).success();
    let send = |event: &str| {
        let payload =
            json!({ "hook_event_name": event, "session_id": "chat", "cwd": reader.home.project, "prompt": "Go on." });
        reader.shell(hooks[event][0]["hooks"][0]["command"].as_str().unwrap(), &payload.to_string()).success()
    };
    send("UserPromptSubmit");
    reader.home.write("src/pay.rs", "\n".repeat(40) + "let share = total / n;\n");
    reader.home.write("Cargo.lock", "version = 4\n");
    send("Stop").json()["systemMessage"].take()
}

fn check_hooks(hooks: &Value) {
    assert_has(checked_turn(hooks), &["Council: passed"]);
}

pub fn check_council_line(example: &str) {
    let hook = json!([{ "hooks": [{ "command": "deliberation hook claude" }] }]);
    assert_eq!(checked_turn(&json!({ "UserPromptSubmit": hook, "Stop": hook })), example.trim_end());
}

pub fn check_expert(example: &str) {
    let Reader { home, api } = Reader::new();
    home.write(".deliberation/experts/mine.md", example);
    assert_eq!(home.run(&["ask", "-m", "kimi", "-e", "mine", "Why?"]).success().stderr.find("warning"), None);
    assert!(api.only_request().system_text().starts_with(example.lines().last().unwrap()));
}
