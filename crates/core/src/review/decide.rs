//! The outcome of a review. A pass has to be earned; everything in doubt is `not-reviewed`.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde::Serialize;

use super::ground::Ground;
use super::merge::{self, Heard, is_repeat};
use super::packet::{Packet, Subject};
use super::skip::{Skipped, Why};
use super::{Coverage, Finding, Kind, Outcome, Requirement, Review, Setback};
use crate::answer::Answer;
use crate::outcome::FailureKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NothingToReview,
    /// Some part got no complete reply.
    NoReply,
    /// Some changed code was too large or could not be read.
    Incomplete,
    /// A spending cap stopped a reviewer, or was passed.
    Budget,
}

/// Keeps what the agent rejected with a reason from blocking again, while the code that it cites is unchanged.
pub fn honour_rejections(findings: &mut [Finding], rejected: &[Finding], ground: &Ground<'_>) {
    for earlier in rejected.iter().filter(|earlier| earlier.evidence.iter().all(|cited| ground.still_holds(cited))) {
        for finding in findings.iter_mut().filter(|finding| finding.blocks() && is_repeat(earlier, finding)) {
            finding.rejection.clone_from(&earlier.rejection);
        }
    }
}

/// Adds the open findings that a re-check gave no grounds to close.
pub fn keep_open(findings: &mut Vec<Finding>, subject: &Subject, heard: &[Heard], ground: &Ground<'_>) {
    let complete = || heard.iter().filter(|heard| heard.reply.is_complete);
    for open in subject.recheck.iter().flat_map(|recheck| &recheck.open) {
        let repeats = || findings.iter().filter(|later| later.severity.is_serious() && is_repeat(open, later));
        let is_unchanged = open.evidence.as_ref().is_some_and(|cited| ground.still_holds(cited));
        let is_withdrawn = complete().flat_map(|heard| heard.reply.resolved.iter().flatten()).any(|id| *id == open.id);
        // Saying nothing about a bug does not mend it: not where its file was left alone, nor in a list of what is resolved.
        let is_edited = subject.files.iter().any(|file| open.file.as_ref().is_none_or(|cited| *cited == file.path));
        let is_passed_over = is_unchanged && complete().all(|heard| heard.reply.resolved.is_some());
        let is_untouched = !is_withdrawn && (is_passed_over || (subject.kind == Kind::Bugs && !is_edited));
        let is_open = complete().count() == 0 || is_untouched || (is_unchanged && repeats().count() > 0);
        if is_open && !repeats().any(|later| later.evidence.is_some()) {
            findings.push(open.clone());
        }
    }
}

/// `challenges` are the refuters' answers.
pub fn decide(
    packet: &Packet,
    heard: &[Heard],
    challenges: &[Answer],
    mut findings: Vec<Finding>,
    requirements: Vec<Requirement>,
) -> Review {
    merge::rank(&mut findings);
    let complete = || heard.iter().filter(|heard| heard.reply.is_complete);
    let answered: HashSet<usize> = complete().map(|heard| heard.part).collect();
    let unanswered: Vec<_> = packet.parts.iter().enumerate().filter(|(index, _)| !answered.contains(index)).collect();
    let unread: HashSet<&String> = unanswered.iter().flat_map(|(_, part)| &part.files).collect();
    let mut coverage = Coverage { reviewed: Vec::new(), skipped: packet.skipped.clone() };
    for file in packet.parts.iter().flat_map(|part| &part.files).collect::<IndexSet<_>>() {
        if unread.contains(file) {
            coverage.skipped.push(Skipped { file: file.clone(), why: Why::NoReply });
        } else {
            coverage.reviewed.push(file.clone());
        }
    }
    let cause = match () {
        () if !unanswered.is_empty() => Some(Cause::NoReply),
        () if coverage.skipped.iter().any(|skipped| skipped.why.is_gap()) => Some(Cause::Incomplete),
        () => packet.parts.is_empty().then_some(Cause::NothingToReview),
    };
    // A re-check that nobody answered only hands back the open findings, and must not send the agent round again.
    let has_news = heard.iter().any(|heard| heard.reply.is_complete || !heard.reply.reports.is_empty());
    let (outcome, cause) = match cause {
        _ if has_news && findings.iter().any(Finding::blocks) => (Outcome::Block, None),
        Some(cause) => (Outcome::NotReviewed, Some(cause)),
        None => (Outcome::Pass, None),
    };

    let failed = heard.iter().filter(|heard| !heard.reply.is_complete).map(|heard| &heard.answer);
    let mut failures: Vec<Setback> = Vec::new();
    for answer in failed.chain(challenges.iter().filter(|answer| answer.is_error)) {
        if failures.iter().all(|known| known.seat != answer.provider) {
            failures.push(setback(answer));
        }
    }
    let reviewers = complete().map(|heard| heard.answer.provider.clone()).collect::<IndexSet<_>>();
    Review { outcome, cause, findings, requirements, coverage, reviewers: Vec::from_iter(reviewers), failures }
}

/// The reviewers that money ran out for might have found what the others did not.
pub fn stop_at_spending_cap(review: &mut Review) {
    if review.outcome != Outcome::Block {
        (review.outcome, review.cause) = (Outcome::NotReviewed, Some(Cause::Budget));
    }
}

fn setback(answer: &Answer) -> Setback {
    let (kind, message) = match &answer.error {
        Some(error) => (error.error_kind, error.message.clone()),
        None => (FailureKind::Parse, "its reply is not a whole list of findings".to_owned()),
    };
    Setback { seat: answer.provider.clone(), kind, message, until: answer.resting_until }
}
