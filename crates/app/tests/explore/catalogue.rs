//! `models`, and what calls take from its copy of the catalogue.

use super::*;

fn catalogue() -> (ModelApi, Home) {
    catalogue_on(ModelApi::answering("Fine."))
}

fn catalogue_on(api: ModelApi) -> (ModelApi, Home) {
    let models = json!([
        {
            "id": "maker/big-2.5", "name": "Maker: Big", "context_length": 200_000, "supported_parameters": ["tools"],
            "pricing": { "prompt": "0.000002", "completion": "0.00001", "input_cache_write": "0.000003" },
            "architecture": { "input_modalities": ["image"] },
        },
        {
            "id": "maker/small", "context_length": 8000, "supported_parameters": [], "expiration_date": "2031-05-01",
            "pricing": { "prompt": "0", "completion": "0" }, "architecture": { "input_modalities": ["text"] },
        },
    ]);
    api.route("/models", Reply::json(200, json!({ "data": models })));
    let (home, off) = (empty_home(), json!({ "enabled": false }));
    let openrouter = json!({ "apiBase": api.base(), "allowRawModel": true });
    home.config(json!({ "providers": { "codex": off, "gemini": off, "grok": off, "openrouter": openrouter } }));
    (api, home)
}

fn found(home: &Home, arguments: &[&str]) -> Vec<Value> {
    column(&home.run(&[&["models", "--json"], arguments].concat()).success().json()["models"], "id")
}

#[test]
fn it_is_searched_by_words_abilities_context_and_price() {
    let (_api, home) = catalogue();
    assert_has(home.run(&["models"]).stdout, &["200000", "$2.00", "$10.00", "tools vision", "retires 2031-05-01"]);
    for filter in [&["BIG", "maker"][..], &["--tools"], &["--vision"], &["--min-context", "8001"]] {
        assert_eq!(found(&home, filter), ["maker/big-2.5"]);
    }
    assert_eq!(found(&home, &["--max-price", "1"]), ["maker/small"]);
}

#[test]
fn the_copy_serves_when_the_server_is_down_or_its_provider_disabled() {
    let (api, home) = catalogue();
    assert_has(home.run(&["models", "--offline"]).stderr, &["no copy is saved"]);
    found(&home, &[]);
    api.route("/models", Reply::json(503, json!({})));
    assert_has(home.run(&["models"]).success().stderr, &["this is the copy of"]);
    configure(&home, "providers", json!({ "openrouter": { "enabled": false, "apiBase": api.base() } }));
    assert_eq!((found(&home, &[]).len(), api.all_requests().len()), (2, 2));
}

#[test]
fn calls_take_price_context_and_abilities_from_the_copy_and_never_fetch() {
    let (api, home) = catalogue();
    let big = ["-m", "openrouter:maker/big-2.5"];
    assert_eq!(ask(&home, &big)["cost"]["kind"], "unknown");
    found(&home, &[]);
    assert_eq!(ask(&home, &big)["cost"], json!({ "kind": "estimated", "usd": 0.0025 }));
    let dry_run = home.run_with_stdin(&[&["ask", "--dry-run"], &big[..]].concat(), "word ".repeat(8000)).stdout;
    assert_has(dry_run, &["about $0.0200 to send", "context 200000"]);
    assert_has(&ask(&home, &["-m", "openrouter:maker/small", "--explore"])["notes"], &["no tool support"]);
    assert_eq!(api.all_requests().len(), api.requests().len() + 1);

    let elsewhere = ModelApi::answering("Fine.");
    home.config_models(json!({ "own": elsewhere.model("openrouter", "maker/big-2.5") }));
    assert_eq!(ask(&home, &[])["cost"]["kind"], "unknown");
}

#[test]
fn an_estimate_counts_cache_writes_in_every_format() {
    let details = json!({ "cache_write_tokens": 1_000_000 });
    let chat = json!({
        "choices": [{ "message": { "content": "Fine." }, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 1_000_000, "completion_tokens": 0, "prompt_tokens_details": details },
    });
    let responses = json!({
        "status": "completed", "output": [{ "type": "message", "content": [{ "type": "output_text", "text": "Fine." }] }],
        "usage": { "input_tokens": 1_000_000, "output_tokens": 0, "input_tokens_details": details },
    });
    let messages = json!({
        "content": [{ "type": "text", "text": "Fine." }], "stop_reason": "end_turn",
        "usage": { "input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 1_000_000 },
    });
    for (format, body) in [("chat", chat), ("responses", responses), ("messages", messages)] {
        let (api, home) = catalogue_on(ModelApi::sequence([Reply::json(200, body)]));
        home.run(&["models"]).success();
        let mut record = api.model("openrouter", "maker/big-2.5");
        record["api"] = json!(format);
        home.config_models(json!({ "seat": record }));
        assert_eq!(ask(&home, &[])["cost"], json!({ "kind": "estimated", "usd": 3.0 }), "{format}");
    }
}

#[test]
fn adding_keeps_comments_and_line_endings_and_gives_a_seat() {
    let (api, home) = catalogue();
    let provider = format!("\"providers\": {{ \"openrouter\": {{ \"apiBase\": \"{}\" }} }}", api.base());
    home.config(format!("// Mine\r\n{{\r\n  {provider}, // why\r\n}}\r\n"));
    home.run(&["models", "add", "maker/big-2.5"]).success();
    let text = std::fs::read_to_string(home.config_file()).unwrap();
    assert_has(&text, &["// Mine\r\n", "// why\r\n"]);
    assert_lacks(text.replace("\r\n", ""), &["\n"]);
    assert_eq!(ask(&home, &["-m", "big-2-5"])["model"], "maker/big-2.5");

    for (arguments, cause) in [
        (&["maker/big-2.5"][..], "--id"),
        (&["maker/smal"], "`maker/small`"),
        (&["maker/small", "--id", "Bad Id"], "lower-case"),
    ] {
        assert_has(home.run(&[&["models", "add"], arguments].concat()).stderr, &["error", cause]);
        assert_eq!(std::fs::read_to_string(home.config_file()).unwrap(), text);
    }
}

#[test]
fn a_first_config_seats_nothing_that_was_not_there() {
    let home = empty_home().env("ANTHROPIC_API_KEY", "dummy").env("XAI_API_KEY", "dummy");
    home.run(&["models", "add", "claude-x", "--provider", "anthropic"]).success();
    assert_eq!(home.run(&["panel", "--json"]).json()["providers"], json!(["grok", "anthropic:claude-x"]));
}

#[test]
fn a_first_config_keeps_the_seats_that_were_found_by_their_keys() {
    let home = empty_home().env("ANTHROPIC_API_KEY", "dummy").env("OPENAI_API_KEY", "dummy");
    let panel = || home.run(&["panel", "--json"]).json()["providers"].as_array().unwrap().clone();
    let found = panel();
    home.run(&["models", "add", "claude-x", "--provider", "anthropic"]).success();
    assert_eq!((found.len(), panel()), (2, [found, vec![json!("anthropic:claude-x")]].concat()));
}
