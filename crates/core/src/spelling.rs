//! Finding what a misspelt name meant, and telling two spellings of one text.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

/// The candidate that `written` is a slip of, ignoring case and word separators.
pub fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = fold(written);
    let slips_allowed = if written.len() <= 5 { 1 } else { 2 };
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&written, &fold(candidate)), candidate))
        .filter(|(slips, _)| *slips <= slips_allowed)
        .min_by_key(|(slips, _)| *slips)
        .map(|(_, candidate)| candidate)
}

/// A sentence to follow "unknown ...", or nothing when no name comes close.
pub fn suggestion(written: &str, names: &[impl AsRef<str>]) -> String {
    let names = || names.iter().map(AsRef::as_ref);
    let containing = || names().find(|name| written.len() >= 3 && fold(name).contains(&fold(written)));
    nearest(written, names()).or_else(containing).map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default()
}

/// As people type it and models write it: each accent in one character with its letter.
pub fn composed(text: &str) -> Cow<'_, str> {
    ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

/// As macOS may save it.
pub(crate) fn decomposed(text: &str) -> Cow<'_, str> {
    DecomposingNormalizerBorrowed::new_nfd().normalize(text)
}

/// Without the typography that a model drops when it quotes.
pub(crate) fn plain(text: String) -> String {
    let plain = |c| match c {
        '‘' | '’' | '‚' => Some('\''),
        '“' | '”' | '„' | '«' | '»' => Some('"'),
        '‐'..='―' | '−' => Some('-'),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}' => None,
        c => Some(c),
    };
    if text.is_ascii() {
        return text;
    }
    ComposingNormalizerBorrowed::new_nfkc().normalize_iter(text.chars().filter_map(plain)).collect()
}

pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase).collect()
}
