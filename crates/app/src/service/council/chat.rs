//! What the council remembers of one chat between events. All text in it is masked.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;

use deliberation_core::config::Config;
use deliberation_core::council::gate::Gate;
use deliberation_core::review::packet::Command;
use deliberation_store::ChatRecord;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{LastCheck, Watched};
use crate::service::{Error, Service};
use crate::workspace::git::library::{Edits, Library, Version};
use crate::workspace::git::snapshot::Snapshot;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Chat {
    salt: String,
    saved_at: i64,
    /// Changes with every prompt and stop.
    pub ticket: String,
    pub tree: Tree,
    /// Other folders that the chat has left with edits unreviewed.
    pub left: Vec<Tree>,
    /// Those made during its turns. A check is of one tree.
    pub worktrees: Vec<Tree>,
    /// While one of them is checked, it has changed places with `tree`.
    visiting: Option<usize>,
    pub gate: Gate,
    /// The host's id for the turn that last stopped.
    pub turn_id: Option<String>,
    /// A prompt has come since the last stop, and may be the user's.
    pub has_new_prompt: bool,
    /// That prompt was a step of fresh eyes, which the user began but did not write.
    pub is_consulting: bool,
    /// Stand in for the host's transcript when that cannot be read.
    pub prompts: Vec<String>,
    pub commands: Vec<Command>,
    /// For a host that sends the agent's answer in an event of its own.
    pub answer: String,
    /// The length and digest of the answer at the last stop, for a host that repeats it at the next.
    pub said: (usize, String),
    /// How long the host's transcript was at the last stop.
    pub transcript_read: u64,
    /// The run whose findings are open.
    pub open_run: Option<String>,
    pub last: Option<LastCheck>,
}

/// The files' side of it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tree {
    pub top: PathBuf,
    /// Every edit up to here is accounted for.
    pub mark: Option<Snapshot>,
    /// Taken at a prompt. If that was the user's, so were the edits between `mark` and this.
    pub arrival: Option<Snapshot>,
    pub is_in_turn: bool,
    /// Edits that no check has seen.
    pub unreviewed: Edits,
    /// While the agent is sent back: the turn's edits, seen or not.
    pub disputed: Edits,
    pub whole_chat: Edits,
    /// Stashes whose edits count when they come back.
    pub own_stashes: Vec<String>,
}

impl Chat {
    /// Makes that worktree the `tree`, or with `None` the chat's own again.
    pub fn visit(&mut self, worktree: Option<usize>) {
        for index in std::mem::replace(&mut self.visiting, worktree).into_iter().chain(worktree) {
            std::mem::swap(&mut self.tree, &mut self.worktrees[index]);
        }
    }

    pub fn is_visiting(&self) -> bool {
        self.visiting.is_some()
    }
}

/// A chat as loaded, with the texts of its snapshots.
pub(super) struct Session {
    key: (String, String),
    project: String,
    pub chat: Chat,
    pub library: Library,
    has_texts: bool,
}

impl Service {
    pub(super) async fn open_chat(&self, host: &str, watched: &Watched) -> Result<Session, Error> {
        let key = (host.to_owned(), watched.names[0].clone());
        let stored = self.stored_chat(&key);
        // A broken config is reported by the check that needs it. It must not cost the turn its snapshot.
        let config = self.config_from_file().ok().flatten();
        let config = config.unwrap_or_else(|| Config::without_file(&self.environment).into());
        let redactor = self.redactor(&config, &[]).await;
        let stored = stored.await?;
        let mut chat: Chat = stored.unwrap_or_else(|| Chat { salt: Uuid::new_v4().to_string(), ..Chat::default() });
        chat.visit(None);
        if chat.saved_at < watched.standing.since {
            (chat.tree, chat.left, chat.worktrees) = Default::default();
            chat.gate.start_turn();
        }
        let library = Library::new(redactor.salted(&chat.salt));
        Ok(Session { key, project: watched.project.clone(), chat, library, has_texts: false })
    }

    /// Whether the chat has moved on during a check, as when a host leaves an interrupted hook running.
    pub(super) async fn is_overtaken(&self, session: &Session) -> Result<bool, Error> {
        Ok(self.stored_chat(&session.key).await?.is_some_and(|stored| stored.ticket != session.chat.ticket))
    }

    /// The folders in which the project's other chats have been at work since then.
    pub(super) async fn taken_folders(&self, session: &Session, since: SystemTime) -> Result<Vec<PathBuf>, Error> {
        let ((host, id), project) = (session.key.clone(), session.project.clone());
        let since = Timestamp::try_from(since).unwrap_or_default();
        let states = self.recorder.submit(move |store| store.other_chats(&project, (&host, &id), since)).done().await?;
        Ok(states.iter().flat_map(|state| serde_json::from_str::<Chat>(state)).map(|chat| chat.tree.top).collect())
    }

    fn stored_chat(&self, key: &(String, String)) -> impl Future<Output = Result<Option<Chat>, Error>> + use<> {
        let (host, id) = key.clone();
        let state = self.recorder.submit(move |store| store.chat(&host, &id, Timestamp::now()));
        async { Ok(state.done().await?.and_then(|state| serde_json::from_str(&state).ok())) }
    }

    /// Only a turn that did something needs them.
    pub(super) async fn load_texts(&self, session: &mut Session) -> Result<(), Error> {
        if session.has_texts {
            return Ok(());
        }
        let (host, id) = session.key.clone();
        let texts = self.recorder.submit(move |store| store.chat_files(&host, &id)).done().await?;
        session.library.texts.extend(texts);
        session.has_texts = true;
        Ok(())
    }

    pub(super) async fn save_chat(&self, session: &mut Session) -> Result<(), Error> {
        let (now, Session { key, project, chat, library, .. }) = (Timestamp::now(), session);
        chat.saved_at = now.as_millisecond();
        let trees = || chat.left.iter().chain(&chat.worktrees).chain([&chat.tree]);
        let in_snapshots = trees()
            .flat_map(|tree| tree.mark.iter().chain(&tree.arrival))
            .flat_map(Snapshot::versions)
            .map(|(_, held)| held);
        let edits =
            trees().flat_map(|tree| [&tree.unreviewed, &tree.disputed, &tree.whole_chat]).flat_map(Edits::values);
        let versions = in_snapshots.chain(edits.flat_map(|edit| [&edit.old, &edit.new])).flatten();
        let keys: HashSet<&str> = versions.filter_map(Version::key).collect();
        let record = ChatRecord {
            host: key.0.clone(),
            id: key.1.clone(),
            project: project.clone(),
            state: serde_json::to_string(chat).map_err(deliberation_store::Error::from)?,
            last_check: chat.last.as_ref().and_then(|last| Some((last.at, serde_json::to_string(last).ok()?))),
            files: keys.into_iter().map(|key| (key.to_owned(), library.texts.get(key).cloned())).collect(),
        };
        Ok(self.recorder.submit(move |store| store.save_chat(&record, now)).done().await?)
    }
}
