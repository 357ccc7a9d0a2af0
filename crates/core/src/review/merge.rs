//! From reviewers' reports to ranked findings. Nothing is dropped, and every reviewer's words are kept.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::ground::{Ground, squeeze};
use super::reply::Reply;
use super::similarity::{Claim, group};
use super::{Finding, Fulfilment, Report, Requirement, Severity, Status};
use crate::answer::Answer;

/// One reviewer's reply to one part.
pub struct Heard {
    pub part: usize,
    pub answer: Answer,
    pub reply: Reply,
}

pub fn findings(heard: &[Heard], requirements: &[Requirement], ground: &Ground<'_>) -> Vec<Finding> {
    let reports = heard.iter().flat_map(|heard| {
        let all = heard.reply.reports.iter().cloned().chain(unmet(heard, requirements));
        all.map(|report| single(report, heard.part, ground))
    });
    let singles: Vec<Finding> = reports.collect();
    let claims: Vec<Claim<'_>> = singles
        .iter()
        .map(|one| Claim { text: &one.claim, source: &one.reports[0].seat, file: one.file.as_deref(), line: one.line })
        .collect();
    let mut findings = Vec::new();
    for members in group(&claims) {
        let mut members: Vec<&Finding> = members.into_iter().map(|index| &singles[index]).collect();
        members.sort_by_key(|one| (one.status, one.severity));
        // An unconfirmed P1 must neither lend its severity to a confirmed P2 nor vanish into it.
        let is_minor = !members[0].severity.is_serious();
        let (apart, together): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|one| is_minor && one.severity.is_serious());
        for members in [together, apart].iter().filter(|members| !members.is_empty()) {
            findings.push(Finding {
                fix: members.iter().find_map(|one| one.fix.clone()),
                reports: members.iter().flat_map(|one| one.reports.clone()).collect(),
                ..members[0].clone()
            });
        }
    }
    findings
}

/// Puts the findings in order of standing, severity and support, and numbers them.
pub fn rank(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|finding| {
        let support = Reverse((finding.families(), finding.reports.len()));
        (finding.status, finding.rejection.is_some(), finding.severity, support)
    });
    for (finding, number) in findings.iter_mut().zip(1..) {
        finding.id = format!("F{number}");
    }
}

fn single(report: Report, part: usize, ground: &Ground<'_>) -> Finding {
    let evidence = report.quote.as_ref().and_then(|quote| ground.find(report.file.as_deref(), report.line, quote));
    let found = evidence.as_ref().filter(|evidence| evidence.source.is_code());
    Finding {
        id: String::new(),
        severity: report.severity,
        file: found.map_or_else(|| report.file.as_deref().map(|file| ground.path(file)), |found| found.file.clone()),
        line: found.map_or(report.line, |found| found.line),
        claim: report.claim.clone(),
        fix: report.fix.clone(),
        quote: report.quote.clone(),
        status: if evidence.is_some() { Status::Confirmed } else { Status::Unconfirmed },
        evidence,
        reports: vec![report],
        refutation: None,
        rejection: None,
        part,
    }
}

/// One verdict for each requirement. Where verdicts differ, as between two parts of a change, it is not verified.
pub fn requirements(heard: &[Heard]) -> Vec<Requirement> {
    let mut merged = indexmap::IndexMap::<String, Vec<(&str, &Requirement)>>::new();
    for Heard { answer, reply, .. } in heard {
        for requirement in &reply.requirements {
            merged.entry(key(requirement)).or_default().push((&answer.provider, requirement));
        }
    }
    let settle = |verdicts: Vec<(&str, &Requirement)>| {
        let with = |status| verdicts.iter().filter(move |(_, verdict)| verdict.status == status);
        // One reviewer's "not met" is not voted away by another's "met".
        let standing = with(Fulfilment::NotMet).find(|(seat, _)| with(Fulfilment::Met).all(|(other, _)| other != seat));
        match (standing, with(Fulfilment::NotMet).next()) {
            (Some((_, unmet)), _) => (*unmet).clone(),
            (None, Some((_, unmet))) => Requirement { status: Fulfilment::NotVerified, ..(*unmet).clone() },
            (None, None) => with(Fulfilment::Met).next().unwrap_or(&verdicts[0]).1.clone(),
        }
    };
    merged.into_values().map(settle).collect()
}

fn key(requirement: &Requirement) -> String {
    squeeze(&format!("{}{}", requirement.quote.as_deref().unwrap_or_default(), requirement.requirement))
}

/// A requirement that was due and is not met is a P1, whether or not the reviewer also listed it as one.
fn unmet(Heard { answer, reply, .. }: &Heard, settled: &[Requirement]) -> Vec<Report> {
    let is_unmet = |requirement: &&Requirement| requirement.status == Fulfilment::NotMet;
    let standing: HashSet<String> = settled.iter().filter(is_unmet).map(key).collect();
    let is_listed = |requirement: &Requirement| {
        reply.reports.iter().any(|report| report.severity.is_serious() && report.quote == requirement.quote)
    };
    let due = reply.requirements.iter().filter(is_unmet).filter(|one| one.due && standing.contains(&key(one)));
    let report = |Requirement { requirement, quote, note, .. }: &Requirement| Report {
        seat: answer.provider.clone(),
        family: answer.family.clone(),
        severity: Severity::P1,
        claim: format!("Not met: {requirement}{}", note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default()),
        file: None,
        line: None,
        quote: quote.clone(),
        fix: None,
    };
    due.filter(|one| !is_listed(one)).map(report).collect()
}

/// Whether `later` raises `earlier` again: it cites the same lines, and says something of the same about them.
pub fn is_repeat(earlier: &Finding, later: &Finding) -> bool {
    let overlap = |a: &str, b: &str| {
        let (a, b) = (squeeze(a), squeeze(b));
        a.contains(&b) || b.contains(&a)
    };
    match (&earlier.evidence, &later.evidence) {
        (Some(a), Some(b)) => a.file == b.file && overlap(&a.text, &b.text) && shared_stems(earlier, &later.claim) > 0,
        _ => earlier.file == later.file && shared_stems(earlier, &later.claim) > 1,
    }
}

/// How many words of `text` the finding's reports use too, roughly.
pub(crate) fn shared_stems(finding: &Finding, text: &str) -> usize {
    const COMMON: &[&str] = &["this", "that", "with", "when", "from", "does", "will", "code", "line", "func", "whic"];
    let stems = |text: &str| -> HashSet<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.chars().count() >= 4);
        let stems = words.map(|word| word.to_lowercase().chars().take(4).collect::<String>());
        stems.filter(|stem| !COMMON.contains(&stem.as_str())).collect()
    };
    let own: HashSet<String> = finding.reports.iter().flat_map(|report| stems(&report.claim)).collect();
    if finding.claim == text { own.len().max(2) } else { stems(text).intersection(&own).count() }
}
