//! Reading what models write. Nothing is repaired: closing a cut-off list would fake a clean result.

pub mod issues;
mod reservations;
mod statement;
pub mod vote;

use std::ops::Range;
use std::sync::LazyLock;

use serde_json::Value;

const THINKING_TAGS: [&str; 4] = ["think", "thinking", "thought", "reasoning"];

/// The answer after a leading block of thinking. An unclosed block leaves none. Later tags are the answer's own.
pub fn without_thinking(text: &str) -> &str {
    for tag in THINKING_TAGS {
        let open = format!("<{tag}>");
        let opened = text.trim_start().starts_with(&open);
        match text.split_once(&format!("</{tag}>")) {
            Some((before, after)) if opened || (tag == "think" && was_opened_by_template(before, &open)) => {
                return after.trim_start();
            }
            None if opened => return "",
            _ => {}
        }
    }
    text
}

/// Some templates put the opening tag in the prompt. An answer that merely mentions the closing one has it in code,
/// in quotes or after a space.
fn was_opened_by_template(before: &str, open: &str) -> bool {
    let in_code = before.matches('`').count() % 2 == 1;
    !(in_code || before.contains(open) || before.ends_with([' ', '"', '\'']))
}

/// The outermost JSON objects in a reply, in order, whether it is one, fences one or has one among prose.
///
/// An object that is cut off yields nothing, not even the whole objects inside it.
pub fn json_objects(text: &str) -> Vec<(Range<usize>, Value)> {
    let mut objects = Vec::new();
    let mut from = 0;
    while let Some(start) = text[from..].find('{').map(|at| from + at) {
        let mut stream = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        from = match stream.next() {
            Some(Ok(object)) => {
                objects.push((start..start + stream.byte_offset(), object));
                start + stream.byte_offset()
            }
            Some(Err(error)) if !error.is_eof() => {
                // Going on from where it broke keeps the scan linear.
                let lines: usize = text[start..].split_inclusive('\n').take(error.line() - 1).map(str::len).sum();
                text.ceil_char_boundary(start + (lines + error.column().saturating_sub(1)).max(1))
            }
            _ => break,
        };
    }
    objects
}

/// One line of a program's JSON. JavaScript writes half of an emoji where it shortens a text, which must not lose the
/// whole line.
pub fn json_line(line: &str) -> Option<Value> {
    static ESCAPE: LazyLock<regex::Regex> =
        LazyLock::new(|| pattern(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}"));
    let whole = |escape: &regex::Captures<'_>| escape.get(1).map_or("\u{fffd}", |whole| whole.as_str()).to_owned();
    serde_json::from_str(line).or_else(|_| serde_json::from_str(&ESCAPE.replace_all(line, whole))).ok()
}

pub(crate) fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the patterns are constants, each covered by a test")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_leading_thinking_is_removed() {
        assert_eq!(without_thinking("\n<think>APPROVE?</think>\n\nREJECT"), "REJECT");
        assert_eq!(without_thinking("APPROVE? Look at `x`.\n</think>\nREJECT"), "REJECT");
        assert_eq!(without_thinking("<thinking>APPROVE, or"), "");
        for answer in [
            "Strip <think>a</think> first.",
            "The parser misses `</think>`.",
            "It stops at </think> too early.",
            "Given:\n```\n</think>\n```\nit fails.",
        ] {
            assert_eq!(without_thinking(answer), answer);
        }
    }

    #[test]
    fn half_an_emoji_loses_no_line() {
        assert_eq!(json_line(r#"["\ud83e\udd80 \\ud83e \ud83e"]"#), Some(json!(["🦀 \\ud83e \u{fffd}"])));
        assert_eq!(json_line(r#"["\ud83e"#), None);
    }

    #[test]
    fn objects_are_found_among_prose_but_never_inside_a_cut_off_one() {
        let found = |text| json_objects(text).into_iter().map(|(_, object)| object).collect::<Vec<_>>();
        assert_eq!(
            found("fn é() {é}\n```json\n{\"a\": {\"b\": 1}}\n```\n{{\"c\": 2}"),
            [json!({"a": {"b": 1}}), json!({"c": 2})]
        );
        assert!(found("{\"findings\": [{\"claim\": \"x\"}, {\"cla").is_empty());
    }
}
