//! What recorded runs say about each seat: its speed, its errors, and what it adds that no other seat does.

pub mod advice;
pub mod agreement;
pub mod figures;
pub mod panel;
pub mod scope;
pub mod speed;
pub mod statistics;
pub mod value;

use serde::Serialize;

use self::advice::{Comparison, Outlier, Recommendation};
use self::agreement::Agreement;
use self::figures::History;
use self::panel::Proposal;
use self::scope::{Excluded, Variants};
use self::speed::{Stats, Trend};
use self::value::{Likeness, SeatValue};
use crate::answer::TotalCost;
use crate::config::Config;

/// With fewer runs beside other seats, a seat is not judged.
pub const FEWEST_RUNS: usize = 10;

const WHAT_UPHELD_MEANS: &str = "\"Upheld\" is a model's ruling unless you annotated the finding: an arbiter accepted \
    it, or its quotation was found and nobody refuted or rejected it. Intervals are 95% Wilson intervals.";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Analysis {
    pub stats: Vec<Stats>,
    pub agreement: Vec<Agreement>,
    pub outliers: Vec<Outlier>,
    pub recommendations: Vec<Recommendation>,
    pub compare: Vec<Comparison>,
    pub seats: Vec<SeatValue>,
    pub near_copies: Vec<Likeness>,
    pub panels: Vec<Proposal>,
    pub cost: TotalCost,
    pub note: &'static str,
    #[serde(skip)]
    pub trends: Vec<Trend>,
}

/// What an analysis rests on.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Basis {
    pub events_parsed: usize,
    pub sessions_read: usize,
    pub agreement_votes: usize,
    pub insufficient_data: bool,
    pub excluded: Vec<Excluded>,
    pub model_variants: Vec<Variants>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// `None` when the file is broken.
    pub config: Option<&'a Config>,
    pub configured_only: bool,
    /// Votes and findings are taken from this many of the newest runs.
    pub most_runs: Option<usize>,
}

pub fn analyze(mut history: History, options: Options<'_>) -> (Analysis, Basis) {
    history.name_models();
    let (events_parsed, model_variants) = (history.calls().count(), scope::variants(&history));
    let cost = figures::total_cost(history.calls().map(|(_, call)| call));
    let (mut excluded, mut warnings, mut advises) = (Vec::new(), Vec::new(), true);
    if let Some(config) = options.config.filter(|_| options.configured_only) {
        match scope::keep_configured(&mut history, config) {
            Some(hidden) => excluded = hidden,
            None => {
                advises = false;
                warnings.push("no recorded seat is in today's config, so all are shown, without advice".to_owned());
            }
        }
    }

    let runs = &history.runs[options.most_runs.map_or(0, |most| history.runs.len().saturating_sub(most))..];
    let (stats, agreement) = (speed::stats(&history), agreement::agreement(runs));
    let contests: Vec<_> = runs.iter().filter_map(value::Contest::of).collect();
    let mut seats = value::seats(runs, &contests);
    let mut panels = panel::proposals(&contests);
    value::judge(&mut seats, &panels);
    panels.retain(|_| advises);
    let outliers = if advises { advice::outliers(&stats) } else { Vec::new() };
    let basis = Basis {
        events_parsed,
        sessions_read: runs.len(),
        agreement_votes: agreement.iter().map(|row| row.votes).sum(),
        insufficient_data: stats.is_empty(),
        excluded,
        model_variants,
        warnings,
    };
    let analysis = Analysis {
        recommendations: advice::recommendations(&outliers, &agreement, options.config),
        compare: options.config.map(|config| advice::comparisons(&stats, &outliers, config)).unwrap_or_default(),
        near_copies: value::near_copies(&contests),
        trends: speed::trends(&history),
        note: WHAT_UPHELD_MEANS,
        stats,
        agreement,
        outliers,
        seats,
        panels,
        cost,
    };
    (analysis, basis)
}
