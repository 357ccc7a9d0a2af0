//! Schemas, cache keys and phases, checked on the provider itself.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use deliberation_core::outcome::{FailureKind, Outcome, Phase};
use deliberation_core::request::{ReplySchema, Request, Turn};
use deliberation_core::seat::{KeySource, Route, Seat};
use deliberation_core::vendors::Vendor;
use deliberation_providers::{Call, Providers};
use deliberation_testkit::{ModelApi, Reply, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

async fn call(api: &ModelApi, vendor: Vendor, request: Request, on_phase: &(dyn Fn(Phase) + Send + Sync)) -> Outcome {
    let seat = Seat {
        name: "seat".into(),
        vendor,
        model: Some("model".into()),
        configured_family: None,
        route: Route::Http { base: api.base(), format: vendor.api().unwrap().format },
        key: KeySource::None,
        effort: None,
        temperature: None,
        max_output_tokens: None,
        context_tokens: None,
        timeout: Duration::from_secs(600),
    };
    let providers = Providers::new(&Arc::default());
    let (deadline, cancel) = (Instant::now() + seat.timeout, CancellationToken::new());
    providers.call(Call { seat: &seat, request: &request, deadline, cancel: &cancel, on_phase }).await
}

fn follow_up() -> Request {
    Request {
        turns: vec![Turn::user("one"), Turn::assistant("two"), Turn::user("three")],
        reply_schema: Some(Arc::new(ReplySchema { name: "vote", schema: json!({ "type": "object" }) })),
        cache_key: Some("thread".into()),
        ..Request::default()
    }
}

#[tokio::test]
async fn a_schema_and_a_cache_key_take_each_formats_shape() {
    for (vendor, schema, cache, cache_value) in [
        (Vendor::OpenRouter, "/response_format/json_schema/schema", "session_id", json!("thread")),
        (Vendor::Xai, "/text/format/schema", "prompt_cache_key", json!("thread")),
        (Vendor::Anthropic, "/output_config/format/schema", "cache_control", json!({ "type": "ephemeral" })),
    ] {
        let api = ModelApi::answering("{}");
        assert_eq!(call(&api, vendor, follow_up(), &|_| {}).await.failure, None);
        let request = api.only_request();
        assert_eq!(request.body.pointer(schema), Some(&json!({ "type": "object" })));
        assert_eq!(request.body[cache], cache_value);
        assert_eq!(request.user_turns(), ["one", "three"]);
    }
}

#[tokio::test]
async fn a_rejected_schema_is_dropped_once() {
    let rejection = Reply::error(400, "invalid_request_error", "response_format is not supported");
    for (second, kind) in [(Reply::text("{}"), None), (rejection.clone(), Some(FailureKind::Unknown))] {
        let api = ModelApi::sequence([rejection.clone(), second]);
        assert_eq!(call(&api, Vendor::Local, follow_up(), &|_| {}).await.failure.map(|failure| failure.kind), kind);
        let asked: Vec<_> = api.requests().iter().map(|request| request.body["response_format"].is_object()).collect();
        assert_eq!(asked, [true, false]);
    }
}

#[tokio::test]
async fn u15_a_silence_changes_neither_the_phases_nor_the_answer() {
    for vendor in [Vendor::OpenRouter, Vendor::Xai, Vendor::Anthropic] {
        let api = ModelApi::sequence([Reply::text("It is safe.").thinking("Hm.").stall(Duration::from_secs(1))]);
        let phases = Mutex::new(Vec::new());
        let outcome = call(&api, vendor, follow_up(), &|phase| phases.lock().unwrap().push(phase)).await;
        assert_eq!((outcome.text.as_str(), outcome.failure), ("It is safe.", None));
        let mut phases = phases.into_inner().unwrap();
        phases.dedup();
        assert_eq!(phases, [Phase::Thinking, Phase::Writing]);
    }
}
