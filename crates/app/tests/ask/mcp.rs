use std::sync::{Arc, Barrier};

use deliberation_testkit::{Handshake, McpClient, ModelApi, Reply, json};

use crate::*;

#[test]
fn both_handshakes_list_and_call() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    for style in [Handshake::Initialize, Handshake::Stateless] {
        let mut mcp = McpClient::spawn(&mut home.command(&["mcp"]));
        mcp.handshake(style, "testkit");
        assert_has(mcp.list_tools(), &["ask-all", "security-analyst"]);
        let result = mcp.call("ask-all", json!({ "prompt": "Q", "wait_for_previous": true, "files": null }));
        assert_eq!((&result.json["results"][0]["text"], result.is_error), (&json!("Fine."), false));
    }
}

#[test]
fn f48_the_listing_is_small_and_does_not_grow_with_the_config() {
    let api = ModelApi::answering("Fine.");
    let ids: Vec<String> = (0..400).map(|n| format!("m{n}")).collect();
    let crowded = home_with(&api, &ids.iter().map(String::as_str).collect::<Vec<_>>());
    let listing = crowded.mcp().request("tools/list", json!({}));
    assert_eq!(listing, empty_home().mcp().request("tools/list", json!({})));
    assert!(listing.to_string().len() < 19_500, "{} bytes", listing.to_string().len());
    for description in column(&listing["result"]["tools"], "description") {
        assert!(description.as_str().unwrap().len() > 50, "{description}");
    }
}

#[test]
fn f45_f48_bad_lines_are_answered_and_the_server_goes_on() {
    let home = empty_home();
    let mut mcp = home.mcp();
    mcp.write("{broken\n");
    mcp.wait_for(|message| message["error"]["code"] == -32700);
    mcp.write("null\n\n");
    mcp.wait_for(|message| message["error"]["code"] == -32600);
    assert_eq!(mcp.request("tools/call", json!({ "name": "ask-nobody" }))["error"]["code"], -32602);
    let oversized = json!({ "name": "ask-all", "arguments": { "prompt": "x".repeat(17 << 20) } });
    assert!(mcp.request("tools/call", oversized)["error"].is_object());
    assert_eq!(mcp.request("ping", json!({}))["result"], json!({}));
}

#[test]
fn f16_bad_arguments_are_errors_that_name_the_argument() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    for (tool, arguments, cause) in [
        ("ask-all", json!({}), "`prompt`"),
        ("ask-all", json!({ "prompt": 7 }), "`prompt`"),
        ("ask-all", json!({ "prompt": "Q", "reasoningEffort": "huge" }), "`reasoningEffort`"),
        ("ask-all", json!({ "prompt": "Q", "files": "a.py" }), "`files`"),
        ("ask-one", prompt("Q"), "`provider`"),
    ] {
        let result = mcp.call(tool, arguments);
        assert!(result.is_error);
        assert_has(&result.json["error"], &[cause]);
    }
    assert!(api.all_requests().is_empty());
}

#[test]
fn f42_calls_in_one_write_run_together_under_the_endpoints_cap() {
    // Nothing is answered until a full cap's worth is waiting.
    let together = Arc::new(Barrier::new(32));
    let api = ModelApi::start(move |request| {
        together.wait();
        Reply::text(request.user_turns().concat())
    });
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    let ids =
        mcp.start_calls((0..96).map(|n| ("ask-one", json!({ "provider": "openrouter:a", "prompt": n.to_string() }))));
    for (n, id) in ids.into_iter().enumerate() {
        assert_eq!(mcp.finish_call(id).json["result"]["text"], n.to_string());
    }
    assert_eq!(api.peak_concurrency(), 32);
}

#[test]
fn f43_characters_split_across_writes_arrive_whole() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    let question = "計画".repeat(50_000);
    let (id, line) = mcp.encode("tools/call", json!({ "name": "ask-all", "arguments": prompt(&question) }));
    line.as_bytes().chunks(4099).for_each(|chunk| mcp.write(chunk));
    mcp.finish_call(id);
    assert_eq!(api.only_request().user_turns(), [question]);
}

#[test]
fn f48_u14_progress_is_sent_only_to_those_who_ask() {
    let api = ModelApi::sequence([Reply::hang(), Reply::text("Fine.")]);
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    let id = mcp.start_call_with_progress("ask-all", prompt("Q"));
    assert_has(mcp.progress(id), &["openrouter:a"]);
    api.wait_for_requests(1);

    let mut silent = home.mcp();
    assert_eq!(silent.call("ask-all", prompt("Q")).json["results"][0]["text"], "Fine.");
    silent.close_stdin();
    silent.wait_for_exit();
    assert!(silent.unread().is_empty());
}

#[test]
fn f38_cancellation_hangs_up_and_sends_no_reply() {
    let api = ModelApi::start(|_| Reply::hang());
    let home = home_with(&api, &["a", "b"]);
    let mut mcp = home.mcp();
    let id = mcp.start_call("ask-all", prompt("Q"));
    api.wait_for_requests(2);
    mcp.cancel(id);
    mcp.cancel(9999);
    api.wait_for_hang_ups(2);
    assert!(!mcp.call("panel", json!({})).is_error);
    mcp.close_stdin();
    mcp.wait_for_exit();
    assert!(mcp.unread().iter().all(|message| message["id"] != id));
    assert_eq!(api.requests().len(), 2);
}

#[test]
fn f38_the_end_of_input_stops_calls_in_flight_and_in_the_queue() {
    let api = ModelApi::start(|_| Reply::hang());
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    mcp.start_calls((0..40).map(|n| ("ask-all", prompt(&n.to_string()))));
    api.wait_for_requests(32);
    mcp.close_stdin();
    assert!(mcp.wait_for_exit().success());
    assert_eq!(api.requests().len(), 32);
    assert_eq!(home.run(&["show", "--json"]).json()["state"], "cancelled");
}

#[test]
fn f19_is_error_is_set_only_when_nothing_useful_came_back() {
    let api = ModelApi::start(|request| match request.model() {
        "bad/model" => Reply::error(400, "bad_request", "No."),
        _ => Reply::text("Fine."),
    });
    let home = home_with(&api, &["bad", "good"]);
    let mut mcp = home.mcp();
    assert!(!mcp.call("ask-all", prompt("Q")).is_error);
    assert!(mcp.call("ask-one", json!({ "provider": "openrouter:bad", "prompt": "Q" })).is_error);
}

#[test]
fn u24_the_hosts_own_family_is_labelled_by_any_route() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["anthropic", "openai"]);
    for (client, expected) in [("claude-code", json!([false, true])), ("codex-mcp-client", json!([true, false]))] {
        let mut mcp = McpClient::spawn(&mut home.command(&["mcp"]));
        mcp.handshake(Handshake::Stateless, client);
        assert_eq!(json!(column(&mcp.call("ask-all", prompt("Q")).json["results"], "independent")), expected);
    }
    assert_has(home.env("CLAUDECODE", "1").run(&["ask", "-m", "anthropic", "Q"]).stdout, &["not independent"]);
}

#[test]
fn f38_a_host_that_closes_both_pipes_stops_the_work_without_a_crash() {
    use std::io::Write;
    use std::process::Stdio;

    let api = ModelApi::start(|_| Reply::hang());
    let home = home_with(&api, &["a"]);
    let mut command = home.command(&["mcp"]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let client = json!({ "name": "test", "version": "1" });
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
    for message in [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "ask-all", "arguments": prompt("Q") } }),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    api.wait_for_requests(1);
    drop((server.stdout.take(), server.stdin.take()));
    api.wait_for_hang_ups(1);
    let ended = server.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    assert_eq!(home.run(&["show", "--json"]).json()["state"], "cancelled");
}
