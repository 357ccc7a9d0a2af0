//! Each model's calls, errors and latency.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::figures::{Call, Ending, History, total_cost};
use super::statistics::{mean, quantile, ratio};
use crate::answer::TotalCost;

const TREND_POINTS: i64 = 24;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub provider: String,
    pub model: String,
    pub calls: usize,
    pub ok_calls: usize,
    pub errors: usize,
    pub error_rate: f64,
    pub ms: Latency,
    pub mean_tokens: Option<u64>,
    pub reasoning_efforts: BTreeSet<String>,
    pub tools: BTreeSet<String>,
    pub cost: TotalCost,
}

/// Of the calls that succeeded.
#[derive(Debug, Serialize)]
pub struct Latency {
    pub p50: Option<u64>,
    pub p95: Option<u64>,
    pub max: Option<u64>,
    pub mean: Option<u64>,
}

#[derive(Debug)]
pub struct Trend {
    pub seat: String,
    /// The middle of each stretch of time in which it answered, and its median latency there.
    pub points: Vec<(i64, u64)>,
}

/// Slowest first.
pub(super) fn stats(history: &History) -> Vec<Stats> {
    let mut by_model: BTreeMap<(&str, &str), Vec<(&str, &Call)>> = BTreeMap::new();
    for (tool, call) in history.calls() {
        by_model.entry((&call.seat, &call.model)).or_default().push((tool, call));
    }
    let mut rows: Vec<Stats> = by_model.into_iter().map(|((seat, model), calls)| row(seat, model, &calls)).collect();
    rows.sort_by_key(|row| Reverse(row.ms.p95));
    rows
}

fn row(seat: &str, model: &str, with_tools: &[(&str, &Call)]) -> Stats {
    let calls = || with_tools.iter().map(|(_, call)| *call);
    let mut ms: Vec<u64> = calls().filter(|call| call.ending == Ending::Answered).map(|call| call.ms).collect();
    ms.sort_unstable();
    let errors = with_tools.len() - ms.len();
    let owned = |words: BTreeSet<&str>| words.into_iter().map(str::to_owned).collect();
    Stats {
        provider: seat.to_owned(),
        model: model.to_owned(),
        calls: with_tools.len(),
        ok_calls: ms.len(),
        errors,
        error_rate: ratio(errors, with_tools.len()).unwrap_or_default(),
        ms: Latency { p50: quantile(&ms, 0.5), p95: quantile(&ms, 0.95), max: ms.last().copied(), mean: mean(&ms) },
        mean_tokens: mean(&calls().filter_map(|call| call.tokens).collect::<Vec<_>>()),
        reasoning_efforts: owned(calls().map(|call| call.effort.as_deref().unwrap_or("n/a")).collect()),
        tools: owned(with_tools.iter().map(|(tool, _)| *tool).collect()),
        cost: total_cost(calls()),
    }
}

/// The most called seat first.
pub(super) fn trends(history: &History) -> Vec<Trend> {
    let answered = || history.calls().map(|(_, call)| call).filter(|call| call.ending == Ending::Answered);
    let times = || answered().map(|call| call.started_at);
    let Some((first, last)) = times().min().zip(times().max()) else { return Vec::new() };
    let stretch = (last - first) / TREND_POINTS + 1;
    let mut by_seat: BTreeMap<&str, BTreeMap<i64, Vec<u64>>> = BTreeMap::new();
    for call in answered() {
        let middle = first + (call.started_at - first) / stretch * stretch + stretch / 2;
        by_seat.entry(&call.seat).or_default().entry(middle).or_default().push(call.ms);
    }
    let mut seats = Vec::from_iter(by_seat);
    seats.sort_by_cached_key(|(_, stretches)| Reverse(stretches.values().map(Vec::len).sum::<usize>()));
    let point = |(at, mut ms): (i64, Vec<u64>)| {
        ms.sort_unstable();
        Some((at, quantile(&ms, 0.5)?))
    };
    let trend = |(seat, stretches): (&str, BTreeMap<_, _>)| Trend {
        seat: seat.to_owned(),
        points: stretches.into_iter().filter_map(point).collect(),
    };
    seats.into_iter().map(trend).collect()
}
