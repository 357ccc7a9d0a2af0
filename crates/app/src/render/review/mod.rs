//! A review for a terminal, a pull request or a code-scanning service.

mod sarif;

use std::fmt::Write;

use deliberation_core::council::messages::Message;
use deliberation_core::packet::fenced;
use deliberation_core::review::{Finding, Outcome, Source, Status};

pub use self::sarif::sarif;
use super::{BAD, BOLD, CAUTION, DIM, GOOD, Page, answers, inert, inert_line, paint};
use crate::service::review::Reviewed;

const LINES_AROUND: u32 = 2;
const WIDEST_LINE: usize = 200;

pub fn text(reviewed: &Reviewed, page: Page) -> String {
    let Reviewed { review, summary, .. } = reviewed;
    let mut text = String::new();
    for finding in &review.findings {
        let severity = paint(if finding.blocks() { BAD } else { CAUTION }, finding.severity);
        let place = paint(BOLD, inert_line(&finding.place().unwrap_or_default()));
        let _ = writeln!(text, "{} {severity} {place} {}", finding.id, paint(DIM, inert_line(&standing(finding))));
        for (is_cited, line) in excerpt(finding, reviewed) {
            let _ = writeln!(text, "  {}", if is_cited { line } else { paint(DIM, line) });
        }
        for (label, words) in quotations(finding) {
            let _ = write!(text, "{}\n{}", paint(DIM, inert_line(&label)), page.quote(words));
        }
        text.push('\n');
    }
    for requirement in &review.requirements {
        let _ = writeln!(text, "{:12}  {}", requirement.status.to_string(), inert_line(&requirement.requirement));
    }
    text.extend(coverage(reviewed).iter().map(|line| paint(DIM, inert_line(line)) + "\n"));
    let style = match review.outcome {
        Outcome::Pass => GOOD,
        Outcome::Block => BAD,
        Outcome::NotReviewed => CAUTION,
    };
    let _ = writeln!(text, "{} {}", paint(style, "Review:"), inert_line(&reviewed.message));
    text + &answers::summary(review.outcome.into(), Some(summary.ms), &summary.totals, &summary.run_id)
}

pub fn markdown(reviewed: &Reviewed) -> String {
    let mut text = format!("## Review: {}\n\n{}\n", reviewed.review.outcome, escaped(&reviewed.message));
    for finding in &reviewed.review.findings {
        let place = escaped(&finding.place().unwrap_or_default());
        let _ = writeln!(text, "\n### {} {place}\n\n{}", finding.severity, escaped(&standing(finding)));
        let code: Vec<String> = excerpt(finding, reviewed).into_iter().map(|(_, line)| line).collect();
        if !code.is_empty() {
            let _ = writeln!(text, "\n{}", fenced(&code.join("\n")));
        }
        for (label, words) in quotations(finding) {
            let _ = writeln!(text, "\n> **{}** {}", escaped(&label), escaped(words));
        }
    }
    text.push('\n');
    for requirement in &reviewed.review.requirements {
        let _ = writeln!(text, "- **{}**: {}", requirement.status, escaped(&requirement.requirement));
    }
    text.extend(coverage(reviewed).iter().map(|line| format!("\n{}\n", escaped(line))));
    text
}

fn standing(finding: &Finding) -> String {
    match finding.status {
        Status::Unconfirmed => "unconfirmed: it quotes nothing that exists, so it cannot block".to_owned(),
        status => status.to_string(),
    }
}

/// Each model's words, with a label that says whose they are.
fn quotations(finding: &Finding) -> Vec<(String, &str)> {
    let mut all: Vec<_> = finding.reports.iter().map(|report| (format!("{}:", report.seat), &*report.claim)).collect();
    all.extend(finding.fix.as_deref().map(|fix| ("Suggested fix:".to_owned(), fix)));
    all.extend(finding.refutation.as_ref().map(|by| (format!("Refuted by {}:", by.seat), &*by.reason)));
    all
}

/// The lines to show, and whether each is among those cited.
fn excerpt(finding: &Finding, reviewed: &Reviewed) -> Vec<(bool, String)> {
    let Some(evidence) = &finding.evidence else { return Vec::new() };
    let cut = |line: &str| inert(&line[..line.floor_char_boundary(WIDEST_LINE)]);
    let source = evidence.file.as_ref().and_then(|file| reviewed.sources.get(file));
    let Some((source, first)) = source.zip(evidence.line).filter(|_| evidence.source == Source::Code) else {
        let mark = if evidence.source == Source::RemovedCode { "removed" } else { "quoted" };
        return evidence.text.lines().map(|line| (true, format!("{mark} | {}", cut(line)))).collect();
    };
    let cited = first..first + evidence.text.lines().count() as u32;
    let around = cited.start.saturating_sub(LINES_AROUND)..cited.end + LINES_AROUND;
    let line = |(line, number)| {
        let is_cited = cited.contains(&number);
        (is_cited, format!("{} {number:>4} | {}", if is_cited { '>' } else { ' ' }, cut(line)))
    };
    source.lines().zip(1..).filter(|(_, number)| around.contains(number)).map(line).collect()
}

fn coverage(Reviewed { review, redactions, readings, .. }: &Reviewed) -> Vec<String> {
    let skipped: Vec<_> = review.coverage.skipped.iter().map(|one| format!("{} ({})", one.file, one.why)).collect();
    let reviewed = &review.coverage.reviewed;
    let lines = [
        Some(format!("Reviewed: {}.", if reviewed.is_empty() { "no file".to_owned() } else { reviewed.join(", ") })),
        (!skipped.is_empty()).then(|| Message::Skipped(&skipped.join(", ")).to_string()),
        (*redactions > 0).then(|| Message::Masked(*redactions).to_string()),
    ];
    let readers = readings.iter().filter(|reading| !reading.opened.is_empty());
    let opened = readers.map(|reading| format!("{} opened: {}.", reading.seat, reading.opened.join(", ")));
    lines.into_iter().flatten().chain(opened).collect()
}

/// Plain text wherever Markdown is rendered: no markup, link, image or mention survives.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '@' => "@\u{200b}".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '#' | '|' | '~' | '$' => format!("\\{c}"),
        c => c.to_string(),
    };
    inert_line(text).chars().map(escape).collect::<String>().replace("://", "\\://")
}
