//! What each seat adds: findings that only it raised, against its noise, its cost and the wait for it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use strum::Display;

use super::FEWEST_RUNS;
use super::figures::{Call, Ending, Finding, Ruling, Run};
use super::panel::Proposal;
use super::statistics::Share;
use crate::answer::TotalCost;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Work {
    Review,
    Consensus,
}

/// A run in which two or more seats looked for problems in the same thing. Only there can one be alone in finding one.
pub(super) struct Contest<'a> {
    pub work: Work,
    /// Those that answered.
    pub seats: BTreeSet<&'a str>,
    pub run: &'a Run,
    pub findings: Vec<(BTreeSet<&'a str>, &'a Finding)>,
}

impl<'a> Contest<'a> {
    /// A re-check is none: it hands back findings that its first check has already counted.
    pub fn of(run: &'a Run) -> Option<Self> {
        let reviews = run.calls.iter().filter(|call| call.role == "review" && call.ending == Ending::Answered);
        let seats: BTreeSet<&str> = reviews.map(|call| call.seat.as_str()).collect();
        let raisers = |finding: &'a Finding| {
            let raisers: BTreeSet<&str> = finding.seats.iter().filter_map(|seat| seats.get(&**seat).copied()).collect();
            (!raisers.is_empty()).then_some((raisers, finding))
        };
        let findings = run.findings.iter().filter_map(raisers).collect();
        let work = if run.tool.starts_with("consensus") { Work::Consensus } else { Work::Review };
        (seats.len() >= 2).then_some(Self { work, seats, run, findings })
    }

    pub fn upheld(&self) -> impl Iterator<Item = &BTreeSet<&'a str>> {
        self.findings.iter().filter(|(_, finding)| finding.ruling == Ruling::Upheld).map(|(raisers, _)| raisers)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Assessment {
    Useful,
    /// Other seats raise every upheld finding that it does.
    Redundant,
    /// More than half of what it raises is not upheld.
    Noisy,
    /// Nothing that it raised was upheld.
    Quiet,
    #[default]
    #[serde(rename = "too few runs")]
    #[strum(to_string = "too few runs")]
    TooFewRuns,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SeatValue {
    pub provider: String,
    pub assessment: Assessment,
    /// Reviews and consensus runs that it answered beside another seat. The findings and `cost` are of these.
    pub runs: usize,
    pub findings: usize,
    pub upheld: usize,
    pub unique_upheld: usize,
    pub refuted: usize,
    pub dismissed: usize,
    pub unconfirmed: usize,
    /// Findings on which the user ruled.
    pub annotated: usize,
    /// Its findings that were refuted, dismissed or unconfirmed.
    pub noise: Option<Share>,
    /// Its runs in which it alone raised a finding that was upheld.
    pub runs_with_unique: Option<Share>,
    pub cost: TotalCost,
    /// `None` unless every call has a price.
    pub usd_per_upheld: Option<f64>,
    /// Rounds of any kind of run in which it was the last of several seats to finish.
    pub times_slowest: usize,
    pub added_wait_ms: u64,
    pub without: Without,
}

/// What the recorded runs would have lost and saved without one seat.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Without {
    pub upheld_lost: usize,
    /// Runs that would have been left with no upheld finding at all.
    pub runs_missed: usize,
    pub noise_avoided: usize,
    /// In every run that it shared with another seat, questions included.
    pub cost_saved: TotalCost,
    pub ms_saved: u64,
}

#[derive(Debug, Serialize)]
pub struct Likeness {
    pub providers: [String; 2],
    pub runs: usize,
    /// Of the findings that either raised in those runs, those that both did.
    pub overlap: Share,
}

/// The most valuable first.
pub(super) fn seats(runs: &[Run], contests: &[Contest<'_>]) -> Vec<SeatValue> {
    let mut values: BTreeMap<&str, SeatValue> = BTreeMap::new();
    for run in runs {
        let peers = || run.calls.iter().filter(|call| !call.is_arbiters() && call.ending != Ending::Unmeasured);
        if peers().next().is_some_and(|first| peers().any(|call| call.seat != first.seat)) {
            peers().for_each(|call| values.entry(&call.seat).or_default().without.cost_saved.add(call.cost));
        }
        for (seat, ms) in waits(&run.calls) {
            let value = values.entry(seat).or_default();
            value.times_slowest += 1;
            value.added_wait_ms += ms;
        }
    }
    let mut runs_with_unique: BTreeMap<&str, usize> = BTreeMap::new();
    for contest in contests {
        for seat in &contest.seats {
            let unique = values.entry(seat).or_default().count(seat, contest);
            *runs_with_unique.entry(seat).or_default() += usize::from(unique > 0);
        }
    }
    let finish = |(seat, value): (&str, SeatValue)| {
        let is_priced = value.cost.unknown_calls + value.cost.subscription_calls == 0 && value.upheld > 0;
        SeatValue {
            provider: seat.to_owned(),
            noise: Share::new(value.findings - value.upheld, value.findings),
            runs_with_unique: runs_with_unique.get(seat).and_then(|count| Share::new(*count, value.runs)),
            usd_per_upheld: value.cost.usd.filter(|_| is_priced).map(|usd| usd / value.upheld as f64),
            without: Without { upheld_lost: value.unique_upheld, ms_saved: value.added_wait_ms, ..value.without },
            ..value
        }
    };
    let mut values: Vec<SeatValue> = values.into_iter().map(finish).collect();
    values.sort_by_key(|value| Reverse((value.unique_upheld, value.upheld)));
    values
}

impl SeatValue {
    /// Returns how many upheld findings it alone raised.
    fn count(&mut self, seat: &str, contest: &Contest<'_>) -> usize {
        self.runs += 1;
        let own_calls = contest.run.calls.iter().filter(|call| call.seat == seat && !call.is_arbiters());
        own_calls.for_each(|call| self.cost.add(call.cost));
        let mut unique = 0;
        for (raisers, finding) in contest.findings.iter().filter(|(raisers, _)| raisers.contains(seat)) {
            self.findings += 1;
            self.annotated += usize::from(finding.is_users_ruling);
            *match finding.ruling {
                Ruling::Upheld => &mut self.upheld,
                Ruling::Refuted => &mut self.refuted,
                Ruling::Dismissed => &mut self.dismissed,
                Ruling::Unconfirmed => &mut self.unconfirmed,
            } += 1;
            let alone = if finding.ruling == Ruling::Upheld { &mut unique } else { &mut self.without.noise_avoided };
            *alone += usize::from(raisers.len() == 1);
        }
        self.unique_upheld += unique;
        self.without.runs_missed += usize::from(unique > 0 && unique == contest.upheld().count());
        unique
    }
}

/// For each round, the seat that finished last, and how long after the one before it.
fn waits(calls: &[Call]) -> Vec<(&str, u64)> {
    let mut rounds: BTreeMap<u32, BTreeMap<&str, i64>> = BTreeMap::new();
    // An arbiter's ruling and its synthesis start only when the others are done.
    let side_by_side =
        |call: &&Call| call.ending != Ending::Unmeasured && (call.role == "blind" || !call.is_arbiters());
    for call in calls.iter().filter(side_by_side) {
        let end = rounds.entry(call.round).or_default().entry(&call.seat).or_insert(i64::MIN);
        *end = (*end).max(call.started_at.saturating_add_unsigned(call.ms));
    }
    let last = |ends: BTreeMap<_, i64>| {
        let mut ends = Vec::from_iter(ends);
        ends.sort_by_key(|(_, end)| Reverse(*end));
        let [(seat, end), (_, before)] = *ends.first_chunk()?;
        (end > before).then(|| (seat, end.abs_diff(before)))
    };
    rounds.into_values().filter_map(last).collect()
}

/// Of two seats that raise the same findings, the one that a proposal keeps is the useful one.
pub(super) fn judge(seats: &mut [SeatValue], proposals: &[Proposal]) {
    for seat in seats.iter_mut().filter(|seat| seat.runs >= FEWEST_RUNS) {
        let is_kept = proposals.iter().any(|proposal| proposal.keep.contains(&seat.provider));
        seat.assessment = match () {
            () if seat.noise.is_some_and(|noise| noise.low > 0.5) => Assessment::Noisy,
            () if seat.upheld == 0 => Assessment::Quiet,
            () if seat.unique_upheld > 0 || is_kept => Assessment::Useful,
            () => Assessment::Redundant,
        };
    }
}

pub(super) fn near_copies(contests: &[Contest<'_>]) -> Vec<Likeness> {
    // Runs shared, findings raised by both, and by either.
    let mut pairs: BTreeMap<[&str; 2], [usize; 3]> = BTreeMap::new();
    for contest in contests {
        for (place, one) in contest.seats.iter().enumerate() {
            for other in contest.seats.iter().skip(place + 1) {
                let [runs, both, either] = pairs.entry([one, other]).or_default();
                *runs += 1;
                for (raisers, _) in &contest.findings {
                    *both += usize::from(raisers.contains(one) && raisers.contains(other));
                    *either += usize::from(raisers.contains(one) || raisers.contains(other));
                }
            }
        }
    }
    let likeness = |(seats, [runs, both, either]): ([&str; 2], [usize; 3])| {
        let overlap = Share::new(both, either).filter(|overlap| overlap.rate >= 0.75 && overlap.low > 0.5)?;
        (runs >= FEWEST_RUNS).then(|| Likeness { providers: seats.map(str::to_owned), runs, overlap })
    };
    pairs.into_iter().filter_map(likeness).collect()
}
