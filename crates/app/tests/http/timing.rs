//! Retries, deadlines and silence.

use std::time::Duration;

use deliberation_testkit::{ModelApi, Reply, Step, json};

use crate::{FORMATS, ask, ask_with, assert_answer, assert_failure, chat_chunk, home, seat};

#[test]
fn f19_transient_faults_are_retried() {
    let reserved =
        json!({ "error": { "code": 402, "message": "busy", "metadata": { "reason": "in_flight_budget_exhausted" } } });
    for fault in [
        Reply::error(503, "unavailable", "busy"),
        Reply::error(529, "overloaded_error", "busy"),
        Reply::json(200, json!({ "error": { "code": 429, "message": "busy" } })),
        Reply::json(402, reserved),
        Reply::stream_error("", "server_error", "busy"),
        Reply::raw([Step::Cut]),
    ] {
        let api = ModelApi::sequence([fault, Reply::text("Yes.")]);
        assert_answer(&ask(&api, "openrouter"), "Yes.");
        assert_eq!(api.requests().len(), 2);
    }
}

#[test]
fn retry_after_is_waited_for() {
    let limited = Reply::error(429, "rate_limit_exceeded", "slow down").header("retry-after", "1.5");
    let api = ModelApi::sequence([limited, Reply::text("Yes.")]);
    assert_answer(&ask(&api, "openrouter"), "Yes.");
    let requests = api.requests();
    assert!(requests[1].received - requests[0].received >= Duration::from_millis(1500));
}

#[test]
fn a_delay_past_the_deadline_is_reported_and_not_waited_for() {
    let limited = |message| Reply::error(429, "rate_limit_exceeded", message);
    let google = json!({ "error": { "code": 429, "message": "slow down", "details": [{ "retryDelay": "45.5s" }] } });
    for (reply, ms) in [
        (limited("slow down").header("retry-after", "50"), 50_000),
        (limited("slow down").header("retry-after", "50").header("retry-after-ms", "49500"), 49_500),
        (limited("slow down").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), 604_800_000),
        (limited("slow down. Please try again in 40.25s."), 40_250),
        (Reply::json(429, google), 45_500),
    ] {
        let api = ModelApi::sequence([reply]);
        let result = ask_with(&api, "openrouter", json!({ "timeout": 30_000 }));
        assert_failure(&result, "rate-limit", "slow down");
        assert_eq!(result["retryAfterMs"], ms);
        api.only_request();
    }
}

#[test]
fn f41_the_configured_timeout_ends_a_call_which_is_not_sent_again() {
    for (reply, text) in [(Reply::hang(), ""), (Reply::text("half rest").stall(Duration::MAX), "half")] {
        let api = ModelApi::sequence([reply]);
        let result = ask_with(&api, "openrouter", json!({ "timeout": 3000 }));
        assert_failure(&result, "timeout", "in time");
        assert_eq!(result["text"].as_str().unwrap_or_default(), text);
        assert!((3000..30_000).contains(&result["ms"].as_u64().unwrap()), "{result}");
        api.only_request();
        api.wait_for_hang_ups(1);
    }
}

#[test]
fn cancelling_hangs_up() {
    for vendor in FORMATS {
        let (api, home) = (ModelApi::sequence([Reply::text("half rest").stall(Duration::MAX)]), home());
        seat(&home, &api, vendor, json!({}));
        let mut client = home.mcp();
        let id = client.start_call("ask-all", json!({ "prompt": "Is it safe?" }));
        api.wait_for_requests(1);
        client.cancel(id);
        api.wait_for_hang_ups(1);
    }
}

#[test]
fn a_finished_answer_does_not_wait_for_the_server_to_close() {
    let finish = Step::frame(&chat_chunk("Yes.", Some("stop")));
    for trailer in [vec![Step::frame(&json!("[DONE]"))], vec![], vec![Step::Cut]] {
        let steps = [vec![finish.clone()], trailer, vec![Step::Pause(Duration::MAX)]].concat();
        assert_answer(&ask(&ModelApi::sequence([Reply::raw(steps)]), "local"), "Yes.");
    }
}
