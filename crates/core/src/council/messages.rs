//! Every line that the council shows its user. `Display` is the English.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::EnumString;

use super::fresh_eyes::{MOST_BRIEF_WORDS, Speaker};
use super::plugin::{OLDEST_CLAUDE_CODE, VERSION};
use super::russian;
use super::settings::Mode;
use crate::answer::TotalCost;
use crate::review::Outcome;
use crate::review::decide::Cause;

pub const WORDS: &str = "off|accept|auto|always|deep|ask QUESTION|exchange|hide|show|lang en|ru";
pub const INSTALL: &str = "cargo install --locked --path crates/app";

const HELP: &str = "\
Council: other models check your agent's work. Ctrl+X, Tab enters the band, and Esc stops the work.

- acceptance: finished work is checked against what you asked for
- review: every change is checked for bugs; review all: long answers too
- fresh eyes: your next message goes, with a brief, to a model new to the problem
- deep review: the strongest models check the next change, once
- whole exchange: the latest fresh-eyes exchange, in a pane";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum Language {
    #[default]
    En,
    Ru,
}

impl Language {
    pub fn say(self, message: Message<'_>) -> String {
        match self {
            Self::En => message.to_string(),
            Self::Ru => russian::say(message),
        }
    }
}

/// The band's buttons that are not modes.
#[derive(Debug, Clone, Copy)]
pub enum Control {
    FreshEyes,
    Exchange,
    Hide,
}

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
    NoReviewer(Option<&'a str>),
    StartNotSeen,
    OutOfTime,
    Crashed,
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
    InWorktree(&'a str),
    Waiting(&'a str),
    NotIndependent(&'a str),
    Masked(usize),

    Title,
    ModeLabel(Mode),
    Control(Control),
    Seconds,
    CommandSummary,
    Help,
    Usage,
    Hidden(bool),
    Speaks,
    Reviewing(&'a str),
    Outcome(Outcome),
    Answered { count: usize, of: usize },
    Agreed(bool),
    Called,
    Cost(&'a TotalCost),

    AwaitsQuestion,
    QuestionTaken,
    NoQuestion,
    AlreadyLooking,
    WritingBrief,
    NoBrief(&'a str),
    BriefCut,
    BriefTooLong,
    Looking(&'a str),
    Sorting,
    SummingUp,
    ChangeNothing,
    NoSorting,
    CutOff,
    Looked(bool),
    HowToReply(&'a str),
    NoExchange,
    Speaker(Speaker, &'a str),

    OldPlugin(&'a str),
    OldProgram(&'a str),
    OldClaudeCode,
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
            Self::NotReviewed(Cause::Budget) => write!(f, "not reviewed in full: a spending cap was reached."),
            Self::Broken(why) => write!(f, "not reviewed: {why}"),
            Self::NoReviewer(why) => write!(
                f,
                "There is no reviewer. {} `deliberation doctor` checks the seats, and `council.reviewers` in the \
                 config names them.",
                why.unwrap_or("None is installed and signed in, or has its key.")
            ),
            Self::Crashed => write!(f, "the check crashed"),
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
            Self::InWorktree(folder) => write!(f, "This check is of the worktree {folder}."),
            Self::Waiting(folder) => write!(f, "Edits in {folder} are not reviewed yet, and wait for a later check."),
            Self::NotIndependent(seat) => write!(f, "{seat} is not independent: it is of the host's own family."),
            Self::Masked(count) => write!(f, "Masked {}.", counted(count, "secret")),

            Self::Title => write!(f, "council"),
            Self::ModeLabel(Mode::Off) => write!(f, "off"),
            Self::ModeLabel(Mode::Accept) => write!(f, "acceptance"),
            Self::ModeLabel(Mode::Auto) => write!(f, "review"),
            Self::ModeLabel(Mode::Always) => write!(f, "review all"),
            Self::ModeLabel(Mode::Deep) => write!(f, "deep review"),
            Self::Control(Control::FreshEyes) => write!(f, "fresh eyes"),
            Self::Control(Control::Exchange) => write!(f, "whole exchange"),
            Self::Control(Control::Hide) => write!(f, "hide"),
            Self::Seconds => write!(f, "s"),
            Self::CommandSummary => write!(f, "Have other models check each turn, or take a fresh look"),
            Self::Help => write!(f, "{HELP}\n\n`/council {WORDS}`"),
            Self::Usage => write!(f, "After `council`, use one of: {WORDS}"),
            Self::Hidden(true) => write!(f, "The band is hidden, and checks go on. `/council show` brings it back."),
            Self::Hidden(false) => write!(f, "The band is shown."),
            Self::Speaks => write!(f, "The council speaks English."),
            Self::Reviewing(seats) => write!(f, "reviewing: {seats}"),
            Self::Outcome(Outcome::Pass) => write!(f, "passed"),
            Self::Outcome(Outcome::Block) => write!(f, "blocked"),
            Self::Outcome(Outcome::NotReviewed) => write!(f, "not reviewed"),
            Self::Answered { count, of } => write!(f, "{count} of {of} answered"),
            Self::Agreed(true) => write!(f, "agreed"),
            Self::Agreed(false) => write!(f, "not agreed"),
            Self::Called => write!(f, "step ended"),
            Self::Cost(total) => f.write_str(&cost(total)),

            Self::AwaitsQuestion => write!(f, "your next message is the question"),
            Self::QuestionTaken => write!(f, "Your question went to fresh eyes."),
            Self::NoQuestion => write!(f, "There is no question. Put it after `council ask`, or pipe it in."),
            Self::AlreadyLooking => write!(f, "Fresh eyes are already at work. Esc stops them."),
            Self::WritingBrief => write!(f, "the agent writes a brief"),
            Self::NoBrief(why) => write!(f, "The agent could not write the brief ({why}), so nothing was sent."),
            Self::BriefCut => write!(f, "The brief was cut to {MOST_BRIEF_WORDS} words."),
            Self::BriefTooLong => {
                write!(f, "The brief is over {MOST_BRIEF_WORDS} words. Shorten it, and give paths in place of files.")
            }
            Self::Looking(seat) => write!(f, "{seat} is looking"),
            Self::Sorting => write!(f, "the agent sorts the answer"),
            Self::SummingUp => write!(f, "the agent sums up"),
            Self::ChangeNothing => write!(f, "No file changes during fresh eyes. Describe the change instead."),
            Self::NoSorting => write!(f, "The agent gave no reply, so the exchange ends here."),
            Self::CutOff => write!(f, "The answer was cut off."),
            Self::Looked(true) => write!(f, "fresh eyes: done"),
            Self::Looked(false) => write!(f, "fresh eyes: failed"),
            Self::HowToReply(id) => write!(f, "To reply on this thread: `deliberation council ask --continue {id}`"),
            Self::NoExchange => {
                write!(f, "There is no such exchange. They are kept 14 days; `council ask` starts one.")
            }
            Self::Speaker(Speaker::User, _) => write!(f, "Question"),
            Self::Speaker(Speaker::Agent, _) => write!(f, "Agent"),
            Self::Speaker(Speaker::Seat, seat) => write!(f, "{seat}"),

            Self::OldPlugin(plugin) => write!(
                f,
                "deliberation: the plugin ({plugin}) is older than the program ({VERSION}). Run `claude plugin update \
                 deliberation` or `deliberation setup claude`, whichever installed it."
            ),
            Self::OldProgram(plugin) => write!(
                f,
                "deliberation: the program ({VERSION}) is older than the plugin ({plugin}). Update its repository, \
                 and there run `{INSTALL}`."
            ),
            Self::OldClaudeCode => write!(
                f,
                "deliberation: the band needs Claude Code {OLDEST_CLAUDE_CODE} or later. Run `claude update`; the \
                 rest works meanwhile."
            ),
        }
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn cost(cost: &TotalCost) -> String {
    let mut parts = Vec::new();
    if let Some(usd) = cost.usd {
        let about = if cost.estimated { "about " } else { "" };
        parts.push(if usd > 0.0 && usd < 0.0001 { "under $0.0001".to_owned() } else { format!("{about}${usd:.4}") });
    }
    if cost.subscription_calls > 0 {
        parts.push(format!("{} on subscription", counted(cost.subscription_calls, "call")));
    }
    match (cost.unknown_calls, parts.is_empty()) {
        (0, true) => return "no cost".into(),
        (_, true) => return "cost unknown".into(),
        (0, false) => {}
        (calls, false) => parts.push(format!("{} of unknown cost", counted(calls, "call"))),
    }
    parts.join(" + ")
}
