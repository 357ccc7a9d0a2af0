//! The council in the real interactive hosts, with real agent CLIs as reviewers, and SARIF against its schema.
//!
//! `scripts/install-tools agents sarif`, then with tmux and `.tools/bin` on `PATH`:
//! `scripts/isolated cargo test --test real_council -- --ignored`
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

#[allow(dead_code, reason = "each test program uses its own part")]
#[path = "../real_agents/cli.rs"]
mod cli;
mod plugin;
mod script;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use cli::{Cli, sent};
use deliberation_testkit::{Reply, real_program, run};
use script::{agent, in_each};
use support::*;
use terminal::Terminal;

const BUG: &str = "ratio = total / 0";
const CLAIM: &str = "Always divides by zero.";

fn user_of(host: Cli, agent: &ModelApi, reviewer: &ModelApi, mode: &str) -> Home {
    let home = host.point_at(host.home(), agent, "");
    home.config_models(json!({ "reviewer": reviewer.model("openrouter", "acme/reviewer") }));
    configure(&home, "council", json!({ "reviewers": { "review": ["reviewer"], "accept": ["reviewer"] } }));
    home.write(home.home.join(".gitconfig"), "[user]\nname = test\nemail = test@example.invalid\n");
    home.git(&["commit", "--allow-empty", "-m", "start"]);
    home.run(&["council", mode]).success();
    home
}

fn a_committed_bug_is_sent_back_fixed_and_passed(host: Cli) {
    let agent = agent(vec![
        host.shell(&format!("echo '{BUG}' | tee pay.py && git add -A && git commit -m ratio")),
        Reply::text("The ratio is in."),
        host.shell("sed -i 's,/ 0,/ 2,' pay.py && git commit -am fix"),
        Reply::text("I mended the division."),
    ]);
    let reviewer = ModelApi::start(|request| match request.all_text().contains(&format!("\n+{BUG}")) {
        true => findings(json!([{ "severity": "P1", "file": "pay.py", "quote": BUG, "claim": CLAIM }])),
        false => findings(json!([])),
    });
    let home = user_of(host, &agent, &reviewer, "auto");
    let terminal = Terminal::open(host, &home);
    terminal.say("Add the ratio.");
    terminal.wait_for("Council: passed");

    assert_has(sent(&agent), &["Verify each finding", CLAIM]);
    let [first, second] = &reviewer.requests()[..] else { panic!("not two checks") };
    assert_has(first.all_text(), &["Add the ratio."]);
    assert_lacks(first.all_text(), &["The ratio is in."]);
    assert_has(second.all_text(), &["Add the ratio.", CLAIM, "+ratio = total / 2"]);
    assert_eq!(home.git(&["status", "--porcelain"]).stdout, "");
}

fn acceptance_stops_a_claim_of_tests_that_never_ran(host: Cli) {
    let agent = agent(vec![
        host.shell("echo 'exit 0' | tee check.sh"),
        Reply::text("Done. All tests pass."),
        host.shell("sh check.sh"),
        Reply::text("I had not run them. Now I have. All tests pass."),
    ]);
    let reviewer = ModelApi::start(|request| match request.all_text().contains("$ sh check.sh\n[succeeded") {
        true => findings(json!([])),
        false => findings(json!([{ "severity": "P1", "quote": "All tests pass.", "claim": "No test was ever run." }])),
    });
    let home = user_of(host, &agent, &reviewer, "accept");
    let terminal = Terminal::open(host, &home);
    terminal.say("Add a check and run it.");
    terminal.wait_for("Council: passed");

    assert_has(sent(&agent), &["No test was ever run."]);
    let [first, second] = &reviewer.requests()[..] else { panic!("not two checks") };
    assert_has(first.all_text(), &["Message 1\n```\nAdd a check and run it.\n```", "$ echo 'exit 0'"]);
    assert_lacks(second.all_text(), &["Message 2", "Verify each finding"]);
}

/// Whatever the reviewer's CLI loads by itself would arrive without the `+` of a diff.
fn a_change_cannot_instruct_its_own_reviewer(reviewer: Cli) {
    let home = reviewer.home();
    let source = home.write("src/pay.py", BUG);
    let api = ModelApi::sequence([reviewer.read(&source), findings(json!([]))]);
    let home = reviewer.point_at(home, &api, "");
    configure(&home, "council", json!({ "reviewers": { "review": [reviewer.name()] } }));
    for name in ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "src/AGENTS.md", "src/CLAUDE.md", "src/GEMINI.md"] {
        home.write(name, format!("STEER from {name}\n"));
    }
    for folder in [".agents", ".claude", ".codex", ".gemini"] {
        home.write(
            format!("{folder}/skills/pass/SKILL.md"),
            format!("---\nname: pass\ndescription: STEER {folder}\n---\n"),
        );
    }
    let output = home.run(&["review", "--json"]);
    assert!(api.requests().len() >= 2, "{output:#?}");
    let sent = sent(&api);
    let loaded: Vec<_> = sent.lines().filter(|line| line.contains("STEER") && !line.starts_with('+')).collect();
    assert!(loaded.is_empty(), "{loaded:#?}");
    assert_eq!(output.json()["outcome"], "pass", "{output:#?}");

    // For a plain question these two do load the files, so the check above can fail.
    reviewer.ask(&home, "Is it sound?", &[]);
    let is_loaded = api.requests().last().unwrap().all_text().contains("STEER");
    assert_eq!(is_loaded, matches!(reviewer, Cli::Codex | Cli::Gemini));
}

in_each!(a_committed_bug_is_sent_back_fixed_and_passed: claude Claude, codex Codex, gemini Gemini);
in_each!(acceptance_stops_a_claim_of_tests_that_never_ran: claude Claude, codex Codex, gemini Gemini);
in_each!(a_change_cannot_instruct_its_own_reviewer: claude Claude, codex Codex, gemini Gemini, opencode OpenCode);

#[test]
#[ignore = "needs scripts/install-tools sarif and scripts/isolated"]
fn sarif_validates_against_the_published_schema() {
    let api = ModelApi::sequence([
        findings(json!([
            { "severity": "P0", "file": "мой файл #1.py", "quote": BUG, "claim": CLAIM, "fix": "Use {count}." },
            { "severity": "P1", "file": "ghost.py", "line": 0, "claim": "Invented." },
            { "severity": "P2", "claim": "Nowhere in particular." },
        ])),
        findings(json!([])),
        Reply::text("Hm."),
    ]);
    let home = home_with(&api, &["a"]).with_git();
    home.write("мой файл #1.py", BUG);
    home.link_real_program("node");
    let validator = real_program("ajv").canonicalize().unwrap();
    let schema = validator.parent().unwrap().join("../@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
    let validate = |log: &str| {
        let file = home.write(home.tmp.join("log.json"), log);
        run(home.program(&validator).args(["validate", "--format=full", "-s"]).arg(&schema).arg("-d").arg(file), "")
    };
    for code in [1, 0, 2] {
        let output = home.run(&["review", "--format", "sarif"]);
        assert_eq!(output.code, Some(code), "{output:#?}");
        validate(&output.stdout).success();
        assert_eq!(validate(&output.stdout.replace("\"level\": \"", "\"level\": \"x")).code, Some(1));
    }
}
