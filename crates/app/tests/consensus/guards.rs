use crate::*;

#[test]
fn f11_the_blind_review_sees_no_peer_and_the_arbiter_no_name() {
    let chamber = Chamber::needing_one_fix();
    chamber.argue();
    for blind in chamber.asked("judge") {
        assert_lacks(blind.all_text(), &["No rollback step", "Needs work"]);
    }
    let ruling = chamber.asked("ruling")[0].user_turns().concat();
    assert_has(&ruling, &["No rollback step", "Needs work"]);
    assert_lacks(&ruling, &["openrouter", "a/model"]);
}

#[test]
fn f7_a_blind_objection_is_an_issue_like_any_other() {
    let chamber = Chamber::new(|turn| match turn.who {
        "judge" if !turn.sees(FIX) => text("- [ops] No rollback step.\nVERDICT: REJECT"),
        "ruling" => Some(turn.rule("accept")),
        _ => None,
    });
    let result = chamber.argue();
    assert_fields(&result, json!({ "converged": true, "rounds": 2 }));
    assert_fields(&result["issues"][0], json!({ "source": "openrouter:judge", "byArbiter": true, "status": "fixed" }));
}

#[test]
fn f2_one_dissenter_blocks_and_the_verdict_follows_the_outcome() {
    let chamber = Chamber::new(|turn| match turn.who {
        "a" => text("- [security] SQL injection.\nVERDICT: REQUEST_CHANGES"),
        "ruling" => Some(turn.rule("dismiss")),
        _ => None,
    });
    let result = chamber.argue();
    assert_fields(
        &result,
        json!({ "converged": false, "verdict": "REQUEST_CHANGES", "confidence": "none", "rounds": 5 }),
    );
    assert_eq!(column(&result["dissent"], "status"), ["contested"]);
    assert_has(&chamber.asked("a")[1].user_turns()[1], &["Dismissed: Because of the runbook."]);
    // Approvals of a text that has not changed stand.
    assert_eq!((chamber.asked("b").len(), chamber.asked("judge").len()), (1, 1));
}

#[test]
fn f4_f11_confidence_is_high_only_when_two_families_answered() {
    let thinned = Chamber::new(|turn| matches!(turn.who, "b" | "c").then(unavailable).flatten()).argue();
    assert_fields(&thinned, json!({ "converged": true, "confidence": "medium", "rounds": 1 }));
    assert_has(&thinned["warnings"], &["openrouter:b did not vote", "Try later"]);

    let related = Chamber::of(&[("a", "judge/small"), ("b", "judge/large")], |_| None).argue();
    let families = json!({ "count": 1, "voted": ["judge"], "includesArbiter": true });
    assert_fields(&related, json!({ "converged": true, "confidence": "medium", "families": families }));
}

#[test]
fn f11_the_arbiters_own_model_cannot_approve_alone() {
    let alone = Chamber::of(&[("twin", "judge/model")], |_| None);
    assert_fields(&alone.argue(), json!({ "converged": false, "error": "insufficient-peers" }));
    assert!(alone.api.all_requests().is_empty());

    let left_alone = Chamber::of(&[("twin", "judge/model:free"), ("a", "a/model")], |turn| {
        (turn.who == "a").then(|| Reply::error(401, "invalid_api_key", "No"))
    });
    let result = left_alone.argue();
    assert_fields(&result, json!({ "converged": false, "stopReason": "no-independent-vote", "rounds": 1 }));
    assert_has(&result["warnings"], &["openrouter:twin is not independent"]);
}

#[test]
fn f5_a_failed_seats_objection_stays_open_unless_it_was_fixed() {
    for (action, converged) in [("dismiss", false), ("accept", true)] {
        let chamber = Chamber::new(move |turn| match (turn.who, turn.nth) {
            ("a", 1) => text("- [ops] No rollback step.\nVERDICT: REJECT"),
            ("a", _) => unavailable(),
            ("ruling", _) => Some(turn.rule(action)),
            _ => None,
        });
        let result = chamber.argue();
        assert_eq!(
            (&result["converged"], column(&result["dissent"], "description").is_empty()),
            (&json!(converged), converged)
        );
        assert_has(&result["absent"], &["openrouter:a"]);
        if converged {
            // It is the others' vote that answers it, so they must have had it before them.
            assert_has(&chamber.asked("b")[1].user_turns()[1], &["No rollback step", "Accepted", FIX]);
            assert_has(&result["warnings"], &["issue 1 was approved by the others, but not by openrouter:a"]);
        }
    }
}

#[test]
fn f5_an_edit_answers_a_failed_seat_only_if_another_model_approves_it() {
    let chamber = Chamber::of(&[("a", "a/model"), ("b", "b/model"), ("twin", "judge/model")], |turn| {
        match (turn.who, turn.nth) {
            ("a", 1) => text(OBJECT),
            ("a", _) | ("b", 2..) => unavailable(),
            ("ruling", _) => Some(turn.rule("accept")),
            _ => None,
        }
    });
    let result = chamber.argue();
    assert_eq!((&result["converged"], column(&result["dissent"], "status")), (&json!(false), vec![json!("edited")]));
}

#[test]
fn u20_a_cut_off_reply_can_object_but_never_approve() {
    for cut_off in [
        "- [security] SQL injection in st",
        r#"{"summary": "Unsafe.", "issues": [{"category": "security", "description": "SQL injection"}, {"cat"#,
        "I cannot approve this SQL injection, and",
    ] {
        let objecting = Chamber::new(move |turn| match turn.who {
            "a" => Some(Reply::truncated(cut_off)),
            "ruling" => Some(turn.rule("dismiss")),
            _ => None,
        });
        let result = objecting.argue();
        assert_eq!(result["converged"], false);
        assert_has(&result["dissent"], &["SQL injection"]);
    }

    let approving = Chamber::of(&[("a", "a/model")], |turn| (turn.who == "a").then(|| Reply::truncated(APPROVE)));
    assert_fields(&approving.argue(), json!({ "converged": false, "verdict": null }));
}

#[test]
fn f9_an_issue_under_an_approval_needs_a_ruling_with_a_reason() {
    const NOTE: &str = "- [security] SQL injection.\nVERDICT: APPROVE";
    let dismissed = Chamber::new(|turn| match turn.who {
        "a" => text(NOTE),
        "ruling" => Some(turn.rule("dismiss")),
        _ => None,
    });
    let result = dismissed.argue();
    assert_fields(&result, json!({ "converged": true, "rounds": 1 }));
    assert_fields(&result["issues"][0], json!({ "status": "dismissed", "reason": "Because of the runbook." }));

    for evasion in [
        APPROVE,
        r#"{"rulings": [], "verdict": "APPROVE"}"#,
        r#"{"rulings": [{"id": 1, "action": "dismiss", "reason": " "}], "verdict": "APPROVE"}"#,
        r#"{"rulings": [{"id": 1, "action": "ignore", "reason": "Meh."}], "verdict": "APPROVE"}"#,
        r#"{"rulings": [{"id": 1, "action": "accept"}], "verdict": "APPROVE"}"#,
    ] {
        let chamber = Chamber::new(move |turn| match turn.who {
            "a" => text(NOTE),
            "ruling" => text(evasion),
            _ => None,
        });
        let result = chamber.argue();
        assert_eq!(
            (&result["converged"], column(&result["dissent"], "status")),
            (&json!(false), vec![json!("open")]),
            "{evasion}"
        );
    }
}

#[test]
fn f8_an_objection_in_prose_and_an_arbiters_own_reason_reach_the_user() {
    let chamber = Chamber::new(|turn| match turn.who {
        "a" => text("Polling will starve the database.\nVERDICT: REJECT"),
        "ruling" => text(
            r#"{"rulings": [{"id": 1, "action": "defer", "reason": "Later."}], "summary": "Nobody owns it.", "verdict": "REJECT"}"#,
        ),
        _ => None,
    });
    let result = chamber.argue();
    assert_fields(&result, json!({ "converged": false, "verdict": "REJECT", "stopReason": "not-revised" }));
    assert_has(&result["dissent"], &["Polling will starve the database.", "Nobody owns it."]);
}

#[test]
fn f17_a_doubtful_reply_is_asked_once_more_and_its_condition_is_ruled_on() {
    let chamber = Chamber::new(|turn| match (turn.who, turn.nth) {
        ("a", 1) => text("VERDICT: APPROVE only after the injection is fixed"),
        ("ruling", _) => Some(turn.rule("accept")),
        _ => None,
    });
    let result = chamber.argue();
    assert_has(&chamber.asked("a")[1].user_turns()[1], &["one line and nothing else"]);
    assert_fields(&result, json!({ "converged": true, "rounds": 2 }));
    assert_has(&result["issues"][0], &["only after the injection is fixed", "fixed"]);
}

#[test]
fn f17_a_seat_that_stays_unreadable_prevents_agreement_without_burning_rounds() {
    for second in [text("结论：拒绝"), unavailable()] {
        let chamber = Chamber::new(move |turn| match (turn.who, turn.nth) {
            ("a", 1) => text("Veredicto: RECHAZAR"),
            ("a", _) => second.clone(),
            _ => None,
        });
        let result = chamber.argue();
        assert_fields(&result, json!({ "converged": false, "rounds": 1, "stopReason": "unreadable-verdict" }));
        assert_has(&result["cause"], &["openrouter:a"]);
    }
}

#[test]
fn f17_an_approval_inside_thinking_is_not_one() {
    let chamber = Chamber::new(|turn| match turn.who {
        "judge" => None,
        "ruling" => Some(turn.rule("dismiss")),
        _ => text("<think>\nVerdict: APPROVE? No wait, data loss.\n</think>\nVERDICT: REJECT"),
    });
    chamber.set(json!({ "maxRounds": 1 }));
    let result = chamber.argue();
    assert_eq!(
        (&result["converged"], column(&result["opinions"], "verdict")),
        (&json!(false), vec![json!("REJECT"); 3])
    );
}

#[test]
fn an_approval_in_another_language_counts_once_it_is_confirmed() {
    const GERMAN: &str = "Mit einem Backup vor Schritt 3 geht das.\nVERDICT: APPROVE";
    for (second, is_agreed) in [(GERMAN, true), ("VERDICT: APPROVE", true), ("VERDICT: REQUEST_CHANGES", false)] {
        let chamber = Chamber::new(move |turn| match (turn.who, turn.nth) {
            ("a", 1) => text(GERMAN),
            ("a", _) => text(second),
            ("ruling", _) => Some(turn.rule("dismiss")),
            _ => None,
        });
        chamber.set(json!({ "maxRounds": 1 }));
        assert_eq!(chamber.argue()["converged"], is_agreed);
        assert_eq!((chamber.asked("a").len(), chamber.asked("ruling").is_empty()), (2, is_agreed));
    }
}

#[test]
fn an_edit_finds_its_place_however_the_plan_was_saved() {
    let chamber = Chamber::new(|turn| match turn.who {
        "a" if !turn.sees(FIX) => text(OBJECT),
        "ruling" => text(
            &json!({
                "rulings": [{ "id": 1, "action": "accept" }], "verdict": "REQUEST_CHANGES",
                "edits": [{ "find": "Open the café.\nWait.", "replace": FIX }],
            })
            .to_string(),
        ),
        _ => None,
    });
    let result = chamber.home.mcp().call("consensus", prompt("Plan: Open the cafe\u{301}.\r\nWait. Go.")).json;
    assert_fields(&result, json!({ "converged": true, "finalPlan": format!("Plan: {FIX} Go.") }));
}
