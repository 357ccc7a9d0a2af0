//! The words after `deliberation council` and `/council`.

use super::messages::Language;
use super::settings::Mode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order<'a> {
    Status,
    Mode(Mode),
    /// The question may be empty.
    Ask(&'a str),
    Exchange,
    Hide(bool),
    Language(Language),
    Help,
}

impl<'a> Order<'a> {
    pub fn parse(words: &'a str) -> Option<Self> {
        let (verb, rest) = words.trim().split_once(char::is_whitespace).unwrap_or((words.trim(), ""));
        match (verb.to_lowercase().as_str(), rest.trim()) {
            ("", _) => Some(Self::Status),
            ("ask", question) => Some(Self::Ask(question)),
            ("lang", code) => code.parse().ok().map(Self::Language),
            ("exchange", "") => Some(Self::Exchange),
            ("hide", "") => Some(Self::Hide(true)),
            ("show", "") => Some(Self::Hide(false)),
            ("help" | "?", "") => Some(Self::Help),
            (mode, "") => mode.parse().ok().map(Self::Mode),
            _ => None,
        }
    }
}
