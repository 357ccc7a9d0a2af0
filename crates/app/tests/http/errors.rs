//! Every failure has its kind, the provider's reason and a fix.

use std::collections::BTreeSet;

use deliberation_testkit::{ModelApi, Reply, Value, json};

use crate::{FORMATS, ask, assert_answer, assert_failure, home};

#[test]
fn u19_three_faults_give_three_errors_and_the_good_answer_is_kept() {
    let api = ModelApi::start(|request| match request.model().parse() {
        Ok(status) => {
            Reply::json(status, json!({ "error": { "code": status, "message": format!("reason {status}") } }))
        }
        Err(_) => Reply::text("Yes."),
    });
    let home = home();
    home.config_models(["401", "402", "404", "good"].into_iter().map(|id| (id, api.model("openrouter", id))).collect());
    let results = home.run(&["ask", "--json", "Is it safe?"]).success().json()["results"].take();
    let mut fixes = BTreeSet::new();
    for (index, (status, kind)) in [(401, "auth"), (402, "quota"), (404, "model-not-found")].into_iter().enumerate() {
        assert_failure(&results[index], kind, &format!("reason {status}"));
        assert_eq!((&results[index]["httpStatus"], &results[index]["retryable"]), (&json!(status), &json!(false)));
        fixes.insert(results[index]["fix"].to_string());
    }
    assert_answer(&results[3], "Yes.");
    assert_eq!((fixes.len(), api.requests().len()), (3, 4));
}

#[test]
fn f19_the_body_decides_before_the_status() {
    let coded = |code: &str| json!({ "error": { "code": code, "message": "the reason" } });
    let worded = |words: &str| json!({ "type": "error", "error": { "type": "invalid_request_error", "message": format!("{words}: the reason") } });
    let typed = |kind: &str| json!({ "error": { "message": "Provider returned error", "metadata": { "error_type": kind, "raw": "the reason" } } });
    let google = |detail: Value| json!([{ "error": { "status": "RESOURCE_EXHAUSTED", "message": "the reason", "details": [detail] } }]);
    let rows = [
        (429, coded("insufficient_quota"), "quota"),
        (400, coded("context_length_exceeded"), "too-large"),
        (400, coded("cyber_policy"), "refused"),
        (429, coded("project_spend_limit_exceeded"), "quota"),
        (
            429,
            json!({ "error": { "type": "rate_limit_error", "message": "the reason", "details": { "error_code": "enforced_spend_limit_reached" } } }),
            "quota",
        ),
        (400, typed("string_too_long"), "too-large"),
        (400, typed("max_tokens_exceeded"), "truncated"),
        (403, worded("Request blocked: patterns detected"), "refused"),
        (
            403,
            json!({ "error": { "message": "the reason", "availability": { "code": "region_restricted" } } }),
            "model-not-found",
        ),
        (400, coded("model_not_found"), "model-not-found"),
        (400, coded("anything_else"), "unknown"),
        (400, worded("Your credit balance is too low"), "quota"),
        (400, worded("prompt is too long"), "too-large"),
        (400, worded("acme/x is not a valid model ID"), "model-not-found"),
        (403, typed("content_policy_violation"), "refused"),
        (
            400,
            json!({ "code": "Client specified an invalid argument", "error": "Incorrect API key: the reason" }),
            "auth",
        ),
        (400, google(json!({ "reason": "API_KEY_INVALID" })), "auth"),
        (429, google(json!({ "violations": [{ "quotaId": "GenerateRequestsPerDayPerProject" }] })), "quota"),
        (200, json!({ "error": { "code": 402, "message": "the reason" } }), "quota"),
        (200, json!({ "choices": [{ "error": { "code": "401", "message": "the reason" } }] }), "auth"),
    ];
    for (status, body, kind) in rows {
        let api = ModelApi::sequence([Reply::json(status, body)]);
        assert_failure(&ask(&api, "openrouter"), kind, "the reason");
        api.only_request();
    }
}

#[test]
fn f19_an_error_inside_a_stream_keeps_its_reason_and_the_text_before_it() {
    for vendor in FORMATS {
        let api = ModelApi::sequence([Reply::stream_error("So far", "overloaded_error", "Too busy")]);
        let result = ask(&api, vendor);
        assert_failure(&result, "upstream", "Too busy");
        assert_eq!(result["text"], "So far");
        api.only_request();
    }
}

#[test]
fn a_failed_response_that_would_fail_again_is_not_sent_again() {
    let failed = |code: &str, error_type: Option<&str>| {
        let error = json!({ "code": code, "message": "the reason" });
        json!({ "type": "response.failed", "response": { "status": "failed", "error": error, "error_type": error_type } })
    };
    for (frame, kind) in [
        (failed("bio_policy", None), "refused"),
        (failed("misalignment_policy_violation", None), "refused"),
        (failed("image_too_large", None), "unknown"),
        (failed("server_error", Some("authentication")), "auth"),
        (json!({ "type": "error", "status": 403, "error": { "message": "the reason" } }), "auth"),
        (json!({ "type": "error", "error": { "http_status": 404, "message": "the reason" } }), "model-not-found"),
    ] {
        let api = ModelApi::sequence([Reply::frames([frame])]);
        assert_failure(&ask(&api, "xai"), kind, "the reason");
        api.only_request();
    }
}

#[test]
fn a_delay_is_read_whole_from_the_body() {
    for (error, ms) in [
        (json!({ "code": 429, "message": "Please try again in 1m30s." }), 90_000),
        (json!({ "code": 429, "message": "Please retry after 86 seconds." }), 86_000),
        (json!({ "http_status": 429, "availability": { "retryable": true, "retry_after": 75 } }), 75_000),
    ] {
        let result = ask(&ModelApi::sequence([Reply::frames([json!({ "error": error })])]), "openrouter");
        assert_eq!((&result["errorKind"], &result["retryAfterMs"]), (&json!("rate-limit"), &json!(ms)));
    }
}

#[test]
fn f19_null_content_is_empty() {
    let body = json!({ "choices": [{ "message": { "content": null }, "finish_reason": "stop" }] });
    assert_failure(&ask(&ModelApi::sequence([Reply::json(200, body)]), "openrouter"), "empty", "without an answer");
}

#[test]
fn a_proxys_page_is_reduced_to_its_status() {
    let page = Reply::body(502, "text/html", format!("<html>{}</html>", "oops ".repeat(100_000)));
    let result = ask(&ModelApi::sequence([page.header("x-should-retry", "false")]), "openrouter");
    assert_eq!((&result["message"], &result["retryable"]), (&json!("HTTP 502: Bad Gateway"), &json!(false)));
}
