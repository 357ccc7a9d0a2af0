//! Groups reviewers' reports of the same bug, by their words and locations.
//!
//! A wrong merge can hide a bug, while a missed one only shows it twice, so doubt keeps reports apart.
//! `docs/merging.md` has the method's measured quality.

#[cfg(test)]
mod tests;
mod wording;

use std::collections::{BTreeMap, BinaryHeap};

use wording::{Vocabulary, Wording};

/// The mean likeness at which two groups merge, as chosen by the `merge_quality` example.
pub const BAR: f64 = 0.23;

/// Lines this close are one place.
const SAME_PLACE_LINES: u32 = 2;
/// Small, because different bugs in one place already share the names in its code.
const SAME_PLACE_BOOST: f64 = 1.1;
/// Beyond this, even equal words are likelier to be the same mistake made twice, which needs two fixes.
const FAR_APART_LINES: u32 = 30;
/// How many later users of each of its terms a claim is compared with. This keeps the work linear: common terms
/// reach only the claims nearby, and rare ones, which tell bugs apart, reach all their users.
const NEIGHBOURS_PER_TERM: usize = 32;

/// One reviewer's report of one problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim<'a> {
    pub text: &'a str,
    /// The reviewer. Its differing claims are taken to be different bugs.
    pub source: &'a str,
    /// Compared as written, so one file must have one spelling.
    pub file: Option<&'a str>,
    /// Counts only together with `file`.
    pub line: Option<u32>,
}

/// Partitions the indices of `claims` into reports of the same bug.
///
/// Each group ascends, and groups are in the order of their first index. Which claims end up together does not
/// depend on their order.
pub fn group(claims: &[Claim<'_>]) -> Vec<Vec<usize>> {
    group_at(claims, BAR)
}

/// [`group`] with another positive bar than [`BAR`], for measuring which is best.
pub fn group_at(claims: &[Claim<'_>], bar: f64) -> Vec<Vec<usize>> {
    // Every later tie is broken by this order, which comes from the claims' content alone.
    let mut copies = BTreeMap::<_, Vec<usize>>::new();
    for (index, claim) in claims.iter().enumerate() {
        let key = (claim.file, claim.line, claim.text, claim.source);
        copies.entry(key).or_default().push(index);
    }
    let mut vocabulary = Vocabulary::default();
    let reports: Vec<Report<'_>> = copies
        .into_values()
        .map(|indices| {
            let claim = claims[indices[0]];
            Report { claim, wording: vocabulary.read(claim.text), indices }
        })
        .collect();

    let mut groups: Vec<Vec<usize>> = cluster(&reports, bar)
        .into_iter()
        .map(|members| {
            let mut indices: Vec<usize> =
                members.iter().flat_map(|&member| &reports[member].indices).copied().collect();
            indices.sort_unstable();
            indices
        })
        .collect();
    groups.sort_unstable();
    groups
}

/// A distinct claim, and where it and its exact copies stand in the input.
struct Report<'a> {
    claim: Claim<'a>,
    wording: Wording,
    indices: Vec<usize>,
}

impl Report<'_> {
    /// `None` when the two must not share a group, whatever else is in it.
    fn likeness(&self, other: &Self) -> Option<f64> {
        if self.claim.source == other.claim.source {
            return None;
        }
        Some(place_weight(&self.claim, &other.claim)? * self.wording.likeness(&other.wording))
    }
}

/// What the locations make of the words' likeness, or `None` when they rule a merge out.
fn place_weight(a: &Claim<'_>, b: &Claim<'_>) -> Option<f64> {
    match (a.file.zip(b.file), a.line.zip(b.line)) {
        (Some((file_a, file_b)), _) if file_a != file_b => None,
        (Some(_), Some((line_a, line_b))) => match line_a.abs_diff(line_b) {
            0..=SAME_PLACE_LINES => Some(SAME_PLACE_BOOST),
            distance => (distance <= FAR_APART_LINES).then_some(1.0),
        },
        _ => Some(1.0),
    }
}

/// Average linkage, best match first. A report must resemble a group as a whole, so one that names two bugs does
/// not chain them together.
fn cluster(reports: &[Report<'_>], bar: f64) -> Vec<Vec<usize>> {
    // Floats that are not negative order as their bits do.
    let link = |a: &[usize], b: &[usize]| {
        let pairs = a.iter().flat_map(|&i| b.iter().map(move |&j| reports[i].likeness(&reports[j])));
        let mean = pairs.sum::<Option<f64>>()? / (a.len() * b.len()) as f64;
        (mean >= bar).then(|| mean.to_bits())
    };
    let mut queue: BinaryHeap<_> = candidates(reports).filter_map(|(a, b)| Some((link(&[a], &[b])?, a, b))).collect();
    let mut group_of: Vec<usize> = (0..reports.len()).collect();
    let mut groups: Vec<Vec<usize>> = group_of.iter().map(|&report| vec![report]).collect();

    while let Some((queued, a, b)) = queue.pop() {
        let (kept, absorbed) = (group_of[a], group_of[b]);
        if kept == absorbed {
            continue;
        }
        match link(&groups[kept], &groups[absorbed]) {
            // A group has grown since this was queued, and better matches may now come first.
            Some(current) if current < queued => queue.push((current, a, b)),
            Some(_) => {
                for member in std::mem::take(&mut groups[absorbed]) {
                    group_of[member] = kept;
                    groups[kept].push(member);
                }
            }
            None => {}
        }
    }
    groups.retain(|members| !members.is_empty());
    groups
}

/// The pairs worth comparing, each once.
fn candidates(reports: &[Report<'_>]) -> impl Iterator<Item = (usize, usize)> {
    let mut users = BTreeMap::<usize, Vec<usize>>::new();
    for (index, report) in reports.iter().enumerate() {
        for term in report.wording.terms() {
            users.entry(term).or_default().push(index);
        }
    }
    reports.iter().enumerate().flat_map(move |(index, report)| {
        let mut others: Vec<usize> = Vec::new();
        for term in report.wording.terms() {
            let users = &users[&term];
            let later = &users[users.partition_point(|&user| user <= index)..];
            others.extend(later.iter().take(NEIGHBOURS_PER_TERM));
        }
        others.sort_unstable();
        others.dedup();
        others.into_iter().map(move |other| (index, other))
    })
}
