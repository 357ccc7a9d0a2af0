//! Keeping secrets in: which files are never read for a model, and what is masked in any text.

mod assignments;
mod blocks;
pub mod files;
mod names;
mod redactor;
mod tokens;

pub use redactor::{Memory, Redactor};

/// Letters mixed with digits, as generated values have and words do not.
fn looks_random(value: &str) -> bool {
    value.bytes().any(|b| b.is_ascii_digit()) && value.bytes().any(|b| b.is_ascii_alphabetic())
}

/// Whether this stands for a secret kept elsewhere: `${TOKEN}`, `<your key>`, `****`, or one of our own masks.
fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
            || name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_')
    });
    is_variable
        || ["${", "$(", "{{", "#{", "%(", "<%"].iter().any(|start| lower.starts_with(start))
        || (value.contains("${") && value.contains('}'))
        || ["[redacted", "your_", "your-", "xxxx", "..."].iter().any(|m| lower.contains(m))
        || [('<', '>'), ('{', '}'), ('%', '%')].iter().any(|(a, z)| value.starts_with(*a) && value.ends_with(*z))
        || value == "%s"
        || value.bytes().all(|b| b == b'*')
}

fn compile(pattern: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(pattern)
        .unicode(false)
        .build()
        .expect("the patterns are constants, each covered by a test")
}
