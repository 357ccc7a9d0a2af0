//! Secrets that have no shape of their own, told by the name that they are assigned to.
//!
//! Code must stay reviewable, so `token = next_token()` and `password: String` are left alone.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::{compile, is_stand_in, looks_random};

/// What follows the telling word: the name's end, perhaps a type, the operator and the value.
const ASSIGNMENT: &str = concat!(
    r#"^(?i:word|wd|phrase|[_-]?key[_-]?base|[_-]?hash)?\d?(?:\\?["'])?\]?(?:[ \t]*:[ \t]*&?(?i:str|string))?"#,
    r#"(?<operator>[ \t]*(?::=|=>|[:=])[ \t]*| is |>)"#,
    r#"(?:[bru@]?\\?"(?<double>[^"\n]+?)\\?"|[bru]?'(?<single>[^'\n]+)'|(?<bare>[^\s"'`,;()\[\]{}<>\\=][^\s"'`,;()\[\]{}<>\\&]*))"#,
);

const PASSWORD_WORDS: [&str; 2] = ["pass", "pwd"];
const KEY_WORDS: [&str; 5] = ["secret", "token", "key", "credential", "_auth"];
/// `key` alone is any map's key; after one of these it is a credential.
const KEY_KINDS: [&str; 12] = [
    "api",
    "access",
    "secret",
    "private",
    "signing",
    "encryption",
    "master",
    "auth",
    "license",
    "app",
    "client",
    "service",
];

/// Whether a variable of this name is likely to hold a credential.
pub(super) fn is_secret_variable(name: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"].iter().any(|word| name.ends_with(word))
}

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    static WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        AhoCorasick::builder().ascii_case_insensitive(true).build(PASSWORD_WORDS.iter().chain(&KEY_WORDS)).ok()
    });
    static AFTER_WORD: LazyLock<Regex> = LazyLock::new(|| compile(ASSIGNMENT));
    let bytes = text.as_bytes();
    for word in WORDS.iter().flat_map(|words| words.find_iter(text)) {
        // The window keeps the work linear on a text that is one long line.
        let after = &bytes[word.end()..text.floor_char_boundary(word.end() + 4096)];
        let Some(captures) = AFTER_WORD.captures(after) else { continue };
        let quoted = captures.name("double").or(captures.name("single"));
        let (Some(value), Some(operator)) = (quoted.or(captures.name("bare")), captures.name("operator")) else {
            continue;
        };
        let name_bytes = bytes[..word.start()].iter().rev().take(64).take_while(|b| is_name_byte(**b)).count();
        let range = word.end() + value.start()..word.end() + value.end();
        let assignment = Assignment {
            name: &text[word.start() - name_bytes..word.end() + operator.start()],
            before_word: &text[word.start() - name_bytes..word.start()],
            word: &text[word.range()],
            operator: &text[word.end() + operator.start()..word.end() + operator.end()],
            value: &text[range.clone()],
            is_quoted: quoted.is_some(),
            next: bytes.get(range.end).copied(),
        };
        if assignment.holds_secret() {
            // In an env file, punctuation is part of the value.
            let is_unbounded = assignment.is_shell_style() && !assignment.is_quoted;
            let rest = after[value.end()..].iter().take_while(|b| is_unbounded && !b" \t\r\n\"'`\\".contains(b));
            found.push(range.start..range.end + rest.count());
        }
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

struct Assignment<'a> {
    name: &'a str,
    before_word: &'a str,
    word: &'a str,
    operator: &'a str,
    value: &'a str,
    is_quoted: bool,
    next: Option<u8>,
}

impl Assignment<'_> {
    fn holds_secret(&self) -> bool {
        let value = self.value;
        let is_path = ["/", "./", "~/"].iter().any(|start| value.starts_with(start)) && !looks_random(value);
        if is_stand_in(value) || is_path || value.contains("://") || (!self.is_quoted && self.is_code()) {
            return false;
        }
        if self.names_a_password() {
            return self.is_password();
        }
        // A quoted word after `token` is more often a lexer's, and one in capitals names a variable.
        let is_literal =
            self.is_quoted && !self.word.eq_ignore_ascii_case("token") && value.contains(char::is_lowercase);
        let is_opaque = looks_random(value) || self.is_shell_style() || (is_literal && !value.contains('_'));
        self.names_a_key() && value.len() >= 8 && !value.contains(' ') && is_opaque
    }

    fn names_a_password(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        let is_short_form =
            (name.contains("_pass") && self.is_upper_case()) || name.contains("pwd") && self.name != "PWD";
        is_short_form || ["password", "passwd", "passphrase"].iter().any(|word| name.contains(word))
    }

    fn names_a_key(&self) -> bool {
        let kind = self.before_word.trim_end_matches(['_', '-']).to_ascii_lowercase();
        !self.word.eq_ignore_ascii_case("key")
            || KEY_KINDS.iter().any(|known| kind.ends_with(known))
            || (self.is_upper_case() && self.value.len() >= 20)
    }

    fn is_password(&self) -> bool {
        let lower = self.value.to_ascii_lowercase();
        let is_word = lower.bytes().all(|b| b.is_ascii_alphabetic() || b"_-".contains(&b));
        let is_label = lower.contains("password") && (is_word || lower.contains(' '));
        let is_keyword = ["true", "false", "null", "none", "0", "1"].contains(&lower.as_str());
        let ends_line = matches!(self.next, None | Some(b'\n' | b'\r'));
        let is_yaml_word =
            self.operator == ": " && ends_line && self.value == lower && lower.len() >= 8 && !lower.contains('_');
        let is_value = self.is_quoted || self.is_shell_style() || looks_random(self.value) || is_yaml_word;
        (self.value.len() >= 4 || self.is_shell_style()) && is_value && !is_label && !is_keyword
    }

    /// `NAME=value`, as in an env file, where a bare word is a literal.
    fn is_shell_style(&self) -> bool {
        self.operator == "=" && self.is_upper_case()
    }

    fn is_upper_case(&self) -> bool {
        !self.name.contains(char::is_lowercase)
    }

    /// A call, an index, a generic type or a field path.
    fn is_code(&self) -> bool {
        let is_identifier = |part: &str| {
            part.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && part.len() < 24
                && part.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let value = self.value.trim_start_matches(['&', '*', '$']);
        let is_field_path = value.contains("::") || (value.contains('.') && value.split('.').all(is_identifier));
        let is_type = ["Array", "Base64", "Uuid", "Sha256"].iter().any(|name| value.contains(name));
        let opens_bracket = matches!(self.next, Some(b'(' | b'[')) || (self.next == Some(b'<') && self.operator != ">");
        !self.is_shell_style() && (opens_bracket || is_field_path || is_type)
    }
}
