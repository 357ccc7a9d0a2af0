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
