//! How a repeated run differs from the one that it repeats.

use std::collections::{BTreeMap, BTreeSet};

use deliberation_core::consensus::diff;
use deliberation_core::node::Record;
use serde::Serialize;

use crate::service::show::Shown;

/// The answers themselves are in the result, and two samples of a model seldom share a line.
const DIFF_BYTES: usize = 2000;

#[derive(Debug, Serialize)]
pub struct Change {
    /// Such as `outcome` or `codex: verdict`.
    pub what: String,
    /// `None` where there was, or is, no such thing.
    pub before: Option<String>,
    pub after: Option<String>,
    /// In place of both, for a text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Default)]
struct Facts {
    seats: BTreeSet<String>,
    /// Compared only where both runs have them, as are `texts`: what was not kept has not changed.
    values: BTreeMap<String, String>,
    texts: BTreeMap<String, String>,
    findings: Option<BTreeSet<String>>,
}

impl Facts {
    fn of(run: &Shown) -> Self {
        let (mut facts, details) = (Self::default(), &run.details);
        let imported: Option<Record> = details.part("record");
        facts.values.insert("outcome".into(), run.state.clone());
        for answer in run.answers_as(|role| matches!(role, "answer" | "review")) {
            let seat = &answer.provider;
            facts.seats.insert(seat.clone());
            facts.values.insert(format!("{seat}: model"), answer.model.clone());
            // The Node server did not note which seats failed.
            facts.values.extend(imported.is_none().then(|| (format!("{seat}: status"), answer.status.to_string())));
        }
        for answer in run.answers_as(|role| role == "answer") {
            facts.texts.insert(format!("{}: answer", answer.provider), answer.text.clone());
        }
        let own_votes = run.consensus.iter().flat_map(|report| &report.opinions);
        let own_votes = own_votes.map(|vote| (&vote.source, vote.verdict.map(|verdict| verdict.to_string())));
        let old_votes = imported.iter().flat_map(|record| &record.opinions).map(|o| (&o.provider, o.verdict.clone()));
        let votes =
            own_votes.chain(old_votes).filter_map(|(seat, verdict)| Some((format!("{seat}: verdict"), verdict?)));
        facts.values.extend(votes);
        facts.texts.extend(run.consensus.as_ref().map(|report| ("final plan".into(), report.final_plan.clone())));
        for (what, part) in [("synthesis", "synthesis"), ("attachments", "evidence"), ("instructions", "instructions")]
        {
            facts.texts.extend(details.texts.get(part).map(|text| (what.into(), text.clone())));
        }
        let findings = details.findings().into_iter().map(|f| format!("{} {}", f.place().unwrap_or_default(), f.claim));
        facts.findings = details.review.as_ref().map(|_| findings.collect());
        facts
    }
}

pub(super) fn between(parent: &Shown, child: &Shown) -> Vec<Change> {
    let (old, new) = (Facts::of(parent), Facts::of(child));
    let change = |what: &str, before: Option<&String>, after: Option<&String>| Change {
        what: what.to_owned(),
        before: before.cloned(),
        after: after.cloned(),
        diff: None,
    };
    let mut changes =
        Vec::from_iter(differing(&old.values, &new.values).map(|(what, a, b)| change(what, Some(a), Some(b))));
    let findings = old.findings.as_ref().zip(new.findings.as_ref()).map(|(old, new)| ("finding", old, new));
    for (what, old, new) in [("seat", &old.seats, &new.seats)].into_iter().chain(findings) {
        changes.extend(old.difference(new).map(|gone| change(what, Some(gone), None)));
        changes.extend(new.difference(old).map(|come| change(what, None, Some(come))));
    }
    for (what, before, after) in differing(&old.texts, &new.texts) {
        let mut diff = diff(before, after);
        if diff.len() > DIFF_BYTES {
            diff.replace_range(diff.floor_char_boundary(DIFF_BYTES).., "…\n");
        }
        changes.push(Change { diff: Some(diff), ..change(what, None, None) });
    }
    changes
}

fn differing<'a>(
    old: &'a BTreeMap<String, String>,
    new: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = (&'a String, &'a String, &'a String)> {
    let pairs = old.iter().filter_map(|(what, before)| Some((what, before, new.get(what)?)));
    pairs.filter(|(_, before, after)| before != after && !before.is_empty() && !after.is_empty())
}
