//! Modes, blocks, re-checks and rejections.

use deliberation_testkit::stand_in::StandIn;

use super::*;

fn fates(home: &Home) -> Vec<String> {
    let store = rusqlite::Connection::open(home.store_file()).unwrap();
    let query = "SELECT seat || ' ' || status || ' ' || coalesce(fate, '-') FROM findings JOIN finding_reports ON finding = seq";
    store.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn everything_starts_off_and_a_mode_holds_for_a_repository_and_its_worktrees() {
    let api = hunter();
    let home = repository(&api, &["a"]);
    assert_eq!(Chat::new(&home).plant_bug(), Verdict::Silent);
    assert!(!home.store_file().parent().unwrap().exists() && api.requests().is_empty());

    shell(&home, "git worktree add ../tree; git init ../other; mkdir sub");
    let mode_in = |folder: &str| {
        run(home.command(&["council", "--json"]).current_dir(home.project.join(folder)), "").json()["mode"].take()
    };
    home.run(&["council", "auto"]).success();
    assert_eq!(["sub", "../tree", "../other"].map(mode_in), ["auto", "auto", "off"]);
    home.run(&["council", "accept", "--global"]).success();
    assert_eq!([".", "../other"].map(mode_in), ["auto", "accept"]);
    assert_eq!(home.run(&["council", "deep", "--global"]).code, Some(2));
}

#[test]
fn a_bug_is_sent_back_and_only_its_fix_is_checked_again() {
    let api = hunter();
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.prompt("An earlier request.");
    assert_eq!(chat.stop("Done."), Verdict::Silent);
    chat.prompt("Average the items.");
    shell(&home, &format!("printf '{BUGGY}' > pay.py; echo unrelated > other"));
    let reason = chat.stop("It is certainly bug-free.").blocks();
    assert_has(&reason, &["Verify each finding", "Never run a command", &format!("\n> {CLAIM}"), "pay.py:2"]);
    assert_has(last_sent(&api), &["Average the items."]);
    assert_lacks(last_sent(&api), &["bug-free", "An earlier request."]);

    home.write("pay.py", GOOD.replace("items)\n", "items) / 2\n"));
    chat.stop("Fixed.").says(&["passed"]);
    assert_has(last_sent(&api), &[CLAIM, "+    return sum(items) / 2"]);
    assert_lacks(last_sent(&api), &["unrelated"]);
    assert_eq!(fates(&home), ["openrouter:a confirmed fixed"]);
    assert_eq!(home.run(&["council", "--json"]).json()["last"]["outcome"], "pass");
}

#[test]
fn u2_a_reviewer_that_always_blocks_gets_one_recheck() {
    let api = ModelApi::sequence([findings([bug()])]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.plant_bug().blocks();
    shell(&home, "echo '# tried' >> pay.py");
    chat.stop("Tried.").says(&["still open", CLAIM]);
    assert_eq!(chat.stop("Tried."), Verdict::Silent);
    assert_eq!((chat.turn("true"), api.requests().len()), (Verdict::Silent, 2));
}

#[test]
fn a_finding_is_closed_neither_by_silence_nor_by_a_failed_recheck() {
    for (second, expected) in [(clean(), "still open"), (Reply::error(400, "bad", "No."), "not reviewed")] {
        let api = ModelApi::sequence([findings([bug()]), second]);
        let home = council(&api, "auto");
        let chat = Chat::new(&home);
        chat.plant_bug().blocks();
        chat.stop("All fine.").says(&[expected, CLAIM]);
    }
}

#[test]
fn u6_a_rejected_finding_does_not_block_until_its_code_changes() {
    let again =
        json!({ "severity": "P0", "file": "pay.py", "quote": "(items) / 0", "claim": "A zero divisor crashes it." });
    let other = json!({ "severity": "P1", "file": "pay.py", "quote": "sum(items)", "claim": "Floats lose cents." });
    let replies = [bug(), again.clone(), other, again].map(|finding| findings([finding]));
    let api = ModelApi::sequence(replies);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.plant_bug().blocks();
    chat.stop("Rejected F1: the crash is what the test wants.").says(&["rejected", CLAIM, "what the test wants"]);
    assert_eq!((api.requests().len(), fates(&home)), (1, vec!["openrouter:a confirmed rejected".to_owned()]));

    chat.turn("sed -i '1i import os' pay.py").says(&["passed", "what the test wants"]);
    assert_has(chat.turn("echo '# more' >> pay.py").blocks(), &["Floats lose cents."]);
    chat.turn("sed -i 's/sum/max/' pay.py").blocks();
}

#[test]
fn u1_out_of_quota_every_turn_ends_unreviewed_and_the_seat_is_left_alone() {
    let api = ModelApi::sequence([Reply::error(402, "insufficient_quota", "You have no credit left.")]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    for _ in 0..10 {
        chat.turn("echo more >> a").says(&["not reviewed", "quota", "no credit left"]);
    }
    assert_eq!(api.requests().len(), 1);
}

fn with_codex(commands: &str) -> Home {
    let home = council(&hunter(), "auto");
    StandIn::Codex.install(&home, commands);
    home.config(json!({ "council": { "reviewers": { "review": ["codex"] } } }));
    home
}

#[test]
fn u3_a_usage_limit_is_named_with_its_reset_and_the_way_out() {
    let home = with_codex(
        "echo '(node:1) ExperimentalWarning: old' >&2
         echo \"ERROR: You've hit your usage limit. Try again in 2 hours 5 minutes.\" >&2; exit 1",
    );
    let line = Chat::new(&home).plant_bug().says(&["quota", "2 hours 5 minutes", "`deliberation council off`"]);
    assert_lacks(line, &["ExperimentalWarning"]);
}

#[test]
fn u9_a_reviewer_whose_sandbox_did_not_start_gives_no_pass() {
    let answer = StandIn::Codex.answer(r#"{"findings": []}"#);
    let home = with_codex(&format!("echo 'bwrap: setting up uid map: Permission denied' >&2\n{answer}"));
    Chat::new(&home).plant_bug().says(&["not reviewed", "sandbox", "uid map"]);
}

#[test]
fn always_reviews_a_long_answer_and_auto_does_not() {
    let wrong = json!({ "severity": "P1", "quote": "HTTP 404 means success", "claim": "It means not found." });
    let api = ModelApi::sequence([findings([wrong]), clean()]);
    let home = council(&api, "auto");
    let (chat, long) = (Chat::new(&home), "Плюс. ".repeat(250) + "HTTP 404 means success.");
    chat.prompt("Explain.");
    assert_eq!(chat.stop(&long), Verdict::Silent);
    home.run(&["council", "always"]).success();
    chat.prompt("Explain.");
    assert_eq!(chat.stop(&"я".repeat(1500)), Verdict::Silent);
    chat.prompt("Explain.");
    chat.stop(&long).blocks();
    chat.stop("Correction: it means not found.").says(&["passed (the answer"]);
}

#[test]
fn deep_is_for_one_chats_next_change_and_allows_three_checks() {
    let api = ModelApi::sequence([findings([bug()])]);
    let home = repository(&api, &["a", "b"]);
    configure(&home, "council", json!({ "reviewers": { "review": ["a"], "deep": ["b"] } }));
    run(home.command(&["council", "deep"]).env("CLAUDE_CODE_SESSION_ID", "chat"), "").success();
    let chat = Chat::new(&home);
    assert_eq!(Chat { home: &home, id: "other" }.turn("echo one > a"), Verdict::Silent);
    assert_eq!(chat.turn("true"), Verdict::Silent);
    chat.plant_bug().blocks();
    chat.stop("Hm.").blocks();
    chat.stop("Hm.").says(&["still open"]);
    assert_eq!(chat.turn("echo two > a"), Verdict::Silent);
    assert_eq!(api.requests().iter().map(|request| request.model().to_owned()).collect::<Vec<_>>(), ["b/model"; 3]);
}

#[test]
fn unconfigured_it_asks_codex_and_a_claude_with_a_budget_unless_that_is_disabled() {
    let home = council(&hunter(), "auto");
    for seat in [StandIn::Codex, StandIn::Claude] {
        seat.recording(&home, r#"{"findings": []}"#);
    }
    home.config("{}");
    let chat = Chat::new(&home);
    chat.turn("echo one > a").says(&["passed (1 file, by codex, claude)"]);
    let seen = StandIn::Claude.seen(&home);
    assert_has(seen.arguments.join(" "), &["--max-budget-usd 2"]);
    assert_eq!(seen.variables["COUNCIL_REVIEWER"], "1");

    home.run(&["council", "deep"]).success();
    chat.turn("echo two > a").says(&["passed (1 file, by codex, claude, claude:opus)"]);
    home.config(json!({ "council": { "reviewers": { "deep": ["claude"] } } }));
    home.run(&["council", "deep"]).success();
    chat.turn("echo three > a").says(&["passed", "not independent"]);
    assert_has(StandIn::Claude.seen(&home).arguments.join(" "), &["--max-budget-usd 4"]);

    home.config("{}");
    home.run(&["council", "accept"]).success();
    chat.turn("echo four > a").says(&["passed (1 file, by codex)"]);
    home.config(json!({ "providers": { "claude": { "enabled": false }, "codex": { "enabled": false } } }));
    chat.turn("echo five > a").says(&["not reviewed", "no reviewer"]);
}
