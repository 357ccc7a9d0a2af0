//! Reading the record must not slow down as it grows, and nor must adding to it.

use std::cell::LazyCell;
use std::rc::Rc;
use std::time::Duration;

use deliberation_testkit::{Value, json};

use crate::subject::{SEATS, Stage, Subject, ask_all, memory, milliseconds, source_code, timed};
use crate::table::{Probe, Row, Table, Target, median};

/// What two medians of the same work differ by.
const NOISE: f64 = 1.1;

type Measure = fn(&Stage<'_>) -> f64;
type Prepared<'a> = Rc<LazyCell<Stage<'a>, Box<dyn FnOnce() -> Stage<'a> + 'a>>>;

pub fn tables<'a>(ours: &'a Subject) -> [Table<'a>; 2] {
    let prepare = |calls: usize, question_bytes: usize| -> Prepared<'a> {
        Rc::new(LazyCell::new(Box::new(move || recorded(ours, calls, question_bytes))))
    };
    let [small, usual, large] = [100, 10_000, 100_000].map(|calls| prepare(calls, 100));
    let [short, long] = [100_000, 1_000_000].map(|bytes| prepare(100, bytes));
    let row = |name: &str, unit, sides: [&Prepared<'a>; 2], most, measure: Measure| {
        let [first, second] = sides.map(Rc::clone).map(|stage| -> Probe<'a> { Box::new(move || measure(&stage)) });
        Row { name: format!("History: {name}"), unit, first, second: Some(second), target: Target::AtMost(most) }
    };
    let (stores, tenfold) = ([&small, &large], [&usual, &large]);
    let lookups = vec![
        row("`history`", "ms", stores, 2.0, |stage| command(stage, &["history"], "review")),
        row("`history` by repository, seat and outcome", "ms", stores, 2.0, |stage| {
            command(stage, &["history", "--repo", ".", "--seat", "m1", "--outcome", "block"], "review")
        }),
        row("`show`", "ms", stores, 2.0, |stage| command(stage, &["show", "run-0000007"], "Question 7")),
        row("`session-get`", "ms", stores, 2.0, |stage| {
            tool(stage, "session-get", json!({ "sessionId": "run-0000007" })).0
        }),
        row("`ask`", "ms", stores, NOISE, |stage| command(stage, &["ask", "Is it sound?"], "3 of 3 answered")),
        row("later `ask-all`", "ms", stores, NOISE, |stage| {
            let (mut client, _) = stage.connect();
            median((0..21).map(|_| ask_all(&mut client, json!({ "prompt": "Is it sound?" }))).collect())
        }),
    ];
    let scans = vec![
        row("a word that no run has", "ms", tenfold, 10.0, |stage| {
            command(stage, &["history", "absent"], "No recorded")
        }),
        row("`analyze`", "ms", tenfold, 10.0, |stage| command(stage, &["analyze"], "redundant")),
        row("`analyze` over MCP", "ms", tenfold, 10.0, |stage| tool(stage, "analyze", json!({})).0),
        row("`analyze` peak memory", "MB", tenfold, 10.0, |stage| tool(stage, "analyze", json!({})).1),
        row("`analyze --html`", "ms", tenfold, 10.0, |stage| command(stage, &["analyze", "--html", "a.html"], "Wrote")),
        row("`show --html`, 100 KB of text", "ms", [&short, &long], 10.0, |stage| {
            command(stage, &["show", "--html", "run.html"], "Wrote")
        }),
    ];
    [
        Table { title: "A large store", sides: ["100 calls", "100,000 calls"], rows: lookups },
        Table { title: "Reading all of it, from 10,000 calls", sides: ["Usual", "Ten times"], rows: scans },
    ]
}

/// One real question, after enough invented reviews to make `calls`. All of their text is still kept.
fn recorded(ours: &Subject, calls: usize, question_bytes: usize) -> Stage<'_> {
    let stage = ours.stage(SEATS, Duration::ZERO);
    stage.home.run_with_stdin(&["ask"], source_code(question_bytes)).success();
    invent_runs(&stage, calls);
    stage
}

/// Copies the calls of the store's only run, which asked the whole panel.
pub fn invent_runs(stage: &Stage<'_>, calls: usize) {
    let runs = calls / SEATS;
    let sql = format!(
        "BEGIN;
         WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {runs})
         INSERT INTO runs (id, tool, workspace, repository, redactions, owner, kept, started_at, finished_at, outcome)
         SELECT printf('run-%07d', n), 'review', workspace, repository, 0, '', 0, started_at - 60000 * ({runs} + 1 - n),
                started_at - 60000 * ({runs} - n), 'block' FROM numbers, runs WHERE seq = 1;
         INSERT INTO calls (run, position, role, round, seat, model, family, status, started_at, ms,
                            prompt_tokens, completion_tokens, cost_kind, cost_usd)
         SELECT runs.seq, position, 'review', 1, seat, model, family, status, runs.started_at,
                1000 + (runs.seq * 7919 + position * 104729) % 30000, 9000, 400, 'billed', 0.02
         FROM runs CROSS JOIN calls WHERE runs.seq > 1 AND calls.run = 1 AND position < {SEATS};
         INSERT INTO texts (run, part, expires_at, body)
         SELECT seq, 'prompt', 1 << 50, printf('Question %d %.500c', seq - 1, '.') FROM runs WHERE seq > 1;
         INSERT INTO texts (run, call, part, expires_at, body)
         SELECT run, seq, 'answer', 1 << 50, printf('%.500c', '.') FROM calls WHERE run > 1;
         INSERT INTO findings (seq, run, id, severity, status) SELECT seq, seq, 'F1', 'P1', 'confirmed' FROM runs WHERE seq > 1;
         INSERT INTO finding_reports SELECT run, seat, family, 'P1' FROM calls WHERE run > 1 AND position < 2;
         COMMIT; PRAGMA wal_checkpoint(TRUNCATE);"
    );
    let store = rusqlite::Connection::open(stage.home.store_file());
    store.and_then(|store| store.execute_batch(&sql)).expect("a store that takes invented runs");
}

fn command(stage: &Stage<'_>, arguments: &[&str], expected: &str) -> f64 {
    let output = stage.home.run(arguments).success();
    assert!(output.stdout.contains(expected), "{output:?}");
    milliseconds(output.elapsed)
}

/// The time of a new server's first call, and its peak memory.
fn tool(stage: &Stage<'_>, name: &str, arguments: Value) -> (f64, f64) {
    let (mut client, _) = stage.connect();
    let (ms, result) = timed(|| client.call(name, arguments));
    assert!(!result.is_error, "{}", result.json);
    (ms, memory(&client, "VmHWM"))
}
