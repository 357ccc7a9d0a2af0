//! Scripted servers on the usual ports, addresses that must lead nowhere, and waits too long for the quick tests.

use std::time::Duration;

use deliberation_testkit::{ModelApi, Reply, Value, json};

use crate::server::take_ports;
use crate::{EASY, ask, discovered, home};

fn serving(port: u16, models: Value) -> ModelApi {
    let api = ModelApi::on_port(port, |_| Reply::text("Paris."));
    api.route("/v1/models", Reply::json(200, json!({ "object": "list", "data": models })));
    api
}

#[test]
#[ignore = "needs a network of its own"]
fn each_server_gives_one_model_that_chats_on_this_machine() {
    let _ports = take_ports();
    let _ollama =
        serving(11434, json!([{ "id": "nomic-embed-text" }, { "id": "big:120b-cloud" }, { "id": "qwen3:8b" }]));
    let studio = serving(1234, json!([{ "id": "e5" }, { "id": "on-disk" }, { "id": "loaded" }]));
    let details = json!([
        { "key": "e5", "type": "embedding", "loaded_instances": [{ "config": { "context_length": 512 } }] },
        { "key": "loaded", "type": "llm", "loaded_instances": [{ "config": { "context_length": 4096 } }] },
    ]);
    studio.route("/api/v1/models", Reply::json(200, json!({ "models": details })));
    let _vllm = serving(8000, json!([{ "id": "Qwen/Qwen3-32B", "max_model_len": 32768 }]));
    let moved = serving(0, json!([{ "id": "gemma3" }]));
    assert_eq!(
        discovered(&home().env("OLLAMA_HOST", moved.url())),
        json!([
            ["ollama:gemma3", null],
            ["ollama:qwen3:8b", null],
            ["local:loaded", 4096],
            ["local:Qwen/Qwen3-32B", 32768]
        ])
    );
}

#[test]
#[ignore = "needs a network of its own"]
fn other_programs_on_those_ports_are_sent_no_prompt() {
    let _ports = take_ports();
    let replies = [
        (8080, Reply::body(200, "text/html", "<html></html>")),
        (8000, Reply::json(200, json!({ "data": [{ "id": "sedan" }] }))),
        (1234, Reply::hang()),
    ];
    let servers = replies.map(|(port, reply)| {
        let api = ModelApi::on_port(port, |_| Reply::text("Paris."));
        api.route("", reply);
        api
    });
    let output = home().run(&["ask", EASY]);
    assert!(output.code == Some(2) && output.stderr.contains("Ollama"), "{output:#?}");
    for server in &servers {
        let methods: Vec<_> = server.all_requests().iter().map(|request| request.method.clone()).collect();
        assert_eq!(methods, ["GET"]);
    }
}

#[test]
#[ignore = "needs a network of its own"]
fn a_server_that_is_down_is_named() {
    let (_ports, home) = (take_ports(), home());
    home.config_models(json!({ "down": { "provider": "ollama", "model": "tiny" } }));
    let result = ask(&home, EASY);
    assert_eq!(result["errorKind"], "network");
    assert!(result["message"].as_str().unwrap().starts_with("cannot reach 127.0.0.1:11434"), "{result:#}");
}

#[test]
#[ignore = "needs a network of its own"]
fn another_host_is_reached_through_the_proxy_unless_it_is_exempt() {
    let (_ports, proxy) = (take_ports(), ModelApi::answering("Proxied."));
    for (exempt, kind) in [("other.invalid", json!(null)), ("models.invalid", json!("network"))] {
        let home = home().env("http_proxy", proxy.url()).env("NO_PROXY", exempt);
        home.config_models(
            json!({ "far": { "provider": "local", "model": "m", "apiBase": "http://models.invalid/v1" } }),
        );
        assert_eq!(ask(&home, EASY)["errorKind"], kind);
    }
    assert_eq!(proxy.only_request().path, "http://models.invalid/v1/chat/completions");
}

#[test]
#[ignore = "takes over a minute"]
fn u15_f41_a_minute_of_silence_is_not_cut_off() {
    let (silence, answer) = (Duration::from_secs(65), Reply::text("It is Paris."));
    let (api, home) = (ModelApi::sequence([answer.clone().stall(silence), answer.delay(silence)]), home());
    home.config_models(json!({ "one": api.model("xai", "m"), "two": api.model("openrouter", "m") }));
    let results = home.run(&["ask", "--json", EASY]).json()["results"].take();
    assert_eq!([&results[0]["status"], &results[1]["status"]], ["complete"; 2], "{results:#}");
    assert_eq!(api.requests().len(), 2);
}
