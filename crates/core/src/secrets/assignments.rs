//! Secrets that have no shape of their own, told by the name that they are given to.
//!
//! Code must stay reviewable, so `token = next_token()` and `password: String` are left alone.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::names::{self, Holds, is_wordy};
use super::{is_stand_in, looks_random};

/// Word processors and chat programs put the curly ones in.
const QUOTES: [(char, char); 7] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('„', '“'), ('«', '»')];
const BLANKS: [char; 5] = [' ', '\t', '\u{a0}', '\u{202f}', '\u{3000}'];
const LONGEST_NAME: usize = 80;
const LONGEST_VALUE: usize = 8 * 1024;
/// A bare value is judged by its start. Else each name in a long word would have all the rest of it judged again.
const JUDGED_BYTES: usize = 128;

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    static MARKERS: LazyLock<Option<AhoCorasick>> =
        LazyLock::new(|| AhoCorasick::builder().ascii_case_insensitive(true).build(names::MARKERS).ok());
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    // Nothing is looked at twice, which keeps the work linear.
    let mut done = 0;
    for marker in MARKERS.iter().flat_map(|markers| markers.find_iter(text)) {
        if marker.start() < done {
            continue;
        }
        let (before, after) = text.as_bytes().split_at(marker.start());
        let start = marker.start() - before.iter().rev().take(LONGEST_NAME).take_while(is_name_byte).count();
        let end = marker.start() + after.iter().take(LONGEST_NAME).take_while(is_name_byte).count();
        done = end;
        let name = &text[start..end];
        let Some(holds) = names::holds(name) else { continue };
        let lead = &text[text.floor_char_boundary(start.saturating_sub(LONGEST_NAME))..start];
        let lead = lead.rsplit(['\n', '\r']).next().unwrap_or(lead);
        let rest = &text[end..text.floor_char_boundary(end + LONGEST_VALUE)];
        if let Some(assignment) = Assignment::read(lead, name, rest).filter(|assignment| assignment.is_secret(holds)) {
            let start = end + (assignment.value.as_ptr().addr() - rest.as_ptr().addr());
            let value =
                if assignment.form == Form::Quoted { assignment.value } else { until(&text[start..], assignment.ends) };
            done = start + value.len();
            found.push(start..done);
        }
    }
}

struct Assignment<'a> {
    name: &'a str,
    value: &'a str,
    form: Form,
    /// What ends a bare value besides white space. It may go on past `value`.
    ends: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Quoted,
    /// Where a bare word can only be a value: an env file, a flag, an element, a connection string.
    Literal,
    /// A line of its own, as in YAML or an INI file, but also as in Python.
    Setting,
    /// A bare word in the middle of code or prose.
    Inline,
}

impl<'a> Assignment<'a> {
    /// `lead` is what stands before the name on its line, and `rest` what follows it.
    fn read(lead: &str, name: &'a str, rest: &'a str) -> Option<Self> {
        let is_upper_case = !name.contains(char::is_lowercase);
        let closed = rest.trim_start_matches(['\\', '"', '\'', ']', '”', '’']);
        let next = closed.trim_start_matches(BLANKS);
        let is_spaced = next.len() < closed.len();
        let after_operator =
            [":=", "=>", "||", "??", "=", ":", "："].iter().find_map(|operator| next.strip_prefix(operator));
        let is_declared = ["ENV ", "#define "].iter().any(|word| lead.trim_start_matches(['+', '-']) == *word);
        let entry_value = || next_line(next)?.trim_start_matches(['+', '-', ' ']).strip_prefix("value:");

        let (start, bare) = if let Some(after_type) = after_type(next) {
            (after_type, None)
        } else if let Some(after) = after_operator.filter(|after| !after.starts_with(['=', ':'])) {
            let is_tight = !is_spaced && next.starts_with('=');
            // Beyond ASCII there may be a byte order mark, a loose accent or a byte of another encoding.
            let is_line_start = lead
                .trim_start_matches(|c: char| c.is_whitespace() || "+-#\u{feff}".contains(c))
                .chars()
                .all(|c| c.is_alphanumeric() || ".-_".contains(c) || !(c.is_ascii() || c.is_whitespace()));
            let form = match () {
                () if is_tight && (is_upper_case || name.starts_with("--") || lead.ends_with(';')) => Form::Literal,
                () if is_line_start && closed.len() == rest.len() => Form::Setting,
                () => Form::Inline,
            };
            (after, Some(form))
        } else if let Some(after) = entry_value().filter(|_| lead.ends_with("name: ")) {
            (after, Some(Form::Literal))
        } else if let Some(after) = next.strip_prefix('>').filter(|_| lead.ends_with('<')) {
            let value = after.split_once("</").map(|(value, _)| value).filter(|value| !value.contains('\n'))?;
            return Some(Self { name, value, form: Form::Quoted, ends: "" });
        } else if is_upper_case && closed.len() < rest.len() {
            (next.strip_prefix(',')?, None)
        } else if is_spaced && (is_declared || name.starts_with("--")) {
            (next, Some(if is_declared { Form::Literal } else { Form::Inline }))
        } else if is_spaced && is_upper_case {
            (next, None)
        } else {
            (next.strip_prefix("is ")?, Some(Form::Inline))
        };
        match quoted(start) {
            Some(value) => Some(Self { name, value, form: Form::Quoted, ends: "" }),
            None => bare.and_then(|form| Self::bare(name, start.trim_start_matches(BLANKS), lead.ends_with(';'), form)),
        }
    }

    fn bare(name: &'a str, start: &'a str, is_in_list: bool, form: Form) -> Option<Self> {
        let judged = &start[..start.floor_char_boundary(JUDGED_BYTES)];
        let ends = if is_in_list { "\"'`\\;" } else { "\"'`\\" };
        let whole = until(judged, ends);
        let after = start[whole.len()..].trim_start_matches(BLANKS);
        let ends_line = (after.is_empty() || after.starts_with(['\n', '\r', '#']))
            && !whole.ends_with([',', ';', ')', ']', '(', '[', '{', '>', ':']);
        if form == Form::Literal || (form == Form::Setting && ends_line) {
            return Some(Self { name, value: whole, form, ends });
        }
        let ends = "\"'`\\,;()[]{}<>&";
        let value = until(judged, ends);
        let is_called = start[value.len()..].starts_with(['(', '[', '<']);
        (!is_called).then_some(Self { name, value, form: Form::Inline, ends })
    }

    fn is_secret(&self, holds: Holds) -> bool {
        let value = self.value;
        let is_path = ["/", "./", "~/"].iter().any(|start| value.starts_with(start)) && is_wordy(value);
        let is_variable_name = value.contains('_') && !value.contains(char::is_lowercase) && is_wordy(value);
        if is_stand_in(value) || is_path || is_variable_name || value.contains("://") || self.is_code() {
            return false;
        }
        let is_generated = !is_wordy(value) && value.contains(char::is_alphabetic) && !value.contains(' ');
        match holds {
            Holds::Password => self.is_password(),
            _ if value.len() < 8 || value.contains(' ') => false,
            Holds::Credential if self.form == Form::Quoted => {
                is_generated || looks_random(value) || !value.contains('_')
            }
            Holds::Credential => is_generated || self.form == Form::Literal,
            Holds::PerhapsCredential if self.name.to_ascii_lowercase().contains("token") => {
                is_generated || self.form == Form::Literal
            }
            Holds::PerhapsCredential => is_generated && value.len() >= 20 && looks_random(value),
        }
    }

    fn is_password(&self) -> bool {
        let lower = self.value.to_ascii_lowercase();
        let is_keyword =
            ["true", "false", "null", "none", "nil", "undefined", "required", "optional", "0", "1"].contains(&&*lower);
        let is_label = lower.contains("password")
            && (lower.contains([' ', '_', '-']) && !looks_random(&lower) || lower == "password");
        let is_long_enough = match self.form {
            Form::Literal => true,
            Form::Quoted => lower.len() >= 4,
            Form::Setting => lower.len() >= 8 || (lower.len() >= 4 && looks_random(&lower)),
            Form::Inline => lower.len() >= 4 && looks_random(&lower),
        };
        is_long_enough && !is_keyword && !is_label && !lower.starts_with("required|")
    }

    /// A variable, a field, a call or a type.
    fn is_code(&self) -> bool {
        let value = self.value.trim_start_matches(['&', '*', '$', '@', '!']);
        let is_identifier = value.chars().all(|c| c.is_alphanumeric() || "_.:?".contains(c)) && is_wordy(value);
        let names_a_type = ["String", "Str", "Type", "Bytes", "Array", "Hash"].iter().any(|end| value.ends_with(end));
        let stem = value.trim_end_matches(|c: char| c.is_ascii_digit());
        let names_a_secret = (stem.ends_with("Password") && value.starts_with(char::is_lowercase))
            || (stem == "password" && value.len() == stem.len() + 1);
        matches!(self.form, Form::Setting | Form::Inline)
            && is_identifier
            && (value.contains(['_', '.', ':']) || names_a_type || names_a_secret)
    }
}

/// What follows the `=` of a declaration such as `: &'static str =` or ` string =`.
fn after_type(text: &str) -> Option<&str> {
    let (declared, after) =
        text[..text.floor_char_boundary(32)].split_once(" =").map(|(declared, _)| text.split_at(declared.len()))?;
    let is_text_type = declared.to_ascii_lowercase().trim_end_matches(['?', ']', '>', 'i', 'n', 'g']).ends_with("str");
    is_text_type.then(|| &after[" =".len()..]).filter(|_| !declared.contains('\n'))
}

fn until<'a>(text: &'a str, ends: &str) -> &'a str {
    text.split(|c: char| c.is_whitespace() || ends.contains(c)).next().unwrap_or(text)
}

fn next_line(text: &str) -> Option<&str> {
    ["\r\n", "\n", "\r"].iter().find_map(|line_end| text.strip_prefix(line_end))
}

/// The string literal that starts here or on the next line, which may itself be quoted in JSON.
fn quoted(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(BLANKS);
    let (text, is_next_line) =
        next_line(text).map_or((text, false), |next| (next.trim_start_matches(['+', '-', ' ', '\t']), true));
    let text = text.strip_prefix(['b', 'r', 'u', '@', '\\']).unwrap_or(text);
    let (inside, close) = QUOTES.iter().find_map(|(open, close)| Some((text.strip_prefix(*open)?, *close)))?;
    let (value, after) =
        inside.split_once([close, '\n']).filter(|(value, _)| inside[value.len()..].starts_with(close))?;
    // On the next line, a string before a colon is the next entry's key.
    (!is_next_line || !after.starts_with(':')).then(|| value.strip_suffix('\\').unwrap_or(value))
}
