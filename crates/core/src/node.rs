//! The stored formats of the Node server: a session record, and a line of its debug log.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It cut every text at this size.
const LONGEST_TEXT: usize = 100 * 1024;

/// What we read of a record.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub id: String,
    pub parent_id: Option<String>,
    pub created_at: Timestamp,
    pub tool: String,
    pub question: String,
    pub expert: Option<String>,
    pub files: Option<Vec<Value>>,
    pub opinions: Vec<Opinion>,
    pub verdict: Option<String>,
    pub converged: Option<bool>,
    pub synthesis: Option<String>,
    pub synthesize_always: Option<bool>,
    #[serde(default)]
    pub annotations: Vec<Value>,
    /// With every key that it had.
    #[serde(skip)]
    pub whole: Value,
}

#[derive(Debug, Deserialize)]
pub struct Opinion {
    pub provider: String,
    pub model: Option<String>,
    pub text: Option<String>,
    pub verdict: Option<String>,
}

impl Record {
    pub fn parse(json: &str, mask: &mut impl FnMut(&str) -> String) -> Result<Self, String> {
        let mut whole: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        if whole["schemaVersion"] != 1 {
            return Err("its `schemaVersion` is not 1".into());
        }
        map_strings(&mut whole, mask);
        // The parser's own message may quote the record.
        let record = Self::deserialize(&whole).map_err(|_| "a field is missing or of the wrong type")?;
        let is_id = !record.id.is_empty() && record.id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if is_id { Ok(Self { whole, ..record }) } else { Err("its `id` is malformed".into()) }
    }

    pub fn outcome(&self) -> &'static str {
        self.converged.map_or("answered", |converged| if converged { "agreed" } else { "unresolved" })
    }

    /// Why sending it again would not be the same request.
    pub fn gap(&self) -> Option<&'static str> {
        if self.files.iter().flatten().any(|entry| entry.get("dir").is_some()) {
            return Some(
                "the Node server did not store the filters of its folder, so more might be sent than was then",
            );
        }
        (self.question.len() >= LONGEST_TEXT).then_some("the Node server stored only the start of its question")
    }
}

pub fn map_strings(value: &mut Value, change: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, change)),
        Value::Object(members) => members.values_mut().for_each(|member| map_strings(member, change)),
        _ => {}
    }
}

/// A `provider_result` line, without its `event`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedCall {
    /// When it ended, in milliseconds since the Unix epoch.
    pub at: i64,
    pub tool: String,
    pub provider: String,
    #[serde(default)]
    pub model: String,
    pub reasoning_effort: Option<String>,
    pub ms: u32,
    pub is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<LoggedUsage>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedUsage {
    pub prompt_tokens: Option<i64>,
    pub completion_tokens: Option<i64>,
    pub total_tokens: Option<i64>,
}

impl LoggedCall {
    pub const EVENT: &str = "provider_result";

    /// `None` for another event, and for a hit of the Node server's cache, which was no call.
    pub fn parse(line: &[u8]) -> serde_json::Result<Option<Self>> {
        let line: Value = serde_json::from_slice(line)?;
        let call = (line["event"] == Self::EVENT).then(|| Self::deserialize(line)).transpose()?;
        Ok(call.filter(|call| call.is_error || call.ms > 0))
    }

    pub fn started_at(&self) -> i64 {
        self.at.saturating_sub(self.ms.into())
    }
}
