//! Merging independent answers into one.

use std::fmt::Write;

use crate::answer::Answer;
use crate::packet::fenced;
use crate::shuffle::shuffled;

const TASK: &str = include_str!("../../../../assets/prompts/synthesis.md").trim_ascii_end();

/// Every answer whole, under no name and in no telling order.
pub fn prompt(answers: &[Answer], seed: &str) -> String {
    let mut text = String::from("Independent reviewers answered the question above.");
    for (number, answer) in (1..).zip(shuffled(answers, seed)) {
        let note = if answer.is_error { " (cut off before its end)" } else { "" };
        let _ = write!(text, "\n\nAnswer {number}{note}:\n\n{}", fenced(&answer.text));
    }
    format!("{text}\n\n{TASK}")
}
