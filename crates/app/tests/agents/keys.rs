//! Which keys a CLI sees, and who is billed.

use std::fs;

use deliberation_testkit::stand_in::StandIn::{self, Claude, Codex};
use deliberation_testkit::{Home, json};

use crate::{ask, assert_mentions, home};

fn home_with_keys() -> Home {
    let names =
        "OPENAI_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY XAI_API_KEY AWS_SECRET_ACCESS_KEY GITHUB_TOKEN SSH_AUTH_SOCK";
    names.split(' ').fold(home(), |home, name| home.env(name, format!("secret-of-{name}")))
}

fn secrets_seen(cli: StandIn, home: &Home) -> Vec<String> {
    let seen = cli.seen(home);
    assert!(!seen.arguments.concat().contains("secret-of-"), "{:?}", seen.arguments);
    assert_eq!(seen.variables["COUNCIL_REVIEWER"], "1");
    seen.variables.values().filter_map(|value| value.strip_prefix("secret-of-")).map(str::to_owned).collect()
}

#[test]
fn f29_u18_a_login_wins_and_without_one_only_the_vendors_own_key_is_seen() {
    for (cli, key) in StandIn::ALL.into_iter().zip(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]) {
        let home = home_with_keys();
        cli.recording(&home, "Yes.");
        assert_mentions(&ask(&home, cli.seat())["route"], "subscription");
        assert_eq!(secrets_seen(cli, &home), [""; 0]);

        fs::remove_dir_all(cli.folder(&home)).unwrap();
        let script = fs::read_to_string(home.bin.join(cli.program())).unwrap();
        fs::write(home.bin.join(cli.program()), script.replacen("printf", "mkdir -p \"$STATE\"; printf", 1)).unwrap();
        let result = ask(&home, cli.seat());
        assert_mentions(&result["route"], key);
        assert_eq!(result["cost"]["kind"], if cli == Claude { "estimated" } else { "unknown" });
        assert_eq!(secrets_seen(cli, &home), [key]);
    }
}

#[test]
fn u18_a_key_named_in_the_config_is_the_users_choice() {
    let home = home_with_keys();
    Claude.recording(&home, "Yes.");
    home.config(json!({ "providers": { "claude": { "apiKeyEnv": "ANTHROPIC_API_KEY" } } }));
    assert_mentions(&ask(&home, "claude")["route"], "ANTHROPIC_API_KEY");
    assert_eq!(secrets_seen(Claude, &home), ["ANTHROPIC_API_KEY"]);
}

#[test]
fn a_login_is_not_sent_to_a_gateway_in_place_of_its_key() {
    let home = home_with_keys().env("ANTHROPIC_BASE_URL", "https://gateway.invalid");
    Claude.recording(&home, "Yes.");
    assert_eq!(ask(&home, "claude")["route"], "Claude Code via gateway.invalid, ANTHROPIC_API_KEY");
}

#[test]
fn f29_secrets_in_a_codex_provider_travel_by_variable() {
    let home = home_with_keys();
    let config = "model_provider = 'own'\n[model_providers.own]\nname = 'Own'\nbase_url = 'https://own.invalid/v1'\n\
        experimental_bearer_token = 'secret-of-token'\nhttp_headers = { X-Team = 'secret-of-header' }";
    home.write(Codex.folder(&home).join("config.toml"), config);
    Codex.recording(&home, "Yes.");
    ask(&home, "codex");
    assert_eq!(secrets_seen(Codex, &home), ["token", "header"]);
}

#[test]
fn bedrock_variables_reach_claude_only_when_it_uses_bedrock() {
    let home = home_with_keys();
    home.write(
        Claude.folder(&home).join("settings.json"),
        r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "X": "secret-of-x"}}"#,
    );
    Claude.recording(&home, "Yes.");
    assert_mentions(&ask(&home, "claude")["route"], "Bedrock");
    assert_eq!(secrets_seen(Claude, &home), ["AWS_SECRET_ACCESS_KEY"]);
}

#[test]
fn a_key_command_runs_once_at_home_for_all_who_need_it() {
    let home = home();
    Codex.recording(&home, "Yes.");
    let seat =
        json!({ "provider": "codex", "apiKeyCommand": "echo run >>runs; printf 'secret-of-command\\r\\nnote\\n'" });
    home.config(json!({ "models": { "a": seat, "b": seat, "c": seat } }));
    home.run(&["ask", "-m", "codex:a,codex:b,codex:c", "Is it?"]).success();
    assert_eq!(fs::read_to_string(home.home.join("runs")).unwrap(), "run\n");
    ask(&home, "codex:a");
    assert_eq!(secrets_seen(Codex, &home), ["command"]);
}

#[test]
fn a_failing_key_command_is_reported_without_its_output() {
    let home = home();
    Codex.recording(&home, "Yes.");
    home.config(json!({ "providers": { "codex": { "apiKeyCommand": "echo hunter2; echo hunter2 >&2; exit 4" } } }));
    let result = ask(&home, "codex");
    assert_eq!(result["errorKind"], "missing-auth");
    assert_mentions(&result["message"], "code 4");
    assert!(!result.to_string().contains("hunter2"));
}
