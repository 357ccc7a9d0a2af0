//! TOML, changed by splicing. The parser's own writer would change line endings and the order of dotted keys.

use std::ops::Range;

use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{Document, Item, Key};

use super::{end_of_ink, line_ending, spliced};

/// The parser's own message quotes the line, which may hold a key.
pub fn read(text: &str) -> Result<Value, String> {
    toml_edit::de::from_str(text).map_err(|error| {
        let before = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
        format!("{} on line {}", error.message().trim_end(), before.matches('\n').count() + 1)
    })
}

/// A value, or a table from its header to the end of its last line.
pub fn span(text: &str, path: &[String]) -> Option<Range<usize>> {
    let document = Document::parse(text).ok()?;
    let item = find(&document, path)?;
    let (own, Some(table)) = (item.span()?, item.as_table()) else { return item.span() };
    let ends = table.get_values().into_iter().filter_map(|(_, value)| Some(value.span()?.end));
    Some(own.start..end_of_line(text, ends.max().unwrap_or(own.start)))
}

/// An object becomes a table at the end of the file, and any other value a line under its table's header.
pub fn put(text: &str, path: &[String], value: &Value, source: Option<&str>) -> Option<String> {
    let ending = line_ending(text);
    let literal = |value: &Value| Some(value.serialize(ValueSerializer::new()).ok()?.to_string());
    let line = |key: &str, value: &Value| Some(format!("{ending}{} = {}", Key::new(key), literal(value)?));
    if let Some(old) = span(text, path) {
        return Some(spliced(text, old, &source.map(str::to_owned).or_else(|| literal(value))?));
    }
    if let Value::Object(members) = value {
        let header = path.iter().map(|key| Key::new(key).to_string()).collect::<Vec<_>>().join(".");
        let lines: String = members.iter().map(|(key, value)| line(key, value)).collect::<Option<_>>()?;
        let at = end_of_ink(text, text.len());
        let (gap, end) = if at == 0 { (String::new(), ending) } else { (ending.repeat(2), "") };
        return Some(spliced(text, at..at, &format!("{gap}[{header}]{lines}{end}")));
    }
    let (key, table) = path.split_last()?;
    let at = end_of_line(text, span(text, table)?.start);
    Some(spliced(text, at..at, &line(key, value)?))
}

pub fn remove(text: &str, path: &[String]) -> Option<String> {
    let own = span(text, path)?;
    let line_start = text[..own.start].rfind('\n').map_or(0, |newline| newline + 1);
    Some(match end_of_ink(text, line_start) {
        0 => text[own.end..].trim_ascii_start().to_owned(),
        start => spliced(text, start..own.end, ""),
    })
}

fn find<'a>(document: &'a Document<&str>, path: &[String]) -> Option<&'a Item> {
    path.iter().try_fold(document.as_item(), |item, key| item.get(key))
}

fn end_of_line(text: &str, offset: usize) -> usize {
    offset + text[offset..].lines().next().unwrap_or_default().trim_ascii_end().len()
}
