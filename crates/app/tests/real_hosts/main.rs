//! The real hosts after `setup`, and with our published plugin and extension, against scripted models.
//!
//! With tmux and `.tools/bin` on `PATH`: `scripts/isolated cargo test --test real_hosts -- --ignored`
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

#[allow(dead_code, reason = "each test program uses its own part")]
#[path = "../real_agents/cli.rs"]
mod cli;
#[path = "../real_council/script.rs"]
mod script;
#[path = "../support/mod.rs"]
mod support;
#[allow(dead_code, reason = "each test program uses its own part")]
#[path = "../real_council/terminal.rs"]
mod terminal;

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use cli::{Cli, sent};
use deliberation_testkit::{Reply, run, wait_until};
use script::{agent, in_each};
use support::*;
use terminal::Terminal;

const SEAT_KEY: &str = "dummy-key-of-the-seat";
const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn keyed_seat(delay: Duration) -> ModelApi {
    ModelApi::start(move |request| match request.header("authorization") == Some(&format!("Bearer {SEAT_KEY}")) {
        true => Reply::text("THE_SEATS_OPINION").delay(delay),
        false => Reply::error(401, "authentication_error", "No key came."),
    })
}

fn asking_agent(host: Cli) -> ModelApi {
    let question = prompt("Is the plan sound?");
    let call = match host {
        Cli::Claude => Reply::tool("mcp__plugin_deliberation_deliberation__ask-all", question),
        Cli::Codex => Reply::namespaced_tool("mcp__deliberation", "ask_all", question),
        Cli::Gemini => Reply::tool("mcp_deliberation_ask-all", question),
        Cli::OpenCode => Reply::tool("deliberation_ask-all", question),
    };
    agent(vec![call, Reply::text("The panel has spoken.")])
}

/// The one seat needs the key in `variable`.
fn user_of(host: Cli, agent: &ModelApi, seat: &ModelApi, variable: &str) -> Home {
    let signed_in = r#""security": { "auth": { "selectedType": "gemini-api-key" } },"#;
    let home = host.point_at(host.home(), agent, if host == Cli::Gemini { signed_in } else { "" });
    if host == Cli::Gemini {
        let trusted = json!({ home.project.to_str().unwrap(): "TRUST_FOLDER", REPOSITORY: "TRUST_FOLDER" });
        home.write(home.home.join(".gemini/trustedFolders.json"), trusted.to_string());
    }
    let mut record = seat.model("local", "acme/keyed");
    record["apiKeyEnv"] = json!(variable);
    home.config_models(json!({ "keyed": record }));
    // With a plugin, OpenCode would spend a minute retrying a download.
    home.env(variable, SEAT_KEY).env("npm_config_offline", "true")
}

fn assert_gets_the_answer(host: Cli, home: &Home, agent: &ModelApi, seat: &ModelApi) {
    let line = match host {
        Cli::Claude => "-p Ask --allowedTools mcp__plugin_deliberation_deliberation",
        Cli::Codex => "exec Ask",
        Cli::Gemini => "-p Ask --yolo",
        Cli::OpenCode => "run Ask",
    };
    let log = home.tmp.join("host.log");
    let file = std::fs::File::create(&log).unwrap();
    let mut command = home.program(host.name());
    command.args(line.split(' ')).stdin(Stdio::null()).stderr(file.try_clone().unwrap()).stdout(file);
    let mut child = command.spawn().unwrap();
    // Two waits, since the host's start and a slow seat may together outlast one.
    let mut has_ended = || child.try_wait().unwrap().is_some();
    wait_until("the seat is asked", || !seat.requests().is_empty() || has_ended());
    wait_until("the host ends", has_ended);
    child.wait().unwrap();
    let said = std::fs::read_to_string(log).unwrap();
    assert!(sent(agent).contains("THE_SEATS_OPINION") && said.contains("The panel has spoken."), "{said}");
    assert_eq!(seat.requests().len(), 1);
}

fn doctor_on(host: Cli, home: &Home) -> Value {
    let report = home.run(&["doctor", "--json"]).json();
    let own = report["checks"].as_array().unwrap().iter().filter(|it| it["subject"] == format!("host {}", host.name()));
    own.map(|check| check["level"].clone()).collect()
}

fn after_setup_a_seat_that_needs_a_key_answers(host: Cli) {
    let (agent, seat) = (asking_agent(host), keyed_seat(Duration::ZERO));
    let home = user_of(host, &agent, &seat, "ACME_API_KEY");
    home.run(&["setup", "--yes"]).success();
    assert_gets_the_answer(host, &home, &agent, &seat);

    home.run(&["uninstall", "--yes"]).success();
    let listed = run(home.program(host.name()).args(["mcp", "list"]), "").success();
    assert!(
        listed
            .stdout
            .lines()
            .chain(listed.stderr.lines())
            .all(|line| !line.replace("/deliberation-", "").contains("deliberation"))
    );
}

#[test]
#[ignore = "needs the real CLI and scripts/isolated"]
fn u13_opencode_gets_an_answer_that_takes_90_seconds() {
    let (agent, seat) = (asking_agent(Cli::OpenCode), keyed_seat(Duration::from_secs(90)));
    let home = user_of(Cli::OpenCode, &agent, &seat, "ACME_API_KEY");
    home.run(&["setup", "--yes"]).success();
    assert_gets_the_answer(Cli::OpenCode, &home, &agent, &seat);
}

fn the_published_files_install_and_work(host: Cli) {
    let (agent, seat) = (asking_agent(host), keyed_seat(Duration::ZERO));
    let home = user_of(host, &agent, &seat, "OPENROUTER_API_KEY");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_deliberation"), home.bin.join("deliberation")).unwrap();
    // A copy, since a host may copy all that lies beside the plugin.
    for folder in [".agents", "plugin"] {
        run(home.program("cp").arg("-r").arg(Path::new(REPOSITORY).join(folder)).arg("."), "").success();
    }
    let steps = match host {
        Cli::Codex => vec!["plugin marketplace add ./", "plugin add deliberation@deliberation"],
        _ => vec!["extensions install ./plugin/gemini --consent"],
    };
    for step in steps {
        run(home.program(host.name()).args(step.split(' ')), "").success();
    }
    assert_gets_the_answer(host, &home, &agent, &seat);
    assert_has(sent(&agent), &[if host == Cli::Codex { "fresh-eyes" } else { "Seats advise" }]);
    assert_has(home.run(&["setup", "--yes"]).success().stdout, &["needs nothing more", "Nothing was changed"]);
    assert_eq!(doctor_on(host, &home), json!(["ok"]));
}

fn after_setup_a_bug_is_sent_back_fixed_and_passed(host: Cli) {
    let agent = agent(vec![
        host.shell("echo 'ratio = total / 0' | tee pay.py"),
        Reply::text("The ratio is in."),
        host.shell("sed -i 's,/ 0,/ 2,' pay.py"),
        Reply::text("I mended the division."),
    ]);
    let finding = json!({ "severity": "P1", "file": "pay.py", "quote": "total / 0", "claim": "Divides by zero." });
    let reviewer = ModelApi::sequence([json!([finding]), json!([])].map(findings));
    let home = user_of(host, &agent, &reviewer, "ACME_API_KEY");
    configure(&home, "council", json!({ "reviewers": { "review": ["keyed"] } }));
    home.run(&["council", "auto"]).success();
    home.run(&["setup", "--yes"]).success();
    let terminal = Terminal::as_set_up(host, &home);
    terminal.say("Add the ratio.");
    wait_until("the fix has passed", || home.run(&["council", "--json"]).stdout.contains("passed"));
    terminal.wait_for("passed");

    assert_has(sent(&agent), &["Verify each finding", "Divides by zero."]);
    let [first, second] = &reviewer.requests()[..] else { panic!("not two checks") };
    assert_has(first.all_text(), &["Add the ratio.", "+ratio = total / 0"]);
    assert_has(second.all_text(), &["+ratio = total / 2"]);
    assert_eq!(doctor_on(host, &home), json!(["ok"]));
}

in_each!(after_setup_a_seat_that_needs_a_key_answers: claude Claude, codex Codex, gemini Gemini, opencode OpenCode);
in_each!(after_setup_a_bug_is_sent_back_fixed_and_passed: claude Claude, codex Codex, gemini Gemini, opencode OpenCode);
in_each!(the_published_files_install_and_work: codex Codex, gemini Gemini);
