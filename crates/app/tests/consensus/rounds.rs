use std::sync::Mutex;
use std::sync::mpsc;
use std::time::Duration;

use crate::*;

#[test]
fn f13_a_clean_plan_takes_one_round_and_no_ruling() {
    let chamber = Chamber::new(|_| None);
    let result = chamber.argue();
    assert_fields(
        &result,
        json!({
            "converged": true, "verdict": "APPROVE", "confidence": "high", "rounds": 1, "finalPlan": PLAN, "diff": "",
            "synthesis": null, "synthesizeAlways": false, "error": null, "warnings": [],
            "arbiter": { "mode": "server", "provider": "openrouter:judge" },
            "families": { "count": 3, "voted": ["a", "b", "c"], "includesArbiter": false },
        }),
    );
    assert_fields(
        &result["opinions"][0],
        json!({ "source": "openrouter:a", "isError": false, "verdict": "APPROVE", "criticalIssues": [] }),
    );
    assert_eq!(result["usage"]["totalTokens"], 4 * 1050);
    assert!(chamber.asked("a")[0].body["response_format"]["json_schema"].is_object());
}

#[test]
fn f1_f13_the_approved_plan_its_diff_and_its_rulings_come_back_and_are_stored() {
    let chamber = Chamber::needing_one_fix();
    let result = chamber.argue();
    let revised = PLAN.replace("every second.", &format!("every second. {FIX}"));
    let expected =
        json!({ "converged": true, "confidence": "medium", "rounds": 2, "finalPlan": revised, "dissent": [] });
    assert_fields(&result, expected.clone());
    assert_has(&result["diff"], &["-2. Poll it every second.\\n+2. Poll it every second. Roll back"]);
    let issue =
        json!({ "source": "openrouter:a", "category": "ops", "action": "accept", "status": "fixed", "round": 1 });
    assert_fields(&result["issues"][0], issue);
    assert_eq!(chamber.api.requests().len(), 4 + 1 + 4);
    assert_fields(
        &chamber.home.run(&["show", "--json", result["sessionId"].as_str().unwrap()]).json()["consensus"],
        expected,
    );
}

#[test]
fn f8_each_conversation_only_grows_and_carries_the_rulings() {
    let chamber = Chamber::needing_one_fix();
    chamber.argue();
    for who in ["a", "b", "judge"] {
        let [first, second] = &chamber.asked(who)[..] else { panic!("{who} was not asked twice") };
        let (first, second) = (first.body["messages"].as_array().unwrap(), second.body["messages"].as_array().unwrap());
        assert_eq!(first[..], second[..first.len()]);
    }
    assert_has(
        &chamber.asked("a")[1].user_turns()[1],
        &["Yours: [ops] No rollback step.", "Because of the runbook.", FIX],
    );
    assert_has(&chamber.asked("b")[1].user_turns()[1], &["Another reviewer's: [ops] No rollback step.", FIX]);
}

#[test]
fn ruling_starts_while_a_slower_seat_still_thinks_and_its_issue_is_folded_in() {
    let (has_ruled, wait_for_ruling) = mpsc::channel();
    let wait_for_ruling = Mutex::new(wait_for_ruling);
    let chamber = Chamber::new(move |turn| match (turn.who, turn.nth) {
        ("a", 1) => text(OBJECT),
        ("c", 1) => {
            wait_for_ruling.lock().unwrap().recv_timeout(deliberation_testkit::PATIENCE).unwrap();
            text("- [security] Late point.\nVERDICT: REJECT")
        }
        ("ruling", _) => {
            let _ = has_ruled.send(());
            Some(turn.rule("accept"))
        }
        _ => None,
    });
    let result = chamber.argue();
    assert_fields(&result, json!({ "converged": true, "rounds": 2 }));
    assert_eq!(column(&result["issues"], "status"), ["fixed", "fixed"]);
    assert_has(&chamber.asked("ruling")[1].user_turns()[1], &["Late point."]);
}

#[test]
fn f10_a_cut_off_or_unmatched_edit_never_becomes_the_plan() {
    let ruling = |find: &str| {
        let rulings = json!([{ "id": 1, "action": "accept" }]);
        json!({ "rulings": rulings, "edits": [{ "find": find, "replace": "STUMP" }], "verdict": "REQUEST_CHANGES" })
            .to_string()
    };
    for (bad, complaint) in [
        (Reply::truncated(ruling("Poll it")), "cut off"),
        (Reply::text(&ruling("Poll it")[..90]), "no JSON object"),
        (Reply::text(ruling("not there")), "not in the plan"),
        (Reply::text(ruling(" it ")), "more than once"),
    ] {
        let chamber = Chamber::new(move |turn| match turn.who {
            "a" if !turn.sees(FIX) => text(OBJECT),
            "ruling" if !turn.sees("Nothing in that ruling was applied") => Some(bad.clone()),
            "ruling" => Some(turn.rule("accept")),
            _ => None,
        });
        let result = chamber.argue();
        assert_eq!(result["converged"], true);
        assert_lacks(&result["finalPlan"], &["STUMP"]);
        assert_has(chamber.asked("ruling")[1].all_text(), &[complaint]);
    }
}

#[test]
fn f15_the_last_round_pays_for_no_edits_and_leaves_the_plan_as_reviewed() {
    let chamber = Chamber::needing_one_fix();
    let result = chamber.home.mcp().call("consensus", json!({ "prompt": PLAN, "maxRounds": 1 })).json;
    assert_fields(&result, json!({ "converged": false, "verdict": "REQUEST_CHANGES", "rounds": 1, "finalPlan": PLAN }));
    assert_fields(&result["dissent"][0], json!({ "action": "accept", "status": "open" }));
    assert_has(chamber.asked("ruling")[0].all_text(), &["leave `edits` empty"]);
}

#[test]
fn f15_the_deadline_is_real_and_the_quick_seats_do_not_carry_the_vote() {
    let chamber = Chamber::new(|turn| (turn.who == "c").then(Reply::hang));
    chamber.set(json!({ "maxWallMs": 3000 }));
    let started = std::time::Instant::now();
    let result = chamber.argue();
    assert!(started.elapsed() < Duration::from_secs(60));
    assert_fields(
        &result,
        json!({ "converged": false, "verdict": null, "stopReason": "budget-exhausted", "finalPlan": PLAN }),
    );
    assert_has(&result["absent"], &["openrouter:c"]);
}

#[test]
fn a_seat_that_timed_out_is_not_waited_for_again() {
    let chamber = Chamber::new(|turn| match turn.who {
        "a" if !turn.sees(FIX) => text(OBJECT),
        "c" => Some(Reply::hang()),
        "ruling" => Some(turn.rule("accept")),
        _ => None,
    });
    chamber.set_timeout("c", 1500);
    let result = chamber.argue();
    assert_fields(&result, json!({ "converged": true, "rounds": 2 }));
    assert_has(&result["absent"], &["openrouter:c", "timeout"]);
    assert_eq!(chamber.asked("c").len(), 1);
}

#[test]
fn f3_a_dead_panel_stops_at_once_with_the_cause() {
    let chamber = Chamber::new(|turn| {
        Some(if turn.who == "judge" { Reply::hang() } else { Reply::error(401, "invalid_api_key", "Key was revoked") })
    });
    let result = chamber.home.mcp().call("consensus", prompt(PLAN));
    assert!(result.is_error);
    assert_fields(
        &result.json,
        json!({ "converged": false, "verdict": null, "rounds": 1, "error": "all-providers-failed" }),
    );
    assert_has(&result.json["cause"], &["Key was revoked"]);
    assert!(chamber.api.requests().len() <= 4);
}

#[test]
fn f6_a_failed_arbiter_is_replaced_and_that_is_said() {
    let chamber =
        Chamber::new(|turn| (turn.who == "judge").then(|| Reply::error(401, "invalid_api_key", "Key was revoked")));
    let result = chamber.argue();
    assert_fields(&result, json!({ "converged": true, "arbiter": { "mode": "server", "provider": "openrouter:a" } }));
    assert_has(&result["warnings"], &["Key was revoked", "openrouter:a took over"]);
    assert_eq!((column(&result["opinions"], "source").len(), chamber.api.requests().len()), (2, 4));
}

#[test]
fn f6_auto_passes_over_a_missing_cli() {
    let chamber = Chamber::new(|_| None);
    chamber.set(json!({ "arbiter": "codex" }));
    configure(&chamber.home, "providers", json!({ "grok": { "enabled": false }, "openrouter": {} }));
    let result = chamber.argue();
    assert_fields(&result, json!({ "converged": true, "arbiter": { "mode": "server", "provider": "openrouter:a" } }));
    assert_has(&result["warnings"], &["codex cannot be asked", "openrouter:a was chosen"]);

    // With no OpenRouter seat to prefer, the missing CLIs are first in line.
    let models = ["a", "b"].map(|id| {
        let mut record = chamber.api.model("local", &format!("{id}/model"));
        record["consensus"] = json!(true);
        (id, record)
    });
    configure(&chamber.home, "models", models.into_iter().collect());
    chamber.set(json!({ "arbiter": "auto" }));
    let arbiter = json!({ "mode": "server", "provider": "local:a" });
    assert_fields(&chamber.argue(), json!({ "converged": true, "rounds": 1, "arbiter": arbiter }));
}

#[test]
fn u22_votes_come_back_when_the_arbiter_fails_and_nobody_can_take_over() {
    let chamber = Chamber::of(&[("a", "a/model")], |turn| (turn.who == "judge").then(unavailable).flatten());
    let result = chamber.home.mcp().call("consensus", prompt(PLAN));
    assert!(!result.is_error);
    assert_fields(&result.json, json!({ "converged": false, "verdict": null, "error": "arbiter-failed" }));
    assert_fields(&result.json["opinions"][0], json!({ "verdict": "APPROVE", "text": APPROVE }));
}

#[test]
fn f16_f26_a_bad_call_costs_nothing() {
    let chamber = Chamber::new(|_| None);
    let mut mcp = chamber.home.mcp();
    for arguments in [
        json!({}),
        json!({ "prompt": PLAN, "expert": "security" }),
        json!({ "prompt": PLAN, "maxRounds": 0 }),
        json!({ "prompt": PLAN, "files": [{ "path": "nope.py" }] }),
    ] {
        assert!(mcp.call("consensus", arguments).is_error);
    }
    chamber.set(json!({ "arbiter": "host" }));
    let expected = json!({ "error": "arbiter-is-host", "arbiter": { "mode": "host", "provider": null }, "opinions": [], "converged": false });
    assert_fields(&mcp.call("consensus", prompt(PLAN)).json, expected);
    assert!(chamber.api.all_requests().is_empty());
}

#[test]
fn f38_a_cancelled_consensus_makes_no_further_call() {
    let chamber = Chamber::new(|turn| Some(if turn.who == "a" { Reply::text(OBJECT) } else { Reply::hang() }));
    let mut mcp = chamber.home.mcp();
    let id = mcp.start_call("consensus", prompt(PLAN));
    chamber.api.wait_for_requests(5);
    mcp.cancel(id);
    chamber.api.wait_for_hang_ups(4);
    mcp.close_stdin();
    mcp.wait_for_exit();
    assert_eq!(chamber.api.requests().len(), 5);
    assert_eq!(chamber.home.run(&["show", "--json"]).json()["state"], "cancelled");
}

#[test]
fn f6_an_arbiters_rate_limit_costs_one_more_call_and_no_round() {
    let was_limited = std::sync::atomic::AtomicBool::new(false);
    let chamber = Chamber::new(move |turn| {
        let is_limited = turn.who == "judge" && !was_limited.swap(true, std::sync::atomic::Ordering::SeqCst);
        is_limited.then(|| Reply::error(429, "rate_limit_exceeded", "Slow down").header("Retry-After", "0"))
    });
    let arbiter = json!({ "mode": "server", "provider": "openrouter:judge" });
    assert_fields(&chamber.argue(), json!({ "converged": true, "rounds": 1, "arbiter": arbiter }));
    assert_eq!(chamber.api.requests().len(), 5);
}
