//! How often a model's last vote was the run's verdict.

use std::collections::BTreeMap;

use serde::Serialize;

use super::figures::Run;
use super::statistics::ratio;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agreement {
    pub provider: String,
    pub model: String,
    pub votes: usize,
    pub agreed: usize,
    pub agreement_rate: Option<f64>,
    /// Panels that it sat on where it cast no vote, or the run had no verdict.
    pub abstained: usize,
}

/// Lowest first.
pub(super) fn agreement(runs: &[Run]) -> Vec<Agreement> {
    let mut rows: BTreeMap<(&str, &str), Agreement> = BTreeMap::new();
    for run in runs.iter().filter(|run| matches!(run.tool.as_str(), "ask-all" | "consensus" | "consensus-step")) {
        let peers = run.calls.iter().filter(|call| !call.is_arbiters());
        let models: BTreeMap<&str, &str> = peers.map(|call| (call.seat.as_str(), call.model.as_str())).collect();
        for (seat, model) in models {
            let row = rows.entry((seat, model)).or_default();
            match run.votes.get(seat).and_then(Option::as_ref).zip(run.verdict.as_ref()) {
                Some((vote, verdict)) => {
                    row.votes += 1;
                    row.agreed += usize::from(vote == verdict);
                }
                None => row.abstained += 1,
            }
        }
    }
    let finish = |((seat, model), row): ((&str, &str), Agreement)| Agreement {
        provider: seat.to_owned(),
        model: model.to_owned(),
        agreement_rate: ratio(row.agreed, row.votes),
        ..row
    };
    let mut rows: Vec<Agreement> = rows.into_iter().map(finish).collect();
    let key = |row: &Agreement| row.agreement_rate.unwrap_or(f64::INFINITY);
    rows.sort_by(|one, other| key(one).total_cmp(&key(other)));
    rows
}
