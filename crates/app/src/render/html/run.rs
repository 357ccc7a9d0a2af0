//! The page of one run. A kind of run that is not known here still has its timeline, its answers and its cost.

use std::collections::BTreeSet;

use askama::Template;
use deliberation_core::answer::{Answer, Totals};
use deliberation_core::consensus::report::{Cast, Report};
use deliberation_core::debate::Matrix;
use deliberation_core::review::Finding;

use super::tone;
use crate::render::history::ruled;
use crate::render::{answers, seconds};
use crate::service::history::details::Step;
use crate::service::show::Shown;

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'a> {
    run: &'a Shown,
    calls: Vec<Call<'a>>,
    grid: Option<Grid>,
    findings: &'a [Finding],
    /// The plan's diff after each round.
    revisions: Vec<String>,
}

struct Call<'a> {
    answer: &'a Answer,
    step: &'a Step,
    /// Its bar, in hundredths of the timeline.
    left: f64,
    width: f64,
    cost: String,
}

/// Who stands where: a column for each seat.
struct Grid {
    seats: Vec<String>,
    rows: Vec<(String, Vec<String>)>,
}

pub fn page(run: &Shown) -> askama::Result<String> {
    let findings = &run.details.findings();
    let grid = (run.consensus.as_ref().map(votes).or(run.debate.as_ref().map(stances)))
        .or_else(|| (!findings.is_empty()).then(|| reports(run, findings)));
    let revisions = run.details.part("revisions").unwrap_or_default();
    super::render(&Page { run, calls: timeline(run), grid, findings, revisions })
}

fn timeline<'a>(run: &'a Shown) -> Vec<Call<'a>> {
    let calls = || run.results.iter().zip(&run.details.calls);
    let start = |step: &Step| step.started_at.duration_since(run.created_at).as_millis().max(0) as f64;
    let length = calls().map(|(answer, step)| start(step) + answer.ms as f64).fold(1.0, f64::max);
    let percent = |ms: f64| (ms / length * 1000.0).round() / 10.0;
    let call = |(answer, step): (&'a Answer, &'a Step)| Call {
        left: percent(start(step)),
        width: percent(answer.ms as f64),
        cost: answers::cost(&Totals::of([answer]).cost),
        answer,
        step,
    };
    calls().map(call).collect()
}

fn votes(report: &Report) -> Grid {
    let voters: BTreeSet<(bool, &String)> = report.votes.iter().map(|vote| (vote.is_arbiter, &vote.seat)).collect();
    let word = |vote: &Cast| match (vote.verdict, vote.failure) {
        (Some(verdict), _) => verdict.to_string().to_lowercase().replace('_', " "),
        (None, Some(_)) => "failed".into(),
        (None, None) => "unreadable".into(),
    };
    let row = |round| {
        let cast =
            |voter| report.votes.iter().rfind(|vote| vote.round == round && (vote.is_arbiter, &vote.seat) == voter);
        (format!("Round {round}"), voters.iter().map(|voter| cast(*voter).map(word).unwrap_or_default()).collect())
    };
    let title = |(is_arbiter, seat): &(bool, &String)| format!("{seat}{}", if *is_arbiter { " (arbiter)" } else { "" });
    Grid { seats: voters.iter().map(title).collect(), rows: (1..=report.rounds).map(row).collect() }
}

fn stances(matrix: &Matrix) -> Grid {
    let rows =
        matrix.points.iter().map(|point| (point.text.clone(), point.stances.values().map(|s| s.to_string()).collect()));
    Grid { seats: matrix.seats.clone(), rows: rows.collect() }
}

fn reports(run: &Shown, findings: &[Finding]) -> Grid {
    let seats: BTreeSet<&String> = run.results.iter().map(|answer| &answer.provider).collect();
    let row = |finding: &Finding| {
        let stance = |seat: &&String| match finding.reports.iter().find(|report| report.seat == **seat) {
            Some(report) => report.severity.to_string(),
            None if finding.refutation.iter().any(|refutation| refutation.seat == **seat) => "disputes".into(),
            None => "silent".into(),
        };
        (format!("{} {}", finding.id, finding.claim), seats.iter().map(stance).collect())
    };
    Grid { rows: findings.iter().map(row).collect(), seats: seats.into_iter().cloned().collect() }
}

impl Page<'_> {
    fn users_ruling(&self, id: &str) -> Option<&'static str> {
        self.run.details.judgements.get(id).copied().map(ruled)
    }
}

fn diff_class(line: &str) -> &'static str {
    match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@') => "hunk",
        _ => "same",
    }
}
