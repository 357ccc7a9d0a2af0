//! The result of a consensus, and the matrix of a debate.

use deliberation_core::consensus::report::{IssueReport, Report, Standing};
use deliberation_core::debate::{Matrix, Stance};
use deliberation_core::packet::fenced;

use super::{BAD, BOLD, CAUTION, DIM, GOOD, Page, answers, counted, grid, inert_line, paint};
use crate::service::consensus::Concluded;

pub fn concluded(concluded: &Concluded, page: Page) -> String {
    let (body, outcome, common) = match concluded {
        Concluded::Argued(argued) => {
            let outcome = if argued.report.converged { "agreed" } else { "unresolved" };
            (report(&argued.report, page), outcome.to_owned(), &argued.common)
        }
        Concluded::Merged(merged) => {
            let mut body: String = merged.opinions.iter().map(|opinion| answers::answer(opinion, page)).collect();
            let title = format!("Merged by {}", merged.common.arbiter.provider.as_deref().unwrap_or_default());
            body.extend(merged.synthesis.as_ref().map(|synthesis| section(&title, &page.quote(synthesis))));
            (body, merged.common.error.map_or_else(|| answers::tally(&merged.opinions), str::to_owned), &merged.common)
        }
    };
    let summary = &common.summary;
    body + &answers::contents(&common.contents)
        + &answers::summary(&outcome, Some(summary.ms), &summary.totals, &summary.run_id)
}

pub fn report(report: &Report, page: Page) -> String {
    let mut text = grid::votes(&report.votes) + "\n";
    if !report.issues.is_empty() {
        text += &section("Issues", &report.issues.iter().map(|listed| issue(listed, page)).collect::<String>());
    }
    if !report.diff.is_empty() {
        let title = if report.final_plan_reviewed { "Final plan" } else { "Latest plan, not reviewed" };
        text += &section("Changes", &page.quote(&fenced(&report.diff)));
        text += &section(title, &page.quote(&report.final_plan));
    }
    for absence in &report.absent {
        text += &format!("{}\n", inert_line(&format!("No vote from {}: {}", absence.source, absence.why)));
    }
    let families = report.families.voted.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    if !families.is_empty() {
        let arbiter = if report.families.includes_arbiter { "is one of them" } else { "is not among them" };
        text += &format!("{}\n", inert_line(&format!("Families that voted: {families}. The arbiter's {arbiter}.")));
    }
    let rounds = counted(report.rounds as usize, "round");
    let verdict = match &report.cause {
        None if report.diff.is_empty() => paint(GOOD.bold(), format!("Agreed as written in {rounds}")),
        None => paint(GOOD.bold(), format!("Agreed in {rounds}")),
        Some(cause) => format!("{}: {}", paint(BAD.bold(), format!("No agreement after {rounds}")), inert_line(cause)),
    };
    let confidence = if report.converged { format!(", with {} confidence.", report.confidence) } else { String::new() };
    format!("{text}{verdict}{confidence}\n")
}

fn issue(issue: &IssueReport, page: Page) -> String {
    let style = match issue.status {
        Standing::Open | Standing::Contested | Standing::Edited => BAD,
        Standing::Fixed => GOOD,
        Standing::Dismissed | Standing::Deferred => CAUTION,
    };
    let origin = inert_line(&format!("{} from {}, round {}", issue.objection.category, issue.source, issue.round));
    let mut text = format!("{}. {} {}\n", issue.id, paint(style, issue.status), paint(DIM, origin));
    text += &page.quote(&issue.objection.description);
    if let Some((action, reason)) = issue.action.zip(issue.reason.as_ref()) {
        text += &format!("{}\n{}", paint(DIM, format!("The arbiter's reason to {action} it:")), page.quote(reason));
    }
    text
}

pub fn debate(matrix: &Matrix, page: Page) -> String {
    let mut text = String::new();
    let seats: Vec<String> = matrix.seats.iter().map(|seat| inert_line(seat)).collect();
    let cell = |seat: &String, word: &str| format!("  {word:0$}", seat.chars().count().max("disputes".len()));
    let mut table = format!("     {}\n", paint(DIM, seats.iter().map(|seat| cell(seat, seat)).collect::<String>()));
    for (number, point) in (1..).zip(&matrix.points) {
        let minority = if point.minority { ", a minority point" } else { "" };
        text += &format!("{number}. {}\n", paint(DIM, format!("from {}{minority}", inert_line(&point.source))));
        text += &page.quote(&point.text);
        for (seat, reason) in
            point.reasons.iter().filter(|(seat, _)| point.stances.get(*seat) == Some(&Stance::Disputes))
        {
            text += &format!("{}\n{}", paint(DIM, format!("{} disputes it:", inert_line(seat))), page.quote(reason));
        }
        table += &format!("{number:>4}.");
        for (seat, stance) in seats.iter().zip(point.stances.values()) {
            let style = [GOOD, BAD, DIM][*stance as usize];
            table += &paint(style, cell(seat, &stance.to_string()));
        }
        table.push('\n');
    }
    if !matrix.unheard.is_empty() {
        table += &format!("No judgement could be read from {}.\n", inert_line(&matrix.unheard.join(", ")));
    }
    let first = matrix.do_first.as_ref().map(|point| section("Do first", &page.quote(point))).unwrap_or_default();
    section("Points, best supported first", &text) + &section("Who stands where", &table) + &first
}

fn section(title: &str, body: &str) -> String {
    format!("{}\n{body}\n", paint(BOLD, inert_line(title)))
}
