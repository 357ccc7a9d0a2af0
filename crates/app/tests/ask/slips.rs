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
