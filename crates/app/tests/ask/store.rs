use std::process::Stdio;

use deliberation_testkit::{ModelApi, Reply, json};

use crate::*;

#[test]
fn a_run_is_committed_before_its_reply() {
    let api = ModelApi::start(|_| Reply::text("The answer.").cost(0.5));
    let home = home_with(&api, &["a", "b"]);
    let mut mcp = home.mcp();
    let asked = mcp.call("ask-all", json!({ "prompt": "The question.", "expert": "debugger" })).json;
    mcp.kill();

    let (run, thread) = (asked["sessionId"].as_str().unwrap(), asked["results"][1]["threadId"].as_str().unwrap());
    for name in [&[][..], &[run], &[&run[..8]], &[thread]] {
        let shown = home.run(&[&["show", "--json"], name].concat()).success().json();
        assert_eq!((&shown["results"], &shown["cost"]), (&asked["results"], &asked["cost"]));
        assert_eq!((&shown["state"], &shown["question"]), (&json!("answered"), &json!("The question.")));
    }
    assert_has(home.run(&["show"]).stdout, &["ask-all as debugger", "> The question.", "> The answer.", "$1.0000"]);
    assert_eq!(home.run(&["show", "nope"]).code, Some(2));
}

#[test]
fn u12_of_twenty_parallel_runs_the_killed_one_shows_as_interrupted() {
    let api = ModelApi::start(
        |request| if request.all_text().contains("hang") { Reply::hang() } else { Reply::text("Fine.") },
    );
    let home = home_with(&api, &["a"]);
    let start = |question: &str| {
        home.command(&["ask", "--json", question]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap()
    };
    let others: Vec<_> = (0..19).map(|n| start(&format!("Q{n}"))).collect();
    let mut victim = start("hang");
    for (n, other) in others.into_iter().enumerate() {
        let asked: Value = serde_json::from_slice(&other.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(asked["warnings"], json!([]));
        let shown = home.run(&["show", "--json", asked["runId"].as_str().unwrap()]).json();
        assert_eq!((&shown["state"], &shown["question"]), (&json!("answered"), &json!(format!("Q{n}"))));
    }
    let unfinished = || {
        let store = rusqlite::Connection::open(home.store_file()).unwrap();
        store.query_row("SELECT id FROM runs WHERE outcome IS NULL", [], |row| row.get::<_, String>(0))
    };
    deliberation_testkit::wait_until("the last run is recorded", || unfinished().is_ok());
    let id = unfinished().unwrap();
    assert_eq!(home.run(&["show", "--json", &id]).json()["state"], "running");
    victim.kill().and_then(|()| victim.wait()).unwrap();
    assert_eq!(home.run(&["show", "--json", &id]).json()["state"], "interrupted");
}

#[test]
fn with_persist_off_figures_are_kept_and_text_never_reaches_the_disk() {
    let api = ModelApi::start(|request| match request.model() {
        "a/model" => Reply::text("private answer"),
        _ => Reply::error(402, "payment_required", "no credit for: private question"),
    });
    let home = home_with(&api, &["a", "b"]);
    configure(&home, "sessions", json!({ "persist": false, "captureText": true }));
    home.write("private-name.txt", "private file");
    let asked = home.run(&["ask", "--json", "-f", "private-name.txt", "private question"]).success().json();
    assert!(asked["sessionId"].is_null());
    assert_lacks(stored_bytes(&home), &["private"]);
    let shown = home.run(&["show", "--json"]).json();
    assert_eq!((&shown["question"], &shown["usage"]["totalTokens"]), (&json!(null), &json!(1050)));
}

/// Moves everything recorded so far into the past.
fn age(home: &Home, hours: i64) {
    let ms = hours * 3_600_000;
    let sql = format!(
        "PRAGMA secure_delete = ON; UPDATE texts SET expires_at = expires_at - {ms};
         UPDATE runs SET started_at = started_at - {ms}, finished_at = finished_at - {ms};"
    );
    rusqlite::Connection::open(home.store_file()).unwrap().execute_batch(&sql).unwrap();
}

#[test]
fn text_expires_as_the_config_says() {
    for (sessions, hours, is_question_kept, is_answer_kept) in [
        (json!({}), 23, true, true),
        (json!({}), 25, false, false),
        (json!({ "persist": true }), 25, true, false),
        (json!({ "persist": true, "captureText": true }), 25, true, true),
        (json!({ "persist": true, "captureText": true }), 31 * 24, false, false),
        (json!({ "persist": true, "captureText": true, "maxAgeDays": -1 }), 999 * 24, true, true),
    ] {
        let api = ModelApi::answering("old answer");
        let home = home_with(&api, &["a"]);
        configure(&home, "sessions", sessions.clone());
        home.run(&["ask", "old question"]).success();
        age(&home, hours);
        let shown = home.run(&["show"]).success().stdout;
        assert_has(&shown, &["1000 tokens in"]);
        for text in [shown, stored_bytes(&home)] {
            let kept = (text.contains("old question"), text.contains("old answer"));
            assert_eq!(kept, (is_question_kept, is_answer_kept), "{sessions} after {hours} h");
        }
    }
}

#[test]
fn only_the_newest_records_keep_their_text() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    configure(&home, "sessions", json!({ "persist": true, "maxRecords": 2 }));
    for question in ["question one", "question two", "question three"] {
        home.run(&["ask", question]).success();
    }
    assert_has(stored_bytes(&home), &["question two", "question three"]);
    assert_lacks(stored_bytes(&home), &["question one"]);
}

#[cfg(unix)]
#[test]
fn only_the_user_can_read_the_store() {
    use std::os::unix::fs::PermissionsExt;
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    home.run(&["ask", "Q"]).success();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&home.store_file()), 0o600);
    assert_eq!(mode(&home.store_file().with_extension("sqlite-wal")), 0o600);
    assert_eq!(mode(home.store_file().parent().unwrap()), 0o700);
}

#[test]
fn a_store_from_a_newer_version_is_left_alone_and_costs_no_answer() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    home.run(&["ask", "Q"]).success();
    rusqlite::Connection::open(home.store_file()).unwrap().pragma_update(None, "user_version", 9999).unwrap();
    let before = std::fs::read(home.store_file()).unwrap();
    let output = home.run(&["ask", "Q"]).success();
    assert_has(output.stdout + &output.stderr, &["> Fine.", "newer version"]);
    assert!(std::fs::read(home.store_file()).unwrap() == before);
}

#[test]
fn u12_settings_changed_by_twenty_at_once_with_one_killed_are_whole() {
    let home = empty_home();
    let folders: Vec<_> = (0..20).map(|n| home.write(format!("{n}/file"), "").with_file_name("")).collect();
    let set = |folder| home.command(&["council", "auto"]).current_dir(folder).stdout(Stdio::null()).spawn().unwrap();
    let mut writers: Vec<_> = folders.iter().map(set).collect();
    writers[10].kill().unwrap();
    let finished: Vec<_> = writers.iter_mut().map(|writer| writer.wait().unwrap().success()).collect();
    assert!(finished.iter().filter(|has_finished| **has_finished).count() >= 19);
    for (folder, _) in folders.iter().zip(finished).filter(|(_, has_finished)| *has_finished) {
        let shown = deliberation_testkit::run(home.command(&["council", "--json"]).current_dir(folder), "");
        assert_eq!(shown.json()["mode"], "auto", "{folder:?}");
    }
}
