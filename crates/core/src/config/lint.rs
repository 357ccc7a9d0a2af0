//! Checks a parsed config against its schema, keeping what is valid and placing what is not.

use std::collections::HashSet;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::{Map, Number, Value};

use crate::spelling;
use crate::vendors::Vendor;

/// Other tools' names for keys that decide where text goes. They are too far from ours to look like slips.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("enabled", &["disabled", "disable", "active", "off", "on", "skip"]),
    ("apiBase", &["baseurl", "apiurl", "apibaseurl", "base", "url", "endpoint", "host", "server"]),
    ("apiKeyEnv", &["apikey", "key", "keyenv", "envkey"]),
];

pub struct Problem {
    /// The setting that the user meant, with a slip corrected. Empty for a key that is none of ours.
    pub setting: Vec<String>,
    pub offset: usize,
    pub message: String,
}

#[derive(Default)]
pub struct Lint {
    path: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Lint {
    /// The value without its invalid parts. `null` counts as absent.
    pub fn keep_valid(&mut self, node: &ast::Value<'_>, schema: &Value) -> Option<Value> {
        if matches!(node, ast::Value::NullKeyword(_)) {
            return None;
        }
        let kept = self.convert(node, schema);
        if kept.is_none() {
            let message = format!("`{}` must be {}", self.path.join("."), expectation(schema));
            self.problems.push(Problem { setting: self.path.clone(), offset: node.start(), message });
        }
        kept
    }

    fn convert(&mut self, node: &ast::Value<'_>, schema: &Value) -> Option<Value> {
        if let Some(choices) = schema["anyOf"].as_array() {
            return choices.iter().find_map(|choice| self.convert(node, choice));
        }
        match node {
            ast::Value::BooleanLit(flag) if allows(schema, "boolean") => Some(flag.value.into()),
            ast::Value::StringLit(text) if allows(schema, "string") => string(text.value.trim(), schema),
            ast::Value::NumberLit(literal) => number(literal.value.parse().ok()?, schema),
            ast::Value::Array(array) if allows(schema, "array") => {
                array.elements.iter().map(|element| self.convert(element, &schema["items"])).collect()
            }
            ast::Value::Object(object) if allows(schema, "object") => {
                let kept = self.object(object, schema);
                strings(&schema["required"]).all(|key| kept.contains_key(key)).then_some(kept.into())
            }
            _ => None,
        }
    }

    fn object(&mut self, object: &ast::Object<'_>, schema: &Value) -> Map<String, Value> {
        let mut kept = Map::new();
        let mut seen = HashSet::new();
        for property in &object.properties {
            let key = property.name.as_str();
            let known = schema["properties"].get(key).or(schema.get("additionalProperties").filter(|s| s.is_object()));
            let Some(property_schema) = known else {
                self.unknown_key(key, &property.value, property.start(), schema);
                continue;
            };
            self.path.push(key.to_owned());
            if !seen.insert(key) {
                let message = format!("`{}` is set twice", self.path.join("."));
                self.problems.push(Problem { setting: self.path.clone(), offset: property.start(), message });
            }
            if let Some(value) = self.keep_valid(&property.value, property_schema) {
                kept.insert(key.to_owned(), value);
            }
            self.path.pop();
        }
        kept
    }

    fn unknown_key(&mut self, key: &str, value: &ast::Value<'_>, offset: usize, schema: &Value) {
        // Strict JSON has no comments, so people wrote them as keys.
        if key.starts_with(['_', '$', '/', '#']) {
            return;
        }
        let keys = || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let folded = spelling::fold(key);
        let synonym = SYNONYMS.iter().find(|(ours, theirs)| theirs.contains(&&*folded) && keys().any(|k| k == *ours));
        let meant = synonym.map(|(ours, _)| *ours).or_else(|| spelling::nearest(key, keys()));
        let at = |key: &str| [self.path.as_slice(), &[key.to_owned()]].concat();
        let written = at(key).join(".");
        let path: Vec<&str> = self.path.iter().map(String::as_str).collect();
        // Settings in the wrong place, which were still meant to keep text or money from going somewhere.
        let misplaced = match path[..] {
            [] if key == "grok" || key.parse::<Vendor>().is_ok() => {
                Some((vec!["providers"], "it belongs under `providers`"))
            }
            ["providers", "defaults"] if meant.is_none() && (folded.contains("abled") || names_this_machine(value)) => {
                Some((vec!["providers"], "set it on each provider"))
            }
            [section @ ("providers" | "models"), name, ..] if meant.is_none() && names_this_machine(value) => {
                Some((vec![section, name, "apiBase"], "a server's address goes in `apiBase`"))
            }
            ["budget"] if meant.is_none() => Some((vec!["budget"], "the caps are `perRunUsd` and `perDayUsd`")),
            _ => None,
        };
        if let Some((setting, advice)) = misplaced {
            let setting = setting.into_iter().map(str::to_owned).collect();
            return self.problems.push(Problem {
                setting,
                offset,
                message: format!("unknown key `{written}`; {advice}"),
            });
        }
        let message = match meant {
            Some(meant) => format!("unknown key `{written}`; the nearest is `{meant}`"),
            None => format!("unknown key `{written}` is ignored"),
        };
        self.problems.push(Problem { setting: meant.map(at).unwrap_or_default(), offset, message });
    }
}

fn names_this_machine(value: &ast::Value<'_>) -> bool {
    match value {
        ast::Value::StringLit(text) => {
            let address = text.value.split_once("://").map_or(&*text.value, |(_, address)| address);
            ["localhost", "127.", "0.0.0.0", "[::1]", "192.168.", "10.0."].iter().any(|host| address.starts_with(host))
        }
        ast::Value::Object(object) => object.properties.iter().any(|property| names_this_machine(&property.value)),
        _ => false,
    }
}

fn string(text: &str, schema: &Value) -> Option<Value> {
    let is_valid = match schema["format"].as_str() {
        Some("uri") => url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https")),
        _ if schema["enum"].is_array() => strings(&schema["enum"]).any(|choice| choice == text),
        _ => !text.is_empty() || schema["minLength"].is_null(),
    };
    is_valid.then(|| text.into())
}

fn number(value: f64, schema: &Value) -> Option<Value> {
    if allows(schema, "number") {
        return Number::from_f64(value).map(Value::Number);
    }
    // The narrowest integer among the settings is 32 bits wide, and no setting needs more.
    let range = schema["minimum"].as_f64().unwrap_or(0.0)..=schema["maximum"].as_f64().unwrap_or(f64::MAX);
    let is_valid = value.fract() == 0.0 && range.contains(&value) && schema["not"]["const"].as_f64() != Some(value);
    (allows(schema, "integer") && is_valid).then(|| (value.min(u32::MAX.into()) as i64).into())
}

fn expectation(schema: &Value) -> String {
    if let Some(choices) = schema["anyOf"].as_array() {
        return choices.iter().filter(|c| c["type"] != "null").map(expectation).collect::<Vec<_>>().join(" or ");
    }
    let list = |key: &str| strings(&schema[key]).collect::<Vec<_>>().join(", ");
    match strings(&schema["type"]).next().unwrap_or_default() {
        _ if schema["enum"].is_array() => format!("one of {}", list("enum")),
        "string" if schema["format"] == "uri" => "an http:// or https:// URL".into(),
        "string" => "a non-blank string".into(),
        "boolean" => "true or false, without quotes".into(),
        "integer" if schema["minimum"] == schema["maximum"] => schema["minimum"].to_string(),
        "integer" if schema["minimum"] == -1 => "a positive whole number, or -1 for no limit".into(),
        "integer" => "a positive whole number".into(),
        "number" => "a number".into(),
        "array" => "a list of strings".into(),
        _ if schema["required"].is_array() => format!("an object with a valid `{}`", list("required")),
        _ => "an object".into(),
    }
}

fn allows(schema: &Value, kind: &str) -> bool {
    strings(&schema["type"]).any(|allowed| allowed == kind)
}

/// Schema keywords hold either one string or a list of them.
fn strings(keyword: &Value) -> impl Iterator<Item = &str> {
    keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice).iter().filter_map(Value::as_str)
}
