//! All that led to one answer. A thread never changes: going on from it makes another, with an id of its own.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::conversation::{Conversation, Resume};
use crate::request::{Request, Role, Turn};
use crate::seat::{Seat, Setup};

#[derive(Debug, Clone, PartialEq)]
pub struct Thread {
    pub origin: Origin,
    pub instructions: Arc<str>,
    /// Masked. The last is the answer.
    pub turns: Vec<Turn>,
}

/// Who gave the answer, where, and with what rights.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub run: String,
    pub seat: String,
    /// The seat's, as the config or the caller named it.
    pub model: Option<String>,
    pub route: Option<String>,
    pub expert: Option<String>,
    pub workspace: PathBuf,
    /// Where the seat worked: the workspace, or an isolated copy of it.
    pub folder: PathBuf,
    pub wrote: bool,
    pub isolation: Option<Isolation>,
    pub web_search: bool,
    pub distrusts_workspace: bool,
    pub images: Vec<ShownImage>,
    /// The names of documents that the model's server held or fetched, which we cannot send again.
    pub documents: Vec<String>,
    pub conversation: Option<Conversation>,
}

/// An image cannot be masked, so it is not stored but read again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShownImage {
    pub path: PathBuf,
    pub label: String,
    pub digest: String,
}

/// The thread's latest turn that wrote in an isolated copy, whatever was asked since.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Isolation {
    pub run: String,
    pub folder: PathBuf,
}

impl Thread {
    /// The CLI's own conversation, if `request` differs from the one that made it only by what it adds.
    pub fn resume_for(&self, seat: &Seat, setup: &Setup, request: &Request) -> Option<Resume> {
        let origin = &self.origin;
        let shown = origin.images.iter().map(|image| &image.path);
        let is_same = origin.seat == seat.name
            && origin.route.as_ref() == Some(&setup.route)
            && origin.folder == request.workspace
            && origin.wrote == request.writes()
            && self.instructions == request.instructions;
        let images = request.images.iter().take_while(|image| shown.clone().any(|path| *path == image.path));
        let images = images.count().min(origin.images.len());
        Some(Resume { conversation: origin.conversation.clone().filter(|_| is_same)?, images })
    }
}

/// A thread as it is stored: each text is a list of its run's named passages, so that a packet which went to many seats
/// is kept once. The answer is with its call.
#[derive(Serialize, Deserialize)]
pub struct Outline {
    origin: Origin,
    instructions: Vec<String>,
    turns: Vec<(Role, Vec<String>)>,
}

/// The texts that a run has stored, by name.
#[derive(Default)]
pub struct Passages(pub Vec<(String, Arc<str>)>);

impl Passages {
    /// Adds what is new in the thread, under names that start with `id`.
    pub fn outline(&mut self, id: &str, thread: &Thread) -> Outline {
        let asked = thread.turns.split_last().map_or(&[][..], |(_, asked)| asked);
        Outline {
            origin: thread.origin.clone(),
            instructions: self.spell(id, &thread.instructions),
            turns: asked.iter().map(|turn| (turn.role, self.spell(id, &turn.text))).collect(),
        }
    }

    fn spell(&mut self, id: &str, mut text: &str) -> Vec<String> {
        let mut names = Vec::new();
        // The attachments, and then the question.
        for _ in 0..2 {
            let starts = self.0.iter().filter(|(_, passage)| !passage.is_empty() && text.starts_with(&**passage));
            let Some((name, passage)) = starts.max_by_key(|(_, passage)| passage.len()) else { break };
            names.push(name.clone());
            text = &text[passage.len()..];
        }
        if !text.is_empty() {
            let name = format!("{id}/{}", self.0.len());
            self.0.push((name.clone(), text.into()));
            names.push(name);
        }
        names
    }
}

impl Outline {
    /// `None` if any of its text has expired.
    pub fn fill(self, passages: &HashMap<String, String>, answer: &str) -> Option<Thread> {
        let text = |names: &[String]| {
            names.iter().map(|name| passages.get(name).map(String::as_str)).collect::<Option<String>>()
        };
        let turn =
            |(role, names): &(Role, Vec<String>)| text(names).map(|text| Turn { role: *role, text: text.into() });
        let answer = (!answer.is_empty()).then(|| Turn::assistant(answer));
        let turns = self.turns.iter().map(turn).chain([answer]).collect::<Option<_>>()?;
        Some(Thread { instructions: text(&self.instructions)?.into(), origin: self.origin, turns })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_is_stored_once_and_a_thread_is_whole_or_gone() {
        let turns =
            vec![Turn::user("FILES why?"), Turn::assistant("So."), Turn::user("FILES?"), Turn::assistant("Yes.")];
        let thread = Thread { origin: Origin::default(), instructions: "".into(), turns };
        let mut passages = Passages(vec![("evidence".into(), "FILES ".into()), ("prompt".into(), "why?".into())]);
        let [first, second] = ["a", "b"].map(|id| passages.outline(id, &thread));
        assert_eq!(passages.0.len(), 4);

        let mut stored: HashMap<_, _> = passages.0.into_iter().map(|(name, text)| (name, text.to_string())).collect();
        assert_eq!(second.fill(&stored, "Yes."), Some(thread));
        stored.remove("evidence");
        assert_eq!(first.fill(&stored, "Yes."), None);
    }
}
