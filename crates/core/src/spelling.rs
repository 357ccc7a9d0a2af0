//! Finding what a misspelt name meant.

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

pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase).collect()
}
