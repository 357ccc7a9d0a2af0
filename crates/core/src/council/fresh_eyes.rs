//! Fresh eyes: an exchange between a chat's agent and a seat that has not seen the chat.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::feedback::quotation_warning;
use crate::answer::Totals;
use crate::request::Turn;

pub const MOST_BRIEF_WORDS: usize = 900;
pub const ADVISER: &str = include_str!("../../../../assets/prompts/fresh-eyes-adviser.md");
const BRIEF: &str = include_str!("../../../../assets/prompts/fresh-eyes-brief.md");
const SORT: &str = include_str!("../../../../assets/prompts/fresh-eyes-sort.md");
const SUM_UP: &str = include_str!("../../../../assets/prompts/fresh-eyes-sum-up.md");

/// All text in it is masked.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    pub id: String,
    pub seat: String,
    pub workspace: PathBuf,
    pub messages: Vec<Said>,
    /// Of the seat's latest answer. It may expire long before the exchange does.
    pub thread_id: Option<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Said {
    pub by: Speaker,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Agent,
    Seat,
}

impl Exchange {
    /// The conversation as the seat has it.
    pub fn turns(&self) -> Vec<Turn> {
        let is_seats = |said: &Said| said.by == Speaker::Seat;
        let turn = |run: &[Said]| {
            let text = run.iter().map(|said| said.text.as_str()).collect::<Vec<_>>().join("\n\n");
            if is_seats(&run[0]) { Turn::assistant(text) } else { Turn::user(text) }
        };
        self.messages.chunk_by(|one, next| is_seats(one) == is_seats(next)).map(turn).collect()
    }

    pub fn answers(&self) -> usize {
        self.messages.iter().filter(|said| said.by == Speaker::Seat).count()
    }

    /// What the agent is to do with the seat's latest answer, of which `quoted` has every line marked.
    pub fn prompt_for_agent(&self, quoted: &str) -> String {
        let task = if self.answers() == 1 { SORT } else { SUM_UP };
        format!("{task}\n{}\n\n{}:\n{quoted}", quotation_warning(), self.seat)
    }
}

pub fn brief_prompt(question: &str) -> String {
    format!("{BRIEF}\n{question}")
}

/// A host may put a line of its own before a plugin's prompt.
pub fn is_our_prompt(prompt: &str) -> bool {
    [SORT, SUM_UP].iter().any(|task| prompt.find(task.trim_end()).is_some_and(|at| at < 200))
}

/// The brief up to its last allowed word, or `None` if that is all of it.
pub fn cut_to_size(brief: &str) -> Option<&str> {
    let mut words = 0;
    let fitting = brief.split_inclusive(char::is_whitespace).take_while(|piece| {
        // Markdown's bullets, rules and table bars are not words.
        words += usize::from(piece.contains(char::is_alphanumeric));
        words <= MOST_BRIEF_WORDS
    });
    let end = fitting.map(str::len).sum();
    (end < brief.len()).then(|| brief[..end].trim_end())
}
