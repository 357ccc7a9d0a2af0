//! The issues that a reply lists.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantNames};

use super::pattern;
use super::vote::{Line, Voice, field};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Category {
    Security,
    Correctness,
    Scope,
    /// Also stands for a category that is none of ours.
    #[default]
    Ambiguity,
    Performance,
    Ops,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub category: Category,
    pub description: String,
}

impl Objection {
    pub fn uncategorised(description: &str) -> Self {
        Self { category: Category::default(), description: description.trim().to_owned() }
    }

    /// False for "- [security] none", "- Security: good" and the format repeated back.
    fn says_something(&self) -> bool {
        static NOTHING: LazyLock<Regex> = LazyLock::new(|| {
            let none = "none|no (critical |blocking |major |remaining )?(issues|concerns|blockers|problems|findings)";
            pattern(&format!("^(|description|n/a|good|fine|ok|looks (good|fine)|({none})( found| identified)?)$"))
        });
        !NOTHING.is_match(&self.description.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
    }
}

pub(super) fn in_lines(lines: &[Line<'_>]) -> Vec<Objection> {
    let mut found: Vec<Objection> = Vec::new();
    let (mut is_open, mut is_under_heading) = (false, false);
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.voice != Voice::Other) {
        let is_table_head = lines.get(index + 1).is_some_and(|next| is_table_rule(next.text));
        let row = Some(line.text).filter(|text| text.starts_with('|') && !is_table_head && !is_table_rule(text));
        // Under a heading such as "Blockers", an item needs no category to be an issue.
        let plain = list_item(line.text).or(row).filter(|item| is_under_heading && !item.starts_with("[x]"));
        let listed =
            in_line(line.text).or(plain.filter(|_| !(is_open && line.is_indented)).map(Objection::uncategorised));
        match (listed, found.last_mut()) {
            (Some(objection), _) => {
                found.push(objection);
                is_open = true;
            }
            (None, Some(open)) if is_open && (line.is_indented || open.description.is_empty()) => {
                let joint = if open.description.is_empty() { "" } else { " " };
                open.description.extend([joint, line.text]);
            }
            _ if is_table_rule(line.text) => {}
            _ => {
                let is_heading = line.text.starts_with(['#', '*']) || line.text.ends_with(':') || is_table_head;
                is_under_heading = (is_heading && names_issues(line.text)) || (is_table_head && is_under_heading);
                is_open = false;
            }
        }
    }
    found.retain(Objection::says_something);
    found
}

/// Whether a heading or a field's name announces issues.
fn names_issues(title: &str) -> bool {
    let lower = title.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let is_settled = has(&["no ", "resolved", "addressed", "fixed", "previous"]) && !has(&["unresolved", "be "]);
    has(&["issue", "block", "concern", "condition", "problem", "objection", "finding", "required", "must"])
        && !is_settled
}

fn is_table_rule(line: &str) -> bool {
    line.starts_with('|') && line.chars().all(|c| "|-: ".contains(c))
}

fn list_item(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let bullets =
        if unnumbered.len() < line.len() { &[". ", ") "][..] } else { &["- ", "* ", "+ ", "• ", "– ", "— "] };
    bullets.iter().find_map(|bullet| unnumbered.strip_prefix(bullet))
}

/// `- [category] text`, with any bullet or number, or `- category: text`. Checkboxes, links and indexes are not.
pub(super) fn in_line(line: &str) -> Option<Objection> {
    let item = list_item(line);
    let decoration: &[char] = &['*', '_', '`', ' ', '#', '('];
    let mut rest = item.unwrap_or(line).trim_start_matches(decoration);

    let (mut category, mut is_tagged) = (None, false);
    while let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        if tag.trim().chars().count() < 2 || tag.starts_with("REDACTED") || after.starts_with('(') {
            break;
        }
        category = category.or(tag.split(|c: char| !c.is_alphabetic()).find_map(|word| word.parse().ok()));
        (rest, is_tagged) = (after.trim_start_matches(['*', '_', ' ']), true);
    }
    if !is_tagged {
        let (label, after) = rest
            .split_once([':', '：', ')', '-', '–', '—'])
            .filter(|(label, after)| !after.starts_with(char::is_alphabetic) || label.ends_with(' '))
            .filter(|_| item.is_some())?;
        (category, rest) = (Some(label.trim_matches(decoration).parse().ok()?), after);
    }
    let description = rest.trim_start_matches([':', '-', '–', '—', '*', ' ']).to_owned();
    (item.is_some() || category.is_some()).then(|| Objection { category: category.unwrap_or_default(), description })
}

/// A list in a structured vote holds issues whatever the model called it, unless its name is praise.
pub(super) fn in_object(object: &Value) -> Vec<Objection> {
    let items = |(key, value): (&String, &Value)| -> Vec<Value> {
        let is_praise =
            ["strength", "check", "positive", "verified"].iter().any(|word| key.to_lowercase().contains(word));
        match value {
            Value::Array(items) if !is_praise => items.clone(),
            Value::Object(by_category) if names_issues(key) && !by_category.contains_key("description") => {
                by_category.values().cloned().collect()
            }
            Value::String(_) | Value::Object(_) if names_issues(key) => vec![value.clone()],
            _ => Vec::new(),
        }
    };
    let objection = |item: Value| {
        let text = |name: &str| field(&item, name).and_then(Value::as_str);
        match (item.as_str(), text("description").or(text("claim"))) {
            (Some(line), _) => in_line(line).unwrap_or_else(|| Objection::uncategorised(line)),
            (_, Some(description)) => Objection {
                category: text("category").and_then(|name| name.parse().ok()).unwrap_or_default(),
                ..Objection::uncategorised(description)
            },
            _ => Objection::uncategorised(&item.to_string()),
        }
    };
    object.as_object().into_iter().flatten().flat_map(items).map(objection).filter(Objection::says_something).collect()
}

/// Objections can be read from JSON that is cut off or malformed, since they can only prevent an agreement.
pub(super) fn in_broken_json(reply: &str) -> Vec<Objection> {
    static ISSUE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?:"category" *: *"([a-zA-Z]+)"[ \n]*,[ \n]*)?"description" *: *"((?:[^"\\]|\\.)+)"#)
    });
    if !reply.contains("\"issues\"") {
        return Vec::new();
    }
    let objection = |found: regex::Captures<'_>| Objection {
        category: found.get(1).and_then(|name| name.as_str().parse().ok()).unwrap_or_default(),
        description: serde_json::from_str(&format!("\"{}\"", &found[2])).unwrap_or_else(|_| found[2].to_owned()),
    };
    ISSUE.captures_iter(reply).map(objection).collect()
}
