use crate::*;

fn merge(chamber: &Chamber) -> Value {
    chamber.home.mcp().call("consensus", json!({ "prompt": "Table or broker?", "synthesizeAlways": true })).json
}

#[test]
fn f7_f12_the_arbiter_sees_every_answer_whole_and_its_own_cold_one() {
    let chamber = Chamber::new(|turn| match turn.who {
        "ruling" => text("Use the table."),
        "judge" => text("My cold answer."),
        who => text(&format!("{} Conclusion of {who}.", "Long. ".repeat(1000))),
    });
    chamber.set(json!({ "blindVote": true }));
    let result = merge(&chamber);
    assert_fields(
        &result,
        json!({
            "synthesis": "Use the table.", "blindVerdict": "My cold answer.", "verdict": null, "converged": null,
            "confidence": null, "rounds": 1, "synthesizeAlways": true, "error": null,
        }),
    );
    assert_eq!(column(&result["opinions"], "provider"), ["openrouter:a", "openrouter:b", "openrouter:c"]);
    let sent = chamber.asked("ruling")[0].all_text();
    assert_has(&sent, &["Conclusion of a.", "Conclusion of b.", "Conclusion of c.", "My cold answer."]);
    assert_lacks(&sent, &["openrouter:", "a/model"]);
}

#[test]
fn u22_the_answers_come_back_when_the_arbiter_fails() {
    let chamber = Chamber::new(|turn| (turn.who == "ruling").then(unavailable).flatten());
    let result = merge(&chamber);
    assert_fields(&result, json!({ "synthesis": null, "error": "arbiter-failed" }));
    assert_eq!(column(&result["opinions"], "text"), [APPROVE; 3]);
    assert!(chamber.asked("judge").is_empty());
}

#[test]
fn nothing_is_merged_when_nobody_answered_or_the_host_merges() {
    let dead = Chamber::new(|_| unavailable());
    assert_eq!(merge(&dead)["error"], "all-providers-failed");
    let hosted = Chamber::new(|_| None);
    hosted.set(json!({ "arbiter": "host" }));
    let result = merge(&hosted);
    assert_eq!(
        (&result["arbiter"]["mode"], &result["synthesis"], &result["error"]),
        (&json!("host"), &json!(null), &json!(null))
    );
    assert!(dead.asked("ruling").is_empty() && hosted.asked("ruling").is_empty());
}

#[test]
fn f11_an_arbiter_that_judges_its_own_answer_is_reported() {
    let chamber = Chamber::of(&[("a", "a/model"), ("b", "b/model")], |_| None);
    chamber.set(json!({ "arbiter": "auto" }));
    assert_has(&merge(&chamber)["warnings"], &["judges an answer of its own model"]);
}
