//! The council: its mode, and what it does at the start and end of a turn.

mod chat;
mod check;
mod commands;
pub mod fresh_eyes;
mod stock;
pub mod turn;

use std::path::Path;

use deliberation_core::council::messages::{Language, Message};
use deliberation_core::council::order::Order;
use deliberation_core::council::settings::{Mode, Settings, Standing};
use deliberation_core::environment::Environment;
use deliberation_store::council_settings;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Error, Service};
use crate::workspace::Workspace;
use crate::workspace::git::common_folder;
use crate::workspace::git::snapshot::Project;

/// Where hosts tell the commands and hooks that they start which chat it is.
const CHAT_VARIABLES: [&str; 3] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_SESSION_ID"];

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CouncilState {
    /// `deep` while a deep review waits for its turn.
    pub mode: Mode,
    /// What applies once that is over.
    pub lasting_mode: Mode,
    pub default: Mode,
    pub project: String,
    pub language: Language,
    pub hidden: bool,
    pub last: Option<LastCheck>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastCheck {
    pub outcome: String,
    pub message: String,
    pub run_id: Option<String>,
    pub cost: Value,
    pub at: Timestamp,
}

/// A chat in which the council is on.
pub struct Watched {
    workspace: Workspace,
    project: String,
    /// The host's id for the chat, then any that its variables give.
    names: Vec<String>,
    standing: Standing,
    pub language: Language,
}

impl Watched {
    /// Runs at every prompt and stop of every chat, so it reads one small file and starts nothing.
    pub fn find(environment: &Environment, cwd: &Path, chat: &str) -> Result<Option<Self>, Error> {
        let Some(settings) = council_settings::read(&environment.state_dir)? else { return Ok(None) };
        let folder = environment.absolute(cwd);
        // A folder that has gone is reported by its snapshot, and only if the council is on there.
        let gone = |_| Workspace { root: folder.clone(), top: folder.clone() };
        let workspace = Workspace::open(&folder, &environment.home).unwrap_or_else(gone);
        let names: Vec<&str> = [chat].into_iter().chain(chat_in(environment)).collect();
        let project = project_of(&workspace);
        let standing = settings.standing(&project, &names);
        let names = names.into_iter().map(str::to_owned).collect();
        Ok(standing.is_on().then_some(Self { workspace, project, names, standing, language: settings.language }))
    }

    pub fn top(&self) -> &Path {
        &self.workspace.top
    }

    fn project<'a>(&'a self, environment: &'a Environment) -> Project<'a> {
        Project { environment, top: self.top() }
    }

    fn change_settings<T>(
        &self,
        environment: &Environment,
        change: impl FnOnce(&mut Settings, &str, &[&str]) -> T,
    ) -> Result<T, Error> {
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        Ok(council_settings::update(&environment.state_dir, |settings| change(settings, &self.project, &names))?)
    }
}

impl Service {
    /// `None` if the config does not say, or cannot be read.
    pub fn council_time_limit(&self) -> Option<std::time::Duration> {
        self.config_from_file().ok()??.council.time_limit
    }

    pub fn language(&self) -> Language {
        council_settings::read(&self.environment.state_dir).ok().flatten().unwrap_or_default().language
    }

    pub fn refusal(&self, why: Message<'_>) -> Error {
        Error::Argument(self.language().say(why))
    }

    /// Changes a setting, if the order is to, and tells how things stand.
    pub async fn council(&self, order: Order<'_>, is_global: bool) -> Result<CouncilState, Error> {
        let (folder, now) = (&self.environment.state_dir, Timestamp::now().as_millisecond());
        let (project, chat) = self.whereabouts()?;
        match (order, is_global) {
            (Order::Mode(Mode::Deep), true) => return Err(self.refusal(Message::DeepIsNotADefault)),
            (Order::Mode(mode), true) => council_settings::update(folder, |settings| settings.set_default(mode, now))?,
            (Order::Mode(mode), false) => {
                council_settings::update(folder, |settings| settings.set(&project, chat.as_deref(), mode, now))?
            }
            (Order::Hide(hidden), _) => council_settings::update(folder, |settings| settings.hidden = hidden)?,
            (Order::Language(to), _) => council_settings::update(folder, |settings| settings.language = to)?,
            (Order::Status | Order::Help | Order::Ask(_) | Order::Exchange, _) => {}
        }
        let last = self.recorder.submit(move |store| store.last_check(&project, chat.as_deref(), Timestamp::now()));
        let last = last.done().await.ok().flatten().and_then(|last| serde_json::from_str(&last).ok());
        Ok(CouncilState { last, ..self.council_settings()? })
    }

    /// Without the last check, and so without opening the store.
    pub fn council_settings(&self) -> Result<CouncilState, Error> {
        let (project, chat) = self.whereabouts()?;
        let settings = council_settings::read(&self.environment.state_dir)?.unwrap_or_default();
        let standing = settings.standing(&project, chat.as_deref().as_slice());
        Ok(CouncilState {
            mode: if standing.is_deep { Mode::Deep } else { standing.mode },
            lasting_mode: standing.mode,
            default: settings.default_mode(),
            project,
            language: settings.language,
            hidden: settings.hidden,
            last: None,
        })
    }

    /// The project, and the chat if we were started from one.
    fn whereabouts(&self) -> Result<(String, Option<String>), Error> {
        Ok((project_of(&self.workspace(None)?), chat_in(&self.environment).map(str::to_owned)))
    }
}

fn chat_in(environment: &Environment) -> Option<&str> {
    CHAT_VARIABLES.iter().find_map(|name| environment.get(name))
}

/// The same for a repository and all its worktrees.
fn project_of(workspace: &Workspace) -> String {
    let common = common_folder(&workspace.top);
    let main = common.as_deref().map(|common| common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common));
    main.unwrap_or(&workspace.top).display().to_string()
}
