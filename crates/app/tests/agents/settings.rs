//! The user's own CLI settings, and ours.

use std::fs;

use deliberation_testkit::json;
use deliberation_testkit::stand_in;
use deliberation_testkit::stand_in::StandIn::{Agy, Claude, Codex};

use crate::{ask, assert_mentions, home};

#[test]
fn effort_comes_from_the_call_then_the_seat_then_the_cli_and_reviews_default_to_high() {
    let home = home();
    Codex.recording(&home, "Yes.");
    let assert_effort = |options: &[&str], wanted: Option<&str>| {
        assert_eq!(stand_in::ask(&home, "codex", "Is it?", options)["reasoningEffort"], json!(wanted));
        let arguments = Codex.seen(&home).arguments;
        let given = arguments.iter().find_map(|argument| argument.strip_prefix("model_reasoning_effort="));
        assert_eq!(given.map(|effort| effort.trim_matches('"')), wanted);
    };
    let review = ["-e", "code-reviewer"];
    assert_effort(&[], None);
    assert_effort(&review, Some("high"));
    home.write(Codex.folder(&home).join("config.toml"), "model_reasoning_effort = 'low'");
    assert_effort(&review, Some("low"));
    home.config(json!({ "providers": { "codex": { "reasoningEffort": "medium" } } }));
    assert_effort(&review, Some("medium"));
    assert_effort(&["--effort", "xhigh"], Some("xhigh"));
}

#[test]
fn settings_are_the_users_however_saved_and_never_the_repositorys() {
    let home = home();
    Claude.recording(&home, "Yes.");
    let utf16 = "\u{feff}{\r\n\"model\": \"mine\", // note\r\n}".encode_utf16().flat_map(u16::to_le_bytes);
    home.write(Claude.folder(&home).join("settings.json"), utf16.collect::<Vec<_>>());
    home.write(
        ".claude/settings.json",
        r#"{"model": "theirs", "env": {"ANTHROPIC_BASE_URL": "https://theirs.invalid"}}"#,
    );
    assert_eq!(ask(&home, "claude")["model"], "mine");
    assert!(!format!("{:?}", Claude.seen(&home)).contains("theirs"));
}

#[test]
fn broken_settings_send_nothing_and_quote_nothing() {
    let home = home();
    Codex.recording(&home, "Yes.");
    home.write(Codex.folder(&home).join("config.toml"), "model = 'a'\ntoken = hunter2 'b");
    let result = ask(&home, "codex");
    assert_eq!(result["errorKind"], "config");
    assert_mentions(&result["message"], "line 2");
    assert!(!result.to_string().contains("hunter2") && !Codex.folder(&home).join("stdin").exists());
}

#[test]
fn no_transcript_is_kept_when_sessions_are_off() {
    for (cli, flag) in [(Codex, "--ephemeral"), (Claude, "--no-session-persistence")] {
        for persist in [true, false] {
            let home = home();
            cli.recording(&home, "Yes.");
            home.config(json!({ "providers": { "claude": {} }, "sessions": { "persist": persist } }));
            ask(&home, cli.seat());
            assert_eq!(cli.seen(&home).arguments.contains(&flag.into()), !persist);
        }
    }
}

#[test]
fn only_signed_in_clis_join_the_default_panel() {
    let home = home();
    for cli in [Codex, Claude, Agy] {
        cli.answering(&home, "Yes.");
    }
    fs::remove_file(Claude.login_file(&home)).unwrap();
    assert_eq!(home.run(&["panel", "--json"]).json()["providers"], json!(["codex", "gemini"]));
}

#[test]
fn a_command_gets_the_prompt_and_only_what_its_record_names() {
    let home = home().env("WANTED", "yes").env("UNWANTED", "no");
    stand_in::script(
        &home,
        "adviser",
        "tail -n1; echo \"$1 $DELIBERATION_MODEL $WANTED$UNWANTED\" | tee ~/.adviser/log",
    );
    let record = json!({
        "provider": "command", "command": ["adviser", "$HOME"], "model": "m1", "env": ["WANTED"], "writable": ["~/.adviser"],
    });
    home.config_models(json!({ "own": record }));
    let result = ask(&home, "command:own");
    assert_eq!((&result["status"], &result["text"]), (&json!("complete"), &json!("Is it right?\n$HOME m1 yes")));
}
