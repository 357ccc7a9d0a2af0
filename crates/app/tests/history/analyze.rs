use crate::*;

fn seat<'a>(analysis: &'a Value, id: &str) -> &'a Value {
    let seats = analysis["seats"].as_array().unwrap();
    seats.iter().find(|seat| seat["provider"] == format!("openrouter:{id}")).unwrap()
}

#[test]
fn a_useful_a_redundant_and_a_noisy_seat_are_told_apart() {
    let (api, home) = simulated_history();
    let analysis = home.mcp().call("analyze", json!({})).json;
    let figures = |id| {
        ["assessment", "runs", "upheld", "uniqueUpheld", "unconfirmed"].map(|key| seat(&analysis, id)[key].clone())
    };
    assert_eq!(json!(figures("useful")), json!(["useful", 12, 15, 3, 0]));
    assert_eq!(json!(figures("copy")), json!(["redundant", 12, 12, 0, 0]));
    assert_eq!(json!(figures("noisy")), json!(["noisy", 12, 0, 0, 12]));
    assert!((seat(&analysis, "useful")["usdPerUpheld"].as_f64().unwrap() - 0.016).abs() < 1e-9);
    assert_eq!(analysis["nearCopies"][0]["providers"], json!(["openrouter:copy", "openrouter:useful"]));
    assert_eq!(home.run(&["analyze", "--json"]).json(), analysis);
    assert_has(home.run(&["analyze"]).stdout, &["redundant", "near copies", "100% (76–100)", "a model's ruling"]);

    // The user knows better than the model.
    home.run(&[
        "annotate",
        column(&home.run(&["history", "--json"]).json()["runs"], "runId")[0].as_str().unwrap(),
        "--upheld",
        "f2",
    ])
    .success();
    let annotated = home.run(&["analyze", "--json"]).json();
    assert_eq!([&seat(&annotated, "noisy")["uniqueUpheld"], &seat(&annotated, "noisy")["annotated"]], [1, 1]);
    assert_eq!(annotated["panels"][0]["drop"], json!(["openrouter:copy"]));

    configure(&home, "council", analysis["panels"][0]["config"]["council"].clone());
    let before = api.requests().len();
    assert_eq!(home.run(&["review"]).code, Some(1));
    assert_eq!(api.requests()[before..].iter().map(|request| seat_of(request)).collect::<Vec<_>>(), ["useful"]);
}

#[test]
fn f37_every_call_counts_once_and_one_run_proves_nothing() {
    let api = needing_a_fix("There is no rollback step for the migration.", "Roll back by dropping it.");
    let home = chamber(&api);
    home.run(&["consensus", "Add a table."]).success();
    let analysis = home.run(&["analyze", "--json", "--since", "1h"]).json();
    let calls: u64 = column(&analysis["stats"], "calls").iter().map(|calls| calls.as_u64().unwrap()).sum();
    assert_eq!((calls as usize, column(&analysis["stats"], "model").len()), (api.requests().len(), 3));
    assert_eq!(column(&analysis["agreement"], "model"), ["a/model", "b/model"]);
    assert_eq!(column(&analysis["agreement"], "agreed"), [1, 1]);
    // Both raised the one issue, so neither was alone.
    assert_eq!([&seat(&analysis, "a")["upheld"], &seat(&analysis, "a")["uniqueUpheld"]], [1, 0]);
    assert_eq!(seat(&analysis, "a")["assessment"], "too few runs");
    assert_eq!([&analysis["panels"][0]["tooFewRuns"], &analysis["panels"][0]["config"]], [&json!(true), &json!(null)]);
    let meta = "logPath debugEnabled sessionsPersist eventsParsed sessionsRead sessionsDir agreementVotes \
        insufficientData excluded window truncated configError modelVariants warnings";
    assert!(meta.split(' ').all(|key| analysis["meta"].get(key).is_some()), "{}", analysis["meta"]);
}

#[test]
fn calls_that_were_not_sent_and_seats_that_are_gone_are_left_out() {
    let api = ModelApi::start(|request| match seat_of(request) {
        "broke" => Reply::error(402, "payment_required", "no credit"),
        _ => Reply::text("Fine."),
    });
    let home = home_with(&api, &["a", "broke", "gone"]);
    (0..3).for_each(|_| drop(ask(&home, &["Q"])));
    configure(
        &home,
        "models",
        json!({ "a": api.model("openrouter", "a/model"), "broke": api.model("openrouter", "broke/model") }),
    );
    let mut mcp = home.mcp();
    let analysis = mcp.call("analyze", json!({})).json;
    assert_eq!(
        (column(&analysis["stats"], "calls"), column(&analysis["stats"], "errors")),
        (vec![json!(3), json!(1)], vec![json!(0), json!(1)])
    );
    assert_eq!(column(&analysis["meta"]["excluded"], "provider"), ["openrouter:gone"]);
    assert_eq!([&analysis["cost"]["usd"], &analysis["cost"]["unknownCalls"]], [&json!(null), &json!(6)]);
    let all = mcp.call("analyze", json!({ "configuredOnly": false, "sessions": 2 })).json;
    assert_eq!((column(&all["stats"], "calls").len(), &all["meta"]["truncated"]["sessions"]), (3, &json!(true)));
    assert_eq!(mcp.call("analyze", json!({ "since": "1w" })).json["error"], "invalid-since");
}

#[test]
fn f36_the_debug_log_is_created_keeps_its_format_and_is_not_counted_twice() {
    let api = needing_a_fix("Private issue about the rollback.", "Private fix.");
    let home = chamber(&api);
    configure(&home, "debug", json!({ "enabled": true }));
    ask(&home, &["Private question"]);
    home.run(&["consensus", "Private plan"]).success();
    let log = std::fs::read_to_string(home.home.join(".cache/deliberation/debug.jsonl")).unwrap();
    assert_lacks(&log, &["Private", "holds"]);
    let keys =
        |line: &str| line.parse::<Value>().unwrap().as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(
        Vec::from_iter(log.lines().map(keys).collect::<std::collections::BTreeSet<_>>()),
        [
            "event at tool provider model reasoningEffort ms isError usage",
            "event at tool round verdict converged voices blindVerdict",
            "event at tool voices",
        ]
    );
    assert_eq!(log.matches("provider_result").count(), api.requests().len());
    assert_eq!(home.run(&["analyze", "--json"]).json()["meta"]["eventsParsed"], api.requests().len());
}
