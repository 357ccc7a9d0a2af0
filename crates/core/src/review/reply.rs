//! Reads a reviewer's reply. Only its lists count: no phrase such as "no issues" decides anything.

use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Value, json};

use super::packet::Subject;
use super::{Fulfilment, Kind, Report, Requirement, Severity};
use crate::answer::Answer;
use crate::outcome::Status;
use crate::reply::{json_objects, pattern, without_thinking};
use crate::request::ReplySchema;

#[derive(Debug, Default)]
pub struct Reply {
    /// The seat finished, and all that it reported could be read.
    pub is_complete: bool,
    pub reports: Vec<Report>,
    pub requirements: Vec<Requirement>,
    /// The ids of open findings that a re-check found to hold no longer, if the reply has such a list.
    pub resolved: Option<Vec<String>>,
}

pub fn schema(subject: &Subject) -> Arc<ReplySchema> {
    let (text, optional) = (json!({ "type": "string" }), json!({ "type": ["string", "null"] }));
    let mut properties = json!({});
    if subject.kind == Kind::Acceptance {
        properties["requirements"] = ReplySchema::list_of(json!({
            "requirement": text, "quote": text, "note": optional, "due": { "type": "boolean" },
            "status": { "type": "string", "enum": ["met", "not-met", "not-verified"] },
        }));
    }
    properties["findings"] = ReplySchema::list_of(json!({
        "file": optional, "line": { "type": ["integer", "null"] }, "quote": text, "claim": text, "fix": optional,
        "severity": { "type": "string", "enum": ["P0", "P1", "P2"] },
    }));
    if subject.recheck.is_some() {
        properties["resolved"] = json!({ "type": "array", "items": text });
    }
    ReplySchema::new("review", properties)
}

/// `mask` hides any secret that the seat read in the workspace and repeats.
pub fn read(answer: &Answer, mask: &mut impl FnMut(&str) -> String) -> Reply {
    /// Outside the lists, this marks a list that broke off, or a serious finding that never got into one.
    static STRAY: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(findings|severity)"\s*:"#));
    static OBJECTION: LazyLock<Regex> = LazyLock::new(|| {
        let serious = r"^\W*(\d+\W+)?P[01]\b|[(\[]P[01][)\]]|: \W*P[01]\b";
        let refusal = r"^\W*verdict\W+(reject|request|block|fail)|^error:";
        let unread = r"(not|n['’]t|unable to) (review|read|see|access|open) (this|the (diff|change)|any)";
        pattern(&format!("(?m){serious}|(?i:{refusal}|{unread})"))
    });
    static SERIOUS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i)"severity"\s*:\s*"(p0|p1|critical|high)""#));
    let text = without_thinking(&answer.text);
    let (mut reply, mut lists, mut unread) = (Reply::default(), 0, 0);
    let (mut prose, mut copied) = (String::new(), 0);
    let mut reports = IndexSet::new();
    for (range, object) in json_objects(text) {
        let Some(findings) = object["findings"].as_array() else { continue };
        prose.extend([&text[copied..range.start], "\n"]);
        // A key given twice keeps only its last value, and a finding inside another is in no list.
        let mut serious = SERIOUS.find_iter(&text[range.clone()]).count();
        (copied, lists) = (range.end, lists + 1);
        for entry in findings {
            match report(entry, answer, mask) {
                Some(report) => {
                    serious = serious.saturating_sub(report.severity.is_serious().into());
                    reports.insert(report);
                }
                None => unread += 1,
            }
        }
        unread += serious;
        for entry in list(&object["requirements"]) {
            requirement(entry, mask).map_or_else(|| unread += 1, |requirement| reply.requirements.push(requirement));
        }
        if let Some(resolved) = object["resolved"].as_array() {
            reply.resolved.get_or_insert_default().extend(resolved.iter().filter_map(id));
        }
        // Whatever else the object says is read as the prose around it is.
        for (key, value) in object.as_object().into_iter().flatten() {
            let is_ours = ["findings", "requirements", "resolved"].contains(&key.as_str());
            match value {
                Value::Null => {}
                Value::Array(_) if is_ours => {}
                _ if is_ours => unread += 1,
                Value::String(text) if text.trim().is_empty() => {}
                Value::String(text) => prose.extend([key, ": ", text, "\n"]),
                other => prose.extend([&other.to_string(), "\n"]),
            }
        }
    }
    prose.push_str(&text[copied..]);
    reply.reports.extend(reports);
    let is_contradicted = STRAY.is_match(&prose)
        || (!reply.reports.iter().any(|report| report.severity.is_serious()) && OBJECTION.is_match(&prose));
    reply.is_complete = answer.status == Status::Complete && lists > 0 && unread == 0 && !is_contradicted;
    reply
}

fn report(entry: &Value, answer: &Answer, mask: &mut impl FnMut(&str) -> String) -> Option<Report> {
    let severity = match entry["severity"].as_str()?.trim().to_lowercase().as_str() {
        "p0" | "critical" => Severity::P0,
        "p1" | "high" => Severity::P1,
        "p2" | "p3" | "medium" | "low" => Severity::P2,
        _ => return None,
    };
    let line = entry["line"].as_u64().or_else(|| entry["line"].as_str()?.split('-').next()?.trim().parse().ok());
    let mut text = |key| field(entry, key).map(&mut *mask);
    Some(Report {
        seat: answer.provider.clone(),
        family: answer.family.clone(),
        severity,
        claim: text("claim")?,
        file: text("file"),
        line: line.and_then(|line| u32::try_from(line).ok()).filter(|line| *line > 0),
        quote: text("quote"),
        fix: text("fix"),
    })
}

fn requirement(entry: &Value, mask: &mut impl FnMut(&str) -> String) -> Option<Requirement> {
    let status = match crate::spelling::fold(entry["status"].as_str()?).as_str() {
        "met" => Fulfilment::Met,
        "notmet" | "unmet" => Fulfilment::NotMet,
        "notverified" | "unverified" => Fulfilment::NotVerified,
        _ => return None,
    };
    let mut text = |key| field(entry, key).map(&mut *mask);
    let (requirement, quote) = (text("requirement"), text("quote"));
    let requirement = requirement.or(quote.clone())?;
    Some(Requirement { requirement, quote, status, due: entry["due"] != false, note: text("note") })
}

pub(super) fn field<'a>(entry: &'a Value, key: &str) -> Option<&'a str> {
    entry[key].as_str().filter(|text| !text.trim().is_empty())
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

pub(super) fn id(value: &Value) -> Option<String> {
    value.as_str().map(|id| id.trim().to_uppercase()).or_else(|| Some(format!("F{}", value.as_u64()?)))
}
