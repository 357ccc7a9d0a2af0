//! What `setup` writes, and when it asks.

use std::os::unix::fs::PermissionsExt;

use crate::*;

#[test]
fn every_host_is_registered_once_and_left_without_a_trace() {
    let home = user();
    let before = snapshot(&home);
    let all = HOSTS.map(|(name, ..)| name).join(" ");
    let said = run(&home, &format!("setup --yes {all}"));
    assert_has(&said, &["Hooks need review", "text is kept 24 hours", "store.sqlite"]);
    for (_, file, key) in &HOSTS[1..] {
        let entry = &settings(&home, file)[key]["deliberation"];
        assert!(entry["command"] == PROGRAM || entry["command"][0] == PROGRAM, "{file}: {entry}");
    }
    for (index, key, limit, told) in [
        (2, "tool_timeout_sec", 1800, 1800),
        (3, "timeout", 1_800_000, 1800),
        (8, "timeout", 600, 600),
        (9, "timeout", 1800, 1800),
    ] {
        let (_, file, servers) = HOSTS[index];
        let entry = &settings(&home, file)[servers]["deliberation"];
        assert_eq!((&entry[key], &entry["args"]), (&json!(limit), &json!(["mcp", "--time-limit", told.to_string()])));
    }
    let hook = json!({ "type": "command", "command": format!("{PROGRAM} hook gemini"), "timeout": 330_000 });
    assert_eq!(settings(&home, ".gemini/settings.json")["hooks"]["AfterAgent"], json!([{ "hooks": [hook] }]));
    let cursor = settings(&home, ".cursor/hooks.json");
    let hook = json!({ "command": format!("{PROGRAM} hook cursor"), "timeout": 330 });
    assert_eq!((&cursor["version"], &cursor["hooks"]["stop"]), (&json!(1), &json!([hook])));
    assert_has(text(&home, ".codex/skills/fresh-eyes/SKILL.md"), &[&format!("`{PROGRAM} council ask")]);
    assert_has(text(&home, ".config/opencode/plugins/deliberation.ts"), &[&format!("\"{PROGRAM}\"")]);

    // With no host named, all are found by their folders.
    let set_up = snapshot(&home);
    let again = home.run(&["setup", "--json"]).success().json();
    assert_eq!(column(&again["sections"], "changes"), vec![json!([]); HOSTS.len() + 1]);
    assert_eq!(snapshot(&home), set_up);

    run(&home, "uninstall --yes");
    assert_eq!(snapshot(&home), before);
}

#[test]
fn nothing_changes_without_a_yes() {
    let home = user();
    put(&home, ".gemini/settings.json", "{}");
    let before = snapshot(&home);
    assert_has(run(&home, "setup --dry-run --yes"), &["Gemini CLI", "settings.json", "add the server", "Dry run"]);
    for answer in ["", "\n", "no\n"] {
        let output = home.run_with_stdin(&["setup"], answer);
        assert_eq!(output.code, Some(1));
        assert_has(&output.stderr, &["add the server", "[y/N]"]);
        assert_lacks(&output.stderr, &["Codex"]);
    }
    assert_eq!(snapshot(&home), before);
    home.run_with_stdin(&["setup"], "y\r\n").success();
    let set_up = snapshot(&home);
    assert_ne!(set_up, before);
    run(&home, "uninstall --dry-run");
    assert_eq!((home.run(&["uninstall"]).code, snapshot(&home)), (Some(1), set_up));
}

#[test]
fn keys_are_passed_by_name_and_never_by_value() {
    let home = empty_home().env("OWN_KEY", "VALUE_1").env("OPENROUTER_API_KEY", "VALUE_2").env("CODEX_PASS", "VALUE_3");
    let home = home.env("HTTPS_PROXY", "http://me:VALUE_4@127.0.0.1:9").env("UNRELATED_TOKEN", "VALUE_5");
    let pasted = format!("ghp_{}", "VALUE_".replace('_', "6").repeat(6));
    let record = |variable: &str| json!({ "provider": "openrouter", "model": "a/b", "apiKeyEnv": variable });
    home.config(
        json!({ "providers": { "openrouter": {} }, "models": { "a": record("OWN_KEY"), "b": record(&pasted) } }),
    );
    fs::set_permissions(home.write(home.bin.join("codex"), "#!/bin/sh\n"), PermissionsExt::from_mode(0o755)).unwrap();
    put(&home, ".codex/config.toml", "model_provider = 'own'\n[model_providers.own]\nenv_key = 'CODEX_PASS'\n");

    let said = run(&home, &format!("setup --yes --json {}", HOSTS.map(|(name, ..)| name).join(" ")));
    let mut written = snapshot(&home);
    written.remove(&home.config_file());
    assert_lacks(format!("{written:?}{said}"), &["VALUE", "UNRELATED_TOKEN"]);
    let entry = |index: usize| settings(&home, HOSTS[index].1)[HOSTS[index].2]["deliberation"].clone();
    for name in ["OWN_KEY", "OPENROUTER_API_KEY", "XAI_API_KEY", "OPENAI_BASE_URL", "CODEX_PASS", "HTTPS_PROXY"] {
        assert!(entry(2)["env_vars"].as_array().unwrap().contains(&json!(name)), "{name}");
        for (index, reference) in [(3, ""), (5, "env:"), (7, "env:"), (10, "")] {
            assert_eq!(entry(index)["env"][name], format!("${{{reference}{name}}}"));
        }
    }
    // From a shell that lacks them, none is taken away.
    assert_has(run(&home.env("CODEX_PASS", "").env("HTTPS_PROXY", ""), "setup --yes"), &["Nothing was changed"]);
}

#[test]
fn a_key_reaches_us_from_clines_extension_and_from_its_cli() {
    let moved = user().env("CLINE_DIR", "~/moved").env("OPENROUTER_API_KEY", "dummy");
    run(&moved, "setup --yes cline");
    let entry = &settings(&moved, "moved/data/settings/cline_mcp_settings.json")["mcpServers"]["deliberation"];
    let references = || entry["env"].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
    let by_extension = references()
        .fold(empty_home(), |home, (name, value)| home.env(name, value.replace("${env:OPENAI_API_KEY}", "dummy")));
    let by_cli =
        references().fold(empty_home().env("OPENAI_API_KEY", "dummy"), |home, (name, value)| home.env(name, value));
    for home in [by_extension, by_cli] {
        assert_eq!(home.run(&["panel", "--json"]).json()["providers"], json!(["openai"]));
    }
}

#[test]
fn a_reference_that_a_host_left_unexpanded_is_no_value() {
    let api = ModelApi::answering("Yes.");
    let home = empty_home().env("OPENAI_BASE_URL", api.base()).env("OPENAI_API_KEY", "dummy");
    let home = home.env("XAI_API_KEY", "${env:XAI_API_KEY}").env("OPENROUTER_API_KEY", "${OPENROUTER_API_KEY}");
    assert_eq!(home.run(&["panel", "--json"]).json()["providers"], json!(["openai"]));
}

#[test]
fn the_starter_config_keeps_every_seat() {
    let keys = |names: &[&str]| names.iter().fold(empty_home(), |home, name| home.env(name, "dummy"));
    let server = ModelApi::answering("Yes.");
    let list = json!({ "object": "list", "data": [{ "id": "Qwen3:8b" }] });
    server.route("/models", deliberation_testkit::Reply::json(200, list));
    let with_claude = keys(&["ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"]);
    let claude = with_claude.write(with_claude.bin.join("claude"), "#!/bin/sh\n");
    fs::set_permissions(claude, PermissionsExt::from_mode(0o755)).unwrap();
    for (home, by_name) in [
        (keys(&["XAI_API_KEY", "OPENAI_API_KEY"]), "openai"),
        (keys(&["OPENROUTER_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]), "openrouter:acme/one"),
        (with_claude, "openrouter"),
        (empty_home().env("OLLAMA_HOST", server.url()), "ollama:Qwen3:8b"),
    ] {
        let seats = || {
            let panel = home.run(&["panel", "--json"]).success().json();
            assert_eq!(panel["warnings"], json!([]));
            let named = home.run(&["ask", "--dry-run", "--json", "-m", by_name, "?"]).success().json();
            let seats = panel["seats"].as_array().unwrap().iter().chain([&named["packets"][0]["seats"][0]]);
            let mut seats: Vec<_> =
                seats.map(|seat| format!("{} {} {}", seat["model"], seat["route"], seat["state"])).collect();
            seats.sort();
            seats
        };
        let before = seats();
        run(&home, "setup --yes");
        assert!(home.config_file().exists());
        assert_eq!(seats(), before);
        run(&home, "uninstall --yes");
        assert!(!home.config_file().exists());
    }
}

#[test]
fn f49_history_and_an_edited_config_stay_unless_asked() {
    let api = ModelApi::answering("Worth keeping.");
    let home = empty_home().env("XAI_API_KEY", "dummy").env("XAI_API_BASE", api.base());
    let node_session = put(&home, ".cache/deliberation/sessions/a.json", "{}");
    run(&home, "setup --yes zed");
    configure(&home, "sessions", json!({ "persist": true }));
    run(&home, "ask Is-it?");
    assert_has(run(&home, "uninstall --yes"), &["history stays", "config.json was left alone"]);
    assert_has(run(&home, "show"), &["Worth keeping."]);

    assert_has(run(&home, "uninstall --purge --yes"), &["delete", ".local/state/deliberation"]);
    assert!(!home.store_file().exists() && home.config_file().exists() && node_session.exists());
}

#[test]
fn a_moved_program_is_followed_and_its_hook_runs() {
    let home = user();
    let before = snapshot(&home);
    run(&home, "setup --yes codex");
    let moved = home.tmp.join("Мои $tools's/deliberation");
    fs::create_dir(moved.parent().unwrap()).unwrap();
    deliberation_testkit::run(home.program("cp").arg(PROGRAM).arg(&moved), "").success();
    deliberation_testkit::run(home.program(&moved).args(["setup", "--yes"]), "").success();

    assert_lacks(text(&home, ".codex/config.toml") + &text(&home, ".codex/hooks.json"), &[PROGRAM]);
    let hooks = &settings(&home, ".codex/hooks.json")["hooks"]["Stop"];
    assert_eq!(hooks.as_array().unwrap().len(), 1);
    let command = hooks[0]["hooks"][0]["command"].as_str().unwrap();
    deliberation_testkit::run(home.program("sh").args(["-c", command]), "{}").success();
    run(&home, "uninstall --yes");
    assert_eq!(snapshot(&home), before);
}

#[test]
fn a_turn_is_checked_once() {
    let home = user();
    let own = json!([{ "hooks": [{ "type": "command", "command": "deliberation hook gemini" }] }]);
    put(&home, ".gemini/settings.json", json!({ "hooks": { "BeforeAgent": own, "AfterAgent": own } }).to_string());
    run(&home, "setup --yes gemini codex");
    assert_eq!(settings(&home, ".gemini/settings.json")["hooks"]["AfterAgent"], own);

    let plugin = "\n[plugins.\"deliberation@deliberation\"]\nenabled = true\n";
    put(&home, ".codex/config.toml", text(&home, ".codex/config.toml") + plugin);
    assert_has(run(&home, "setup --yes codex"), &["the plugin deliberation@deliberation"]);
    assert_eq!(text(&home, ".codex/config.toml"), plugin.trim_start());
    assert!(!home.home.join(".codex/hooks.json").exists() && !home.home.join(".codex/skills").exists());
}

#[test]
fn hosts_are_found_where_variables_and_older_versions_put_them() {
    let home = user().env("CODEX_HOME", "~/work codex").env("GEMINI_CLI_HOME", "~/g");
    let files = [
        "work codex/config.toml",
        "g/.gemini/settings.json",
        ".config/opencode/opencode.jsonc",
        ".codeium/windsurf/mcp_config.json",
        ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ];
    files.iter().for_each(|file| drop(put(&home, file, "")));
    run(&home, "setup --yes");
    files.iter().for_each(|file| assert_has(text(&home, file), &[PROGRAM]));
    run(&home, "uninstall --yes codex");
    assert_eq!((text(&home, files[0]).as_str(), text(&home, files[1]).is_empty()), ("", false));
}

#[test]
fn install_links_carry_the_entry() {
    let home = user();
    let plan = home.run(&["setup", "--yes", "--json", "cursor", "kiro", "vscode"]).success().json();
    let links = column(&plan["sections"], "installLink");
    let decode = |index: usize, start: &str| {
        let encoded = links[index].as_str().unwrap().strip_prefix(start).unwrap();
        let script = r#"printf %b "${1//%/\\x}" | if [[ $2 == cursor* ]]; then base64 -d; else cat; fi"#;
        deliberation_testkit::run(home.program("bash").args(["-c", script, "-", encoded, start]), "").json()
    };
    let entry = |index: usize| settings(&home, HOSTS[index].1)[HOSTS[index].2]["deliberation"].clone();
    assert_eq!(decode(0, "cursor://anysphere.cursor-deeplink/mcp/install?name=deliberation&config="), entry(5));
    assert_eq!(decode(1, "https://kiro.dev/launch/mcp/add?name=deliberation&config="), entry(10));
    let named = json!({ "name": "deliberation", "type": "stdio", "command": PROGRAM, "args": ["mcp"] });
    assert_eq!(decode(2, "vscode:mcp/install?"), named);
}

#[test]
fn commands_are_offered_as_prompts() {
    let mut client = user().mcp();
    let names = column(&client.request("prompts/list", json!({}))["result"]["prompts"], "name");
    assert!(["ask-all", "consensus", "fresh-eyes", "ask-gpt"].iter().all(|name| names.contains(&json!(name))));
    let request = "Is `deliberation council {tool}` $1 right?";
    let prompt = client.request("prompts/get", json!({ "name": "ask-gpt", "arguments": { "request": request } }));
    assert_has(&prompt["result"]["messages"][0]["content"]["text"], &["`ask-gpt`", request, "`wait`"]);
    assert_eq!(client.request("prompts/get", json!({ "name": "none" }))["error"]["code"], -32602);
}

#[test]
fn claude_code_gets_the_plugin_and_aliases_only_when_asked() {
    let home = user();
    put(&home, ".claude/commands/consensus.md", "mine");
    let before = snapshot(&home);
    run(&home, "setup --yes");
    let plugin = |file: &str| settings(&home, &format!(".claude/skills/deliberation/{file}"));
    assert_eq!(plugin(".mcp.json")["mcpServers"]["deliberation"]["command"], PROGRAM);
    assert_has(&plugin("hooks/hooks.json")["hooks"]["Stop"], &[&format!("\"{PROGRAM} hook claude")]);
    let exists = |file: &str| home.home.join(file).exists();
    assert!(![".claude/settings.json", ".claude.json", ".claude/commands/ask-all.md"].into_iter().any(exists));

    run(&home, "setup --yes --aliases");
    assert_has(run(&home, "setup --yes"), &["Nothing was changed"]);
    assert!(exists(".claude/commands/ask-all.md") && text(&home, ".claude/commands/consensus.md") == "mine");

    // One from a marketplace takes the place of ours, and a hook of the user's keeps ours out.
    let file = put(&home, ".claude/settings.json", r#"{ "enabledPlugins": { "deliberation@deliberation": true } }"#);
    run(&home, "setup --yes");
    put(&home, ".claude/settings.json", r#"{ "hooks": { "Stop": [{ "command": "deliberation hook claude" }] } }"#);
    assert_eq!(home.run(&["setup", "--yes"]).code, Some(2));
    assert!(!exists(".claude/skills") && exists(".claude/commands/ask-all.md"));
    fs::remove_file(file).unwrap();
    run(&home, "uninstall --yes");
    assert_eq!(snapshot(&home), before);
}

/// Runs a copy of the program from where npx keeps one.
fn from_npx(home: &Home, line: &str) -> deliberation_testkit::Output {
    let program = home.tmp.join("_npx/1/node_modules/package/deliberation");
    if !program.exists() {
        // Another program writes it, since a file that one of our threads has open for writing cannot be started.
        deliberation_testkit::run(home.program("install").args(["-D", PROGRAM]).arg(&program), "").success();
    }
    deliberation_testkit::run(home.program(program).args(line.split(' ')), "")
}

#[test]
fn a_program_in_node_modules_is_copied_for_hosts_renewed_and_taken_back() {
    let home = user();
    let (before, copy) = (snapshot(&home), home.home.join(".local/share/deliberation/bin/deliberation"));
    from_npx(&home, "setup cursor claude --dry-run").success();
    assert_eq!(snapshot(&home), before);

    from_npx(&home, "setup cursor claude --yes").success();
    for file in [".cursor/mcp.json", ".cursor/hooks.json", ".claude/skills/deliberation/hooks/hooks.json"] {
        assert_has(text(&home, file), &[copy.to_str().unwrap()]);
        assert_lacks(text(&home, file), &["_npx"]);
    }
    assert_has(from_npx(&home, "setup cursor claude --yes").stdout, &["Nothing was changed."]);
    fs::write(&copy, "an earlier version").unwrap();
    assert_has(from_npx(&home, "setup cursor --yes").stdout, &["Changed 1 file."]);

    run(&home, "uninstall claude --yes");
    deliberation_testkit::run(home.program(&copy).args(["uninstall", "--yes"]), "").success();
    assert_eq!(snapshot(&home), before);
}

#[test]
fn no_host_is_pointed_at_a_copy_that_could_not_be_made() {
    let home = user();
    put(&home, ".local/share", "a file");
    assert_eq!(from_npx(&home, "setup cursor --yes").code, Some(2));
    assert!(!home.home.join(".cursor").exists());
}
