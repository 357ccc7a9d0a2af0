//! What a newcomer types by mistake.

use crate::*;

#[track_caller]
fn assert_refused(home: &Home, arguments: &[&str], parts: &[&str]) {
    let output = home.run(arguments);
    assert_eq!(output.code, Some(2), "{output:#?}");
    assert_has(output.stderr, parts);
}

#[test]
fn a_files_name_is_not_sent_in_place_of_the_file() {
    let api = ModelApi::answering("VERDICT: APPROVE");
    let home = home_with(&api, &["a", "b"]);
    home.write("my plan.rst", "Drop every table.");
    assert_refused(&home, &["ask", "my plan.rst"], &["is a file's name", "--file"]);
    assert_refused(&home, &["consensus", "my plan.rst"], &["is a file's name", "--plan-file"]);
    assert_refused(&home, &["implement", "missing.md"], &["is a file's name", "--file"]);
    assert_refused(&home, &["ask"], &["There is no question", "pipe it in"]);
    assert!(api.requests().is_empty());

    home.run_with_stdin(&["ask", "-m", "a", "-"], "Piped.").success();
    assert_eq!(api.only_request().user_turns(), ["Piped."]);
    home.run(&["ask", "What goes in plan.md"]).success();
}

#[test]
fn a_misspelt_value_is_an_error_that_offers_the_right_one() {
    let home = empty_home();
    assert_refused(&home, &["history", "--outcome", "blocked"], &["'block'"]);
    assert_refused(&home, &["models", "add", "qwen3", "--provider", "olama"], &["'ollama'"]);
}

#[test]
fn a_review_is_listed_by_its_files_and_a_clean_tree_points_to_the_last_commit() {
    let api = ModelApi::sequence([findings([json!({ "severity": "P2", "claim": "Terse." })])]);
    let home = home_with(&api, &["a"]).with_git();
    assert_refused(&home, &["review"], &["--commit HEAD"]);
    home.write("a.py", "one\n");
    home.write("b.py", "two\n");
    let reviewed = home.run(&["review"]).success();
    assert!(reviewed.stdout.starts_with("F1 P2") && reviewed.stderr.is_empty(), "{reviewed:#?}");
    assert_eq!(home.run(&["history", "--json"]).json()["runs"][0]["question"], "a.py, b.py");
}

#[test]
fn a_seat_that_the_config_keeps_out_comes_with_the_way_in() {
    let home = empty_home();
    home.config(json!({ "models": { "kimi": { "provider": "openrouter", "model": "moonshotai/kimi-k2" } } }));
    assert_refused(&home, &["panel"], &["OpenRouter records are left out", "\"openrouter\": {}"]);
    assert_refused(&home, &["ask", "-m", "ollama:qwen3", "Q"], &["`deliberation models add qwen3 --provider ollama`"]);
}

#[test]
fn a_missing_or_misspelt_command_gets_a_tip() {
    let home = empty_home();
    assert_refused(&home, &["is this safe?"], &["'deliberation ask'"]);
    assert_refused(&home, &["aks", "Q"], &["'ask'"]);
    assert_refused(&home, &["reveiw"], &["'review'"]);
}

#[test]
fn a_council_that_could_check_nothing_says_so() {
    let api = ModelApi::answering("Fine.");
    assert_has(empty_home().run(&["council", "auto"]).success().stderr, &["`deliberation setup`", "no reviewer"]);
    assert_has(empty_home().run(&["setup", "--dry-run"]).success().stderr, &["No host was found"]);
    assert_eq!(empty_home().run(&["council", "off"]).success().stderr, "");
    for host in ["claude", "codex", "gemini", "opencode", "cursor", "zed"] {
        let home = home_with(&api, &["a"]);
        home.run(&["setup", "--yes", host]).success();
        assert_eq!(home.run(&["council", "auto"]).success().stderr.is_empty(), host != "zed", "{host}");
    }
}

#[test]
fn every_command_and_option_has_help() {
    let home = empty_home();
    let mut waiting = vec![Vec::<String>::new()];
    while let Some(command) = waiting.pop() {
        let help = home.run(&command.iter().map(String::as_str).chain(["-h"]).collect::<Vec<_>>()).success().stdout;
        let mut section = "";
        for line in help.lines() {
            let is_entry = line.starts_with("  ") && !line.starts_with("       ");
            let (name, about) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
            match section {
                _ if !line.starts_with(' ') => section = line,
                "Commands:" if is_entry && name != "help" => waiting.push([&command[..], &[name.into()]].concat()),
                "Arguments:" | "Options:" if is_entry => {
                    assert!(about.trim().starts_with(char::is_alphabetic), "{command:?} does not explain {name}");
                }
                _ => {}
            }
        }
    }
}
