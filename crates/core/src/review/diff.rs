//! One file's change, as lines and as the hunks that reviewers read.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use similar::{Algorithm, DiffOp, DiffTag, TextDiff};

use crate::packet::one_line;

/// Enough to show most of a function. A seat without tools sees nothing else of the file.
const CONTEXT_LINES: usize = 20;
/// Past this the diff is still right, only not the shortest.
const SEARCH_LIMIT: Duration = Duration::from_millis(500);

/// Both sides are masked. `None` is a file that does not exist.
#[derive(Debug, Clone, PartialEq)]
pub struct FileChange {
    pub path: String,
    pub old: Option<Arc<str>>,
    pub new: Option<Arc<str>>,
    /// Whether it is executable now, if that has changed.
    pub made_executable: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Line<'a> {
    /// `+`, `-` or a space.
    pub mark: char,
    pub old_number: u32,
    pub new_number: u32,
    pub text: &'a str,
}

impl FileChange {
    /// Every line of both sides, in the order of a diff.
    pub(super) fn lines(&self) -> Vec<Line<'_>> {
        let [old, new] = [&self.old, &self.new].map(|side| split(side.as_deref().unwrap_or_default()));
        let mut lines = Vec::with_capacity(old.len().max(new.len()));
        let (mut old_number, mut new_number) = (1, 1);
        for (tag, removed, added) in operations(&old, &new).iter().map(DiffOp::as_tag_tuple) {
            let sides = match tag {
                DiffTag::Equal => [(' ', &new[added]), (' ', &[])],
                _ => [('-', &old[removed]), ('+', &new[added])],
            };
            for (mark, text) in sides.iter().flat_map(|(mark, side)| side.iter().map(|text| (*mark, *text))) {
                lines.push(Line { mark, old_number, new_number, text: text.trim_end_matches('\n') });
                old_number += u32::from(mark != '+');
                new_number += u32::from(mark != '-');
            }
        }
        lines
    }

    /// In git's words, and empty if the mode is as it was.
    pub(super) fn mode_lines(&self) -> &'static str {
        match self.made_executable {
            Some(true) => "old mode 100644\nnew mode 100755\n",
            Some(false) => "old mode 100755\nnew mode 100644\n",
            None => "",
        }
    }

    pub(crate) fn header(&self) -> String {
        let side = |text: &Option<Arc<str>>, prefix: &str| match text {
            Some(_) => format!("{prefix}/{}", one_line(&self.path)),
            None => "/dev/null".to_owned(),
        };
        format!("{}--- {}\n+++ {}\n", self.mode_lines(), side(&self.old, "a"), side(&self.new, "b"))
    }

    /// Unified diffs that together hold the whole change, each within `limit` bytes unless one line is longer.
    pub fn pieces(&self, limit: usize) -> Vec<String> {
        let header = self.header();
        let lines = self.lines();
        let (mut pieces, mut piece) = (Vec::new(), header.clone());
        for hunk in hunks(&lines) {
            let mut rest = &lines[hunk];
            while !rest.is_empty() {
                let mut size = header.len() + 64;
                let fits = |line: &&Line<'_>| {
                    size += line.text.len() + 2;
                    size <= limit
                };
                let (now, later) = rest.split_at(rest.iter().take_while(fits).count().max(1));
                let text = hunk_text(now);
                if piece.len() > header.len() && piece.len() + text.len() > limit {
                    pieces.push(std::mem::replace(&mut piece, header.clone()));
                }
                piece.push_str(&text);
                rest = later;
            }
        }
        pieces.push(piece);
        pieces
    }
}

fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    TextDiff::configure().algorithm(Algorithm::Patience).timeout(SEARCH_LIMIT).diff_slices(old, new).ops().to_vec()
}

fn hunks(lines: &[Line<'_>]) -> Vec<Range<usize>> {
    let mut hunks: Vec<Range<usize>> = Vec::new();
    for (at, _) in lines.iter().enumerate().filter(|(_, line)| line.mark != ' ') {
        let around = at.saturating_sub(CONTEXT_LINES)..lines.len().min(at + CONTEXT_LINES + 1);
        match hunks.last_mut() {
            Some(last) if around.start <= last.end => last.end = around.end,
            _ => hunks.push(around),
        }
    }
    hunks
}

fn hunk_text(lines: &[Line<'_>]) -> String {
    let span = |first: u32, absent: char| {
        let count = lines.iter().filter(|line| line.mark != absent).count();
        format!("{},{count}", first - u32::from(count == 0))
    };
    let mut text = format!("@@ -{} +{} @@\n", span(lines[0].old_number, '+'), span(lines[0].new_number, '-'));
    for line in lines {
        let _ = writeln!(text, "{}{}", line.mark, line.text);
    }
    text
}

/// Makes in `text` the edits that lead from `from` to `to`. One that touches lines where `text` differs from `from` is
/// left out, so a later diff against the result shows too much rather than too little.
pub fn replay(from: &str, to: &str, text: &str) -> String {
    let [from, to, text] = [from, to, text].map(split);
    let edits = |other: &[&str]| {
        let all = operations(&from, other).into_iter().map(|operation| operation.as_tag_tuple());
        all.filter(|(tag, ..)| *tag != DiffTag::Equal).map(|(_, old, new)| (old, new)).collect::<Vec<_>>()
    };
    let own = edits(&text);
    let collides = |range: &Range<usize>| {
        let nearby = own[own.partition_point(|(other, _)| other.end < range.start)..].iter();
        let mut nearby = nearby.take_while(|(other, _)| other.start <= range.end);
        nearby.any(|(other, _)| other == range || (other.start < range.end && range.start < other.end))
    };
    let incoming = edits(&to).into_iter().filter(|(old, _)| !collides(old)).map(|(old, new)| (old, &to[new]));
    let mut all: Vec<_> = own.iter().map(|(old, new)| (old.clone(), &text[new.clone()])).chain(incoming).collect();
    all.sort_by_key(|(old, _)| (old.start, old.end));
    let (mut result, mut copied) = (String::new(), 0);
    for (old, new) in all {
        result.extend(from[copied..old.start.max(copied)].iter().chain(new).copied());
        copied = old.end.max(copied);
    }
    result + &from[copied..].concat()
}
