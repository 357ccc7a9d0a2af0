use crate::*;

const FOLDER: &str = ".cache/deliberation/sessions";

fn records() -> [Value; 3] {
    let record = |id: &str, own: Value| {
        let mut record = json!({
            "id": id, "parentId": null, "schemaVersion": 1, "createdAt": "2020-03-01T10:00:00.120Z", "tool": "consensus",
            "question": format!("Old question {id}"), "expert": null, "files": null, "opinions": [],
            "blindVerdict": null, "verdict": null, "arbiter": null, "warnings": [], "annotations": [],
        });
        record.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        record
    };
    [
        record(
            "old-1",
            json!({
                "tool": "ask-all", "files": [{ "path": "notes.txt", "mode": "inline" }],
                "opinions": [{ "provider": "openrouter:a", "model": "a/model", "text": "Old answer" }],
                "annotations": [{ "note": "Old note", "at": "2020-03-02T10:00:00.000Z" }],
            }),
        ),
        record(
            "old-10",
            json!({
                "parentId": "old-0", "verdict": "APPROVE", "converged": true, "confidence": "high", "rounds": 0,
                "opinions": [{ "provider": "openrouter:a", "verdict": "APPROVE", "criticalIssues": [] }],
                "arbiter": { "mode": "server", "provider": "openrouter:judge" }, "synthesizeAlways": false,
            }),
        ),
        record("old-2", json!({ "tool": "ask-all", "files": [{ "dir": "." }] })),
    ]
}

fn former_user(api: &ModelApi, sessions: Value) -> Home {
    let home = home_with(api, &["a"]);
    configure(&home, "sessions", sessions);
    for (record, encoding) in records().iter().zip([0, 1, 2]) {
        let path = home.home.join(format!("{FOLDER}/{}.json", record["id"].as_str().unwrap()));
        home.write(path, &as_users_save_it(&format!("{record}\n"))[encoding]);
    }
    home
}

#[test]
fn records_come_back_whole_whatever_their_age_and_number() {
    for sessions in [json!({}), json!({ "persist": true, "maxRecords": 1, "maxAgeDays": 1 })] {
        let api = ModelApi::answering("Fine.");
        let home = former_user(&api, sessions);
        let damaged = home.write(home.home.join(FOLDER).join("cut.json"), r#"{"id": "cut", "#);
        let files = || {
            std::fs::read_dir(home.home.join(FOLDER)).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap())
        };
        let originals: Vec<_> = files().collect();

        assert_has(&ask(&home, &["Q"])["warnings"], &[damaged.to_str().unwrap()]);
        assert_eq!(ask(&home, &["Q"])["warnings"], json!([]));
        let mut mcp = home.mcp();
        for record in records() {
            assert_eq!(mcp.call("session-get", session(&record["id"])).json, json!({ "session": record }));
        }
        let annotated = mcp.call("session-annotate", json!({ "sessionId": "old-1", "note": "New note" })).json;
        assert_eq!(column(&annotated["session"]["annotations"], "note"), ["Old note", "New note"]);
        assert_eq!(listed(&home, &["old answer"]), ["Old question old-1"]);
        assert_eq!(home.run(&["show", "--json"]).json()["question"], "Q");
        assert_eq!(files().collect::<Vec<_>>(), originals);
    }
}

#[test]
fn with_persist_off_only_figures_come_in_and_expired_text_never_comes_back() {
    let api = ModelApi::answering("Fine.");
    let home = former_user(&api, json!({ "persist": false }));
    assert_eq!(listed(&home, &[]), [Value::Null, Value::Null, Value::Null]);
    assert_lacks(stored_bytes(&home), &["Old "]);
    assert!(home.mcp().call("session-get", session(&json!("old-1"))).is_error);

    configure(&home, "sessions", json!({ "persist": true }));
    assert_eq!(listed(&home, &["old"]).len(), 3);
    sql(&home, "UPDATE texts SET expires_at = 1");
    home.write(home.home.join(FOLDER).join("touched.tmp"), "");
    assert_eq!(listed(&home, &[]), [Value::Null, Value::Null, Value::Null]);
    assert_lacks(stored_bytes(&home), &["Old "]);
}

#[test]
fn f28_a_record_is_repeated_only_if_it_holds_the_whole_request() {
    let api = ModelApi::answering("New answer");
    let home = former_user(&api, json!({}));
    home.write("notes.txt", "The notes.");
    let mut mcp = home.mcp();
    assert_has(&mcp.call("session-revisit", session(&json!("old-2"))).json["error"], &["filters", "Nothing was sent"]);
    let revisited = mcp.call("session-revisit", session(&json!("old-1"))).json;
    assert_has(api.only_request().all_text(), &["Old question old-1", "The notes."]);
    assert_has(&revisited["changes"], &["-Old answer", "+New answer"]);
}

#[test]
fn f37_the_debug_log_comes_in_once_without_its_cache_hits() {
    let api = ModelApi::answering("Fine.");
    let home = former_user(&api, json!({}));
    let line = |at: u64, ms: u32| {
        json!({
            "event": "provider_result", "at": 1_583_056_800_000 + at, "tool": "ask-all", "provider": "openrouter:a",
            "model": "a/model", "reasoningEffort": null, "ms": ms, "isError": false, "usage": { "totalTokens": 20 },
        })
    };
    let log = format!("{}\n{}\n{{\"event\": \"prov\n{}\n", line(1, 300), line(2, 0), line(3, 500));
    home.write(home.home.join(".cache/deliberation/debug.jsonl"), log);
    assert_has(&home.run(&["analyze", "--json"]).json()["meta"]["warnings"], &["debug.jsonl", "line 3"]);
    let analysis = home.run(&["analyze", "--json"]).json();
    let stats = &analysis["stats"][0];
    assert_eq!(
        json!([stats["calls"], stats["ms"], stats["meanTokens"]]),
        json!([2, { "p50": 400, "p95": 490, "max": 500, "mean": 400 }, 20])
    );
    let row = json!({ "provider": "openrouter:a", "model": "a/model", "votes": 1, "agreed": 1, "agreementRate": 1.0, "abstained": 1 });
    assert_eq!(analysis["agreement"], json!([row]));
}

#[test]
fn a_damaged_record_is_named_when_an_annotation_is_what_imports_it() {
    let home = former_user(&ModelApi::answering("Fine."), json!({}));
    home.write(home.home.join(FOLDER).join("cut.json"), "{");
    assert_has(home.run(&["annotate", "old-2", "A note"]).success().stderr, &["cut.json is damaged"]);
}
