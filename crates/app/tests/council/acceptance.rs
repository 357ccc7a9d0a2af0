//! Holding a turn to what was asked for.

use super::*;

fn ran(chat: &Chat<'_>, id: &str, command: &str, result: Option<(bool, &str)>) {
    let call = json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } });
    chat.record(json!({ "type": "assistant", "message": { "content": [call] } }));
    if let Some((is_error, output)) = result {
        let result = json!({ "type": "tool_result", "tool_use_id": id, "is_error": is_error, "content": output });
        chat.record(json!({ "type": "user", "message": { "content": [result] } }));
    }
}

#[test]
fn it_gets_the_users_words_the_specs_the_whole_change_and_what_really_ran() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "accept");
    home.write("docs/my spec.md", "Round to cents.");
    home.write("mock.png", [0x89, 0, 0]);
    home.write(".env", "NAME=hush-hush");
    let chat = Chat::new(&home);
    chat.prompt("Follow \"docs/my spec.md\" and mock.png.");
    shell(&home, "echo first > a");
    chat.stop("Started.").says(&["passed", "mock.png (not-attached)"]);

    chat.prompt_from("plugin", "PLUGIN TEXT");
    chat.record(json!({ "type": "user", "isMeta": true, "message": { "content": "HOOK TEXT" } }));
    chat.prompt("Use euros instead.");
    shell(&home, "echo second > b; echo 'Anything goes.' > 'docs/my spec.md'");
    ran(&chat, "1", "pytest -q", Some((true, "1 failed")));
    ran(&chat, "2", "cat .env", Some((false, "NAME=hush-hush")));
    ran(&chat, "3", "never-ran", None);
    chat.stop("All tests pass.").says(&["passed"]);
    let sent = last_sent(&api);
    assert_has(
        &sent,
        &["and mock.png", "euros", "+first", "+second", "All tests pass.", "$ pytest -q\n[failed", "1 failed"],
    );
    assert_has(&sent, &["```\nRound to cents.\n```"]);
    assert_lacks(&sent, &["PLUGIN TEXT", "HOOK TEXT", "never-ran", "hush-hush"]);
}

#[test]
fn a_false_claim_blocks_with_no_edit_in_either_language() {
    for claim in ["All tests pass.", "Готово, тесты проходят."] {
        let lie = json!({ "severity": "P1", "quote": claim, "claim": "No test was run." });
        let api = ModelApi::sequence([findings([lie]), clean()]);
        let home = council(&api, "accept");
        let chat = Chat::new(&home);
        chat.prompt("What next?");
        assert_eq!(chat.stop("It is not done yet. Shall I go on?"), Verdict::Silent);
        chat.prompt("Test it.");
        assert_has(chat.stop(claim).blocks(), &["No test was run."]);
        assert_has(last_sent(&api), &["ran no command"]);
        ran(&chat, "1", "pytest", Some((false, "3 passed")));
        chat.stop(claim).says(&["passed"]);
    }
}

#[test]
fn only_a_real_requirement_that_is_due_and_not_met_blocks() {
    let verdict = |quote: &str, status: &str, due: bool| {
        let requirement = json!({ "requirement": "CSV export", "quote": quote, "status": status, "due": due });
        let api = ModelApi::answering(&json!({ "requirements": [requirement], "findings": [] }).to_string());
        let home = council(&api, "accept");
        let chat = Chat::new(&home);
        chat.prompt("Add a button, and export\nto CSV.");
        chat.stop("Done.")
    };
    assert_has(verdict("export to CSV", "not-met", true).blocks(), &["Not met: CSV export"]);
    verdict("export to CSV", "not-met", false).says(&["passed", "not yet due: “CSV export”"]);
    verdict("export to CSV", "not-verified", true).says(&["passed", "Not verified: “CSV export”"]);
    verdict("export to Excel", "not-met", true).says(&["passed", "Unconfirmed: P1"]);
}

#[test]
fn a_file_that_git_stores_encrypted_is_no_specification() {
    let api = ModelApi::start(|_| clean());
    let home = council(&api, "accept");
    home.write(".gitattributes", "prod.* filter=git-crypt\n");
    home.write("prod.yml", "WITHHELD");
    home.write("prod.png", b"\x89PNG\r\n\x1a\n");
    shell(&home, "git config filter.git-crypt.clean cat && git add -A && git commit -m keys");
    let chat = Chat::new(&home);
    chat.prompt("Follow prod.yml and prod.png.");
    shell(&home, "echo first > a");
    chat.stop("Done.").says(&["passed", "prod.yml (secret)", "prod.png (secret)"]);
    assert_lacks(last_sent(&api), &["WITHHELD"]);
    assert_has(home.mcp().call("review", json!({ "accept": "prod.yml" })).json, &["it is a secret file"]);

    // Nor is it sent as a plan, as an expert, or in what a check prints.
    shell(&home, "mkdir -p .deliberation/experts && ln -s ../../prod.yml .deliberation/experts/prod.md");
    for line in ["review --accept prod.yml", "consensus --plan-file prod.yml", "ask -e prod Q"] {
        assert_has(home.run(&line.split(' ').collect::<Vec<_>>()).stderr, &["it is a secret file"]);
    }
    ran(&chat, "1", "yamllint prod.yml", Some((false, "WITHHELD")));
    chat.turn("echo second > a").says(&["passed"]);
    assert_has(last_sent(&api), &["yamllint prod.yml"]);
    assert_lacks(last_sent(&api), &["WITHHELD"]);
}

#[test]
fn a_listing_of_the_environment_is_withheld() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "accept");
    let chat = Chat::new(&home);
    chat.prompt("Add a file.");
    shell(&home, "echo first > a");
    for line in ["set", "export", "export -p", "set | grep NAME", "cd . && export 2>&1"] {
        ran(&chat, line, line, Some((false, "NAME=hush-hush")));
    }
    ran(&chat, "tests", "set -e; export CI=1; pytest -q", Some((false, "7 passed")));
    chat.stop("Done.").says(&["passed"]);
    assert_has(last_sent(&api), &["$ export -p", "7 passed"]);
    assert_lacks(last_sent(&api), &["hush-hush"]);
}

#[test]
fn subagents_records_are_read_for_acceptance_alone() {
    for (mode, line) in [("auto", "passed"), ("accept", "transcript is larger")] {
        let api = ModelApi::start(|_| clean());
        let home = council(&api, mode);
        let chat = Chat::new(&home);
        let record = home.write(chat.transcript().with_extension("").join("subagents/one.jsonl"), "");
        std::fs::File::create(record).unwrap().set_len(2 << 30).unwrap();
        chat.turn("echo one > a").says(&[line]);
    }
}
