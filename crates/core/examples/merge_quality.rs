//! Measures how well findings are grouped, cross-validated by change. `docs/merging.md` describes the input.
//!
//! `cargo run --release -p deliberation-core --example merge_quality -- FINDINGS.json`

use std::collections::BTreeSet;
use std::error::Error;
use std::io::Write;
use std::time::Instant;

use deliberation_core::review::similarity::{BAR, Claim, group, group_at};
use serde::Deserialize;

#[derive(Deserialize)]
struct Change {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    reviewer: String,
    claim: String,
    bugs: BTreeSet<u32>,
}

impl Finding {
    fn as_claim(&self) -> Claim<'_> {
        Claim { text: &self.claim, source: &self.reviewer, file: None, line: None }
    }
}

/// Findings that are grouped in one go.
type Review<'a> = Vec<&'a Finding>;
type Reviews = fn(&Change) -> Vec<Review<'_>>;
/// Partitions findings at a bar.
type Method = fn(&[&Finding], f64) -> Vec<Vec<usize>>;

/// Counts of pairs of findings.
#[derive(Clone, Copy, Default)]
struct Tally {
    right: u32,
    wrong: u32,
    missed: u32,
    apart: u32,
}

impl Tally {
    fn f1(self) -> f64 {
        share(2 * self.right, self.wrong + self.missed)
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            right: a.right + b.right,
            wrong: a.wrong + b.wrong,
            missed: a.missed + b.missed,
            apart: a.apart + b.apart,
        })
    }
}

fn share(part: u32, rest: u32) -> f64 {
    f64::from(part) / f64::from((part + rest).max(1))
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|b| (0..b).map(move |a| (a, b)))
}

fn score(change: &Change, reviews: Reviews, method: Method, bar: f64) -> Tally {
    let mut tally = Tally::default();
    for review in reviews(change) {
        let groups = method(&review, bar);
        let group_of = |index| groups.iter().position(|members| members.contains(&index));
        for (a, b) in pairs(review.len()) {
            match (group_of(a) == group_of(b), !review[a].bugs.is_disjoint(&review[b].bugs)) {
                (true, true) => tally.right += 1,
                (true, false) => tally.wrong += 1,
                (false, true) => tally.missed += 1,
                (false, false) => tally.apart += 1,
            }
        }
    }
    tally
}

fn whole(change: &Change) -> Vec<Review<'_>> {
    vec![change.findings.iter().collect()]
}

/// What each possible panel of `SIZE` reviewers reported.
fn panels<const SIZE: usize>(change: &Change) -> Vec<Review<'_>> {
    let reviewers: BTreeSet<&String> = change.findings.iter().map(|finding| &finding.reviewer).collect();
    let mut panels: Vec<Vec<&String>> = vec![Vec::new()];
    for reviewer in reviewers {
        let open = panels.iter().filter(|panel| panel.len() < SIZE);
        let grown: Vec<_> = open.map(|panel| [panel, &[reviewer][..]].concat()).collect();
        panels.extend(grown);
    }
    panels
        .iter()
        .filter(|panel| panel.len() == SIZE)
        .map(|panel| change.findings.iter().filter(|finding| panel.contains(&&finding.reviewer)).collect())
        .collect()
}

/// Two reviewers with one finding each: no better match is there to prevent a wrong one.
fn lone_pairs(change: &Change) -> Vec<Review<'_>> {
    let findings = &change.findings;
    pairs(findings.len())
        .map(|(a, b)| vec![&findings[a], &findings[b]])
        .filter(|pair| pair[0].reviewer != pair[1].reviewer)
        .collect()
}

fn ours(review: &[&Finding], bar: f64) -> Vec<Vec<usize>> {
    group_at(&review.iter().map(|finding| finding.as_claim()).collect::<Vec<_>>(), bar)
}

/// Shows how much is owed to knowing who said what.
fn ours_without_reviewers(review: &[&Finding], bar: f64) -> Vec<Vec<usize>> {
    let names: Vec<String> = (0..review.len()).map(|index| index.to_string()).collect();
    let claims = review.iter().zip(&names).map(|(finding, source)| Claim { source, ..finding.as_claim() });
    group_at(&claims.collect::<Vec<_>>(), bar)
}

/// The baseline: average linkage over the Jaccard index of the words of three or more characters.
fn word_overlap(review: &[&Finding], bar: f64) -> Vec<Vec<usize>> {
    let words: Vec<BTreeSet<String>> = review
        .iter()
        .map(|finding| {
            let words = finding.claim.split(|c: char| !c.is_alphanumeric());
            words.filter(|word| word.len() > 2).map(str::to_lowercase).collect()
        })
        .collect();
    let jaccard = |a: &BTreeSet<String>, b| a.intersection(b).count() as f64 / a.union(b).count().max(1) as f64;
    let overlap: &Vec<Vec<f64>> = &words.iter().map(|a| words.iter().map(|b| jaccard(a, b)).collect()).collect();
    let mean = |a: &[usize], b: &[usize]| {
        let sum: f64 = a.iter().flat_map(|&i| b.iter().map(move |&j| overlap[i][j])).sum();
        sum / (a.len() * b.len()) as f64
    };
    let mut groups: Vec<Vec<usize>> = (0..review.len()).map(|index| vec![index]).collect();
    while let Some((_, a, b)) = pairs(groups.len())
        .map(|(a, b)| (mean(&groups[a], &groups[b]), a, b))
        .filter(|link| link.0 >= bar)
        .max_by(|x, y| x.0.total_cmp(&y.0))
    {
        let absorbed = groups.remove(b);
        groups[a].extend(absorbed);
    }
    groups
}

/// The bar with the best F1 on all changes, and for each change the best on all the others. Ties go to the higher.
fn tune(changes: &[Change], reviews: Reviews, method: Method) -> (f64, Vec<f64>) {
    let table: Vec<(f64, Vec<Tally>)> = (5..=50)
        .map(|percent| f64::from(percent) / 100.0)
        .map(|bar| (bar, changes.iter().map(|change| score(change, reviews, method, bar)).collect()))
        .collect();
    let best = |held_out: Option<usize>| {
        let f1 = |tallies: &[Tally]| {
            let training = (0..tallies.len()).filter(|&index| Some(index) != held_out);
            training.map(|index| tallies[index]).sum::<Tally>().f1()
        };
        table.iter().max_by(|a, b| f1(&a.1).total_cmp(&f1(&b.1))).map_or(BAR, |row| row.0)
    };
    (best(None), (0..changes.len()).map(|index| best(Some(index))).collect())
}

/// Times the findings repeated up to `count`, each with a number added so that none is an exact copy.
fn time(changes: &[Change], count: usize) -> std::time::Duration {
    let findings = changes.iter().flat_map(|change| &change.findings).cycle().take(count);
    let texts: Vec<_> = findings.enumerate().map(|(n, finding)| (finding, format!("{} {n}", finding.claim))).collect();
    let claims: Vec<_> = texts.iter().map(|(finding, text)| Claim { text, ..finding.as_claim() }).collect();
    let start = Instant::now();
    std::hint::black_box(group(&claims));
    start.elapsed()
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: merge_quality FINDINGS.json")?;
    let changes: Vec<Change> = serde_json::from_slice(&std::fs::read(path)?)?;
    let mut out = std::io::stdout().lock();

    let (_, baseline_bars) = tune(&changes, whole, word_overlap);
    let (best, bars) = tune(&changes, lone_pairs, ours);
    let (low, high) = bars.iter().fold((best, best), |(low, high), &bar| (low.min(bar), high.max(bar)));
    writeln!(out, "bar: {BAR} in use, {best} best on all changes, {low} to {high} over the folds\n")?;

    let settings: [(&str, Reviews); 4] = [
        ("all reviewers", whole),
        ("3 reviewers", panels::<3>),
        ("2 reviewers", panels::<2>),
        ("2 findings", lone_pairs),
    ];
    let methods: [(&str, Method, &[f64]); 3] = [
        ("word overlap", word_overlap, &baseline_bars),
        ("ours", ours, &bars),
        ("ours, reviewers unknown", ours_without_reviewers, &bars),
    ];
    writeln!(out, "{:39}precision  recall      F1  different bugs merged", "")?;
    for (setting, reviews) in settings {
        for (name, method, bars) in methods {
            let tally: Tally = changes.iter().zip(bars).map(|(change, &bar)| score(change, reviews, method, bar)).sum();
            writeln!(
                out,
                "{setting:15}{name:24}{:9.3}{:8.3}{:8.3}{:22.1}%",
                share(tally.right, tally.wrong),
                share(tally.right, tally.missed),
                tally.f1(),
                100.0 * share(tally.wrong, tally.apart),
            )?;
        }
    }
    writeln!(out)?;
    for count in [10, 1000, 4000, 16000] {
        writeln!(out, "{count} findings: {:.1?}", time(&changes, count))?;
    }
    Ok(())
}
