//! At a cap the model answers with what it has.

use super::*;

/// Reads for as long as it may.
fn glutton(cost: f64) -> ModelApi {
    ModelApi::start(move |request| match request.body.get("tool_choice") {
        None => Reply::tools([read("a.txt")]).cost(cost),
        Some(_) => Reply::text("So far so good.").cost(cost),
    })
}

fn home_with_file(api: &ModelApi, vendor: &str) -> Home {
    let home = seated(api, vendor);
    home.write("a.txt", "a line of text\n".repeat(100));
    home
}

#[test]
fn each_turn_extends_the_last_request_byte_for_byte_up_to_the_cap_on_steps() {
    for vendor in FORMATS {
        let api = glutton(0.0);
        let home = home_with_file(&api, vendor);
        configure(&home, "explore", json!({ "maxSteps": 3 }));
        let result = ask(&home, &["--explore"]);
        assert_eq!(result["status"], "complete", "{result:#}");
        assert_has(&result["notes"], &["cap on steps"]);
        let requests = api.requests();
        assert_eq!(requests.len(), 4);
        for pair in requests.windows(2) {
            assert!(pair[1].raw_body.starts_with(pair[0].raw_body.strip_suffix(b"]}").unwrap()), "{vendor}");
        }
    }
}

#[test]
fn bytes_are_capped() {
    let api = glutton(0.0);
    let home = home_with_file(&api, "openrouter");
    configure(&home, "explore", json!({ "maxBytes": 2500 }));
    assert_has(&ask(&home, &["--explore"])["notes"], &["cap on bytes"]);
    assert_eq!(api.requests().pop().unwrap().tool_results().concat().matches("a line").count(), 140);
}

#[test]
fn the_answer_comes_before_the_cap_on_cost_is_passed() {
    let api = glutton(0.21875);
    let result = ask(&home_with_file(&api, "openrouter"), &["--explore"]);
    assert_has(&result["notes"], &["cap on cost"]);
    assert_eq!(result["cost"], json!({ "kind": "billed", "usd": 0.875 }));
}

#[test]
fn a_model_that_never_stops_calling_fails() {
    let api = ModelApi::sequence([Reply::tools([read("a.txt")])]);
    let home = home_with_file(&api, "openrouter");
    configure(&home, "explore", json!({ "maxSteps": 1 }));
    assert_eq!(ask(&home, &["--explore"])["status"], "failed");
    let requests = api.requests();
    assert_eq!((requests.len(), requests[2].body.get("tools")), (3, None));
    assert_has(&requests[2].tool_results()[1], &["Refused", "tools are now closed"]);
}

#[test]
fn a_result_that_overflows_the_context_is_taken_back() {
    let api = ModelApi::start(|request| match request.tool_results().first() {
        None => Reply::tools([read("a.txt")]),
        Some(result) if result.contains("a line") => Reply::error(400, "context_length_exceeded", "too long"),
        Some(_) => Reply::text("I could not read it."),
    });
    let result = ask(&home_with_file(&api, "openrouter"), &["--explore"]);
    assert_eq!((&result["status"], &result["opened"]), (&json!("complete"), &Value::Null));
    assert_has(&result["notes"], &["cap on context"]);
}

#[test]
fn a_fault_in_a_later_turn_repeats_only_that_turn() {
    let api =
        ModelApi::sequence([Reply::tools([read("a.txt")]), Reply::error(503, "busy", "busy"), Reply::text("Done.")]);
    assert_eq!(ask(&home_with_file(&api, "anthropic"), &["--explore"])["text"], "Done.");
    let requests = api.requests();
    assert_eq!((requests.len(), &requests[1].body), (3, &requests[2].body));
}

#[test]
fn a_model_without_tool_support_gets_the_packet_alone() {
    for (status, message) in [
        (404, "No endpoints found that support tool use."),
        (400, "registry.example/library/tiny:latest does not support tools"),
        (500, "tools param requires --jinja flag"),
        (400, "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"),
    ] {
        let api = ModelApi::start(move |request| match request.body.get("tools") {
            Some(_) => Reply::error(status, "error", message),
            None => Reply::text("Fine."),
        });
        let result = ask(&seated(&api, "openrouter"), &["--explore"]);
        assert_eq!(result["notes"], json!(["no tool support: got the packet alone"]), "{result:#}");
        assert_eq!((&result["text"], api.requests().len()), (&json!("Fine."), 2));
    }
}

#[test]
fn a_packet_that_fits_only_without_the_tools_goes_alone() {
    let api = ModelApi::sequence([Reply::error(400, "context_length_exceeded", "too long"), Reply::text("Fine.")]);
    assert_has(&ask(&seated(&api, "openrouter"), &["--explore"])["notes"], &["no room in its context"]);
    assert_eq!(api.requests()[1].body.get("tools"), None);
}

#[test]
fn a_slow_model_is_told_to_answer_while_there_is_time() {
    let slow = Reply::tools([read("a.txt")]).delay(std::time::Duration::from_secs(4));
    let api = ModelApi::sequence([slow, Reply::text("Done.")]);
    let home = home_with_file(&api, "openrouter");
    configure(&home, "providers", json!({ "openrouter": { "timeout": 11_000 } }));
    assert_has(&ask(&home, &["--explore", "-m", "seat"])["notes"], &["cap on time"]);
}
