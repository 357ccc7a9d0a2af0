use crate::*;

#[test]
fn history_filters_and_searches() {
    let api = ModelApi::start(|request| match seat_of(request) {
        "a" => Reply::text("Очередь is fine."),
        _ => Reply::error(400, "bad", "no"),
    });
    let home = home_with(&api, &["a", "b"]).with_git();
    home.write("sub/file", "");
    ask(&home, &["-m", "a", "-C", "sub", "first"]);
    sql(&home, "UPDATE runs SET started_at = 1583056800000; UPDATE calls SET started_at = 1583056800000");
    ask(&home, &["-m", "b", "-C", home.tmp.to_str().unwrap(), "second 100%"]);
    ask(&home, &["third \u{1b}[2J"]);
    let (first, second, third) = ("first", "second 100%", "third \u{1b}[2J");
    for (arguments, expected) in [
        (&[][..], &[third, second, first][..]),
        (&["-n", "1"], &[third]),
        (&["--repo", "."], &[third, first]),
        (&["--seat", "b"], &[third, second]),
        (&["--seat", "openrouter:a", "--until", "2020-03-01"], &[first]),
        (&["--outcome", "failed"], &[second]),
        (&["--outcome", "interrupted"], &[]),
        (&["--tool", "ask-all"], &[third]),
        (&["--since", "1d"], &[third, second]),
        (&["ОЧЕРЕДЬ", "First"], &[first]),
        (&["%"], &[second]),
    ] {
        assert_eq!(listed(&home, arguments), expected, "{arguments:?}");
    }
    assert_has(home.run(&["history", "-n", "2"]).stdout, &["third \u{fffd}[2J", "cost unknown", "Older runs"]);
    assert_eq!(home.run(&["history", "--since", "last week"]).code, Some(2));
}

#[test]
fn a_search_reads_what_a_review_says_and_not_how_it_is_stored() {
    let finding = json!({ "severity": "P2", "claim": "The \"cache\" is stale." });
    let api = ModelApi::answering(&json!({ "findings": [finding] }).to_string());
    let home = home_with(&api, &["a"]).with_git();
    home.write("main.rs", "fn main() {}\n");
    home.run(&["review"]).success();
    sql(&home, "DELETE FROM texts WHERE part != 'review'");
    assert_eq!(["\"cache\"", "main.rs", "coverage"].map(|word| listed(&home, &[word]).len()), [1, 1, 0]);
}

#[test]
fn a_run_of_an_unknown_kind_is_listed_and_shown_but_not_repeated() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let id = ask(&home, &["Q"])["runId"].clone();
    sql(&home, "UPDATE runs SET tool = 'novel', outcome = 'odd'; UPDATE calls SET role = 'strange'");
    assert_has(home.run(&["history"]).stdout, &["novel", "odd"]);
    home.run(&["show", "--html", "run.html"]).success();
    assert_has(std::fs::read_to_string(home.project.join("run.html")).unwrap(), &["novel", "strange", "Fine."]);
    assert_eq!(home.run(&["analyze", "--json"]).json()["stats"][0]["tools"], json!(["novel"]));
    assert_has(&home.mcp().call("session-revisit", session(&id)).json["error"], &["`novel`", "Nothing was sent"]);
}

#[test]
fn our_own_runs_have_the_shape_of_a_session_record() {
    let api = needing_a_fix("No rollback.", "Roll back.");
    let home = chamber(&api);
    let mut mcp = home.mcp();
    let id = mcp.call("consensus", prompt("Add a table.")).json["sessionId"].clone();
    let note = "Shipped with password = \"hunter2hunter2\".";
    let record = mcp.call("session-annotate", json!({ "sessionId": id, "note": note })).json["session"].clone();
    let opinion = |id: &str| json!({ "provider": format!("openrouter:{id}"), "model": format!("{id}/model"), "text": APPROVE, "verdict": "APPROVE", "criticalIssues": [] });
    let expected = json!({
        "id": id, "parentId": null, "schemaVersion": 1, "tool": "consensus", "question": "Add a table.", "expert": null,
        "files": null, "opinions": [opinion("a"), opinion("b")], "verdict": "APPROVE", "warnings": [], "converged": true,
        "arbiter": { "mode": "server", "provider": "openrouter:judge" }, "rounds": 2, "synthesizeAlways": false,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&record[key], value, "{key}"));
    assert_eq!(column(&record["annotations"], "note"), ["Shipped with password = \"[REDACTED_1]\"."]);
    assert_lacks(stored_bytes(&home), &["hunter2"]);

    for arguments in [json!({}), session(&json!("")), session(&json!("nope"))] {
        assert!(mcp.call("session-get", arguments).json["error"].is_string());
    }
    assert!(mcp.call("session-annotate", session(&id)).is_error);
    let refused = home.run(&["annotate", id.as_str().unwrap(), "Lost", "--upheld", "1,9"]);
    assert_has(refused.stderr, &["no finding or issue `9`"]);
    assert_lacks(home.run(&["show"]).stdout, &["Lost", "You upheld"]);
}
