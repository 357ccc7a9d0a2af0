use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use deliberation_testkit::wait_until;

use crate::*;

#[test]
fn f46_twenty_writers_with_one_killed_lose_no_acknowledged_write() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let id = ask(&home, &["Q"])["sessionId"].clone();
    // The run's id is random, and so picks the victim and its moment.
    let dice = usize::from_str_radix(&id.as_str().unwrap()[..6], 16).unwrap();
    let (victim, last_words) = (dice % 20, dice / 20 % 10);
    let (acknowledged, runs) = (Mutex::new(Vec::new()), AtomicUsize::new(1));
    std::thread::scope(|scope| {
        for writer in 0..20 {
            let (mut mcp, id, acknowledged, runs) = (home.mcp(), &id, &acknowledged, &runs);
            scope.spawn(move || {
                runs.fetch_add(
                    usize::from(mcp.call("ask-all", prompt("Q")).json["sessionId"].is_string()),
                    Ordering::Relaxed,
                );
                for n in 0..10 {
                    let note = json!(format!("{writer}/{n}"));
                    let call = mcp.start_call("session-annotate", json!({ "sessionId": id, "note": note }));
                    if (writer, n) == (victim, last_words) {
                        std::thread::sleep(std::time::Duration::from_micros(dice as u64 % 20_000));
                        return mcp.kill();
                    }
                    assert!(!mcp.finish_call(call).is_error);
                    acknowledged.lock().unwrap().push(note);
                }
            });
        }
    });
    let kept = column(&home.mcp().call("session-get", session(&id)).json["session"]["annotations"], "note");
    let acknowledged = acknowledged.into_inner().unwrap();
    assert_eq!(acknowledged.len(), 190 + last_words);
    assert!(acknowledged.iter().all(|note| kept.contains(note)), "lost a note with dice {dice}");
    assert_eq!((runs.into_inner(), listed(&home, &["-n", "99", "--outcome", "answered"]).len()), (21, 21));
}

#[test]
fn an_idle_server_erases_expired_text() {
    let api = ModelApi::answering("old answer");
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    mcp.call("ask-all", prompt("old question"));
    mcp.call("panel", json!({}));
    sql(&home, "UPDATE texts SET expires_at = 1");
    wait_until("the text is gone", || {
        !["old question", "old answer"].iter().any(|text| stored_bytes(&home).contains(text))
    });
}

#[test]
fn a_journal_that_a_reader_held_is_emptied_later() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    ask(&home, &["old question"]);
    let reader = rusqlite::Connection::open(home.store_file()).unwrap();
    reader
        .execute_batch("PRAGMA secure_delete = ON; UPDATE texts SET expires_at = 1; BEGIN; SELECT count(*) FROM runs")
        .unwrap();
    assert_eq!(listed(&home, &[]), [Value::Null]);
    reader.execute_batch("COMMIT").unwrap();
    listed(&home, &[]);
    assert_lacks(stored_bytes(&home), &["old question"]);
}

#[test]
fn kept_text_goes_when_its_own_config_says_so_and_not_for_a_typo_or_another_file() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    configure(&home, "sessions", json!({ "persist": true }));
    ask(&home, &["kept question"]);
    let other = home.write("other.json", r#"{"sessions": {"persist": false}}"#);
    deliberation_testkit::run(home.command(&["history"]).env("DELIBERATION_CONFIG", other), "").success();
    configure(&home, "sessions", json!({ "persist": "true" }));
    assert_eq!(listed(&home, &[]), ["kept question"]);
    configure(&home, "sessions", json!({ "persist": false }));
    assert_eq!(listed(&home, &[]), [Value::Null]);
    assert_lacks(stored_bytes(&home), &["kept question"]);
}

#[test]
fn a_damaged_store_is_set_aside_under_a_server_that_has_it_open() {
    // Its header, and then only the pages behind the schema.
    for damage_from in [0, 4096] {
        let api = ModelApi::answering("Fine.");
        let home = home_with(&api, &["a"]);
        let mut server = home.mcp();
        server.call("ask-all", prompt("before"));
        server.call("analyze", json!({}));
        sql(&home, "PRAGMA wal_checkpoint(TRUNCATE)");
        let mut damaged = std::fs::read(home.store_file()).unwrap();
        damaged[damage_from..].fill(0x5a);
        std::fs::write(home.store_file(), &damaged).unwrap();

        let asked = ask(&home, &["during"]);
        assert_eq!(asked["results"][0]["text"], "Fine.");
        assert_has(&asked["warnings"], &["damaged", "set aside"]);
        assert_eq!(server.call("ask-all", prompt("after")).json["warnings"], json!([]));
        server.close_stdin();
        server.wait_for_exit();
        assert_eq!(listed(&home, &[]), ["after", "during"]);
        let folders = std::fs::read_dir(home.store_file().parent().unwrap()).unwrap();
        let aside: Vec<_> =
            folders.filter_map(|folder| std::fs::read(folder.unwrap().path().join("store.sqlite")).ok()).collect();
        assert!(aside == [damaged]);
        assert_has(home.run(&["doctor"]).stdout, &["set aside"]);
    }
}

#[test]
fn a_disk_with_no_room_costs_no_answer_and_no_record() {
    let api = ModelApi::start(|_| Reply::text("Fine.").cost(0.4));
    let home = home_with(&api, &["a", "b", "c"]);
    ask(&home, &["before"]);
    configure(&home, "budget", json!({ "perRunUsd": 0.8 }));
    let cramped = ["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$0" ask --json Q"#, env!("CARGO_BIN_EXE_deliberation")];
    let asked = deliberation_testkit::run(home.program("sh").args(cramped), "").success().json();
    assert_eq!(asked["cost"]["usd"], 0.8);
    assert_has(&asked["warnings"], &["not recorded", "only this run's own spending"]);
    assert_eq!(listed(&home, &[]), ["before"]);
}

#[test]
fn a_running_server_stops_writing_once_a_newer_version_has_migrated_the_store() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    mcp.call("ask-all", prompt("Q"));
    sql(&home, "PRAGMA user_version = 9999");
    assert_has(&mcp.call("ask-all", prompt("later question")).json["warnings"], &["newer version"]);
    assert_lacks(stored_bytes(&home), &["later question"]);
}
