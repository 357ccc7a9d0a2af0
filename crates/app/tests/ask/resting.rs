use deliberation_testkit::{ModelApi, Reply, json};

use crate::*;

#[test]
fn a_seat_out_of_quota_or_unknown_rests_across_processes_until_woken() {
    let api = ModelApi::start(|request| match request.model() {
        "broke/model" => Reply::error(402, "payment_required", "Insufficient credits"),
        "retired/model" => Reply::error(404, "model_not_found", "No such model"),
        _ => Reply::text("Fine."),
    });
    let home = home_with(&api, &["broke", "retired", "good"]);
    home.run(&["ask", "Q"]).success();
    let results = &home.run(&["ask", "--json", "Q"]).success().json()["results"];
    assert_eq!(api.requests().len(), 3 + 1);
    assert_eq!(column(results, "errorKind"), [json!("quota"), json!("model-not-found"), json!(null)]);
    assert_has(&results[0], &["resting", "Insufficient credits", "--wake", "restingUntil"]);
    assert_eq!(column(&home.run(&["panel", "--json"]).json()["seats"], "state"), ["resting", "resting", "ready"]);

    assert_eq!(column(&home.run(&["panel", "--wake", "--json"]).json()["seats"], "state"), ["ready"; 3]);
    home.run(&["ask", "Q"]).success();
    assert_eq!(api.requests().len(), 4 + 3);
}

#[test]
fn a_new_key_ends_the_rest() {
    let api = ModelApi::sequence([Reply::error(402, "payment_required", "Insufficient credits"), Reply::text("Fine.")]);
    let home = empty_home().env("XAI_API_BASE", api.base()).env("XAI_API_KEY", "spent");
    assert_eq!(home.run(&["ask", "Q"]).code, Some(2));
    home.env("XAI_API_KEY", "fresh").run(&["ask", "Q"]).success();
}
