use deliberation_testkit::{Format, ModelApi, Reply, Value, json};

use crate::server::Server;
use crate::{EASY, ask, assert_paris, discovered, home, too_long};

fn record() -> Value {
    json!({ "provider": "local", "model": "tiny", "apiBase": "http://127.0.0.1:8080/v1", "maxOutputTokens": 200 })
}

#[test]
#[ignore = "needs llama-server"]
fn it_is_found_and_asked_with_no_config() {
    let home = home();
    let _server = Server::llama(&home);
    assert_eq!(discovered(&home), json!([["local:tiny.gguf", 2048]]));
    assert_paris(&ask(&home, EASY));
    home.run(&["doctor"]).success();
}

#[test]
#[ignore = "needs llama-server"]
fn each_format_reads_its_answers_cut_offs_and_overflows() {
    let home = home();
    let _server = Server::llama(&home);
    for format in ["chat", "responses", "messages"] {
        let mut record = record();
        record["api"] = json!(format);
        home.config_models(json!({ "tiny": record }));
        assert_paris(&ask(&home, EASY));

        let overflow = ask(&home, &too_long());
        assert!(overflow["errorKind"] == "too-large" && overflow["httpStatus"] == 400, "{format}: {overflow:#}");

        record["maxOutputTokens"] = json!(2);
        home.config_models(json!({ "tiny": record }));
        let cut_off = ask(&home, "Tell a long story.");
        assert!(cut_off["status"] == "truncated" && cut_off["text"] != "", "{format}: {cut_off:#}");
    }
}

#[test]
#[ignore = "needs llama-server, codex and claude"]
fn one_ask_is_answered_by_codex_claude_code_and_llama_server() {
    let api = ModelApi::start(|request| match request.format() {
        Some(Format::Responses) => Reply::text("Codex says Paris."),
        _ => Reply::text("Claude says Paris."),
    });
    let home = home().with_git().env("MOCK_KEY", "dummy-key");
    let _server = Server::llama(&home);
    // Codex starts through a Node script.
    for program in ["codex", "claude", "node"] {
        home.link_real_program(program);
    }
    let agent = json!({ "apiBase": api.base(), "apiKeyEnv": "MOCK_KEY" });
    let off = json!({ "enabled": false });
    home.config(json!({
        "providers": { "codex": agent, "claude": agent, "gemini": off, "grok": off },
        "models": { "tiny": record() },
    }));

    let results = home.run(&["ask", "--json", EASY]).success().json()["results"].take();
    let seats: Vec<_> = results.as_array().unwrap().iter().map(|result| &result["provider"]).collect();
    assert_eq!(seats, ["codex", "claude", "local:tiny"]);
    assert_eq!([&results[0]["text"], &results[1]["text"]], ["Codex says Paris.", "Claude says Paris."], "{results:#}");
    results.as_array().unwrap().iter().for_each(assert_paris);
    assert!(api.requests().iter().all(|request| request.all_text().contains(EASY)));
}
