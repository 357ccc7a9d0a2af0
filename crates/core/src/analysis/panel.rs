//! The smallest panel that would have raised every upheld finding.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::FEWEST_RUNS;
use super::figures::total_cost;
use super::statistics::Share;
use super::value::{Contest, Work};
use crate::answer::TotalCost;

const FEWEST_UPHELD: usize = 5;
/// Every subset of this many seats is tried. Any further ones stay.
const MOST_WEIGHED: usize = 12;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub work: Work,
    pub runs: usize,
    pub upheld: usize,
    pub too_few_runs: bool,
    pub keep: Vec<String>,
    pub drop: Vec<String>,
    /// The upheld findings that `keep` raised: all, with an interval for what to expect of later runs.
    pub upheld_kept: Option<Share>,
    pub cost_saved: TotalCost,
    /// To merge into the config file. `None` when there is nothing to change.
    pub config: Option<Value>,
    pub summary: String,
}

pub(super) fn proposals(contests: &[Contest<'_>]) -> Vec<Proposal> {
    let of_work = |work| (work, contests.iter().filter(|contest| contest.work == work).collect::<Vec<_>>());
    let kinds = [Work::Review, Work::Consensus].map(of_work).into_iter().filter(|(_, contests)| !contests.is_empty());
    kinds.map(|(work, contests)| propose(work, &contests)).collect()
}

fn propose(work: Work, contests: &[&Contest<'_>]) -> Proposal {
    // Today's panel, without the guests of an occasional deep review.
    let recent = &contests[contests.len().saturating_sub(FEWEST_RUNS)..];
    let panel = attendance(recent).into_iter().filter(|(_, runs)| runs * 2 >= recent.len());
    let panel: BTreeSet<&str> = panel.map(|(seat, _)| seat).collect();
    let upheld = contests.iter().flat_map(|contest| contest.upheld()).map(|raisers| raisers & &panel);
    let upheld: Vec<BTreeSet<&str>> = upheld.filter(|raisers| !raisers.is_empty()).collect();
    let (runs, count) = (contests.len(), upheld.len());
    let too_few_runs = runs < FEWEST_RUNS || count < FEWEST_UPHELD;

    let attended = attendance(contests);
    let calls = || contests.iter().flat_map(|contest| &contest.run.calls).filter(|call| !call.is_arbiters());
    let mut weighed: Vec<&str> =
        panel.iter().copied().filter(|seat| !too_few_runs && attended[seat] >= FEWEST_RUNS).collect();
    weighed.sort_by_key(|seat| Reverse(attended[seat]));
    weighed.truncate(MOST_WEIGHED);
    let burden = |seat: &&str| {
        let own = || calls().filter(|call| call.seat == *seat);
        let per_run = |sum: f64| sum / attended[seat] as f64;
        (per_run(total_cost(own()).usd.unwrap_or_default()), per_run(own().map(|call| call.ms as f64).sum()))
    };
    let dropped = most_to_drop(&weighed, &weighed.iter().map(burden).collect::<Vec<_>>(), &upheld);

    let (drop, keep): (Vec<String>, Vec<String>) =
        panel.iter().map(|seat| (*seat).to_owned()).partition(|seat| dropped.contains(&seat.as_str()));
    let summary = match () {
        () if too_few_runs => format!(
            "Too few runs: {runs}, with {count} upheld findings. A proposal needs {FEWEST_RUNS} and {FEWEST_UPHELD}."
        ),
        () if drop.is_empty() => format!("On {count} upheld findings in {runs} runs, no seat is shown to be spare."),
        () => {
            let (kept, caveat) = (keep.join(" and "), caveat(work, &keep, &drop));
            format!(
                "{kept} raised all {count} upheld findings of {runs} runs, so {} can go.{caveat}",
                drop.join(" and ")
            )
        }
    };
    Proposal {
        work,
        runs,
        upheld: count,
        too_few_runs,
        upheld_kept: Share::new(count, count),
        cost_saved: total_cost(calls().filter(|call| drop.contains(&call.seat))),
        config: (!drop.is_empty()).then(|| change(work, &keep, &drop)),
        keep,
        drop,
        summary,
    }
}

fn attendance<'a>(contests: &[&Contest<'a>]) -> BTreeMap<&'a str, usize> {
    let mut runs = BTreeMap::new();
    contests.iter().flat_map(|contest| &contest.seats).for_each(|seat| *runs.entry(*seat).or_default() += 1);
    runs
}

/// The largest set of `seats` that leaves every finding a raiser; among equals the dearest, then the slowest.
fn most_to_drop<'a>(seats: &[&'a str], burdens: &[(f64, f64)], findings: &[BTreeSet<&str>]) -> Vec<&'a str> {
    let bit = |seat: &&str| seats.iter().position(|other| other == seat).map(|place| 1_u32 << place);
    // A finding with a raiser that stays anyway is not at risk.
    let at_risk: BTreeSet<u32> = findings.iter().filter_map(|raisers| raisers.iter().map(bit).sum()).collect();
    let members = |set: u32| (0..seats.len()).filter(move |place| set >> place & 1 == 1);
    let weigh = |set: u32| {
        let (usd, ms) =
            members(set).fold((0.0, 0.0), |(usd, ms), place| (usd + burdens[place].0, ms + burdens[place].1));
        (set.count_ones(), (usd * 1e6) as u64, ms as u64)
    };
    let harmless = (0..1_u32 << seats.len()).filter(|set| at_risk.iter().all(|raisers| raisers & !set != 0));
    members(harmless.max_by_key(|set| weigh(*set)).unwrap_or_default()).map(|place| seats[place]).collect()
}

fn change(work: Work, keep: &[String], drop: &[String]) -> Value {
    if work == Work::Review {
        return json!({ "council": { "reviewers": { "review": keep } } });
    }
    let mut change = json!({});
    for seat in drop {
        match seat.split_once(':') {
            Some((_, id)) => change["models"][id]["consensus"] = false.into(),
            None => change["providers"][seat]["enabled"] = false.into(),
        }
    }
    change
}

fn caveat(work: Work, keep: &[String], drop: &[String]) -> &'static str {
    match work {
        Work::Review if keep.len() == 1 => " A lone reviewer has nobody to challenge its findings.",
        Work::Consensus if drop.iter().any(|seat| !seat.contains(':')) => {
            " A provider that is disabled is gone from questions and reviews too."
        }
        _ => "",
    }
}
