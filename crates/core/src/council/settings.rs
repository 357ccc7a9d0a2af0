//! Where the council is on, and how.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::messages::Language;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Mode {
    #[default]
    Off,
    Accept,
    Auto,
    Always,
    /// Holds for one turn, on top of the lasting mode.
    Deep,
}

/// Times are milliseconds since the Unix epoch.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    default: Setting,
    /// By the path that a repository shares with its worktrees.
    projects: BTreeMap<String, Setting>,
    deep: Vec<DeepReview>,
    pub language: Language,
    /// Claude Code's band.
    pub hidden: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Setting {
    mode: Mode,
    since: i64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct DeepReview {
    project: String,
    /// `None` until a chat takes it, if it was asked for from a terminal.
    chat: Option<String>,
    since: i64,
}

/// What applies to one chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Never `Deep`.
    pub mode: Mode,
    pub is_deep: bool,
    /// When the council came on. Edits from before then were never watched.
    pub since: i64,
}

impl Standing {
    pub fn is_on(self) -> bool {
        self.mode != Mode::Off || self.is_deep
    }
}

impl DeepReview {
    /// `chat` holds the names that the chat goes by, and is empty for a terminal.
    fn is_for(&self, project: &str, chat: &[&str]) -> bool {
        Path::new(project).starts_with(&self.project)
            && self.chat.as_deref().is_none_or(|own| chat.is_empty() || chat.contains(&own))
    }
}

impl Settings {
    pub fn default_mode(&self) -> Mode {
        self.default.mode
    }

    pub fn standing(&self, project: &str, chat: &[&str]) -> Standing {
        let own = Path::new(project).ancestors().find_map(|folder| self.projects.get(folder.to_str()?));
        let Setting { mode, since } = *own.unwrap_or(&self.default);
        let deep = self.deep.iter().find(|deep| deep.is_for(project, chat));
        let since = deep.filter(|_| mode == Mode::Off).map_or(since, |deep| deep.since);
        Standing { mode, is_deep: deep.is_some(), since }
    }

    pub fn set_default(&mut self, mode: Mode, now: i64) {
        self.default = Setting { mode, since: if self.default.mode == Mode::Off { now } else { self.default.since } };
    }

    pub fn set(&mut self, project: &str, chat: Option<&str>, mode: Mode, now: i64) {
        let before = self.standing(project, chat.as_slice());
        let since = if before.is_on() { before.since } else { now };
        self.deep.retain(|deep| !deep.is_for(project, if mode == Mode::Off { &[] } else { chat.as_slice() }));
        if mode == Mode::Deep {
            self.deep.push(DeepReview { project: project.to_owned(), chat: chat.map(str::to_owned), since });
        } else {
            self.projects.insert(project.to_owned(), Setting { mode, since });
        }
    }

    /// Keeps the deep review for this chat until its turn is over. False if another chat was first.
    pub fn take_deep(&mut self, project: &str, chat: &[&str]) -> bool {
        let deep = self.deep.iter_mut().find(|deep| deep.is_for(project, chat));
        deep.map(|deep| deep.chat = chat.first().map(|id| (*id).to_owned())).is_some()
    }

    pub fn end_deep(&mut self, project: &str, chat: &[&str]) {
        self.deep.retain(|deep| deep.chat.is_none() || !deep.is_for(project, chat));
    }
}
