//! What an MCP host sends. The server answers, and goes on.

use deliberation_testkit::{Handshake, McpClient, Reply};

use crate::*;

fn server(home: &Home) -> McpClient {
    let mut server = McpClient::spawn(&mut capped(home, "exec deliberation mcp --time-limit 600"));
    server.handshake(Handshake::Initialize, "test");
    server
}

/// With the id last, as the TypeScript SDK writes a request.
fn call_line(id: u64, arguments: &str) -> String {
    let params = format!(r#"{{"name":"ask-all","arguments":{arguments}}}"#);
    format!("{{\"method\":\"tools/call\",\"params\":{params},\"jsonrpc\":\"2.0\",\"id\":{id}}}\n")
}

#[test]
fn a_message_too_large_too_deep_or_ill_formed_is_refused_under_its_id() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let mut server = server(&home);
    let deep = |levels| format!(r#"{{"prompt":"Q","extra":{}}}"#, nested(levels));
    for (id, arguments, cause) in [
        (101, prompt(&format!("\"id\":7}}]\\{}", "x".repeat(17 * MIB))).to_string(), "limit of 16.0 MiB"),
        (102, deep(125), "limit of 127 levels"),
        (103, deep(MIB), "limit of 127 levels"),
        (105, r#"{"prompt":"Half an emoji: \ud83d"}"#.into(), "not JSON"),
    ] {
        server.write(call_line(id, &arguments));
        assert_has(&server.response(id)["error"]["message"], &[cause]);
    }
    assert_has(server.call("ask-all", prompt(&"x".repeat(13 * MIB))).json, &["the limit is 12.0 MiB"]);
    assert!(api.all_requests().is_empty());
    server.write(call_line(104, &deep(124)));
    assert_eq!(server.finish_call(104).json["results"][0]["text"], "Fine.");
}

#[test]
fn a_line_is_refused_before_it_ends_and_none_of_it_is_kept() {
    let home = empty_home();
    let mut server = server(&home);
    let peak_kib = |server: &McpClient| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    server.write(r#"{"jsonrpc":"2.0","id":77,"method":"tools/call","params":{"name":""#);
    server.write("x".repeat(16 * MIB));
    assert_has(&server.response(77)["error"]["message"], &["limit of 16.0 MiB"]);
    let before = peak_kib(&server);
    server.write("x".repeat(64 * MIB) + "\n");
    assert_eq!(server.request("ping", json!({}))["result"], json!({}));
    assert!(peak_kib(&server) < before + 16 * 1024);
    assert!(server.unread().is_empty());
}

#[test]
fn calls_past_the_limit_are_refused_until_one_ends() {
    let api = ModelApi::sequence([Reply::hang()]);
    let home = home_with(&api, &["a"]);
    let mut server = server(&home);
    let calls = server.start_calls((0..501).map(|number| ("ask-all", prompt(&format!("Question {number}")))));
    let refusal = server.wait_for(|message| message["result"]["isError"] == true);
    assert_has(&refusal, &["500 calls are in flight"]);
    api.wait_for_requests(32);
    server.cancel(*calls.iter().find(|id| refusal["id"] != **id).unwrap());
    deliberation_testkit::wait_until("there is room", || !server.call("panel", json!({})).is_error);
}
