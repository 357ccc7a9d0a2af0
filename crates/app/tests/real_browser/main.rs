//! The reports in headless Chromium. The pages and their screenshots are left in `target/tmp/reports`.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

#[path = "../history/panel.rs"]
mod panel;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use deliberation_testkit::{Reply, real_program, run};
use panel::*;
use support::*;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --hide-scrollbars --window-size=1120,1500";

/// Would run, load from `beacon` or break out, in an element, an attribute, a title or a chart.
fn markup(field: &str, beacon: &ModelApi) -> String {
    format!("{field}\"'></pre></title></text><script>document.write(1)</script><img src={}/x><u>", beacon.url())
}

/// Writes a report, and checks in light and dark that it has these sections and shows these fields as text.
fn check(home: &Home, name: &str, command: &[&str], beacon: &ModelApi, sections: &[&str], fields: &[&str]) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reports");
    std::fs::create_dir_all(&folder).unwrap();
    let page = folder.join(format!("{name}.html"));
    home.run(&[command, &["--html", page.to_str().unwrap()]].concat()).success();
    let screenshots = [("dark", 0), ("light", 1)].map(|(scheme, number)| {
        let screenshot = folder.join(format!("{name}-{scheme}.png"));
        let mut chromium = home.program(real_program("chromium"));
        chromium.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", home.tmp.join(scheme).display()));
        chromium
            .args((std::os::unix::fs::MetadataExt::uid(&home.tmp.metadata().unwrap()) == 0).then_some("--no-sandbox"));
        chromium.arg(format!("--blink-settings=preferredColorScheme={number}"));
        chromium.arg(format!("--screenshot={}", screenshot.display())).arg("--dump-dom").arg(&page);
        let dom = run(&mut chromium, "").success().stdout;
        assert_lacks(&dom, &["<script", "<img", "<u>", "<link", "<a "]);
        sections.iter().for_each(|id| assert_has(&dom, &[&format!("<section id=\"{id}\"")]));
        for field in fields {
            assert_has(&dom, &[&markup(field, beacon).replace('<', "&lt;").replace('>', "&gt;")]);
        }
        std::fs::read(screenshot).unwrap()
    });
    assert!(screenshots[0] != screenshots[1], "light and dark look the same");
    assert_eq!(beacon.connections(), 0);
}

fn rename_seats_and_models(home: &Home, beacon: &ModelApi) {
    let store = rusqlite::Connection::open(home.store_file()).unwrap();
    for table in ["calls", "finding_reports", "votes", "issues"] {
        store.execute(&format!("UPDATE {table} SET seat = seat || ?"), [markup("seat", beacon)]).unwrap();
    }
    store.execute("UPDATE calls SET model = ?1, asked_model = ?1", [markup("model", beacon)]).unwrap();
}

#[test]
#[ignore = "needs Chromium"]
fn a_consensus_and_a_debate() {
    let beacon = ModelApi::answering("");
    let api = needing_a_fix(&markup("issue", &beacon), &markup("fix", &beacon));
    let home = chamber(&api);
    let id = home.run(&["consensus", "--json", &markup("plan", &beacon)]).success().json()["runId"].clone();
    home.run(&["annotate", id.as_str().unwrap(), &markup("note", &beacon), "--upheld", "1"]).success();
    rename_seats_and_models(&home, &beacon);
    let fields = ["plan", "issue", "fix", "note", "seat", "model"];
    check(&home, "consensus", &["show"], &beacon, &["timeline", "matrix", "issues", "plan"], &fields);

    let (answer, error) = (markup("answer", &beacon), markup("error", &beacon));
    let api = ModelApi::start(move |request| match seat_of(request) {
        "c" => Reply::error(400, "bad", &error),
        _ => Reply::text(&answer),
    });
    let home = home_with(&api, &["a", "b", "c"]);
    home.run(&["ask", "--debate", "Which?"]).success();
    check(&home, "debate", &["show"], &beacon, &["timeline", "matrix", "answers"], &["answer", "error"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_review() {
    let beacon = ModelApi::answering("");
    let fields = ["code", "claim", "fix", "reason", "invented", "file"];
    let [code, claim, fix, reason, invented, file] = fields.map(|field| markup(field, &beacon));
    let source = format!("{code}\nguard(total)\n");
    let api = ModelApi::start(move |request| match seat_of(request) {
        _ if is_challenge(request) => {
            let ruling =
                json!({ "id": "F1", "reason": reason, "file": "pay.py", "quote": "guard(total)", "refuted": true });
            Reply::text(json!({ "rulings": [ruling] }).to_string())
        }
        "a" => findings([json!({ "severity": "P1", "file": "pay.py", "quote": code, "claim": claim, "fix": fix })]),
        _ => findings([json!({ "severity": "P2", "file": file, "quote": invented, "claim": "Unrelated wording." })]),
    });
    let home = reviewing(&api, &["a", "b"], &source);
    home.run(&["review"]).success();
    check(&home, "review", &["show"], &beacon, &["timeline", "matrix", "findings"], &fields);
}

#[test]
#[ignore = "needs Chromium"]
fn an_analysis() {
    let (beacon, (_api, home)) = (ModelApi::answering(""), simulated_history());
    rename_seats_and_models(&home, &beacon);
    let sections = ["value", "value-against-cost", "latency", "without", "speed"];
    check(&home, "analysis", &["analyze", "--all"], &beacon, &sections, &["seat", "model"]);
}
