//! A turn of tool calls goes back as it came, and a search's sources are kept.

use super::*;

fn second_request(vendor: &str, frames: Vec<Value>, flags: &[&str]) -> (Value, Value) {
    let api = ModelApi::sequence([Reply::frames(frames), Reply::text("Done.")]);
    let home = seated(&api, vendor);
    home.write("a", "one");
    let result = ask(&home, flags);
    (result, api.requests().pop().unwrap().body.clone())
}

fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": finish }] })
}

fn block(start: Value, deltas: &[Value]) -> Vec<Value> {
    let deltas = deltas.iter().map(|delta| json!({ "type": "content_block_delta", "delta": delta }));
    [json!({ "type": "content_block_start", "content_block": start })].into_iter().chain(deltas).collect()
}

fn stop(reason: &str) -> Vec<Value> {
    vec![json!({ "type": "message_delta", "delta": { "stop_reason": reason } }), json!({ "type": "message_stop" })]
}

#[test]
fn chat_joins_fragments_and_keeps_reasoning() {
    let detail = |text: &str, signature: Value| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let start = |index: u8, id: &str| json!({ "index": index, "id": id, "function": { "name": "read_file", "arguments": "{\"pa" } });
    let frames = vec![
        chunk(json!({ "reasoning_content": "Let ", "reasoning_details": [detail("Let ", Value::Null)] }), None),
        chunk(json!({ "reasoning_content": "me", "reasoning_details": [detail("me", json!("sig"))] }), None),
        chunk(json!({ "tool_calls": [start(0, "x"), start(1, "y")] }), None),
        chunk(
            json!({ "tool_calls": [{ "index": 0, "id": "", "function": { "name": "", "arguments": "th\":\"a\"}" } }] }),
            Some("tool_calls"),
        ),
    ];
    let (_, body) = second_request("openrouter", frames, &["--explore"]);
    let call = |id: &str, arguments: &str| json!({ "id": id, "type": "function", "function": { "name": "read_file", "arguments": arguments } });
    let expected = json!({
        "role": "assistant", "content": "", "tool_calls": [call("x", "{\"path\":\"a\"}"), call("y", "{}")],
        "reasoning_content": "Let me", "reasoning_details": [detail("Let me", json!("sig"))],
    });
    assert_eq!(body["messages"][1], expected);
    assert_eq!(body["messages"][2], json!({ "role": "tool", "tool_call_id": "x", "content": "1\tone\n" }));
    assert_has(&body["messages"][3], &["arguments are wrong"]);
}

#[test]
fn googles_calls_have_no_index_end_with_stop_and_keep_their_signature() {
    let signature = json!({ "google": { "thought_signature": "sig" } });
    let call = json!({ "id": "", "function": { "name": "list_files", "arguments": "{}" }, "extra_content": signature });
    let frames = vec![chunk(json!({ "tool_calls": [call, call] }), Some("stop"))];
    let (result, body) = second_request("google", frames, &["--explore"]);
    assert_eq!(result["text"], "Done.");
    assert_eq!(column(&body["messages"][1]["tool_calls"], "extra_content"), [signature.clone(), signature]);
}

#[test]
fn f18_a_cut_off_call_is_not_run() {
    let call = json!({ "index": 0, "id": "x", "function": { "name": "read_file", "arguments": "{\"path\":\"a\"}" } });
    let (result, _) =
        second_request("openrouter", vec![chunk(json!({ "tool_calls": [call] }), Some("length"))], &["--explore"]);
    assert_eq!((&result["status"], &result["opened"]), (&json!("truncated"), &Value::Null));
}

#[test]
fn responses_replays_encrypted_reasoning_and_stores_nothing() {
    let reasoning = json!({ "type": "reasoning", "id": "r", "summary": [], "encrypted_content": "sealed" });
    let call = json!({ "type": "function_call", "call_id": "x", "name": "list_files", "arguments": "{}" });
    let frames = vec![json!({ "type": "response.completed", "response": { "output": [reasoning, call] } })];
    let (_, body) = second_request("xai", frames, &["--explore"]);
    let output = json!({ "type": "function_call_output", "call_id": "x", "output": "a" });
    assert_eq!(body["input"].as_array().unwrap()[1..], [reasoning, call, output]);
    assert_eq!((&body["store"], &body["include"]), (&json!(false), &json!(["reasoning.encrypted_content"])));
}

#[test]
fn messages_replays_signed_thinking() {
    let thinking = [
        json!({ "type": "thinking_delta", "thinking": "Hm" }),
        json!({ "type": "signature_delta", "signature": "sig" }),
    ];
    let call = json!({ "type": "tool_use", "id": "x", "name": "list_files", "input": {} });
    let frames = [
        block(json!({ "type": "thinking", "thinking": "", "signature": "" }), &thinking),
        block(json!({ "type": "text", "text": "" }), &[]),
        block(call.clone(), &[json!({ "type": "input_json_delta", "partial_json": "" })]),
        stop("tool_use"),
    ];
    let (_, body) = second_request("anthropic", frames.concat(), &["--explore"]);
    assert_eq!(
        body["messages"][1]["content"],
        json!([{ "type": "thinking", "thinking": "Hm", "signature": "sig" }, call])
    );
    assert_eq!(body["cache_control"]["type"], "ephemeral");
}

#[test]
fn the_researcher_searches_the_web_and_keeps_its_sources() {
    let page = json!({ "url": "https://example.com/a", "title": "A page" });
    let part = json!({ "type": "output_text", "text": "Yes.", "annotations": [page, page] });
    let response = json!({ "output": [{ "type": "web_search_call" }, { "type": "message", "content": [part] }] });
    let cited =
        [json!({ "type": "citations_delta", "citation": page }), json!({ "type": "text_delta", "text": "Yes." })];
    for (vendor, tool, frames) in [
        (
            "openrouter",
            "openrouter:web_search",
            vec![chunk(json!({ "content": "Yes.", "annotations": [{ "url_citation": page }] }), Some("stop"))],
        ),
        ("xai", "web_search", vec![json!({ "type": "response.completed", "response": response })]),
        (
            "anthropic",
            "web_search_20250305",
            [block(json!({ "type": "text", "text": "" }), &cited), stop("end_turn")].concat(),
        ),
    ] {
        let (result, body) = second_request(vendor, frames.clone(), &["-e", "researcher"]);
        assert_eq!(column(&body["tools"], "type"), [tool]);
        assert_eq!((&result["text"], &result["sources"]), (&json!("Yes."), &json!([page])), "{vendor}");
        assert_eq!(second_request(vendor, frames, &["-e", "architect"]).1.get("tools"), None);
    }
    let (result, body) =
        second_request("local", vec![chunk(json!({ "content": "Yes." }), Some("stop"))], &["-e", "researcher"]);
    assert_eq!((&result["notes"], body.get("tools")), (&json!(["no web search on this route"]), None));
}

#[test]
fn a_paused_search_goes_on() {
    let search = json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} });
    let query = json!({ "type": "input_json_delta", "partial_json": "{\"query\":\"q\"}" });
    let frames = [block(json!({ "type": "text", "text": "First." }), &[]), block(search, &[query]), stop("pause_turn")];
    let (result, body) = second_request("anthropic", frames.concat(), &["-e", "researcher"]);
    assert_eq!(result["text"], "First.\n\nDone.");
    assert_eq!(body["messages"][1]["content"][1]["input"], json!({ "query": "q" }));
}

#[test]
fn ollamas_native_route_is_asked_whether_each_turn_fits() {
    let api = ModelApi::sequence([Reply::tools([read("a")]), Reply::text("Done.")]);
    let home = seated(&api, "ollama");
    home.write("a", "one");
    assert_eq!(ask(&home, &["--explore"])["text"], "Done.");
    let native = api.all_requests().into_iter().rfind(|request| request.path == "/api/chat").unwrap();
    assert_eq!(native.body["messages"][1]["tool_calls"][0]["function"]["arguments"], json!({ "path": "a" }));
    assert_eq!(
        (native.tool_results(), &native.body["tools"]),
        (vec!["1\tone\n".into()], &api.requests()[1].body["tools"])
    );
}
