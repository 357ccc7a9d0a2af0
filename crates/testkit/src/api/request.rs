use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Chat,
    Responses,
    Messages,
    Gemini,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// Without the query.
    pub path: String,
    pub query: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// `Null` when the body is not JSON.
    pub body: Value,
    pub raw_body: Vec<u8>,
    pub received: Instant,
}

impl Request {
    /// `None` for anything but a model request.
    pub fn format(&self) -> Option<Format> {
        let paths = [
            ("/chat/completions", Format::Chat),
            ("/responses", Format::Responses),
            ("/messages", Format::Messages),
            (":generateContent", Format::Gemini),
            (":streamGenerateContent", Format::Gemini),
        ];
        let (_, format) = paths.into_iter().find(|(suffix, _)| self.path.ends_with(suffix))?;
        (self.method == "POST").then_some(format)
    }

    pub fn is_streamed(&self) -> bool {
        self.body["stream"] == true || self.path.ends_with(":streamGenerateContent")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn model(&self) -> &str {
        let in_path = || Some(self.path.split_once("/models/")?.1.split_once(':')?.0);
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    pub fn system_text(&self) -> String {
        let mut texts = ["instructions", "system", "systemInstruction"].map(|key| text_of(&self.body[key])).to_vec();
        texts.extend(self.turns(&["system", "developer"]));
        texts.retain(|text| !text.is_empty());
        texts.join("\n")
    }

    pub fn user_turns(&self) -> Vec<String> {
        self.turns(&["user"])
    }

    /// Oldest first, in any format but Gemini's own.
    pub fn tool_results(&self) -> Vec<String> {
        let turns = ["messages", "input"].into_iter().filter_map(|key| self.body[key].as_array()).flatten();
        let items = turns.flat_map(|turn| turn["content"].as_array().into_iter().flatten().chain([turn]));
        let is_result = |item: &&Value| {
            item["role"] == "tool" || item["type"] == "tool_result" || item["type"] == "function_call_output"
        };
        items.filter(is_result).map(|item| text_of(item.get("output").unwrap_or(item))).collect()
    }

    /// Every string in the body, tool results included, one to a line.
    pub fn all_text(&self) -> String {
        fn strings(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(strings).collect(),
                Value::Object(fields) => fields.values().flat_map(strings).collect(),
                _ => Vec::new(),
            }
        }
        strings(&self.body).join("\n")
    }

    fn turns(&self, roles: &[&str]) -> Vec<String> {
        let turns = ["messages", "input", "contents"].into_iter().filter_map(|key| self.body[key].as_array()).flatten();
        turns.filter(|turn| roles.iter().any(|role| turn["role"] == *role)).map(text_of).collect()
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => {
            ["text", "content", "parts"].into_iter().find_map(|key| fields.get(key)).map(text_of).unwrap_or_default()
        }
        _ => String::new(),
    }
}
