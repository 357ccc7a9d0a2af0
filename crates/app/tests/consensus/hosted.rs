use std::sync::atomic::{AtomicBool, Ordering};

use deliberation_testkit::McpClient;

use crate::*;

fn step(mcp: &mut McpClient, id: &Value, action: &str, mut arguments: Value) -> Value {
    (arguments["action"], arguments["sessionId"]) = (json!(action), id.clone());
    mcp.call("consensus-step", arguments).json
}

fn open(mcp: &mut McpClient) -> Value {
    step(mcp, &json!(null), "init", json!({ "prompt": PLAN, "blindVerdict": APPROVE }))
}

fn fix() -> Value {
    json!({
        "round": 1, "verdict": "REQUEST_CHANGES", "decisions": [{ "id": 1, "action": "accept" }],
        "edits": [{ "find": "", "replace": FIX }], "blindVerdict": APPROVE,
    })
}

#[test]
fn the_five_single_steps_keep_their_fields_and_errors() {
    let chamber = Chamber::needing_one_fix();
    let mcp = &mut chamber.home.mcp();
    let opened = step(mcp, &json!(null), "init", json!({ "prompt": PLAN, "expert": "plan-reviewer" }));
    assert_fields(&opened, json!({ "status": "await_blind", "round": 1 }));
    assert_has(&opened["blindPrompt"], &["Poll it every second"]);
    let id = &opened["sessionId"];
    for (id, action, arguments, error) in [
        (&json!(null), "record_blind", json!({}), "missing-sessionId"),
        (&json!("nope"), "record_blind", json!({}), "session-expired"),
        (id, "dance", json!({}), "unknown action: dance"),
        (id, "dispatch_peers", json!({}), "unexpected-action-for-status"),
        (id, "submit_revision", json!({ "revisedPlan": "x" }), "unexpected-action-for-status"),
        (id, "record_blind", json!({ "blindVerdict": " " }), "step-failed"),
    ] {
        assert_eq!(step(mcp, id, action, arguments)["error"], error);
    }
    assert_eq!(step(mcp, id, "record_blind", json!({ "blindVerdict": APPROVE }))["status"], "await_peers");
    assert!(chamber.api.all_requests().is_empty());

    let heard = step(mcp, id, "dispatch_peers", json!({ "cwd": chamber.home.project }));
    assert_eq!(heard["status"], "await_adjudication");
    assert_fields(
        &heard["opinions"][0],
        json!({
            "source": "openrouter:a", "isError": false, "verdict": "REQUEST_CHANGES", "model": "a/model", "reasoningEffort": null,
            "criticalIssues": [{ "category": "ops", "description": "No rollback step." }],
        }),
    );
    let decision =
        json!({ "source": "openrouter:a", "category": "ops", "description": "No rollback step.", "action": "Accept" });
    let ruled = step(mcp, id, "submit_adjudication", json!({ "verdict": "REQUEST_CHANGES", "decisions": [decision] }));
    assert_fields(&ruled, json!({ "status": "await_revision", "round": 1 }));
    let revised =
        step(mcp, id, "submit_revision", json!({ "revisedPlan": format!("{PLAN}{FIX}"), "diffSummary": "rollback" }));
    assert_fields(&revised, json!({ "status": "await_blind", "round": 2 }));
    step(mcp, id, "record_blind", json!({ "blindVerdict": APPROVE }));
    assert_eq!(step(mcp, id, "dispatch_peers", json!({}))["status"], "await_adjudication");

    let ended = step(mcp, id, "submit_adjudication", json!({ "verdict": "APPROVE", "decisions": [] }));
    assert_fields(
        &ended,
        json!({
            "loopSessionId": id, "persisted": true, "status": "converged", "converged": true, "verdict": "APPROVE", "confidence": "medium",
        }),
    );
    assert_has(&ended["finalReport"], &["Agreed", "No rollback step.", FIX]);
    assert_eq!(ended["usage"]["totalTokens"], 6 * 1050);
    assert_eq!(chamber.home.run(&["show", "--json", ended["sessionId"].as_str().unwrap()]).json()["state"], "agreed");
    assert_eq!(step(mcp, id, "submit_adjudication", json!({ "verdict": "REJECT" }))["error"], "session-expired");
}

#[test]
fn a_clean_plan_takes_one_call_and_one_fix_takes_two() {
    let clean = Chamber::new(|_| None);
    assert_fields(&open(&mut clean.home.mcp()), json!({ "status": "converged", "confidence": "high", "rounds": 1 }));

    let chamber = Chamber::needing_one_fix();
    let mcp = &mut chamber.home.mcp();
    let id = &open(mcp)["sessionId"];
    let ended = step(mcp, id, "submit_adjudication", fix());
    assert_fields(&ended, json!({ "status": "converged", "rounds": 2, "finalPlan": format!("{PLAN}{FIX}") }));
}

#[test]
fn f7_f9_the_host_must_rule_on_every_issue_its_own_included() {
    let chamber =
        Chamber::new(|turn| (turn.who == "a").then(|| Reply::text("- [security] SQL injection.\nVERDICT: APPROVE")));
    let mcp = &mut chamber.home.mcp();
    let opened =
        step(mcp, &json!(null), "init", json!({ "prompt": PLAN, "blindVerdict": "Too vague.\nVERDICT: REJECT" }));
    assert_eq!(column(&opened["issues"], "source"), ["host", "openrouter:a"]);
    let id = &opened["sessionId"];
    let dismiss = |id: u32, reason: &str| json!({ "id": id, "action": "dismiss", "reason": reason });
    for (verdict, decisions, detail) in [
        ("APPROVE", json!([]), "missing: 1, 2"),
        ("APPROVE", json!([dismiss(2, "Bound.")]), "missing: 1"),
        ("APPROVE", json!([dismiss(1, "Clear."), dismiss(2, "")]), "give a reason"),
        ("APPROVE", json!([dismiss(1, "Clear."), { "id": 2, "action": "ignore" }]), "no action"),
        ("REQUEST CHANGES", json!([]), "`verdict`"),
    ] {
        let refused = step(mcp, id, "submit_adjudication", json!({ "verdict": verdict, "decisions": decisions }));
        assert_eq!(refused["error"], "step-failed");
        assert_has(&refused["detail"], &[detail]);
    }
    let decisions = [dismiss(1, "It is clear after all."), dismiss(2, "Queries are bound.")];
    let ended = step(mcp, id, "submit_adjudication", json!({ "verdict": "APPROVE", "decisions": decisions }));
    assert_eq!(ended["converged"], true);
    assert_has(&ended["finalReport"], &["It is clear after all.", "Queries are bound."]);
    assert_has(chamber.home.run(&["show"]).stdout, &["Queries are bound."]);
}

#[test]
fn the_host_cannot_approve_over_a_dissenter_an_unfixed_issue_or_an_unreviewed_edit() {
    let chamber = Chamber::new(|turn| (turn.who == "a" && turn.nth == 1).then(|| Reply::text(OBJECT)));
    chamber.set(json!({ "maxRounds": 2 }));
    let mcp = &mut chamber.home.mcp();
    let id = &open(mcp)["sessionId"];
    let accept = json!({ "verdict": "APPROVE", "decisions": [{ "id": 1, "action": "accept" }] });
    assert_eq!(step(mcp, id, "submit_adjudication", accept)["status"], "await_revision");
    let unchanged = json!({ "revisedPlan": format!("{PLAN}\n\n"), "blindVerdict": APPROVE });
    assert_eq!(step(mcp, id, "submit_revision", unchanged)["status"], "await_adjudication");
    let late_edit = json!({ "verdict": "APPROVE", "edits": [{ "find": "", "replace": FIX }] });
    let ended = step(mcp, id, "submit_adjudication", late_edit);
    assert_fields(&ended, json!({ "status": "unresolved", "confidence": "none", "finalPlanReviewed": false }));
    assert!(ended.get("verdict").is_none());
}

#[cfg(unix)]
#[test]
fn a_hosts_own_cli_counts_as_its_model() {
    let home = empty_home();
    deliberation_testkit::stand_in::StandIn::Claude.answering(&home, APPROVE);
    let mut mcp = McpClient::spawn(&mut home.command(&["mcp"]));
    mcp.handshake(deliberation_testkit::Handshake::Initialize, "claude-code");
    assert_has(&open(&mut mcp)["detail"], &["a peer of another model"]);
    assert_eq!(mcp.call("consensus", prompt(PLAN)).json["error"], "arbiter-is-host");
    assert_eq!(open(&mut home.mcp())["status"], "converged");
}

#[test]
fn f14_a_restart_or_a_repeated_call_loses_nothing_and_pays_once() {
    let chamber = Chamber::needing_one_fix();
    let first = open(&mut chamber.home.mcp());
    let again = open(&mut chamber.home.mcp());
    assert_fields(&again, json!({ "sessionId": first["sessionId"], "opinions": first["opinions"], "repeated": true }));
    let id = &first["sessionId"];
    assert_eq!(step(&mut chamber.home.mcp(), id, "dispatch_peers", json!({}))["opinions"], first["opinions"]);
    assert_eq!(chamber.api.requests().len(), 3);
    for _ in 0..2 {
        assert_eq!(step(&mut chamber.home.mcp(), id, "submit_adjudication", fix())["status"], "converged");
    }
    assert_eq!(chamber.api.requests().len(), 6);
}

#[test]
fn f14_overlapping_dispatches_pay_once_even_from_two_servers() {
    let chamber = Chamber::new(|_| Some(Reply::text(OBJECT).delay(std::time::Duration::from_millis(300))));
    let (mut one, mut other) = (chamber.home.mcp(), chamber.home.mcp());
    let id = &step(&mut one, &json!(null), "init", prompt(PLAN))["sessionId"];
    step(&mut one, id, "record_blind", json!({ "blindVerdict": APPROVE }));
    let dispatch = || ("consensus-step", json!({ "action": "dispatch_peers", "sessionId": id }));
    let (ours, theirs) = (one.start_calls([dispatch(), dispatch()]), other.start_calls([dispatch()]));
    for result in [one.finish_call(ours[0]), one.finish_call(ours[1]), other.finish_call(theirs[0])] {
        assert_eq!(column(&result.json["opinions"], "verdict"), ["REQUEST_CHANGES"; 3]);
    }
    assert_eq!(chamber.api.requests().len(), 3);
}

#[test]
fn f14_a_dispatch_that_was_cut_short_asks_only_those_who_had_not_answered() {
    let has_hung = AtomicBool::new(false);
    let chamber = Chamber::new(move |turn| match turn.who {
        "c" if !has_hung.swap(true, Ordering::SeqCst) => Some(Reply::hang()),
        "c" => text(OBJECT),
        _ => None,
    });
    let mut mcp = chamber.home.mcp();
    let arguments = json!({ "action": "init", "prompt": PLAN, "blindVerdict": APPROVE });
    let call = mcp.start_call_with_progress("consensus-step", arguments);
    let mut votes = 0;
    while votes < 2 {
        votes += usize::from(mcp.progress(call).to_string().contains("voted"));
    }
    chamber.api.wait_for_requests(3);
    mcp.close_stdin();
    assert_eq!(mcp.finish_call(call).json["status"], "await_peers");
    mcp.wait_for_exit();

    assert_eq!(
        column(&open(&mut chamber.home.mcp())["opinions"], "verdict"),
        ["APPROVE", "APPROVE", "REQUEST_CHANGES"]
    );
    assert_eq!(chamber.api.requests().len(), 4);
}

#[test]
fn with_persist_off_a_loop_lives_in_memory_and_secrets_stay_masked() {
    let chamber = Chamber::needing_one_fix();
    configure(&chamber.home, "sessions", json!({ "persist": false }));
    let mcp = &mut chamber.home.mcp();
    let id = &open(mcp)["sessionId"];
    let mut fix = fix();
    fix["edits"][0]["replace"] = json!(format!("{FIX} Use DB_PASSWORD=swordfish"));
    assert_eq!(step(&mut chamber.home.mcp(), id, "dispatch_peers", json!({}))["error"], "session-expired");
    assert_fields(&step(mcp, id, "submit_adjudication", fix), json!({ "converged": true, "persisted": false }));
    assert_lacks(stored_bytes(&chamber.home), &["jobs table", "No rollback"]);
    assert_lacks(chamber.asked("b")[1].all_text(), &["swordfish"]);
}

#[test]
fn a_secret_masked_in_one_step_is_known_in_the_next_even_after_a_restart() {
    let chamber = Chamber::needing_one_fix();
    let secrets = "Use api_key = \"Zx81kqP0aaLm93Qw7T\" and DB_PASSWORD=swordfish";
    let opening = json!({ "prompt": format!("{PLAN}{secrets}"), "blindVerdict": APPROVE });
    let id = &step(&mut chamber.home.mcp(), &json!(null), "init", opening)["sessionId"];
    let mut fix = fix();
    fix["edits"] = json!([{ "find": secrets, "replace": format!("Revoke Zx81kqP0aaLm93Qw7T. {FIX}") }]);
    let ended = step(&mut chamber.home.mcp(), id, "submit_adjudication", fix);
    assert_fields(&ended, json!({ "converged": true, "finalPlan": format!("{PLAN}Revoke [REDACTED_1]. {FIX}") }));
    assert_lacks(stored_bytes(&chamber.home), &["Zx81kq", "swordfish"]);
}

#[test]
fn a_blind_objection_with_no_verdict_still_needs_a_ruling() {
    let chamber = Chamber::new(|_| None);
    let opening = json!({ "prompt": PLAN, "blindVerdict": "I reject this: step 1 loses data." });
    assert_has(&step(&mut chamber.home.mcp(), &json!(null), "init", opening)["issues"], &["step 1 loses data"]);
}
