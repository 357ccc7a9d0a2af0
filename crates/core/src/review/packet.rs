//! What reviewers are sent. A large change becomes several parts, and whatever is left out is named.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::diff::FileChange;
use super::skip::{self, Skipped, Why};
use super::{Finding, Kind};
use crate::packet::{Attachment, fenced};

const RULES: &str = include_str!("../../../../assets/prompts/review-rules.md");
const BUGS: &str = include_str!("../../../../assets/prompts/review-bugs.md");
const ACCEPTANCE: &str = include_str!("../../../../assets/prompts/review-acceptance.md");
const ANSWER: &str = include_str!("../../../../assets/prompts/review-answer.md");
const AGAIN: &str = include_str!("../../../../assets/prompts/review-again.md");

const MOST_SKIPPED_LISTED: usize = 100;

/// Everything that one review is about. All text in it is masked before it is laid out.
#[derive(Default)]
pub struct Subject {
    pub kind: Kind,
    /// When not all fit, the first ones are sent.
    pub files: Vec<FileChange>,
    pub skipped: Vec<Skipped>,
    /// As they stood before the change.
    pub guidelines: Vec<Attachment>,
    pub specs: Vec<Attachment>,
    /// The user's messages, oldest first.
    pub requests: Vec<String>,
    /// The agent's last message. Bug hunters never get it: being told that code works makes them miss more.
    pub report: Option<String>,
    /// `None` when there is no record of them.
    pub commands: Option<Vec<Command>>,
    pub recheck: Option<Recheck>,
}

/// In a re-check, the subject's `files` are only the fixes.
#[derive(Default)]
pub struct Recheck {
    pub open: Vec<Finding>,
    /// The turn's whole change, against which quotations are checked.
    pub turn: Vec<FileChange>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub line: String,
    /// `None` when the host does not tell.
    pub succeeded: Option<bool>,
    pub output: String,
    /// How many messages the user had sent by then.
    pub after_message: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Bytes of diff in the whole review.
    pub total: usize,
    pub part: usize,
}

#[derive(Debug, Default)]
pub struct Packet {
    /// Empty when there is nothing to review.
    pub parts: Vec<Part>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Default)]
pub struct Part {
    pub files: Vec<String>,
    pub text: Arc<str>,
}

impl Subject {
    pub fn instructions(&self) -> String {
        let task = match self.kind {
            Kind::Bugs => BUGS,
            Kind::Acceptance => ACCEPTANCE,
            Kind::Answer => ANSWER,
        };
        [task, RULES, if self.recheck.is_some() { AGAIN } else { "" }].join("\n").trim_end().to_owned()
    }

    /// Names each text in which bytes were replaced as it was read.
    pub fn warnings(&self) -> Vec<String> {
        let changed = self.files.iter().filter_map(|file| Some((&file.path, &**file.new.as_ref()?)));
        let attached = self.guidelines.iter().chain(&self.specs).map(|file| (&file.path, &*file.text));
        let damaged = changed.chain(attached).filter(|(_, text)| text.contains(char::REPLACEMENT_CHARACTER));
        damaged
            .map(|(path, _)| format!("{path} may not be UTF-8: reviewers see U+FFFD for some of its bytes"))
            .collect()
    }

    pub(super) fn shown_report(&self) -> Option<&str> {
        self.report.as_deref().filter(|report| self.kind != Kind::Bugs && !report.trim().is_empty())
    }

    pub fn packet(&self, limits: Limits) -> Packet {
        let mut skipped = self.skipped.clone();
        let mut diffs = self.diffs(limits, &mut skipped);
        if diffs.is_empty() && (self.shown_report().is_some() || self.recheck.is_some()) {
            diffs.push(Default::default());
        }
        let (before, after, count) = (self.background(), self.closing(&skipped), diffs.len());
        let part = |(index, (files, diff)): (usize, (Vec<String>, String))| {
            let mut text = before.clone();
            let title = if self.recheck.is_some() { "The fixes" } else { "The change" };
            let _ = match (diff.is_empty(), count) {
                (true, _) => writeln!(text, "# {title}\n\nThere is no diff.\n"),
                (_, 1) => writeln!(text, "# {title}\n\n{}\n", fenced(&diff)),
                _ => writeln!(text, "# {title}, part {} of {count}\n\n{}\n", index + 1, fenced(&diff)),
            };
            Part { files, text: (text + &after).into() }
        };
        Packet { parts: diffs.into_iter().enumerate().map(part).collect(), skipped }
    }

    /// The files and the diff of each part.
    fn diffs(&self, limits: Limits, skipped: &mut Vec<Skipped>) -> Vec<(Vec<String>, String)> {
        let (moves, has_deletions) = (self.moves(), self.files.iter().any(|file| file.new.is_none()));
        let (mut parts, mut total) = (Vec::<(Vec<String>, String)>::new(), 0);
        for file in &self.files {
            // A change cannot excuse an existing file from review by marking it as generated, even under a new name.
            let is_generated = (file.old.is_some() || !has_deletions)
                && [&file.old, &file.new].into_iter().flatten().all(|text| skip::has_generated_mark(text));
            let mut leave_out = |why| skipped.push(Skipped { file: file.path.clone(), why });
            let is_same = file.old == file.new && file.made_executable.is_none();
            if is_same || is_generated {
                leave_out(if is_same { Why::SameText } else { Why::Generated });
                continue;
            }
            let pieces = match moves.get(file.path.as_str()) {
                Some(note) => vec![note.clone()],
                None => file.pieces(limits.part),
            };
            let size: usize = pieces.iter().map(String::len).sum();
            if total + size > limits.total {
                leave_out(if size > limits.total { Why::TooLarge } else { Why::OverLimit });
                continue;
            }
            total += size;
            for piece in pieces {
                match parts.last_mut().filter(|(_, diff)| diff.len() + piece.len() <= limits.part) {
                    Some((files, diff)) => {
                        files.push(file.path.clone());
                        diff.push_str(&piece);
                    }
                    None => parts.push((vec![file.path.clone()], piece)),
                }
            }
        }
        parts
    }

    /// A line for each end of a file that only moved, to stand for its diff.
    fn moves(&self) -> HashMap<&str, String> {
        let deleted = self.files.iter().filter(|file| file.new.is_none());
        let mut deleted: HashMap<&str, &str> =
            deleted.filter_map(|file| Some((file.old.as_deref()?, file.path.as_str()))).collect();
        let mut notes = HashMap::new();
        for file in self.files.iter().filter(|file| file.old.is_none()) {
            if let Some(from) = file.new.as_deref().and_then(|text| deleted.remove(text)) {
                notes.insert(from, format!("moved unchanged: {from:?} is now {:?}\n", file.path));
                notes.insert(file.path.as_str(), format!("moved unchanged: {:?} was {from:?}\n", file.path));
            }
        }
        notes
    }

    /// What every part begins with, so that prefix caches hit.
    fn background(&self) -> String {
        let mut text = String::new();
        let named = |files: &[Attachment]| -> Vec<_> {
            files.iter().map(|file| format!("{:?}\n{}", file.path, fenced(&file.text))).collect()
        };
        section(&mut text, "The project's guidelines", &named(&self.guidelines));
        let numbered = self.requests.iter().zip(1..).map(|(request, n)| format!("Message {n}\n{}", fenced(request)));
        section(&mut text, "What the user asked for, oldest first", &numbered.collect::<Vec<_>>());
        section(&mut text, "Specifications", &named(&self.specs));
        if let Some(report) = self.shown_report() {
            let title = if self.kind == Kind::Answer { "The answer" } else { "The agent's report: claims to verify" };
            section(&mut text, title, &[fenced(report)]);
            if self.kind == Kind::Acceptance {
                section(&mut text, "The commands that really ran, oldest first", &[self.command_log()]);
            }
        }
        text
    }

    pub(super) fn command_log(&self) -> String {
        let entry = |Command { line, succeeded, output, after_message }: &Command| {
            let ending =
                succeeded.map_or("outcome unknown", |succeeded| if succeeded { "succeeded" } else { "failed" });
            format!("$ {line}\n[{ending}, after message {after_message}]\n{output}\n")
        };
        match self.commands.as_deref() {
            None => "There is no record of them, so a claim to have run one is not verified, rather than false.".into(),
            Some([]) => "None. The agent ran no command in this chat.".into(),
            Some(commands) => fenced(&commands.iter().map(entry).collect::<String>()),
        }
    }

    fn closing(&self, skipped: &[Skipped]) -> String {
        let mut text = String::new();
        // Told nothing, a reviewer reports these as missing. That a secret file exists is none of its business.
        let told = skipped.iter().filter(|skipped| !matches!(skipped.why, Why::Secret | Why::Ignored));
        let names: String = told.take(MOST_SKIPPED_LISTED).map(|s| format!("{:?} ({})\n", s.file, s.why)).collect();
        if !names.is_empty() {
            section(&mut text, "Changed or named, but not shown", &[fenced(&names)]);
        }
        if let Some(recheck) = &self.recheck {
            section(&mut text, "The open findings", &[listing(&recheck.open)]);
        }
        text
    }
}

fn section(text: &mut String, title: &str, pieces: &[String]) {
    if !pieces.is_empty() {
        let _ = writeln!(text, "# {title}\n\n{}\n", pieces.join("\n\n"));
    }
}

/// Findings for another model to judge. Who raised them is left out, since that sways it.
pub(super) fn listing<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let entry = |Finding { id, severity, file, line, quote, claim, .. }: &Finding| {
        json!({ "id": id, "severity": severity, "file": file, "line": line, "quote": quote, "claim": claim })
            .to_string()
    };
    fenced(&findings.into_iter().map(entry).collect::<Vec<_>>().join("\n"))
}
