//! An analysis as text. The web page shows the same cells.

use deliberation_core::analysis::agreement::Agreement;
use deliberation_core::analysis::panel::Proposal;
use deliberation_core::analysis::speed::Stats;
use deliberation_core::analysis::statistics::Share;
use deliberation_core::analysis::value::{Likeness, SeatValue};
use deliberation_core::answer::TotalCost;

use super::answers::cost;
use super::table::table;
use super::{BOLD, DIM, counted, inert, inert_line, paint, seconds};
use crate::service::history::analyze::Analyzed;

const NONE: &str = "–";
pub const VALUE: [&str; 8] =
    ["Seat", "Assessment", "Runs", "Findings", "Upheld", "Alone", "Not upheld (95%)", "Per upheld"];
pub const WITHOUT: [&str; 6] =
    ["Seat", "Upheld lost", "Runs with a loss (95%)", "Noise avoided", "Cost saved", "Wait saved"];
pub const SPEED: [&str; 8] = ["Seat", "Model", "Calls", "Errors", "p50", "p95", "Agrees", "Cost"];

pub fn value_cells(seat: &SeatValue) -> [String; 8] {
    [
        seat.provider.clone(),
        seat.assessment.to_string(),
        seat.runs.to_string(),
        seat.findings.to_string(),
        seat.upheld.to_string(),
        seat.unique_upheld.to_string(),
        share(seat.noise),
        seat.usd_per_upheld.map_or(NONE.into(), |usd| cost(&TotalCost { usd: Some(usd), ..seat.cost.clone() })),
    ]
}

pub fn without_cells(seat: &SeatValue) -> [String; 6] {
    let without = &seat.without;
    [
        seat.provider.clone(),
        without.upheld_lost.to_string(),
        share(seat.runs_with_unique),
        without.noise_avoided.to_string(),
        cost(&without.cost_saved),
        match seat.times_slowest {
            0 => NONE.into(),
            rounds => format!("{} in {}", seconds(without.ms_saved), counted(rounds, "round")),
        },
    ]
}

pub fn speed_cells(row: &Stats, agreement: &[Agreement]) -> [String; 8] {
    let time = |ms: Option<u64>| ms.map_or(NONE.into(), seconds);
    let votes = agreement.iter().find(|votes| (&votes.provider, &votes.model) == (&row.provider, &row.model));
    [
        row.provider.clone(),
        row.model.clone(),
        row.calls.to_string(),
        row.errors.to_string(),
        time(row.ms.p50),
        time(row.ms.p95),
        votes
            .filter(|votes| votes.votes > 0)
            .map_or(NONE.into(), |votes| format!("{} of {}", votes.agreed, votes.votes)),
        cost(&row.cost),
    ]
}

fn share(share: Option<Share>) -> String {
    let percent =
        |Share { rate, low, high, .. }| format!("{:.0}% ({:.0}–{:.0})", rate * 100.0, low * 100.0, high * 100.0);
    share.map_or(NONE.into(), percent)
}

pub fn likeness(Likeness { providers: [one, other], runs, overlap }: &Likeness) -> String {
    let (both, either, share) = (overlap.count, overlap.of, share(Some(*overlap)));
    format!(
        "{one} and {other} are near copies: in {runs} runs, both raised {both} of their {either} findings, {share}."
    )
}

/// Its sentences, and the change to the config.
pub fn proposal(proposal: &Proposal) -> (String, Option<String>) {
    let Some((config, kept)) = proposal.config.as_ref().zip(proposal.upheld_kept) else {
        return (proposal.summary.clone(), None);
    };
    let (summary, saved, low) = (&proposal.summary, cost(&proposal.cost_saved), (kept.low * 100.0).floor());
    let words = format!("{summary} Saved: {saved}. Expect the rest to raise {low}% or more of later upheld findings.");
    (words, Some(config.to_string()))
}

pub fn headline(Analyzed { analysis, meta }: &Analyzed) -> String {
    let window = meta.window.as_ref().map(|window| format!(" in the last {}", window.since)).unwrap_or_default();
    let (runs, calls) = (counted(meta.basis.sessions_read, "run"), counted(meta.basis.events_parsed, "call"));
    format!("{runs} and {calls}{window} · {}", cost(&analysis.cost))
}

pub fn remarks(Analyzed { analysis, meta }: &Analyzed) -> Vec<String> {
    let advice = analysis.recommendations.iter().map(|advice| {
        let key = advice.config_key.as_ref().map(|key| format!("`{key}`: ")).unwrap_or_default();
        format!("{}: {}. {key}{}", advice.subject, advice.rationale, advice.action)
    });
    let links = analysis.compare.iter().map(|link| format!("Compare ({}): {}", link.group, link.url));
    let hidden =
        meta.basis.excluded.iter().map(|row| format!("Left out, {}: {} {}", row.reason, row.provider, row.model));
    advice.chain(links).chain(hidden).collect()
}

pub fn text(analyzed: &Analyzed) -> String {
    let Analyzed { analysis, meta } = analyzed;
    let line = |line: String| inert_line(&line) + "\n";
    let section = |title: &str, body: String| format!("\n{}\n{body}", paint(BOLD, title));
    let mut text = line(headline(analyzed));
    if analysis.seats.iter().all(|seat| seat.runs == 0) {
        text +=
            "Too few runs to say what each seat adds: that takes reviews or consensus runs with two or more seats.\n";
    } else {
        let likenesses: String = analysis.near_copies.iter().map(likeness).map(line).collect();
        text += &section("What each seat adds", table(VALUE, analysis.seats.iter().map(value_cells)) + &likenesses);
        text += &(paint(DIM, analysis.note) + "\n");
    }
    if !analysis.seats.is_empty() {
        text += &section("Without it", table(WITHOUT, analysis.seats.iter().map(without_cells)));
    }
    for panel in &analysis.panels {
        let (words, change) = proposal(panel);
        let change = change.map(|change| inert(&format!("Merge into {}:\n  {change}\n", meta.config_path.display())));
        text += &section(&format!("Smallest {} panel", panel.work), line(words) + &change.unwrap_or_default());
    }
    if !analysis.stats.is_empty() {
        let rows = analysis.stats.iter().map(|row| speed_cells(row, &analysis.agreement));
        text += &section("Speed and cost", table(SPEED, rows));
    }
    text + &remarks(analyzed).into_iter().map(line).collect::<String>()
}
