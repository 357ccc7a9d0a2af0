//! JSON with comments, changed by splicing at the places that the parser reports.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseResult};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::{Member, end_of_ink, line_ending, spliced};
use crate::config::SYNTAX;

fn parse(text: &str) -> Result<ParseResult<'_>, String> {
    let options = CollectOptions { tokens: true, ..CollectOptions::default() };
    jsonc_parser::parse_to_ast(text, &options, &SYNTAX).map_err(|error| error.to_string())
}

pub fn read(text: &str) -> Result<Value, String> {
    match parse(text)?.value {
        Some(root) if root.as_object().is_none() => Err("it does not hold an object".into()),
        root => Ok(root.map(Value::from).unwrap_or_default()),
    }
}

pub fn span(text: &str, path: &[String], index: Option<usize>) -> Option<Range<usize>> {
    let parsed = parse(text).ok()?;
    let node = find(&parsed, path)?;
    Some(range(index.map_or(Some(node), |index| node.as_array()?.elements.get(index))?))
}

pub fn put(text: &str, path: &[String], value: &Value, source: Option<&str>) -> Option<String> {
    if let Some(old) = span(text, path, None) {
        return Some(spliced(text, old, source.unwrap_or(&value.to_string())));
    }
    let Some((key, parent)) = path.split_last() else {
        let ending = line_ending(text);
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { ending };
        return Some(format!("{text}{gap}{value}{ending}"));
    };
    append(text, parent, Some(key), value, source)
}

/// Adds a last member, laid out as its neighbours are.
pub fn append(text: &str, path: &[String], key: Option<&str>, value: &Value, source: Option<&str>) -> Option<String> {
    let parsed = parse(text).ok()?;
    let container = find(&parsed, path)?;
    let (whole, last) = (range(container), members(container)?.pop());
    let is_one_line = !text[whole.clone()].contains('\n');
    let (ending, unit, outer) = (line_ending(text), indent_unit(text, &parsed), indent_at(text, whole.start));
    let indent = last.as_ref().map_or(format!("{outer}{unit}"), |last| indent_at(text, last.start).to_owned());
    let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();

    let mut addition = if is_one_line && last.is_some() {
        format!(" {key}{}", source.unwrap_or(&value.to_string()))
    } else {
        let laid_out = pretty(value, unit)?.replace('\n', &format!("{ending}{indent}"));
        let closing = if is_one_line { format!("{ending}{outer}") } else { String::new() };
        format!("{ending}{indent}{key}{}{closing}", source.unwrap_or(&laid_out))
    };
    let has_trailing_comma = last.as_ref().is_some_and(|last| comma_in(&parsed, last.end..whole.end).is_some());
    addition.extend(has_trailing_comma.then_some(','));
    let at = end_of_ink(text, whole.end - 1);
    let text = spliced(text, at..at, &addition);
    Some(match last.filter(|_| !has_trailing_comma) {
        Some(last) => spliced(&text, last.end..last.end, ","),
        None => text,
    })
}

/// Takes out a member, the blanks before it and one comma. Comments around it stay.
pub fn remove(text: &str, path: &[String], member: Member<'_>) -> Option<String> {
    let parsed = parse(text).ok()?;
    let container = find(&parsed, path)?;
    let (whole, members) = (range(container), members(container)?);
    let index = match member {
        Member::Index(index) => index,
        Member::Key(key) => container.as_object()?.properties.iter().rposition(|it| it.name.as_str() == key)?,
    };
    let own = members.get(index)?;
    let next = members.get(index + 1).map_or(whole.end, |next| next.start);
    let before = || comma_in(&parsed, members[index.checked_sub(1)?].end..own.start);
    let comma = comma_in(&parsed, own.end..next).or_else(before);

    // What follows on the member's line must not slide up into a comment.
    let rest_of_line = text[own.end..].lines().next().unwrap_or_default();
    let stands_last = rest_of_line.trim_matches([',', ' ', '\t']).is_empty();
    let start = if stands_last || !text[end_of_ink(text, own.start)..own.start].contains('\n') {
        end_of_ink(text, own.start)
    } else {
        own.start
    };
    let mut cuts = Vec::from_iter(comma.into_iter().chain(std::iter::once(start..own.end)));
    cuts.sort_by_key(|cut| cut.start);
    let shorter = cuts.iter().rev().fold(text.to_owned(), |text, cut| spliced(&text, cut.clone(), ""));
    let inside = whole.start + 1..whole.end - 1 - (text.len() - shorter.len());
    Some(if shorter[inside.clone()].trim_ascii().is_empty() { spliced(&shorter, inside, "") } else { shorter })
}

/// Of a repeated key, the last counts, as it does for the hosts.
fn find<'a, 'b>(parsed: &'b ParseResult<'a>, path: &[String]) -> Option<&'b Node<'a>> {
    path.iter().try_fold(parsed.value.as_ref()?, |node, key| {
        node.as_object()?.properties.iter().rfind(|it| it.name.as_str() == key).map(|it| &it.value)
    })
}

fn members(container: &Node<'_>) -> Option<Vec<Range<usize>>> {
    match container {
        Node::Object(object) => Some(object.properties.iter().map(range).collect()),
        Node::Array(list) => Some(list.elements.iter().map(range).collect()),
        _ => None,
    }
}

fn range(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn comma_in(parsed: &ParseResult<'_>, gap: Range<usize>) -> Option<Range<usize>> {
    let commas = parsed.tokens.iter().flatten().filter(|it| it.token == Token::Comma);
    commas.map(|it| it.range.start..it.range.end).find(|comma| gap.contains(&comma.start))
}

fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |newline| newline + 1)..offset];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn indent_unit<'a>(text: &'a str, parsed: &ParseResult<'_>) -> &'a str {
    let first = parsed.value.as_ref().and_then(members).and_then(|members| members.into_iter().next());
    first.map(|first| indent_at(text, first.start)).filter(|indent| !indent.is_empty()).unwrap_or("  ")
}

fn pretty(value: &Value, unit: &str) -> Option<String> {
    let mut serializer = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(unit.as_bytes()));
    value.serialize(&mut serializer).ok()?;
    String::from_utf8(serializer.into_inner()).ok()
}
