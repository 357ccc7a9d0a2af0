use std::process::Stdio;

use deliberation_testkit::stand_in::{self, StandIn};

use crate::*;

fn costing(usd: f64, text: &'static str) -> ModelApi {
    ModelApi::start(move |_| Reply::text(text).cost(usd))
}

#[test]
fn a_run_returns_what_its_budget_paid_for() {
    let api = costing(0.4, "Fine.");
    let home = home_with(&api, &["a", "b", "c", "d"]);
    ask(&home, &["Shows what each seat costs."]);
    configure(&home, "budget", json!({ "perRunUsd": 1 }));
    let asked = ask(&home, &["Q"]);
    let stopped = column(&asked["results"], "errorKind").into_iter().filter(|kind| kind == "budget").count();
    assert_eq!((stopped, api.requests().len(), &asked["cost"]["usd"]), (2, 6, &json!(0.8)));
    assert_has(&asked["warnings"], &["budget.perRunUsd"]);
}

#[test]
fn a_roomy_budget_keeps_calls_parallel() {
    let together = std::sync::Barrier::new(3);
    let api = ModelApi::start(move |_| {
        together.wait();
        Reply::text("Fine.").cost(0.01)
    });
    let home = home_with(&api, &["a", "b", "c"]);
    configure(&home, "budget", json!({ "perRunUsd": 50, "perDayUsd": 100 }));
    assert_eq!(ask(&home, &["Q"])["warnings"], json!([]));
}

#[test]
fn the_daily_budget_holds_across_processes_and_frees_up_after_a_day() {
    let api = costing(0.3, "Fine.");
    let home = home_with(&api, &["a"]);
    configure(&home, "budget", json!({ "perDayUsd": 1 }));
    let start = |_| {
        home.command(&["ask", "Q"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let askers: Vec<_> = (0..10).map(start).collect();
    let answered = askers.into_iter().filter_map(|mut asker| asker.wait().ok()).filter(|exit| exit.success()).count();
    assert_eq!((answered, api.requests().len()), (3, 3));
    sql(&home, "UPDATE calls SET started_at = started_at - 25 * 3600000");
    home.run(&["ask", "Q"]).success();
}

#[test]
fn what_a_killed_process_held_stays_spent_and_keeps_nobody_waiting() {
    let api = ModelApi::sequence([Reply::hang()]);
    let home = home_with(&api, &["a"]);
    configure(&home, "budget", json!({ "perDayUsd": 1 }));
    let mut mcp = home.mcp();
    mcp.start_call("ask-all", prompt("Q"));
    api.wait_for_requests(1);
    mcp.kill();
    assert_eq!(ask(&home, &["Q"])["results"][0]["errorKind"], "budget");
}

#[test]
fn an_unknown_price_is_counted_at_an_assumed_one_and_still_reported_as_unknown() {
    let api = ModelApi::start(|_| Reply::text("Fine.").usage(100_000, 4000));
    let home = home_with(&api, &["a"]);
    configure(&home, "budget", json!({ "perDayUsd": 1 }));
    let asked = ask(&home, &["Q"]);
    assert_eq!(asked["results"][0]["cost"], json!({ "kind": "unknown" }));
    assert_has(&asked["warnings"], &["no known price"]);
    assert_has(&ask(&home, &["Q"])["results"][0]["message"], &["$0.6000 of the $1"]);
}

#[test]
fn a_consensus_that_runs_out_is_no_agreement_though_all_who_spoke_approve() {
    // Enough for one call, for two, and for all three with the last passing the cap.
    for (cap, calls) in [(0.4, 1), (0.8, 2), (1.0, 3)] {
        let api = costing(0.4, APPROVE);
        let home = chamber(&api);
        configure(&home, "budget", json!({ "perRunUsd": cap }));
        let output = home.run(&["consensus", "--json", "Add a table."]);
        let result = output.json();
        assert_eq!(
            json!([result["converged"], result["verdict"], result["stopReason"]]),
            json!([false, null, "budget-exhausted"])
        );
        assert_eq!((output.code, api.requests().len()), (Some(1), calls));
        assert_has(&result["cause"], &["budget.perRunUsd"]);
    }
}

#[test]
fn a_host_cannot_approve_past_the_budget() {
    let api = costing(0.4, APPROVE);
    let home = chamber(&api);
    configure(&home, "budget", json!({ "perRunUsd": 0.4 }));
    let result =
        home.mcp().call("consensus-step", json!({ "action": "init", "prompt": "Plan", "blindVerdict": APPROVE })).json;
    assert_eq!(json!([result["status"], result["converged"]]), json!(["unresolved", false]));
}

#[test]
fn a_review_that_runs_out_is_no_pass() {
    let api = ModelApi::start(|_| findings(json!([])).cost(0.4));
    let home = reviewing(&api, &["a", "b"], "total = 1\n");
    configure(&home, "budget", json!({ "perRunUsd": 0.4 }));
    let output = home.run(&["review", "--json"]);
    assert_eq!(
        json!([output.code, output.json()["outcome"], output.json()["cause"]]),
        json!([2, "not-reviewed", "budget"])
    );
}

#[test]
fn claude_code_is_stopped_by_its_own_flag_unless_it_is_on_a_subscription() {
    let home = empty_home();
    home.config(json!({ "providers": { "claude": {} }, "budget": { "perRunUsd": 0.25 } }));
    StandIn::Claude.recording(&home, "Fine.");
    home.run(&["ask", "-m", "claude", "Q"]).success();
    assert_lacks(StandIn::Claude.seen(&home).arguments.join(" "), &["--max-budget-usd"]);

    let home = home.env("ANTHROPIC_AUTH_TOKEN", "dummy-token");
    home.run(&["ask", "-m", "claude", "Q"]).success();
    assert_has(StandIn::Claude.seen(&home).arguments.join(" "), &["--max-budget-usd", "0.25"]);
    let stopped =
        json!({ "type": "result", "subtype": "error_max_budget_usd", "is_error": true, "total_cost_usd": 0.26 });
    StandIn::Claude.install(&home, &stand_in::print(&[stopped]));
    assert_eq!(ask(&home, &["-m", "claude", "Q"])["results"][0]["errorKind"], "budget");
}

#[test]
fn a_cap_that_cannot_be_read_sends_nothing() {
    let api = costing(0.4, "Fine.");
    let home = home_with(&api, &["a"]);
    for budget in [
        json!({ "perDayUsd": "5" }),
        json!({ "perDay": 5 }),
        json!(5),
        json!({ "perRunUsd": 0 }),
        json!({ "perRunUsd": -1 }),
    ] {
        configure(&home, "budget", budget.clone());
        assert_eq!((home.run(&["ask", "Q"]).code, api.requests().len()), (Some(2), 0), "{budget}");
    }
}

#[test]
fn with_a_listed_price_the_answer_is_limited_to_what_is_left() {
    let api = ModelApi::start(|_| Reply::truncated("Half an").usage(10, 990));
    let listing = json!({ "id": "a/model", "pricing": { "prompt": "0", "completion": "0.0001" } });
    api.route("/models", Reply::json(200, json!({ "data": [listing] })));
    let (home, off) = (home_with(&api, &["a"]).env("OPENROUTER_API_KEY", "dummy-key"), json!({ "enabled": false }));
    configure(
        &home,
        "providers",
        json!({ "codex": off, "gemini": off, "grok": off, "openrouter": { "apiBase": api.base() } }),
    );
    home.run(&["models"]).success();
    configure(&home, "budget", json!({ "perRunUsd": 0.04 }));
    assert_eq!(ask(&home, &["Q"])["results"][0]["errorKind"], "budget");
    configure(&home, "budget", json!({ "perRunUsd": 0.1 }));
    assert_has(&ask(&home, &["Q"])["warnings"], &["cut off at the 1000 tokens"]);
    assert_eq!(api.only_request().body["max_tokens"], 1000);
}
