//! Shell examples: each line that calls `deliberation` is run as written.

use crate::pages::repository;
use crate::reader::{ANSWER, Reader};
use crate::support::*;
use crate::unknown;

/// By how a call starts, a part of what it must print. The first row that fits counts.
const PRINTS: &[(&str, &str)] = &[
    ("--version", env!("CARGO_PKG_VERSION")),
    ("ask --debate", "Do first"),
    ("ask", ANSWER),
    ("consensus --synthesize", "Merged by"),
    ("consensus", "Agreed"),
    ("review --format sarif", "\"executionSuccessful\": true"),
    ("review", "passed"),
    ("council ask", ANSWER),
    ("council exchange", ANSWER),
    ("council lang ru", "русск"),
    ("council", "Council: "),
    ("implement", "1 file changed"),
    ("panel", "ready"),
    ("models add", "Added "),
    ("models", "qwen/qwen3-coder"),
    ("grok-files gc", "Dropped 0 records"),
    ("grok-files", "0 uploads"),
    ("setup", "Runs are recorded in"),
    ("uninstall", "history"),
    ("doctor", "seats can be asked"),
    ("history", "block"),
    ("show", "Rounds half down."),
    ("annotate", "You upheld"),
    ("revisit", "since run"),
    ("analyze", "Speed and cost"),
    ("completions", "deliberation"),
];

/// Programs whose lines are passed over, and why.
const NOT_RUN: &[(&str, &str)] = &[("cargo", "it would build the project from inside its own tests")];

pub fn check(example: &str) {
    let mut reader = None;
    for line in example.replace("\\\n", " ").lines() {
        let line = line.split(" # ").next().unwrap().trim();
        let program = line.split_whitespace().find(|word| !word.contains('=')).unwrap_or("#");
        match call_in(line) {
            _ if program.starts_with('#') || NOT_RUN.iter().any(|(name, _)| *name == program) => {}
            // These build a release or install programs, and `.ci/run` calls them.
            _ if program.starts_with("scripts/") || program.starts_with(".ci/") => {
                assert!(repository().join(program).is_file(), "{program} does not exist");
            }
            Some(call) => run(reader.get_or_insert_with(|| reader_for(example)), line, call),
            None => unknown(line),
        }
    }
}

/// The arguments of `deliberation`, where it starts the line or follows a pipe.
fn call_in(line: &str) -> Option<&str> {
    line.strip_prefix("deliberation ").or_else(|| Some(line.split_once("| deliberation ")?.1))
}

/// The commands on past runs need one with findings.
fn reader_for(example: &str) -> Reader {
    if !["history", "show", "annotate", "revisit", "analyze"].iter().any(|it| example.contains(&format!("n {it}"))) {
        return Reader::new();
    }
    let finding = json!({ "severity": "P1", "file": "src/pay.rs", "quote": "total / n", "claim": "Rounds half down." });
    let reader = Reader::with_reviews(json!({ "findings": [finding] }).to_string());
    assert_eq!(reader.home.run(&["review"]).code, Some(1));
    reader
}

fn run(reader: &Reader, line: &str, call: &str) {
    let line = with_ids(reader, line);
    let output =
        reader.shell(&line, if call.starts_with("setup") || call.starts_with("uninstall") { "y\n" } else { "" });
    // The one run that is repeated is the review that blocks.
    assert_eq!(output.code, Some(call.starts_with("revisit").into()), "{line}: {output:#?}");
    assert_lacks(&output.stderr, &["error:", "warning: config"]);

    let words: Vec<_> = call.split_whitespace().collect();
    let after = |option: &str| words.iter().skip_while(|word| **word != option).nth(1);
    let written = |file: &&str| reader.shell(&format!("cat {file}"), "").success().stdout;
    let printed = after(">").map_or(output.stdout, written);
    if let Some(plan) = after("--out") {
        assert_has(written(plan), &["Add a rollback."]);
    }
    match after("--html") {
        Some(page) => assert_has(written(page), &["<html", "openrouter:deepseek"]),
        None if words.contains(&"--dry-run") => assert_has(printed, &["Dry run"]),
        None => {
            let fits = |(start, _): &&(&str, &str)| {
                start.split(' ').next() == Some(words[0]) && start.split(' ').all(|word| words.contains(&word))
            };
            assert_has(printed, &[PRINTS.iter().find(fits).unwrap_or_else(|| unknown(&line)).1]);
        }
    }
}

/// Puts a real id in the place of `THREAD`, `EXCHANGE` or `RUN`.
fn with_ids(reader: &Reader, line: &str) -> String {
    let writes = if line.contains("implement") { "implement" } else { "ask" };
    let sources: [(&str, &[&str], &[&str]); 3] = [
        ("THREAD", &[writes, "-m", "codex", "Begin."], &["/results/0/threadId", "/result/threadId"]),
        ("EXCHANGE", &["council", "ask", "-m", "kimi", "Begin."], &["/exchange/id"]),
        ("RUN", &["history", "--outcome", "block"], &["/runs/0/runId"]),
    ];
    sources.into_iter().filter(|(name, ..)| line.contains(name)).fold(line.into(), |line, (name, command, places)| {
        let result = reader.home.run(&[command, &["--json"]].concat()).success().json();
        let id = places.iter().find_map(|place| result.pointer(place)?.as_str());
        line.replace(name, id.unwrap_or_else(|| panic!("no {name} in {result:#}")))
    })
}
