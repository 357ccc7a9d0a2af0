//! The plugin in real Claude Code, installed from this repository as a marketplace and driven by keyboard.

use std::path::Path;

use super::*;

/// Real Claude Code with the plugin, and with a Stop hook of the user's own that counts its runs.
fn open<'a>(home: &'a Home, columns: &str) -> Terminal<'a> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let own = json!([{ "hooks": [{ "type": "command", "command": "echo stop >> ~/stops" }] }]);
    run(home.program("claude").args(["plugin", "marketplace", "add"]).arg(root), "").success();
    run(home.program("claude").args(["plugin", "install", "deliberation@deliberation"]), "").success();
    Terminal::with_hooks(home, json!({ "Stop": own }), columns)
}

fn with_program(home: Home) -> Home {
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_deliberation"), home.bin.join("deliberation")).unwrap();
    home
}

/// `place` counts from the mode selector.
fn press(terminal: &Terminal<'_>, place: usize, shown: &str) {
    terminal.keys(&["C-x", "Tab"]);
    terminal.wait_for("▴");
    terminal.keys(&[vec!["Tab"; place], vec!["Enter"]].concat());
    terminal.wait_for(shown);
}

fn leave_band(terminal: &Terminal<'_>) {
    terminal.keys(&["Escape"]);
    terminal.wait_for("for shortcuts");
}

#[test]
#[ignore = "needs the real CLI, tmux and scripts/isolated"]
fn the_band_at_80_columns_blocks_clears_and_stops() {
    let agent = agent(vec![
        Cli::Claude.shell(&format!("echo '{BUG}' | tee pay.py")),
        Reply::text("The ratio is in."),
        Cli::Claude.shell("sed -i 's,/ 0,/ 2,' pay.py"),
        Reply::text("I mended the division."),
        Cli::Claude.shell("echo 'tax = 1' | tee tax.py"),
        Reply::text("The tax is in."),
    ]);
    let bug = findings(json!([{ "severity": "P1", "file": "pay.py", "quote": BUG, "claim": CLAIM }]));
    let reviewer = ModelApi::sequence([bug, findings(json!([])).cost(0.02), Reply::hang()]);
    let home = with_program(user_of(Cli::Claude, &agent, &reviewer, "off"));
    let terminal = open(&home, "80");
    terminal.wait_for("council off ▾  fresh eyes  deep review  whole exchange  ?  hide");
    terminal.keys(&["C-x", "Tab", "Down", "Down", "Enter"]);
    terminal.wait_for("council review ▾");
    leave_band(&terminal);

    terminal.say("Add the ratio.");
    terminal.wait_for("passed · ");
    terminal.wait_for("Council: blocked");
    terminal.wait_for("for shortcuts");
    assert_has(sent(&agent), &[CLAIM]);
    assert_eq!(reviewer.requests().len(), 2);
    assert_eq!(std::fs::read_to_string(home.home.join("stops")).unwrap(), "stop\nstop\n");

    terminal.say("Add the tax.");
    terminal.wait_for("reviewing: openrouter:reviewer");
    terminal.keys(&["Escape"]);
    terminal.wait_until(|screen| !screen.contains("reviewing:"));
    terminal.wait_until(|_| home.run(&["show", "--json"]).json()["state"] != "running");

    press(&terminal, 2, "●deep review");
    assert_eq!(home.run(&["council", "--json"]).json()["mode"], "deep");
    terminal.keys(&["Tab", "Tab", "Enter"]);
    terminal.wait_for("Esc stops the work");
    terminal.keys(&["Tab", "Enter"]);
    terminal.wait_until(|screen| !screen.contains("council review ▾"));
    terminal.say("/council lang ru");
    terminal.wait_for("по-русски");
    terminal.say("/council show");
    terminal.wait_for("совет ревью ▾  свежий взгляд  ●глубокое ревью  весь диалог  ?  скрыть");
}

#[test]
#[ignore = "needs the real CLI, tmux and scripts/isolated"]
fn a_whole_fresh_eyes_exchange_at_150_columns() {
    let home = Cli::Claude.home();
    let hasty = Reply::tool("Write", json!({ "file_path": home.project.join("hasty.py"), "content": "" }));
    let said = ["Hello.", "BRIEF: it takes 41 s.", "SORTING: I disagree.", "SUMMARY: first, the clock."];
    let mut steps = said.map(Reply::text).to_vec();
    steps.insert(2, hasty);
    let agent = agent(steps);
    let seat =
        ModelApi::sequence([Reply::text("ADVICE: check the clock."), Reply::text("REPLY: I yield."), Reply::hang()]);
    let home = with_program(Cli::Claude.point_at(home, &agent, ""));
    home.config_models(json!({ "gpt": seat.model("local", "openai/gpt") }));
    let terminal = open(&home, "150");
    terminal.wait_for("[ fresh eyes ] [ deep review ] [ whole exchange ] [ ? ] [ hide ]");
    terminal.say("Make it fast.");
    terminal.wait_for("Hello.");
    terminal.wait_for("for shortcuts");

    press(&terminal, 1, "your next message is the question");
    leave_band(&terminal);
    terminal.say("Why so slow?");
    terminal.wait_for("fresh eyes: done");
    said.iter().chain(&["ADVICE: check the clock.", "REPLY: I yield."]).for_each(|text| terminal.wait_for(text));
    terminal.wait_until(|screen| !screen.contains("❯ Why so slow?"));
    let [first, second] = &seat.requests()[..] else { panic!("not two calls") };
    assert_eq!(first.user_turns(), ["BRIEF: it takes 41 s.\n\nWhy so slow?"]);
    assert_has(second.all_text(), &["ADVICE", "SORTING"]);
    assert_has(
        sent(&agent),
        &["> ADVICE", "> REPLY", "No file changes during fresh eyes", "deliberation:security-analyst"],
    );
    assert!(!home.project.join("hasty.py").exists());

    press(&terminal, 3, "│Question");
    leave_band(&terminal);
    terminal.say("/council ask And now?");
    terminal.wait_for("local:gpt is looking");
    terminal.keys(&["Escape"]);
    terminal.wait_until(|screen| !screen.contains("is looking"));
    terminal.wait_until(|_| home.run(&["show", "--json"]).json()["state"] == "cancelled");
}

#[test]
#[ignore = "needs the real CLI, tmux and scripts/isolated"]
fn without_the_program_one_line_gives_the_fix_and_turns_go_on() {
    let agent = agent(vec![Reply::text("Hello.")]);
    let home = Cli::Claude.point_at(Cli::Claude.home(), &agent, "");
    let terminal = open(&home, "200");
    terminal.say("Hi there.");
    terminal.wait_for("Hello.");
    terminal.wait_for("for shortcuts");
    let screen = terminal.screen();
    assert_eq!(screen.matches("cargo install").count(), 1, "{screen}");
    assert_lacks(screen, &["error", "not found", "council"]);
}
