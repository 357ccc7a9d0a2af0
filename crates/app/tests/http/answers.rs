//! What counts as an answer.

use std::time::Duration;

use deliberation_testkit::{ModelApi, Reply, Step, json};

use crate::{FORMATS, ask, assert_answer, assert_failure, chat_chunk, first_result, home, seat};

fn once(reply: Reply) -> ModelApi {
    ModelApi::sequence([reply])
}

#[test]
fn an_answer_comes_with_its_usage_and_without_its_thinking() {
    for (vendor, cost) in FORMATS.into_iter().zip([Some(0.25), Some(0.25), None]) {
        let result = ask(&once(Reply::text("It is safe.").thinking("Maybe not.").usage(120, 30).cost(0.25)), vendor);
        assert_answer(&result, "It is safe.");
        assert_eq!(result["usage"], json!({ "promptTokens": 120, "completionTokens": 30, "totalTokens": 150 }));
        assert_eq!(
            result["cost"],
            cost.map_or(json!({ "kind": "unknown" }), |usd| json!({ "kind": "billed", "usd": usd }))
        );
    }
}

#[test]
fn cached_and_reasoning_tokens_are_counted_the_same_everywhere() {
    let anthropic = Reply::frames([
        json!({ "type": "message_start", "message": { "usage": {
            "input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10, "output_tokens": 1,
        } } }),
        json!({ "type": "content_block_delta", "delta": { "type": "text_delta", "text": "Yes." } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 40 } }),
        json!({ "type": "message_stop" }),
    ]);
    let usage = json!({
        "prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 140, "prompt_tokens_details": { "cached_tokens": 80 },
    });
    let google = Reply::frames([chat_chunk("Yes.", Some("stop")), json!({ "choices": [], "usage": usage })]);
    for (vendor, reply) in [("anthropic", anthropic), ("google", google)] {
        let expected = json!({ "promptTokens": 100, "completionTokens": 40, "totalTokens": 140, "cachedTokens": 80 });
        assert_eq!(ask(&once(reply), vendor)["usage"], expected, "{vendor}");
    }
}

#[test]
fn f18_cut_off_refused_and_empty_answers_are_flagged() {
    for vendor in FORMATS {
        let cut_off = ask(&once(Reply::truncated("VERDICT: APPR")), vendor);
        assert_failure(&cut_off, "truncated", "cut off");
        assert_eq!((&cut_off["status"], &cut_off["text"]), (&json!("truncated"), &json!("VERDICT: APPR")));
        let refused = ask(&once(Reply::refused("")), vendor);
        assert_failure(&refused, "refused", "declined");
        assert_eq!(refused["status"], "refused");
        assert_failure(&ask(&once(Reply::text(" \n")), vendor), "empty", "without an answer");
        assert_failure(&ask(&once(Reply::tool("search", json!({}))), vendor), "unknown", "finish reason");
    }
}

#[test]
fn f18_a_refusal_field_or_a_strange_finish_is_no_success() {
    let refusal = json!({ "choices": [{ "delta": { "refusal": "Not this." }, "finish_reason": "stop" }] });
    assert_failure(&ask(&once(Reply::frames([refusal])), "google"), "refused", "Not this.");
    assert_failure(&ask(&once(Reply::frames([chat_chunk("Yes", Some("odd"))])), "google"), "unknown", "`odd`");
    let undone = Reply::frames([chat_chunk("Ye", Some("length")), chat_chunk("", Some("stop"))]);
    assert_failure(&ask(&once(undone), "google"), "truncated", "cut off");
}

#[test]
fn u20_output_spent_on_thinking_is_cut_off() {
    let replies = FORMATS.map(|vendor| (vendor, Reply::truncated("").thinking("VERDICT: APPROVE")));
    for (vendor, reply) in replies.into_iter().chain([("local", Reply::truncated("<think>VERDICT: APPROVE"))]) {
        let result = ask(&once(reply), vendor);
        assert_failure(&result, "truncated", "on thinking");
        assert!(!result.to_string().contains("APPROVE"), "{result}");
    }
}

#[test]
fn inline_thinking_is_removed() {
    assert_answer(&ask(&ModelApi::answering("<think>Approve? No.</think>\n\nReject."), "local"), "Reject.");
}

#[test]
fn a_stream_that_ends_early_is_a_failure_and_is_not_paid_for_twice() {
    let unfinished = Reply::frames([chat_chunk("VERDICT:", None), json!("[DONE]")]);
    let replies = FORMATS.map(|vendor| (vendor, Reply::text("VERDICT: APPROVE").cut()));
    let always_stopping = Reply::frames([chat_chunk("VERD", Some("stop")), chat_chunk("ICT:", Some("stop"))]);
    for (vendor, reply) in replies.into_iter().chain([("local", unfinished), ("local", always_stopping)]) {
        let api = once(reply);
        let result = ask(&api, vendor);
        assert_eq!((&result["errorKind"], &result["text"]), (&json!("network"), &json!("VERDICT:")), "{result}");
        api.only_request();
    }
}

#[test]
fn f43_a_stream_may_split_anywhere() {
    let text = "да 安全 🦀";
    let stream =
        format!(": OPENROUTER PROCESSING\r\n\r\ndata: {}\r\n\r\ndata: [DONE]\r\n\r\n", chat_chunk(text, Some("stop")));
    let steps = stream.bytes().flat_map(|byte| [Step::Send(vec![byte]), Step::Pause(Duration::from_millis(1))]);
    assert_answer(&ask(&once(Reply::raw(steps)), "openrouter"), text);
}

#[test]
fn a_server_that_ignores_stream_is_still_read() {
    let message = json!({ "type": "message", "content": [{ "type": "output_text", "text": "Yes." }] });
    let bodies = [
        json!({ "choices": [{ "message": { "content": "Yes." }, "finish_reason": "stop" }] }),
        json!({ "status": "completed", "output": [message] }),
        json!({ "content": [{ "type": "text", "text": "Yes." }], "stop_reason": "end_turn" }),
    ];
    for (vendor, body) in FORMATS.into_iter().zip(bodies) {
        assert_answer(&ask(&once(Reply::body(200, "application/json", format!("\n \n{body}"))), vendor), "Yes.");
        assert_failure(&ask(&once(Reply::json(200, json!({ "id": "x" }))), vendor), "parse", "no answer");
        assert_failure(&ask(&once(Reply::body(200, "text/html", "<html>Log in</html>")), vendor), "parse", "not JSON");
    }
}

#[test]
fn a_reply_without_end_is_bounded() {
    let megabyte = "x".repeat(1 << 20);
    let endless = [Step::Send(b"data: ".to_vec()), Step::Send(megabyte.repeat(10).into()), Step::Pause(Duration::MAX)];
    let long_text = (0..9).map(|_| chat_chunk(&megabyte, None));
    let long_body = Reply::body(200, "application/json", format!("{{{}", megabyte.repeat(9)));
    for reply in [Reply::raw(endless), Reply::frames(long_text), long_body] {
        let mut result = ask(&once(reply), "local");
        assert!(result["text"].take().as_str().is_none_or(str::is_empty), "megabytes of noise were passed on");
        assert_failure(&result, "parse", "larger than 8 MiB");
    }
}

#[test]
fn a_prompt_that_ollama_would_cut_or_did_cut_gets_no_answer() {
    let ask_long = |api: &ModelApi| {
        let home = home();
        seat(&home, api, "ollama", json!({}));
        first_result(&home, &"one two three four ".repeat(1500))
    };
    let refusing = ModelApi::answering("Yes.");
    refusing.route("/api/chat", Reply::json(400, json!({ "error": "the input length exceeds the context length" })));
    assert_failure(&ask_long(&refusing), "too-large", "exceeds the context");
    assert!(refusing.requests().is_empty());

    assert_failure(&ask_long(&once(Reply::text("Yes.").usage(2048, 5))), "too-large", "read only 2048 tokens");

    for (written, kind) in [(100, json!(null)), (3000, json!("too-large"))] {
        let api = once(Reply::text("Yes.").usage(6010, written));
        api.route(
            "/api/ps",
            Reply::json(200, json!({ "models": [{ "name": "maker/model", "context_length": 8192 }] })),
        );
        assert_eq!(ask_long(&api)["errorKind"], kind);
    }
}

#[test]
fn commentary_on_the_way_is_no_part_of_the_answer() {
    let message = |phase, text| json!({ "type": "message", "phase": phase, "content": [{ "type": "output_text", "text": text }] });
    let (guess, answer) = (message("commentary", "VERDICT: APPROVE"), message("final_answer", "No."));
    let delta = |text| json!({ "type": "response.output_text.delta", "delta": text });
    let reply = |more: &[_], output| {
        let start = [delta("VERDICT: APPROVE"), json!({ "type": "response.output_item.done", "item": guess })];
        let end = json!({ "type": "response.completed", "response": { "output": output } });
        ask(&once(Reply::frames([&start, more, &[end]].concat())), "xai")
    };
    assert_answer(&reply(&[delta("No.")], json!([guess, answer])), "No.");
    assert_answer(&reply(&[delta("No.")], json!([])), "No.");
    assert_failure(&reply(&[], json!([guess])), "empty", "without an answer");
}
