//! What programs written for the Node server rely on: its config, its tools' arguments and their result fields.
#![cfg(unix)]

use deliberation_testkit::stand_in::StandIn;
use deliberation_testkit::{ModelApi, json};

use crate::*;

const PANEL: [&str; 5] = ["codex", "gemini", "grok", "openrouter:alpha", "openrouter:beta"];

fn node_user(api: &ModelApi) -> Home {
    let home = empty_home().env("XAI_API_BASE", api.base()).env("XAI_API_KEY", "dummy-xai");
    StandIn::Codex.recording(&home, "From codex.");
    StandIn::Agy.recording(&home, "From gemini.");
    home.config(json!({
        "$schema": "./config.schema.json",
        "version": 1,
        "models": {
            "alpha": { "provider": "openrouter", "model": "mock/alpha", "consensus": true, "reasoningEffort": "high", "temperature": 0.1 },
            "beta": { "provider": "openrouter", "model": "mock/beta", "consensus": true, "timeout": 120_000 },
            "sec": { "provider": "openrouter", "model": "mock/sec", "experts": ["security-analyst"] },
            "extra": { "provider": "openrouter", "model": "mock/extra", "consensus": false },
            "judge": { "provider": "openrouter", "model": "mock/judge", "askAll": false },
        },
        "routing": { "maxFanout": 2 },
        "consensus": { "arbiter": { "model": "judge" }, "blindVote": true, "maxRounds": 2, "maxWallMs": 600_000 },
        "sessions": { "persist": true, "captureText": true, "maxRecords": -1, "maxAgeDays": 90 },
        "debug": { "enabled": true },
        "orientation": { "enabled": false, "maxFiles": 6 },
        "providers": {
            "defaults": { "timeout": 120_000 },
            "codex": { "enabled": true },
            "gemini": { "model": "gem-mock" },
            "grok": { "model": "grok-mock", "reasoningEffort": "low", "apiKeyEnv": "XAI_API_KEY" },
            "openrouter": { "enabled": true, "apiBase": api.base(), "defaultModel": "mock/default", "allowRawModel": true },
        },
    }));
    home
}

#[test]
fn the_panel_follows_experts_and_fanout() {
    let api = ModelApi::answering("Fine.");
    let home = node_user(&api);
    let mut mcp = home.mcp();
    for (arguments, omitted) in
        [(json!({}), json!(["extra"])), (json!({ "expert": "security-analyst" }), json!(["sec", "extra"]))]
    {
        let panel = mcp.call("panel", arguments).json;
        assert_eq!((&panel["providers"], &panel["omitted"], &panel["warnings"]), (&json!(PANEL), &omitted, &json!([])));
    }
}

#[test]
fn f23_ask_all_keeps_its_fields_and_every_seat_gets_the_same_evidence() {
    let api = ModelApi::answering("From an API.");
    let home = node_user(&api);
    home.write("src/queue.py", "def poll(): pass");
    let files = json!([{ "path": "src/queue.py", "mode": "inline" }]);
    let asked = home.mcp().call("ask-all", json!({ "prompt": "Q", "cwd": home.project, "files": files })).json;

    let results = &asked["results"];
    assert_eq!(column(results, "provider"), PANEL);
    assert_eq!(column(results, "model"), ["default", "gem-mock", "grok-mock", "mock/alpha", "mock/beta"]);
    assert_eq!(
        column(results, "text"),
        ["From codex.", "From gemini.", "From an API.", "From an API.", "From an API."]
    );
    assert_eq!(column(results, "isError"), [false; 5]);
    assert_eq!(json!(column(results, "reasoningEffort")), json!([null, null, "low", "high", null]));
    for result in results.as_array().unwrap() {
        assert!(result["ms"].is_u64() && result["threadId"].is_string() && result.get("reasoningEffort").is_some());
        assert_eq!(
            [&result["usage"]["promptTokens"], &result["usage"]["completionTokens"], &result["usage"]["totalTokens"]],
            [1000, 50, 1050]
        );
    }
    let omitted =
        json!([{ "alias": "extra", "model": "mock/extra", "experts": null, "askAll": true, "consensus": false }]);
    assert_eq!(asked["omitted"], omitted);
    assert!(asked["sessionId"].is_string());

    let by_api = api.requests().into_iter().map(|request| request.all_text());
    for sent in by_api.chain([StandIn::Codex, StandIn::Agy].map(|stand_in| stand_in.seen(&home).stdin)) {
        assert_has(sent, &["=== src/queue.py ===", "def poll(): pass"]);
    }
}

#[test]
fn f33_each_single_tool_reaches_its_seat_and_any_record_can_be_named() {
    let api = ModelApi::answering("Fine.");
    let home = node_user(&api);
    let mut mcp = home.mcp();
    for (tool, provider, model) in [
        ("ask-gpt", "codex", "default"),
        ("ask-gemini", "gemini", "gem-mock"),
        ("ask-grok", "grok", "grok-mock"),
        ("ask-openrouter", "openrouter", "mock/default"),
        ("ask-one", "openrouter:extra", "mock/extra"),
    ] {
        let arguments = json!({ "prompt": "Q", "provider": "openrouter:extra", "reasoningEffort": "medium" });
        let result = &mcp.call(tool, arguments).json["result"];
        assert_eq!([&result["provider"], &result["model"], &result["reasoningEffort"]], [provider, model, "medium"]);
        assert_eq!(result["isError"], false, "{result}");
    }
    let unknown = mcp.call("ask-one", json!({ "prompt": "Q", "provider": "nobody" })).json;
    assert!(unknown["error"].is_string());
    assert_eq!(unknown["panel"], json!(PANEL));
}

#[test]
fn a_bad_record_is_named_and_the_good_ones_still_work() {
    let api = ModelApi::answering("Fine.");
    let home = empty_home();
    let record = api.model("openrouter", "a/b");
    home.config_models(json!({
        "My Model": record, "openrouter-default": record,
        "wrong": { "provider": "grok", "model": "x" },
        "modelless": { "provider": "openrouter" },
        "badexp": { "provider": "openrouter", "model": "a/b", "experts": ["poet"] },
        "good": { "provider": "openrouter", "model": "a/b", "note": "unknown keys do no harm" },
    }));
    configure(&home, "consensus", json!({ "arbiter": "openrouter:good", "maxRounds": 99, "blindVote": "yes" }));
    let panel = home.mcp().call("panel", json!({})).json;
    assert_eq!(panel["providers"], json!(["openrouter:good"]));
    assert_has(
        &panel["warnings"],
        &["My Model", "openrouter-default", "wrong", "modelless", "poet", "blindVote", "note"],
    );
}

#[test]
fn f29_ten_kinds_of_secret_reach_no_route_and_no_file() {
    const SECRET: &str = "a7Kq2Zx9Lm4T";
    let api = ModelApi::answering("Fine.");
    let home = node_user(&api);
    let body = SECRET.repeat(3);
    let mut secrets =
        ["sk-", "xai-", "ghp_", "github_pat_", "sk_live_", "xoxb-"].map(|it| it.to_owned() + &body).to_vec();
    secrets.extend([
        format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----"),
        format!("eyJhbGciOiJIUzI1NiJ9.eyJ{SECRET}.{body}"),
        format!("password = \"{SECRET}!\""),
        format!("aws_secret_access_key = {body}/+Ab"),
    ]);
    let asked = home.mcp().call("ask-all", prompt(&format!("Is it safe?\n{}", secrets.join("\n")))).json;
    assert_eq!((&asked["redactions"], column(&asked["results"], "isError")), (&json!(10), vec![json!(false); 5]));

    let by_cli = [StandIn::Codex, StandIn::Agy].map(|stand_in| format!("{:?}", stand_in.seen(&home)));
    for place in api.requests().iter().map(|request| request.all_text()).chain(by_cli).chain([stored_bytes(&home)]) {
        assert_has(&place, &["Is it safe?"]);
        assert_lacks(place, &[SECRET]);
    }
    assert_lacks(std::fs::read_to_string(home.home.join(".cache/deliberation/debug.jsonl")).unwrap(), &[SECRET]);
}

#[test]
fn f35_the_gemini_blocks_model_reaches_the_program() {
    let home = node_user(&ModelApi::answering("Fine."));
    home.mcp().call("ask-gemini", prompt("Q"));
    assert_has(StandIn::Agy.seen(&home).arguments.join(" "), &["gem-mock"]);
}

#[test]
fn f20_the_same_question_follows_the_folder_an_edit_and_a_repointed_record() {
    let api = ModelApi::start(|request| deliberation_testkit::Reply::text(request.model()));
    let home = node_user(&api);
    let answer = StandIn::Codex.answer("FILE");
    StandIn::Codex.install(&home, &format!("cat >/dev/null; {answer} | sed \"s/FILE/$(cat name)/\""));
    let mut mcp = home.mcp();
    let mut ask = |seat: &str, cwd: &str| {
        mcp.call("ask-one", json!({ "provider": seat, "prompt": "Same", "cwd": cwd })).json["result"]["text"].take()
    };
    home.write("one/name", "first");
    home.write("two/name", "second");
    assert_eq!([ask("codex", "one"), ask("codex", "two"), ask("alpha", "one")], ["first", "second", "mock/alpha"]);
    home.write("one/name", "edited");
    configure(&home, "models", json!({ "alpha": api.model("openrouter", "mock/newer") }));
    assert_eq!([ask("codex", "one"), ask("alpha", "one")], ["edited", "mock/newer"]);
}

#[test]
fn f30_a_thread_on_a_local_server_stays_there() {
    let (remote, local) = (ModelApi::answering("Remote."), ModelApi::answering("Local."));
    let home = node_user(&remote).env("OPENROUTER_API_KEY", "dummy-router");
    configure(&home, "models", json!({ "own": local.model("openrouter", "m") }));
    let mut mcp = home.mcp();
    let first = mcp.call("ask-one", json!({ "provider": "own", "prompt": "Private." })).json;
    mcp.call("ask-one", json!({ "threadId": first["result"]["threadId"], "prompt": "And?" }));
    let second = &local.requests()[1];
    assert_eq!((second.user_turns(), second.header("authorization")), (vec!["Private.".into(), "And?".into()], None));
    assert!(remote.all_requests().is_empty());
}
