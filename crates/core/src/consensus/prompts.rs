//! What seats are told in a consensus. Models' words stand in fences, and under no name.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::{Value, json};
use strum::VariantNames;

use super::issue::{Action, Issue};
use super::plan;
use crate::packet::fenced;
use crate::reply::issues::Category;
use crate::reply::vote::Verdict;
use crate::request::ReplySchema;

const REVIEW: &str = include_str!("../../../../assets/prompts/consensus-review.md").trim_ascii_end();
const REVIEW_AGAIN: &str = include_str!("../../../../assets/prompts/consensus-review-again.md").trim_ascii_end();
const RULE: &str = include_str!("../../../../assets/prompts/consensus-rule.md").trim_ascii_end();
pub(super) const VERDICT_ALONE: &str = include_str!("../../../../assets/prompts/consensus-verdict.md").trim_ascii_end();

pub fn review(plan: &str) -> String {
    format!("The plan under review:\n\n{}\n\n{REVIEW}", fenced(plan))
}

pub(super) fn review_again<'a>(
    before: &str,
    now: &str,
    ruled: impl Iterator<Item = &'a Issue>,
    reader: Option<usize>,
) -> String {
    let mut rulings = String::new();
    for issue in ruled {
        let Some(ruling) = &issue.ruling else { continue };
        let whose = if issue.peer == reader { "Yours" } else { "Another reviewer's" };
        let outcome = match ruling.action {
            Action::Accept => "Accepted",
            Action::Dismiss => "Dismissed",
            Action::Defer => "Deferred",
        };
        let reason = if ruling.reason.is_empty() { String::new() } else { format!(": {}", indented(&ruling.reason)) };
        let _ = writeln!(rulings, "{whose}: {}\n  {outcome}{reason}", describe(issue));
    }
    let rulings = if rulings.is_empty() { rulings } else { format!("The arbiter ruled:\n\n{}\n\n", fenced(&rulings)) };
    format!("{rulings}{}\n\n{REVIEW_AGAIN}", change(before, now))
}

pub(super) struct Review<'a> {
    pub is_own: bool,
    pub verdict: Option<Verdict>,
    pub reasoning: &'a str,
    pub issues: Vec<&'a Issue>,
}

/// `shown` is the plan as the arbiter last saw it, if it has been asked before.
pub(super) fn rule(shown: Option<&str>, plan: &str, reviews: Vec<Review<'_>>, may_edit: bool) -> String {
    let mut text = match shown {
        None => format!("The plan under review:\n\n{}\n\n{RULE}", fenced(plan)),
        Some(shown) => format!(
            "{}\n\nMore issues follow. Rule on them in the same form, with edits against the plan as it now stands. \
             If they change your mind on an earlier issue, rule on that one again.",
            change(shown, plan)
        ),
    };
    for Review { is_own, verdict, reasoning, issues } in reviews {
        let whose = if is_own { "Your own blind review" } else { "A reviewer" };
        let verdict = verdict.map_or("no verdict".into(), |verdict| verdict.to_string());
        let _ = write!(text, "\n\n{whose} ({verdict})");
        // Reasoning that only repeats its one issue is not sent twice.
        if !reasoning.is_empty() && issues.iter().all(|issue| issue.objection.description != reasoning) {
            let _ = write!(text, " wrote:\n\n{}\n\nand", fenced(reasoning));
        }
        let listed: String = issues.iter().map(|issue| format!("Issue {}: {}\n", issue.id, describe(issue))).collect();
        let _ = write!(text, " raised:\n\n{}", fenced(&listed));
    }
    if !may_edit {
        text.push_str("\n\nNo further review will follow, so give your rulings and leave `edits` empty.");
    }
    text
}

pub(super) fn rule_again(complaint: &str) -> String {
    format!("Nothing in that ruling was applied, because {complaint}. Give the whole JSON object again, corrected.")
}

fn change(before: &str, now: &str) -> String {
    let diff = plan::diff(before, now);
    match diff.len() {
        0 => "The plan has not changed.".to_owned(),
        length if length < now.len() => format!("The plan has changed, by exactly this diff:\n\n{}", fenced(&diff)),
        _ => format!("The plan has changed, and now reads:\n\n{}", fenced(now)),
    }
}

fn describe(issue: &Issue) -> String {
    format!("[{}] {}", issue.objection.category, indented(&issue.objection.description))
}

/// So that a later line cannot pass for another entry of the list.
fn indented(text: &str) -> String {
    text.replace('\n', "\n    ")
}

fn verdict_schema() -> Value {
    json!({ "type": "string", "enum": [Verdict::Approve, Verdict::RequestChanges, Verdict::Reject] })
}

pub fn vote_schema() -> Arc<ReplySchema> {
    let text = json!({ "type": "string" });
    let issue = json!({ "category": { "type": "string", "enum": Category::VARIANTS }, "description": text });
    ReplySchema::new(
        "vote",
        json!({ "summary": text, "issues": ReplySchema::list_of(issue), "verdict": verdict_schema() }),
    )
}

pub fn ruling_schema() -> Arc<ReplySchema> {
    let text = json!({ "type": "string" });
    let action = json!({ "type": "string", "enum": [Action::Accept, Action::Dismiss, Action::Defer] });
    let properties = json!({
        "rulings": ReplySchema::list_of(json!({ "id": { "type": "integer" }, "reason": text, "action": action })),
        "edits": ReplySchema::list_of(json!({ "find": text, "replace": text })),
        "summary": text,
        "verdict": verdict_schema(),
    });
    ReplySchema::new("ruling", properties)
}
