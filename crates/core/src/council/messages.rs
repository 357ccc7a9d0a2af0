//! Every line that the council shows its user, in one table.

use std::fmt;

use super::settings::Mode;
use crate::review::decide::Cause;

/// Texts from models, providers and file names arrive already shortened and in quotation marks.
#[derive(Debug, Clone, Copy)]
pub enum Message<'a> {
    Name,
    Mode(Mode),
    ModeHere { mode: Mode, project: &'a str },
    DefaultMode(Mode),
    DeepIsNotADefault,
    LastCheck(&'a str),
    Passed { files: usize, reviewers: &'a str },
    Blocked(usize),
    SentBack(usize),
    StillOpen(usize),
    AllRejected,
    NotReviewed(Cause),
    Broken(&'a str),
    StartNotSeen,
    OutOfTime,
    ChecksSpent,
    HowToTurnOff,
    Failed { seat: &'a str, kind: &'a str, why: &'a str },
    RestsUntil(&'a str),
    Open(&'a str),
    Minor(&'a str),
    Unconfirmed(&'a str),
    Refuted(&'a str),
    Rejected { finding: &'a str, reason: &'a str },
    NotVerified(&'a str),
    NotMet(&'a str),
    Skipped(&'a str),
    AndMore(usize),
    OutsideGit,
    NotCovered(&'a str),
    NotIndependent(&'a str),
    Masked(usize),
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        match *self {
            Self::Name => write!(f, "Council:"),
            Self::Mode(Mode::Off) => write!(f, "No turn is checked."),
            Self::Mode(Mode::Accept) => write!(f, "Finished work is checked against what you asked for."),
            Self::Mode(Mode::Auto) => write!(f, "Every turn that changes files is checked for bugs."),
            Self::Mode(Mode::Always) => write!(f, "Every change and every long answer is checked."),
            Self::Mode(Mode::Deep) => write!(f, "The next turn that changes files gets a deep review, once."),
            Self::ModeHere { mode, project } => write!(f, "Council: {mode} in {project}."),
            Self::DefaultMode(mode) => write!(f, "Council: {mode} by default."),
            Self::DeepIsNotADefault => write!(f, "A deep review runs once, so it cannot be the default."),
            Self::LastCheck(line) => write!(f, "Last check: {line}"),
            Self::Passed { files: 0, reviewers } => write!(f, "passed (the answer, by {reviewers})."),
            Self::Passed { files, reviewers } => write!(f, "passed ({}, by {reviewers}).", counted(files, "file")),
            Self::Blocked(count) => write!(f, "blocked by {}.", counted(count, "finding")),
            Self::SentBack(count) => write!(f, "blocked, and sent the agent back with {}.", counted(count, "finding")),
            Self::StillOpen(count) => write!(f, "{} still open after the last check.", counted(count, "finding")),
            Self::AllRejected => write!(f, "the agent rejected the findings and changed nothing."),
            Self::NotReviewed(Cause::NothingToReview) => write!(f, "not reviewed: there is nothing to review."),
            Self::NotReviewed(Cause::NoReply) => write!(f, "not reviewed: no reviewer gave a complete reply."),
            Self::NotReviewed(Cause::Incomplete) => write!(f, "not reviewed in full: some changed code was left out."),
            Self::Broken(why) => write!(f, "not reviewed: {why}"),
            Self::StartNotSeen => {
                write!(f, "not reviewed: the start of this turn was not seen. Run `deliberation review` for its edits.")
            }
            Self::OutOfTime => write!(f, "not reviewed: the check ran out of time."),
            Self::ChecksSpent => write!(f, "not reviewed: this turn has had its checks. New edits wait for the next."),
            Self::HowToTurnOff => write!(f, "`deliberation council off` turns the council off."),
            Self::Failed { seat, kind, why } => write!(f, "{seat} failed ({kind}): {why}."),
            Self::RestsUntil(time) => write!(f, "It is not asked again until {time}."),
            Self::Open(findings) => write!(f, "Open: {findings}."),
            Self::Minor(findings) => write!(f, "Minor: {findings}."),
            Self::Unconfirmed(findings) => write!(f, "Unconfirmed: {findings}."),
            Self::Refuted(findings) => write!(f, "Refuted: {findings}."),
            Self::Rejected { finding, reason } => write!(f, "The agent rejected {finding}, saying {reason}."),
            Self::NotVerified(requirements) => write!(f, "Not verified: {requirements}."),
            Self::NotMet(requirements) => write!(f, "Not met, and not yet due: {requirements}."),
            Self::Skipped(files) => write!(f, "Skipped: {files}."),
            Self::AndMore(count) => write!(f, "and {count} more"),
            Self::OutsideGit => write!(f, "Outside git, only the visible files under this folder are covered."),
            Self::NotCovered(folder) => write!(f, "Edits in {folder} are not covered until the next prompt."),
            Self::NotIndependent(seat) => write!(f, "{seat} is not independent: it is of the host's own family."),
            Self::Masked(count) => write!(f, "Masked {}.", counted(count, "secret")),
        }
    }
}
