//! Edits to a host's settings that touch no other byte, and can be taken back.
//!
//! Each step knows its exact reverse, which holds while the text is as the step left it. Once the user has edited the
//! file, the step is found again by its path and its value.

mod json;
mod toml;

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::digest::digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// With comments and trailing commas.
    Json,
    Toml,
}

pub type KeyPath = Vec<String>;

#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Set(KeyPath, Value),
    /// A value that stays for as long as there is one at the second path, which needs it.
    Support(KeyPath, Value, KeyPath),
    /// Adds to the end of a list.
    Push(KeyPath, Value),
    Remove(KeyPath),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    path: KeyPath,
    change: Change,
    reverse: Splice,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Change {
    /// An empty object or list, to hold what follows.
    Opened(Value),
    Supported(Value, KeyPath),
    Added(Value),
    Pushed(Value),
    Replaced {
        value: Value,
        source: String,
    },
    Removed {
        source: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Splice {
    of_digest: String,
    range: Range<usize>,
    text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it cannot be parsed: {0}")]
    Syntax(String),
    #[error("`{}` is not written in a way that can be safely edited", .0.join("."))]
    Layout(KeyPath),
    #[error("`{}` has been edited since setup", .0.join("."))]
    Edited(KeyPath),
}

/// A member of an object by its key, or of a list by its position.
#[derive(Clone, Copy)]
enum Member<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Debug, Clone)]
pub struct Document {
    format: Format,
    text: String,
    value: Value,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension == "toml") { Self::Toml } else { Self::Json }
    }
}

impl Document {
    pub fn parse(format: Format, text: String) -> Result<Self, Error> {
        let value = if format == Format::Json { json::read(&text) } else { toml::read(&text) };
        Ok(Self { value: value.map_err(Error::Syntax)?, format, text })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `Null` for JSON with nothing but comments in it.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Whatever the order of its keys, and of the hooks of one event.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        let gist = |document: &Self| {
            let mut value = normal(&document.value);
            value.sort_all_objects();
            let events = value.get_mut("hooks").and_then(Value::as_object_mut).into_iter().flatten();
            events.filter_map(|(_, hooks)| hooks.as_array_mut()).for_each(|hooks| hooks.sort_by_key(Value::to_string));
            value
        };
        gist(self) == gist(other)
    }

    /// Makes all the edits, or none.
    pub fn apply(&mut self, edits: &[Edit]) -> Result<Vec<Step>, Error> {
        let (mut draft, mut steps) = (self.clone(), Vec::new());
        for edit in edits {
            draft.make(edit, &mut steps)?;
        }
        *self = draft;
        Ok(steps)
    }

    /// Takes back all the steps or, if the user has edited what one of them wrote, none.
    pub fn undo(&mut self, steps: &[Step]) -> Result<(), Error> {
        let mut draft = self.clone();
        for step in steps.iter().rev() {
            let Splice { of_digest, range, text } = &step.reverse;
            if *of_digest == digest(&draft.text) && draft.text.get(range.clone()).is_some() {
                draft = Self::parse(self.format, spliced(&draft.text, range.clone(), text))?;
            } else {
                draft.take_back(step)?;
            }
        }
        *self = draft;
        Ok(())
    }

    fn make(&mut self, edit: &Edit, steps: &mut Vec<Step>) -> Result<(), Error> {
        let (Edit::Set(path, _) | Edit::Support(path, ..) | Edit::Push(path, _) | Edit::Remove(path)) = edit;
        let mut open = |document: &mut Self, path: &[String], empty: Value| {
            if document.format == Format::Json && document.get(path).is_none() {
                steps.push(document.step(path, Change::Opened(empty))?);
            }
            Ok(())
        };
        (0..path.len()).try_for_each(|depth| open(self, &path[..depth], json!({})))?;
        let change = match (edit, self.get(path)) {
            (Edit::Push(_, value), _) => open(self, path, json!([])).map(|()| Change::Pushed(value.clone()))?,
            (Edit::Set(_, value), None) => Change::Added(value.clone()),
            (Edit::Set(_, value), Some(old)) if !is_same(old, value) => {
                Change::Replaced { value: value.clone(), source: self.source(path, None)?.to_owned() }
            }
            (Edit::Support(_, value, of), None) => Change::Supported(value.clone(), of.clone()),
            (Edit::Remove(_), Some(_)) => Change::Removed { source: self.source(path, None)?.to_owned() },
            _ => return Ok(()),
        };
        steps.push(self.step(path, change)?);
        Ok(())
    }

    fn step(&mut self, path: &[String], change: Change) -> Result<Step, Error> {
        let before = self.text.clone();
        match &change {
            Change::Opened(value) | Change::Supported(value, _) | Change::Added(value) => self.put(path, value, None),
            Change::Replaced { value, .. } => self.put(path, value, None),
            Change::Pushed(value) => {
                let mut list = self.get(path).and_then(Value::as_array).ok_or(Error::Layout(path.into()))?.clone();
                list.push(value.clone());
                self.accept(json::append(&self.text, path, None, value, None), path, Some(list.into()))
            }
            Change::Removed { .. } => self.remove(path),
        }?;
        Ok(Step { path: path.into(), change, reverse: Splice::between(&self.text, &before) })
    }

    fn take_back(&mut self, Step { path, change, .. }: &Step) -> Result<(), Error> {
        let edited = || Err(Error::Edited(path.clone()));
        let Some(present) = self.get(path).cloned() else {
            let Change::Removed { source } = change else { return Ok(()) };
            (0..path.len()).try_for_each(|depth| match self.get(&path[..depth]) {
                None => self.put(&path[..depth], &json!({}), None),
                Some(_) => Ok(()),
            })?;
            return self.put_back(path, source);
        };
        match change {
            Change::Opened(value) | Change::Added(value) if self.holds(path, None, value) => self.remove(path),
            Change::Supported(value, of) if self.holds(path, None, value) && self.get(of).is_none() => {
                self.remove(path)
            }
            Change::Replaced { value, source } if self.holds(path, None, value) => self.put_back(path, source),
            Change::Added(_) | Change::Replaced { .. } => edited(),
            Change::Pushed(value) => {
                let mut list = present.as_array().cloned().unwrap_or_default();
                match (0..list.len()).rfind(|index| self.holds(path, Some(*index), value)) {
                    Some(index) => {
                        list.remove(index);
                        self.accept(json::remove(&self.text, path, Member::Index(index)), path, Some(list.into()))
                    }
                    None if commands(value).iter().any(|ours| commands(&present).iter().any(|c| c.contains(ours))) => {
                        edited()
                    }
                    None => Ok(()),
                }
            }
            Change::Opened(_) | Change::Supported(..) | Change::Removed { .. } => Ok(()),
        }
    }

    fn get(&self, path: &[String]) -> Option<&Value> {
        path.iter().try_fold(Some(&self.value).filter(|root| !root.is_null())?, |value, key| value.get(key))
    }

    fn source(&self, path: &[String], index: Option<usize>) -> Result<&str, Error> {
        let range = match self.format {
            Format::Json => json::span(&self.text, path, index),
            Format::Toml => toml::span(&self.text, path),
        };
        range.map(|range| &self.text[range]).ok_or(Error::Layout(path.into()))
    }

    /// Whether this is what stands there, with no comment of the user's inside it.
    fn holds(&self, path: &[String], index: Option<usize>, value: &Value) -> bool {
        let present = self.get(path).and_then(|present| index.map_or(Some(present), |index| present.get(index)));
        let marks: &[&str] = if self.format == Format::Json { &["//", "/*"] } else { &["#"] };
        let count = |text: &str| marks.iter().map(|mark| text.matches(mark).count()).sum::<usize>();
        present.is_some_and(|present| is_same(present, value))
            && self.source(path, index).is_ok_and(|source| count(source) <= count(&value.to_string()))
    }

    fn put_back(&mut self, path: &[String], source: &str) -> Result<(), Error> {
        let assignment =
            if self.format == Format::Json { format!("{{\"v\": {source}}}") } else { format!("v = {source}") };
        let value = Self::parse(self.format, assignment)?.value["v"].take();
        self.put(path, &value, Some(source))
    }

    /// `source` is how the user once wrote this value.
    fn put(&mut self, path: &[String], value: &Value, source: Option<&str>) -> Result<(), Error> {
        let text = match self.format {
            Format::Json => json::put(&self.text, path, value, source),
            Format::Toml => toml::put(&self.text, path, value, source),
        };
        self.accept(text, path, Some(value.clone()))
    }

    fn remove(&mut self, path: &[String]) -> Result<(), Error> {
        let text = match (self.format, path.split_last()) {
            (Format::Json, Some((key, parent))) => json::remove(&self.text, parent, Member::Key(key)),
            (Format::Json, None) => json::span(&self.text, path, None).map(|root| spliced(&self.text, root, "")),
            (Format::Toml, _) => toml::remove(&self.text, path),
        };
        self.accept(text, path, None)
    }

    /// The last guard: new text is taken only if it reads as the old, but for this one value.
    fn accept(&mut self, text: Option<String>, path: &[String], value: Option<Value>) -> Result<(), Error> {
        let draft = text.and_then(|text| Self::parse(self.format, text).ok());
        let is_as_meant = |draft: &Self| {
            draft.get(path).map(normal) == value.as_ref().map(normal)
                && without(&draft.value, path) == without(&self.value, path)
        };
        *self = draft.filter(is_as_meant).ok_or(Error::Layout(path.into()))?;
        Ok(())
    }
}

impl Splice {
    fn between(from: &str, to: &str) -> Self {
        let width = |(c, _): (char, char)| c.len_utf8();
        let start: usize = from.chars().zip(to.chars()).take_while(|(a, b)| a == b).map(width).sum();
        let ends = from[start..].chars().rev().zip(to[start..].chars().rev());
        let end: usize = ends.take_while(|(a, b)| a == b).map(width).sum();
        Self { of_digest: digest(from), range: start..from.len() - end, text: to[start..to.len() - end].to_owned() }
    }
}

/// Hosts that save a file anew reorder keys, and Codex turns `1800` into `1800.0`.
pub fn is_same(one: &Value, other: &Value) -> bool {
    normal(one) == normal(other)
}

/// Every `command` line in a hook, a group of hooks or a list of groups.
pub fn commands(hooks: &Value) -> Vec<&str> {
    match hooks {
        Value::Array(list) => list.iter().flat_map(commands).collect(),
        Value::Object(_) => hooks["command"].as_str().into_iter().chain(commands(&hooks["hooks"])).collect(),
        _ => Vec::new(),
    }
}

fn normal(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(list) => list.iter().map(normal).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key, normal(value))).collect(),
        other => other.clone(),
    }
}

/// Tables on the way that are left empty go too, since in TOML they exist only through their members.
fn without(value: &Value, path: &[String]) -> Option<Value> {
    let (key, rest) = path.split_first()?;
    let Value::Object(mut members) = value.clone() else { return Some(value.clone()) };
    let remainder = members.remove(key).and_then(|inner| without(&inner, rest));
    members.extend(remainder.map(|remainder| (key.clone(), remainder)));
    (!members.is_empty()).then_some(members.into())
}

fn spliced(text: &str, range: Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}

fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Where the text before `offset` ends, leaving out blanks.
fn end_of_ink(text: &str, offset: usize) -> usize {
    text[..offset].trim_ascii_end().len()
}
