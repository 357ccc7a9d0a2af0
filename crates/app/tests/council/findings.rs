//! Grounding, merging, challenging and deciding.

use super::*;

/// The result of reviewing the bug, when each seat gives its reply to the review and `ruling` to a challenge.
fn reviewed(replies: &[Reply], ruling: Reply) -> (Value, ModelApi) {
    let (seats, replies) = (&["a", "b"][..replies.len()], replies.to_vec());
    let api = ModelApi::start(move |request| match request.system_text().contains("Try to refute") {
        true => ruling.clone(),
        false => replies[usize::from(request.model().starts_with('b'))].clone(),
    });
    let home = repository(&api, seats);
    shell(&home, "echo 'assert items' > caller.py; git add -A; git commit -m caller");
    home.write("pay.py", BUGGY);
    let output = home.run(&["review", "--json"]);
    let outcome = output.json()["outcome"].take();
    assert_eq!(outcome, ["pass", "block", "not-reviewed"][output.code.unwrap() as usize]);
    (output.json(), api)
}

fn with(mut finding: Value, changes: Value) -> Value {
    finding.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    finding
}

#[test]
fn u10_only_evidence_that_exists_can_block() {
    for (changes, line) in [
        (json!({ "line": 40, "quote": "return  sum( items )/0" }), Some(2)),
        (json!({ "file": "./b/pay.py:9", "quote": "-    return sum(items)\n+    return sum(items) / 0" }), Some(2)),
        (json!({ "file": null, "line": null }), Some(2)),
        (json!({ "file": "caller.py", "quote": "assert items" }), Some(1)),
        (json!({ "file": "ghost.py" }), None),
        (json!({ "file": "../project/pay.py" }), None),
        (json!({ "quote": "eval(items)" }), None),
        (json!({ "quote": ")" }), None),
        (json!({ "quote": null }), None),
    ] {
        let (result, _) = reviewed(&[findings([with(bug(), changes.clone())])], clean());
        let (finding, outcome) = (&result["findings"][0], &result["outcome"]);
        match line {
            Some(line) => assert!(outcome == "block" && finding["line"] == line, "{changes} {result:#}"),
            None => assert!(outcome == "pass" && finding["status"] == "unconfirmed", "{changes} {result:#}"),
        }
    }
}

#[test]
fn u7_the_findings_decide_and_never_a_phrase() {
    let list = json!({ "findings": [bug()] });
    for (reply, outcome) in [
        (Reply::text(format!("```json\n{list}\n```\nThere are no other issues.")), "block"),
        (Reply::text(format!("**No issues** in style.\n{list}\n{{\"findings\": []}}")), "block"),
        (Reply::text("**No issues**"), "not-reviewed"),
        (Reply::text("- P1: it divides by zero.\n{\"findings\": []}"), "not-reviewed"),
        (Reply::text("{\"findings\": []} or rather {\"findings\": [{\"sever"), "not-reviewed"),
        (Reply::text("<think>{\"findings\": []}"), "not-reviewed"),
        (findings([json!({ "severity": "dire", "claim": CLAIM })]), "not-reviewed"),
        (Reply::truncated("{\"findings\": []}"), "not-reviewed"),
        (findings([with(bug(), json!({ "severity": "P2" }))]), "pass"),
    ] {
        let (result, _) = reviewed(&[reply], clean());
        assert_eq!(result["outcome"], outcome, "{result:#}");
    }
}

#[test]
fn two_reports_of_one_bug_keep_both_wordings_and_need_no_challenge() {
    let reworded = with(bug(), json!({ "severity": "P0", "claim": "Every call divides the sum by zero." }));
    let minor = json!({ "severity": "P2", "file": "pay.py", "quote": "def total", "claim": "The name misleads." });
    let (result, api) = reviewed(&[findings([minor, bug()]), findings([reworded])], clean());
    assert_eq!(column(&result["findings"], "severity"), ["P0", "P2"]);
    assert_eq!(column(&result["findings"][0]["reports"], "claim"), ["Every call divides the sum by zero.", CLAIM]);
    assert_eq!(api.requests().len(), 2);
}

#[test]
fn an_unconfirmed_p0_does_not_make_a_confirmed_p2_block() {
    let replies = [json!({ "severity": "P2" }), json!({ "severity": "P0", "quote": "invented()" })];
    let (result, _) = reviewed(&replies.map(|changes| findings([with(bug(), changes)])), clean());
    assert_eq!(result["outcome"], "pass");
    assert_eq!(column(&result["findings"], "status"), ["confirmed", "unconfirmed"]);
}

#[test]
fn a_lone_finding_falls_only_to_a_refutation_that_quotes_real_code() {
    let ruling = |quote: &str, refuted: bool| {
        let ruling =
            json!({ "id": "F1", "refuted": refuted, "file": "caller.py", "quote": quote, "reason": "Guarded." });
        json!({ "rulings": [ruling] }).to_string()
    };
    for (reply, status) in [
        (Reply::text(ruling("assert items", true)), "refuted"),
        (Reply::text(ruling("assert items", false)), "confirmed"),
        (Reply::text(ruling("if invented:", true)), "confirmed"),
        (Reply::truncated(ruling("assert items", true)), "confirmed"),
        (Reply::error(400, "bad", "No."), "confirmed"),
        (clean(), "confirmed"),
    ] {
        let (result, api) = reviewed(&[findings([bug()]), clean()], reply);
        assert_eq!(result["findings"][0]["status"], status, "{result:#}");
        assert_eq!(result["outcome"], if status == "refuted" { "pass" } else { "block" });
        assert_eq!(api.requests()[2].model(), "b/model");
    }
}

#[test]
fn one_reviewers_failure_is_named_and_costs_no_others_review() {
    let (result, _) = reviewed(&[clean(), Reply::error(401, "auth", "Bad key.")], clean());
    assert_eq!(result["outcome"], "pass");
    assert_has(&result["message"], &["by openrouter:a)", "openrouter:b failed (auth)"]);
}
