//! What a check tells the agent and the user.

use std::fmt::Write;

use super::messages::{Language, Message};
use crate::review::{Finding, Fulfilment, Outcome, Review, Status};

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/review-block.md");
/// What each finding keeps at least, before later ones are left out to fit a host's limit.
const LEAST_BYTES_EACH: usize = 600;
const MOST_NAMED: usize = 5;

/// Some hosts hand a block's reason back to the hook as if the user had typed it.
pub fn is_our_block(prompt: &str) -> bool {
    let opening = INSTRUCTIONS.split_once('.').map_or(INSTRUCTIONS, |(sentence, _)| sentence);
    prompt.find(opening).is_some_and(|at| at < 200)
}

/// What the agent is told about any text that another model wrote.
pub fn quotation_warning() -> &'static str {
    INSTRUCTIONS.lines().last().unwrap_or_default()
}

/// Our instructions, then each finding as a quotation, within `limit` bytes.
pub fn block_reason(findings: &[Finding], limit: usize, run_id: &str) -> String {
    let mut text = INSTRUCTIONS.to_owned();
    let room = limit.saturating_sub(text.len() + 200);
    let shown = findings.len().min((room / LEAST_BYTES_EACH).max(1));
    for finding in &findings[..shown] {
        let (id, severity, seats) = (&finding.id, finding.severity, shortened(&finding.seats(), 100));
        let heading = format!("\n{id} ({severity}), as reported by {seats}:\n");
        let mut fields: Vec<_> = finding.place().map(|place| ("At: ", place)).into_iter().collect();
        fields.extend(finding.reports.iter().map(|report| ("", report.claim.clone())));
        fields.extend(finding.quote.clone().map(|quote| ("Cites: ", quote)));
        fields.extend(finding.fix.clone().map(|fix| ("Suggests: ", fix)));
        let mut left = (room / shown).saturating_sub(heading.len());
        text.push_str(&heading);
        for (index, (label, value)) in fields.iter().enumerate() {
            let share = (left / (fields.len() - index).min(2)).saturating_sub(label.len() + 3);
            if share >= 20 {
                let line = format!("> {label}{}\n", shortened(value, share));
                left -= line.len();
                text.push_str(&line);
            }
        }
    }
    if shown < findings.len() {
        let _ = write!(text, "\n{} more did not fit: `deliberation show {run_id}` has them.\n", findings.len() - shown);
    }
    text
}

/// The outcome, for a review after which nobody is sent back.
pub fn headline(review: &Review, language: Language) -> String {
    let reviewers = &review.reviewers.join(", ");
    language.say(match (review.outcome, review.cause) {
        (_, Some(cause)) => Message::NotReviewed(cause),
        (Outcome::Pass, _) => Message::Passed { files: review.coverage.reviewed.len(), reviewers },
        _ => Message::Blocked(review.blocking().count()),
    })
}

/// What the user should know about the findings, whatever the outcome.
pub fn remarks_on_findings(findings: &[Finding], language: Language) -> Vec<String> {
    let those =
        |keep: &dyn Fn(&Finding) -> bool, most| listed(findings.iter().filter(|f| keep(f)).map(named), most, language);
    let serious = |status| those(&|finding| finding.severity.is_serious() && finding.status == status, usize::MAX);
    let is_minor = |finding: &Finding| !finding.severity.is_serious();
    let lines = [
        those(&Finding::blocks, usize::MAX).map(|list| language.say(Message::Open(&list))),
        serious(Status::Unconfirmed).map(|list| language.say(Message::Unconfirmed(&list))),
        serious(Status::Refuted).map(|list| language.say(Message::Refuted(&list))),
        those(&is_minor, MOST_NAMED).map(|list| language.say(Message::Minor(&list))),
    ];
    let rejected = findings.iter().filter_map(|finding| {
        let reason = &quoted(finding.rejection.as_ref()?, 500);
        Some(language.say(Message::Rejected { finding: &named(finding), reason }))
    });
    lines.into_iter().flatten().chain(rejected).collect()
}

/// What was not checked: failed reviewers, open requirements and skipped files.
pub fn remarks_on_gaps(review: &Review, language: Language) -> Vec<String> {
    let mut lines = Vec::new();
    for failure in &review.failures {
        let (kind, why) = (&failure.kind.to_string(), &quoted(&failure.message, 400));
        lines.push(language.say(Message::Failed { seat: &failure.seat, kind, why }));
        let until = failure.until.map(|until| until.strftime("%H:%M UTC").to_string());
        lines.extend(until.map(|until| language.say(Message::RestsUntil(&until))));
    }
    let requirements = |status| {
        let those = review.requirements.iter().filter(|one| one.status == status);
        listed(
            those.filter(|one| status != Fulfilment::NotMet || !one.due).map(|one| quoted(&one.requirement, 160)),
            50,
            language,
        )
    };
    lines.extend(requirements(Fulfilment::NotVerified).map(|list| language.say(Message::NotVerified(&list))));
    lines.extend(requirements(Fulfilment::NotMet).map(|list| language.say(Message::NotMet(&list))));
    lines
}

pub fn remark_on_skipped(review: &Review, language: Language) -> Option<String> {
    let mut skipped: Vec<_> = review.coverage.skipped.iter().collect();
    skipped.sort_by_key(|skipped| !skipped.why.is_gap());
    let names = skipped.iter().map(|skipped| format!("{} ({})", shortened(&skipped.file, 120), skipped.why));
    listed(names, MOST_NAMED, language).map(|list| language.say(Message::Skipped(&list)))
}

fn named(finding: &Finding) -> String {
    let place = finding.place().map(|place| shortened(&place, 120) + " ").unwrap_or_default();
    format!("{} {place}{}", finding.severity, quoted(&finding.claim, 200))
}

fn listed(names: impl Iterator<Item = String>, most: usize, language: Language) -> Option<String> {
    let mut names: Vec<String> = names.collect();
    if names.len() > most {
        let rest = names.split_off(most).len();
        names.push(language.say(Message::AndMore(rest)));
    }
    (!names.is_empty()).then(|| names.join("; "))
}

/// The text cannot close the marks around it.
fn quoted(text: &str, most_bytes: usize) -> String {
    format!("“{}”", shortened(&text.replace(['“', '”'], "\""), most_bytes))
}

/// On one line.
fn shortened(text: &str, most_bytes: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = words.collect::<Vec<_>>().join(" ");
    if line.len() > most_bytes {
        line.truncate(line.floor_char_boundary(most_bytes - '…'.len_utf8()));
        line.push('…');
    }
    line
}
