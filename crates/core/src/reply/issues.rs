//! The issues that a reply lists.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantNames};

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

    /// False for "- [security] none" and for the format repeated back.
    fn says_something(&self) -> bool {
        let text = self.description.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        !["", "none", "n/a", "no issues", "no issues found", "none found", "description"].contains(&text.as_str())
    }
}

pub(super) fn in_lines(lines: &[Line<'_>]) -> Vec<Objection> {
    let mut found: Vec<Objection> = Vec::new();
    let mut is_open = false;
    for line in lines {
        let listed = in_line(line.text).filter(|_| line.voice != Voice::Other);
        match (listed, found.last_mut()) {
            (Some(objection), _) => {
                found.push(objection);
                is_open = true;
            }
            (None, Some(open)) if is_open && (line.is_indented || open.description.is_empty()) => {
                open.description = format!("{} {}", open.description, line.text).trim().to_owned();
            }
            _ => is_open = false,
        }
    }
    found.retain(Objection::says_something);
    found
}

/// `- [category] text`, with any bullet or number, or `- category: text`. Checkboxes, links and indexes are not.
pub(super) fn in_line(line: &str) -> Option<Objection> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let bullet =
        if unnumbered.len() < line.len() { &[". ", ") "][..] } else { &["- ", "* ", "+ ", "• ", "– ", "— "] };
    let item = bullet.iter().find_map(|bullet| unnumbered.strip_prefix(bullet));
    let decoration: &[char] = &['*', '_', '`', ' '];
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
        let (label, after) = rest.split_once([':', '：']).filter(|_| item.is_some())?;
        (category, rest) = (Some(label.trim_matches(decoration).parse().ok()?), after);
    }
    let description = rest.trim_start_matches([':', '-', '–', '—', '*', ' ']).to_owned();
    (item.is_some() || category.is_some()).then(|| Objection { category: category.unwrap_or_default(), description })
}

/// Any list in a structured vote holds issues, whatever the model called it.
pub(super) fn in_object(object: &Value) -> Vec<Objection> {
    let lists = object.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_array());
    let objection = |item: &Value| {
        let text = |name: &str| field(item, name).and_then(Value::as_str);
        match (item.as_str(), text("description").or(text("claim"))) {
            (Some(line), _) => in_line(line).unwrap_or_else(|| Objection::uncategorised(line)),
            (_, Some(description)) => Objection {
                category: text("category").and_then(|name| name.parse().ok()).unwrap_or_default(),
                ..Objection::uncategorised(description)
            },
            _ => Objection::uncategorised(&item.to_string()),
        }
    };
    lists.flatten().map(objection).filter(Objection::says_something).collect()
}
