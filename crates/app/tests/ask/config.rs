use deliberation_testkit::{ModelApi, json};

use crate::*;

const BUILT_INS_OFF: &str = r#""codex": {"enabled": false}, "gemini": {"enabled": false}, "grok": {"enabled": false}"#;

/// Grok is the seat that these tests must keep text from: keyed, and pointed at `api`.
fn home_with_grok(api: &ModelApi) -> Home {
    empty_home().env("XAI_API_BASE", api.base()).env("XAI_API_KEY", "dummy-xai")
}

#[test]
fn f32_comments_commas_and_encodings_change_nothing() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_grok(&api);
    let record = api.model("local", "модель");
    let text =
        format!("// mine\n{{\n\"providers\": {{{BUILT_INS_OFF},}},\n/* one */ \"models\": {{\"a\": {record},}},\n}}\n");
    for saved in as_users_save_it(&text) {
        home.write(home.config_file(), saved);
        let result = home.run(&["ask", "--json", "Q"]).success().json();
        assert_eq!((column(&result["results"], "model"), &result["warnings"]), (vec![json!("модель")], &json!([])));
    }
}

#[test]
fn f32_a_broken_file_sends_nothing_and_gives_line_and_column() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_grok(&api);
    for (text, place) in [
        ("{\n  \"version\": 1\n  \"models\": {}\n}", "line 2, column 15"),
        ("{\n  \"routing\": {\"maxFanout\": 0}\n}", "line 2, column 28"),
        ("{\"version\": 2}", "line 1, column 13"),
        ("{\"providres\": {}}", "line 1, column 2"),
        ("{\"providers\": {},\n\"providers\": {}}", "line 2, column 1"),
        ("{\"providers\": []}", "line 1, column 15"),
        ("{“version”: 1}", "line 1, column 2"),
        ("{\"grok\": {\"enabled\": false}}", "line 1, column 2"),
        ("{\"providers\": {\"defaults\": {\"enabled\": false}}}", "line 1, column 29"),
        ("[]", "line 1, column 1"),
        ("", "line 1, column 1"),
    ] {
        home.config(text);
        let output = home.run(&["ask", "-m", "grok", "Q"]);
        assert_eq!(output.code, Some(2), "{text}");
        assert_has(output.stderr, &["config.json", place]);
        let result = home.mcp().call("ask-grok", prompt("Q"));
        assert!(result.is_error);
        assert_has(&result.json["error"], &[place]);
    }
    assert!(api.all_requests().is_empty());
}

#[test]
fn f32_a_slip_in_disabling_a_provider_still_disables_it() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_grok(&api);
    for (providers, named) in [
        (json!({ "grok": { "enable": false } }), "the nearest is `enabled`"),
        (json!({ "grok": { "disabled": true } }), "the nearest is `enabled`"),
        (json!({ "grok": { "enabled": "false" } }), "true or false"),
        (json!({ "grok": { "off": true } }), "the nearest is `enabled`"),
        (json!({ "grok": { "options": { "baseURL": "http://localhost:1" } } }), "goes in `apiBase`"),
        (json!({ "xai": { "enabled": false } }), "[]"),
        (json!({ "grok": false }), "an object"),
        (json!({ "Grok": { "enabled": false } }), "the nearest is `grok`"),
        (json!({ "grok": { "api_base": "http://127.0.0.1:1" } }), "the nearest is `apiBase`"),
    ] {
        home.config(json!({ "providers": providers }));
        let result = home.run(&["ask", "--json", "Q"]).json();
        assert_eq!(column(&result["results"], "provider"), ["codex", "gemini"]);
        assert_has(&result["warnings"], &[named]);
    }
    assert!(api.all_requests().is_empty());
}

#[test]
fn f32_a_slip_in_sessions_stores_no_text() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    configure(&home, "sesions", json!({ "persist": false }));
    assert_has(home.run(&["ask", "private words"]).success().stderr, &["`sesions`", "the nearest is `sessions`"]);
    assert_lacks(stored_bytes(&home), &["private words"]);
}

#[test]
fn f30_local_stays_local_and_inherits_no_key() {
    let (remote, local) = (ModelApi::answering("Remote."), ModelApi::answering("Local."));
    let home = empty_home().env("OPENROUTER_API_KEY", "dummy-router");
    let record = |key: &str| json!({ "provider": "openrouter", "model": "m", key: local.base() });
    home.config_models(json!({ "own": record("apiBase"), "slip": record("apibase"), "synonym": record("baseURL") }));
    let off = json!({ "enabled": false });
    let openrouter = json!({ "apiBase": remote.base(), "allowRawModel": true });
    configure(&home, "providers", json!({ "codex": off, "gemini": off, "grok": off, "openrouter": openrouter }));

    assert_eq!(column(&home.run(&["ask", "--json", "Q"]).success().json()["results"], "text"), ["Local."]);
    assert_eq!(local.only_request().header("authorization"), None);
    for seat in ["openrouter:slip", "synonym", "openrouter:onw"] {
        assert_eq!(home.run(&["ask", "-m", seat, "Q"]).code, Some(2), "{seat}");
    }
    assert!(remote.all_requests().is_empty());
    home.run(&["ask", "-m", "openrouter:acme/any", "Q"]).success();
    assert_eq!(remote.only_request().model(), "acme/any");
}

#[test]
fn f31_key_variables_and_defaults_are_honoured() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_grok(&api).env("OPENROUTER_API_KEY", "usual").env("MY_ROUTER", "mine").env("MY_XAI", "mine-x");
    let defaults = json!({ "temperature": 0.3, "reasoningEffort": "medium" });
    home.config(json!({
        "providers": {
            "grok": { "apiKeyEnv": "MY_XAI" },
            "openrouter": { "apiBase": api.base(), "apiKeyEnv": "MY_ROUTER", "defaultModel": "a/b", "defaults": defaults },
        },
    }));
    let mut mcp = home.mcp();
    mcp.call("ask-openrouter", prompt("Q"));
    mcp.call("ask-grok", prompt("Q"));
    let requests = api.requests();
    assert_eq!(
        requests.iter().map(|r| r.header("authorization").unwrap()).collect::<Vec<_>>(),
        ["Bearer mine", "Bearer mine-x"]
    );
    assert_eq!(
        (&requests[0].body["temperature"], &requests[0].body["reasoning"]["effort"]),
        (&json!(0.3), &json!("medium"))
    );
}

#[test]
fn f33_disabled_means_disabled_and_an_empty_panel_is_an_error() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_grok(&api);
    let openrouter = json!({ "enabled": false, "apiBase": api.base(), "defaultModel": "a/b", "allowRawModel": true });
    let record = api.model("openrouter", "a/b");
    home.config(format!(
        r#"{{"providers": {{{BUILT_INS_OFF}, "openrouter": {openrouter}}}, "models": {{"a": {record}}}}}"#
    ));
    let mut mcp = home.mcp();
    for tool in ["ask-gpt", "ask-gemini", "ask-grok", "ask-openrouter", "ask-all", "architect", "ask-one"] {
        let result = mcp.call(tool, json!({ "prompt": "Q", "provider": "openrouter:a" }));
        assert!(result.is_error, "{tool}");
        assert_has(&result.json["error"], &["enabled` is false"]);
    }
    for unnamed in ["claude", "openai", "openrouter:x/y", "xai:grok-4.5"] {
        assert!(mcp.call("ask-one", json!({ "prompt": "Q", "provider": unnamed })).json["error"].is_string());
    }
    assert!(api.all_requests().is_empty());
}

#[test]
fn f34_orientation_attaches_overview_files_only_when_on_and_nothing_else_is_attached() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    for name in ["AGENTS.md", "README.md", "go.mod", "a.py"] {
        home.write(name, format!("text of {name}"));
    }
    home.run(&["ask", "Q"]).success();
    configure(&home, "orientation", json!({ "enabled": true, "maxFiles": 2 }));
    home.run(&["ask", "Q"]).success();
    home.run(&["ask", "-f", "a.py", "Q"]).success();
    let sent: Vec<String> = api.requests().iter().map(|request| request.all_text()).collect();
    assert_lacks(&sent[0], &["text of"]);
    assert_has(&sent[1], &["text of AGENTS.md", "text of README.md"]);
    assert_lacks(&sent[1], &["go.mod"]);
    assert_lacks(&sent[2], &["README.md"]);
}

#[test]
fn f35_a_running_server_follows_every_edit() {
    let (first, second) = (ModelApi::answering("First."), ModelApi::start(|_| deliberation_testkit::Reply::hang()));
    let home = empty_home();
    let point_at = |api: &ModelApi, timeout: u32| {
        home.config(json!({ "providers": { "openrouter": { "apiBase": api.base(), "defaultModel": "a/b", "timeout": timeout } } }));
    };
    point_at(&first, 100_000);
    let mut mcp = home.mcp();
    assert_eq!(mcp.call("ask-openrouter", prompt("Q")).json["result"]["text"], "First.");
    point_at(&second, 200);
    assert_eq!(mcp.call("ask-openrouter", prompt("Q")).json["result"]["errorKind"], "timeout");
    home.config("{");
    assert!(mcp.call("ask-openrouter", prompt("Q")).is_error);
    assert_eq!(first.requests().len(), 1);
}

#[test]
fn with_no_file_a_key_in_the_environment_makes_the_panel() {
    let api = ModelApi::answering("Fine.");
    let home = empty_home().env("OPENAI_API_KEY", "dummy-openai").env("OPENAI_BASE_URL", api.base());
    assert_eq!(column(&home.run(&["ask", "--json", "Q"]).success().json()["results"], "provider"), ["openai"]);
    assert_eq!(api.only_request().header("authorization"), Some("Bearer dummy-openai"));

    // A built-in seat comes first, and then a mere key spends nothing.
    let home = home.env("XAI_API_BASE", api.base()).env("XAI_API_KEY", "dummy-xai");
    assert_eq!(home.run(&["panel", "--json"]).success().json()["providers"], json!(["grok"]));
}

#[test]
fn the_published_schema_is_the_generated_one() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/config.schema.json");
    let generated = format!("{:#}\n", deliberation_core::config::schema());
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generated, "run the tests with UPDATE_GENERATED=1");
}

#[test]
fn f32_a_named_file_that_is_missing_sends_nothing_until_setup_writes_it() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_grok(&api).with_git().env("DELIBERATION_CONFIG", "~/mine.json");
    home.write("a.py", "one");
    for command in [&["ask", "Q"][..], &["consensus", "P"], &["review"], &["council", "ask", "Q"], &["doctor"]] {
        let output = home.run(command);
        assert_ne!(output.code, Some(0), "{command:?}");
        assert_has(output.stdout + &output.stderr, &["DELIBERATION_CONFIG", "mine.json"]);
    }
    assert_has(home.mcp().call("ask-grok", prompt("Q")).json, &["mine.json"]);
    assert!(api.all_requests().is_empty());

    home.run(&["setup", "--yes"]).success();
    assert_eq!(column(&home.run(&["ask", "--json", "Q"]).success().json()["results"], "provider"), ["grok"]);
}
