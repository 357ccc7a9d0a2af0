//! The statistics of `analyze`, and the arithmetic of budgets.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;

use deliberation_core::analysis::figures::{Call, Ending, Finding, History, Ruling, Run};
use deliberation_core::analysis::statistics::Share;
use deliberation_core::analysis::value::Assessment;
use deliberation_core::analysis::{Analysis, Options, analyze, scope};
use deliberation_core::budget::{Account, Admission, Budget, Quote};
use deliberation_core::config::Config;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::Cost;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;

fn seeded(seed: u64) -> ProptestConfig {
    ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Default::default() }
}

fn call(seat: &str, ms: u64) -> Call {
    let (model, cost) = (format!("maker/{}", seat.rsplit(':').next().unwrap()), Some(Cost::Billed(0.01)));
    Call { seat: seat.into(), model, role: "review".into(), ms, cost, ..Call::default() }
}

fn review(seats: &[&str], findings: Vec<(Vec<&str>, Ruling)>) -> Run {
    let finding = |(seats, ruling): (Vec<&str>, _)| Finding {
        seats: seats.into_iter().map(Into::into).collect(),
        ruling,
        is_users_ruling: false,
    };
    let calls = seats.iter().map(|seat| call(seat, 1000)).collect();
    Run { tool: "review".into(), calls, findings: findings.into_iter().map(finding).collect(), ..Run::default() }
}

fn analysis(runs: Vec<Run>, config: Option<&Config>) -> Analysis {
    analyze(History { runs, logged: Vec::new() }, Options { config, ..Options::default() }).0
}

/// The bounds are the roots of (rate - p)² = z² p (1 - p) / n.
#[test]
fn intervals_are_wilsons() {
    for (count, of, low, high) in
        [(81, 263, 0.255, 0.366), (15, 148, 0.062, 0.16), (0, 20, 0.0, 0.161), (1, 29, 0.006, 0.172)]
    {
        assert_eq!(Share::new(count, of).map(|share| (share.low, share.high)), Some((low, high)));
    }
    assert_eq!(Share::new(0, 0), None);
}

#[test]
fn seats_are_told_apart_through_chance() {
    for seed in 0..20 {
        let rolls = prop::collection::vec(prop::array::uniform4(0..100), 80);
        let rolls = rolls.new_tree(&mut TestRunner::new(seeded(seed))).unwrap().current();
        let run = |[bug, copied, noise, lucky]: [i32; 4]| {
            let finders = [("useful", true), ("copy", copied < 85), ("noisy", lucky < 10)];
            let finders = finders.iter().filter(|(_, finds)| *finds).map(|(seat, _)| *seat).collect();
            let findings = [(bug < 70, (finders, Ruling::Upheld)), (noise < 80, (vec!["noisy"], Ruling::Refuted))];
            review(&["useful", "copy", "noisy"], findings.into_iter().filter(|(is, _)| *is).map(|(_, f)| f).collect())
        };
        let analysis = analysis(rolls.into_iter().map(run).collect(), None);
        let assessed: Vec<_> = analysis.seats.iter().map(|seat| (seat.provider.as_str(), seat.assessment)).collect();
        assert_eq!(
            assessed,
            [("useful", Assessment::Useful), ("copy", Assessment::Redundant), ("noisy", Assessment::Noisy)]
        );
        assert_eq!(analysis.panels[0].keep, ["useful"], "seed {seed}");
    }
}

#[test]
fn of_two_exact_copies_the_cheaper_stays() {
    let mut run = review(&["codex", "openrouter:dear"], vec![(vec!["codex", "openrouter:dear"], Ruling::Upheld)]);
    (run.tool, run.calls[1].cost) = ("consensus".into(), Some(Cost::Billed(0.5)));
    let analysis = analysis(vec![run; 10], None);
    assert_eq!(analysis.panels[0].config, Some(json!({ "models": { "dear": { "consensus": false } } })));
    assert_eq!((analysis.panels[0].cost_saved.usd, analysis.near_copies.len()), (Some(5.0), 1));
}

#[test]
fn only_the_last_seat_adds_waiting_and_an_unknown_price_is_no_zero() {
    let mut run = review(&["a"], vec![(vec!["slow"], Ruling::Upheld)]);
    let ruling = Call { role: "ruling".into(), started_at: 9000, ..call("judge", 5000) };
    run.calls.extend([call("b", 3000), Call { cost: Some(Cost::Unknown), ..call("slow", 9000) }, ruling]);
    let seats = analysis(vec![run], None).seats;
    let waits: Vec<_> = seats.iter().map(|seat| (seat.provider.as_str(), seat.added_wait_ms)).collect();
    assert_eq!(waits, [("slow", 6000), ("a", 0), ("b", 0)]);
    assert_eq!((seats[0].usd_per_upheld, seats[0].without.runs_missed), (None, 1));
}

#[test]
fn slow_and_failing_records_get_their_settings_named() {
    let record = |id| json!({ "provider": "openrouter", "model": format!("maker/{id}"), "reasoningEffort": "high" });
    let models: serde_json::Value =
        ["quick", "slow", "slower", "broken"].map(|id| (id, record(id))).into_iter().collect();
    let file = json!({ "providers": { "openrouter": {} }, "models": models });
    let config = Config::parse(&file.to_string(), &Environment::default()).unwrap();
    let failed = Call { ending: Ending::Failed, ..call("openrouter:broken", 1) };
    let calls = vec![
        call("openrouter:quick", 50),
        call("codex", 399),
        call("openrouter:slow", 400),
        call("openrouter:slower", 120_000),
        failed,
    ];
    let analysis = analysis(vec![Run { calls, ..Run::default() }; 2], Some(&config));
    let kinds: Vec<_> = analysis.outliers.iter().map(|outlier| outlier.kind).collect();
    assert_eq!(json!(kinds), json!(["slow-absolute", "slow-relative", "high-error"]));
    let keys: Vec<_> = analysis.recommendations.iter().filter_map(|advice| advice.config_key.as_deref()).collect();
    assert_eq!(
        keys.join(" "),
        "models.slower.reasoningEffort models.slower.askAll models.slow.reasoningEffort \
        models.slow.askAll models.broken.askAll routing.maxFanout"
    );
    assert_eq!(analysis.compare[0].url, "https://openrouter.ai/compare/maker/slower/maker/slow/maker/quick");
}

#[test]
fn windows() {
    let seconds = ["90", "2m", "1h", "7d", "0", "-1d", "1w", "1.5h", "4000d", ""]
        .map(|text| scope::window(text).map_or(0, |w| w.as_secs()));
    assert_eq!(seconds, [90, 120, 3600, 604_800, 0, 0, 0, 0, 0, 0]);
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn a_proposal_keeps_every_upheld_finding_and_no_smaller_panel_does(raisers in prop::collection::vec(1_u32..32, 10..16)) {
        const SEATS: [&str; 5] = ["a", "b", "c", "d", "e"];
        let named = |set: u32| (0..5).filter(|bit| set >> bit & 1 == 1).map(|bit| SEATS[bit]).collect::<Vec<_>>();
        let runs = raisers.iter().map(|set| review(&SEATS, vec![(named(*set), Ruling::Upheld)]));
        let keep: BTreeSet<String> = analysis(runs.collect(), None).panels.remove(0).keep.into_iter().collect();
        prop_assert!(raisers.iter().all(|set| named(*set).iter().any(|seat| keep.contains(*seat))));
        let covers = (0_u32..32).filter(|panel| raisers.iter().all(|set| set & panel != 0));
        prop_assert_eq!(covers.map(u32::count_ones).min(), Some(keep.len() as u32));
    }

    /// Each step asks for a call of some size, or ends the oldest one at a share of what was held for it.
    #[test]
    fn calls_that_stay_within_their_holds_never_pass_the_cap(steps in prop::collection::vec((any::<[bool; 2]>(), 0.0..1.0), 1..60)) {
        let budget = Budget { per_run_usd: None, per_day_usd: Some(2.0) };
        let (mut account, mut in_flight) = (Account::default(), std::collections::VecDeque::new());
        for ([asks, stops_itself], size) in steps {
            if asks {
                match budget.admit(account, Quote { likely: size / 2.0, most: size, stops_itself }) {
                    Admission::Granted(usd) => in_flight.push_back(usd),
                    Admission::Wait => prop_assert!(!in_flight.is_empty(), "it would wait for ever"),
                    Admission::Refused(_) => prop_assert!(account.day.spent + size > 1.999),
                }
            } else if let Some(usd) = in_flight.pop_front() {
                account.day.spent += usd * size;
            }
            account.day.held = in_flight.iter().sum();
            prop_assert!(account.day.spent + account.day.held < 2.000_001);
        }
    }
}
