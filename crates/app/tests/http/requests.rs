//! What goes over the wire.

use deliberation_testkit::{ModelApi, Reply, Value, json};

use crate::{ask, ask_with, assert_answer, assert_failure, home, seat};

fn messages() -> Value {
    json!([{ "role": "system", "content": "Be brief." }, { "role": "user", "content": "Is it safe?" }])
}

#[test]
fn each_vendor_gets_its_own_dialect() {
    let usage = json!({ "include_usage": true });
    let chat = |effort| json!({ "max_tokens": 900, "reasoning_effort": effort, "stream_options": usage, "messages": messages() });
    let responses = |effort| json!({ "max_output_tokens": 900, "reasoning": { "effort": effort }, "store": false, "input": messages() });
    let rows = [
        (
            "openrouter",
            "chat",
            json!({
                "max_tokens": 900, "reasoning": { "effort": "max" }, "stream_options": usage, "messages": messages(),
                "plugins": [{ "id": "context-compression", "enabled": false }],
            }),
        ),
        (
            "openai",
            "chat",
            json!({ "max_completion_tokens": 900, "reasoning_effort": "max", "stream_options": usage, "messages": messages() }),
        ),
        ("google", "chat", chat("high")),
        ("ollama", "chat", chat("max")),
        ("local", "chat", chat("high")),
        ("openai", "responses", responses("max")),
        ("xai", "responses", responses("xhigh")),
        (
            "anthropic",
            "messages",
            json!({
                "max_tokens": 900, "thinking": { "type": "adaptive" }, "output_config": { "effort": "max" },
                "system": "Be brief.", "messages": [messages()[1]],
            }),
        ),
    ];
    for (vendor, format, mut expected) in rows {
        let api = ModelApi::answering("Yes.");
        let settings = json!({ "api": format, "reasoningEffort": "max", "temperature": 0.5, "maxOutputTokens": 900 });
        assert_answer(&ask_with(&api, vendor, settings), "Yes.");
        (expected["model"], expected["stream"], expected["temperature"]) =
            (json!("maker/model"), json!(true), json!(0.5));
        let request = api.only_request();
        assert_eq!(request.body, expected, "{vendor}");
        assert_eq!(request.path, format!("/v1/{}", format.replace("chat", "chat/completions")));
        assert_eq!(request.header("http-referer"), None);
        assert_eq!(request.header("anthropic-version"), (vendor == "anthropic").then_some("2023-06-01"));
    }
}

#[test]
fn only_what_the_user_set_is_sent() {
    for (vendor, fields) in [
        ("local", ["messages", "model", "stream", "stream_options"].as_slice()),
        ("xai", &["input", "model", "store", "stream"]),
        ("anthropic", &["max_tokens", "messages", "model", "stream", "system"]),
    ] {
        let api = ModelApi::answering("Yes.");
        ask(&api, vendor);
        let mut sent: Vec<_> = api.only_request().body.as_object().unwrap().keys().cloned().collect();
        sent.sort();
        assert_eq!(sent, fields);
    }
}

fn efforts_sent(api: &ModelApi) -> Value {
    let places = ["/reasoning_effort", "/reasoning/effort", "/output_config/effort"];
    api.requests().iter().map(|request| places.iter().find_map(|place| request.body.pointer(place)).cloned()).collect()
}

#[test]
fn an_effort_that_the_api_lacks_becomes_its_nearest() {
    for (vendor, wanted, sent) in [
        ("openrouter", "none", json!("none")),
        ("xai", "none", Value::Null),
        ("anthropic", "none", json!("low")),
        ("ollama", "minimal", json!("low")),
        ("ollama", "xhigh", json!("high")),
    ] {
        let api = ModelApi::answering("Yes.");
        let result = ask_with(&api, vendor, json!({ "reasoningEffort": wanted }));
        assert_eq!((efforts_sent(&api), &result["reasoningEffort"]), (json!([sent]), &sent), "{vendor}");
    }
}

#[test]
fn an_effort_that_the_model_lacks_becomes_its_nearest() {
    let unsupported = |effort| {
        format!(
            "reasoning.effort: '{effort}' is not supported with 'codex-max'. Supported values are: 'none', 'low', 'medium', 'high', and 'xhigh'."
        )
    };
    for (vendor, complaint, sent) in [
        ("openai", unsupported("max"), ["max", "xhigh"]),
        ("openai", unsupported("minimal"), ["minimal", "low"]),
        ("anthropic", "No effort level 'xhigh'. Supported levels: high, low, max, medium.".into(), ["xhigh", "high"]),
        ("google", "Budget 0 is invalid. This model only works in thinking mode.".into(), ["none", "low"]),
    ] {
        let api = ModelApi::sequence([Reply::error(400, "invalid_request_error", &complaint), Reply::text("Yes.")]);
        let result = ask_with(&api, vendor, json!({ "reasoningEffort": sent[0] }));
        assert_answer(&result, "Yes.");
        assert_eq!((efforts_sent(&api), &result["reasoningEffort"]), (json!(sent), &json!(sent[1])), "{vendor}");
    }
}

#[test]
fn a_model_that_takes_no_effort_is_asked_again_without() {
    for sent in [json!(["high", null]), json!(["max", "high", null])] {
        let api = ModelApi::start(|request| match request.body["reasoning_effort"] {
            Value::Null => Reply::text("Yes."),
            _ => Reply::error(400, "invalid_request_error", "\"tiny\" does not support thinking"),
        });
        let result = ask_with(&api, "ollama", json!({ "reasoningEffort": sent[0] }));
        assert_answer(&result, "Yes.");
        assert_eq!((efforts_sent(&api), &result["reasoningEffort"]), (sent, &Value::Null));
        assert_eq!(result["notes"], json!(["takes no reasoning effort: ran at its default"]));
    }
}

#[test]
fn openrouter_gets_a_bearer_token_in_every_format() {
    let (api, home) = (ModelApi::answering("Yes."), home().env("KEY", "dummy"));
    seat(&home, &api, "openrouter", json!({ "api": "messages", "apiKeyEnv": "KEY" }));
    crate::first_result(&home, "Is it safe?");
    let request = api.only_request();
    assert_eq!((request.header("authorization"), request.header("x-api-key")), (Some("Bearer dummy"), None));
}

#[test]
fn our_output_cap_gives_way_to_the_models_but_the_users_does_not() {
    for (complaint, cap) in [
        ("max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens", 32_000),
        ("input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000, decrease it", 50_000),
    ] {
        let rejection = Reply::error(400, "invalid_request_error", complaint);
        let api = ModelApi::sequence([rejection.clone(), Reply::text("Yes.")]);
        assert_answer(&ask(&api, "anthropic"), "Yes.");
        let caps: Vec<_> = api.requests().iter().map(|request| request.body["max_tokens"].clone()).collect();
        assert_eq!(caps, [64_000, cap]);

        let api = ModelApi::sequence([rejection]);
        assert_eq!(ask_with(&api, "anthropic", json!({ "maxOutputTokens": 64_000 }))["isError"], true);
        api.only_request();
    }
}

#[test]
fn redirects_are_not_followed() {
    let elsewhere = ModelApi::answering("Yes.");
    let moved = Reply::body(307, "text/plain", "").header("location", &format!("{}/messages", elsewhere.base()));
    let api = ModelApi::sequence([moved]);
    assert_failure(&ask(&api, "anthropic"), "config", "HTTP 307");
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn f30_a_local_server_is_never_reached_through_a_proxy() {
    let (api, proxy) = (ModelApi::answering("Direct."), ModelApi::answering("Proxied."));
    let home = home().env("HTTP_PROXY", proxy.url()).env("http_proxy", proxy.url()).env("ALL_PROXY", proxy.url());
    seat(&home, &api, "local", json!({}));
    assert_answer(&crate::first_result(&home, "Is it safe?"), "Direct.");
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn one_connection_serves_many_calls() {
    for vendor in crate::FORMATS {
        let (api, home) = (ModelApi::answering("Yes."), home());
        seat(&home, &api, vendor, json!({}));
        let mut client = home.mcp();
        for _ in 0..5 {
            assert_answer(&client.call("ask-all", json!({ "prompt": "Is it safe?" })).json["results"][0], "Yes.");
        }
        assert_eq!(api.connections(), 1, "{vendor}");
    }
}

#[test]
fn claude_is_asked_to_cache_under_openrouters_aliases_too() {
    for (model, caches) in [("anthropic/claude-x", true), ("~anthropic/claude-opus-latest", true), ("a/b", false)] {
        let (api, home) = (ModelApi::answering("Yes."), home());
        seat(&home, &api, "openrouter", json!({ "model": model }));
        home.run(&["ask", "--explore", "Is it safe?"]).success();
        assert_eq!(api.only_request().body["cache_control"].is_object(), caches, "{model}");
    }
}
