//! The agents that call our hook. They differ in names and limits, which are rows here, and in their transcripts.

pub mod message;
pub mod places;
mod time_limit;
mod transcript;

use std::path::PathBuf;
use std::time::Duration;

use deliberation_core::council::transcript::Transcript;
use deliberation_core::environment::Environment;
use deliberation_core::host::Host;
use deliberation_core::review::packet::Command;
use serde_json::{Value, json};

use self::transcript::Oversized;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Claude,
    Codex,
    Gemini,
    Cursor,
    /// Spoken by our own plugin, which reports commands as Cursor does and takes replies as Claude Code does.
    OpenCode,
}

#[derive(Debug)]
pub struct HostRow {
    pub name: &'static str,
    dialect: Dialect,
    prompt_event: &'static str,
    stop_event: &'static str,
    hook_files: &'static [&'static str],
    /// How long a hook gets without a `timeout`.
    default_timeout: Duration,
    /// The longest reason for a block that reaches the agent whole.
    pub reason_bytes: usize,
    /// After a block, the answer that it reports begins with the earlier ones.
    pub repeats_answers: bool,
}

const CLAUDE: HostRow = HostRow {
    name: "claude",
    dialect: Dialect::Claude,
    prompt_event: "UserPromptSubmit",
    stop_event: "Stop",
    hook_files: &["settings.json", "settings.local.json"],
    default_timeout: Duration::from_secs(600),
    reason_bytes: 9000,
    repeats_answers: false,
};

pub static HOSTS: [HostRow; 5] = [
    CLAUDE,
    HostRow { name: "codex", dialect: Dialect::Codex, hook_files: &["hooks.json"], ..CLAUDE },
    HostRow {
        name: "gemini",
        dialect: Dialect::Gemini,
        prompt_event: "BeforeAgent",
        stop_event: "AfterAgent",
        hook_files: &["settings.json"],
        default_timeout: Duration::from_secs(60),
        repeats_answers: true,
        ..CLAUDE
    },
    HostRow {
        name: "cursor",
        dialect: Dialect::Cursor,
        prompt_event: "beforeSubmitPrompt",
        stop_event: "stop",
        hook_files: &["hooks.json"],
        default_timeout: Duration::from_secs(60),
        ..CLAUDE
    },
    HostRow { name: "opencode", dialect: Dialect::OpenCode, hook_files: &[], ..CLAUDE },
];

#[derive(Debug)]
pub struct HookEvent {
    pub chat: String,
    pub cwd: PathBuf,
    pub turn_id: Option<String>,
    transcript: Option<PathBuf>,
    pub happening: Happening,
}

#[derive(Debug)]
pub enum Happening {
    Prompt(String),
    Stop(Stop),
    /// Cursor reports these two apart from the stop.
    Answer(String),
    Command(Command),
}

#[derive(Debug)]
pub struct Stop {
    pub answer: Option<String>,
    /// Some hook, not necessarily ours, has sent the agent back in this turn.
    pub is_after_block: bool,
    /// A subagent is still at work.
    pub has_background_work: bool,
}

impl HostRow {
    /// `None` for an event that is no concern of the council's.
    pub fn read(&self, payload: &Value) -> Option<HookEvent> {
        let text = |keys: &[&str]| keys.iter().find_map(|key| payload[key].as_str()).map(str::to_owned);
        // Cursor also runs Claude Code's hooks, and the turn would be checked twice.
        if self.dialect != Dialect::Cursor && !payload["cursor_version"].is_null() {
            return None;
        }
        let is_agent = |task: &Value| task["type"].as_str().is_some_and(|kind| kind.contains("agent"));
        let happening = match payload["hook_event_name"].as_str()? {
            name if name == self.prompt_event => Happening::Prompt(text(&["prompt"]).unwrap_or_default()),
            name if name == self.stop_event && text(&["status"]).is_none_or(|status| status == "completed") => {
                Happening::Stop(Stop {
                    answer: text(&["last_assistant_message", "prompt_response"]),
                    is_after_block: payload["stop_hook_active"] == true || payload["loop_count"].as_u64() > Some(0),
                    has_background_work: payload["background_tasks"]
                        .as_array()
                        .is_some_and(|all| all.iter().any(is_agent)),
                })
            }
            "afterAgentResponse" => Happening::Answer(text(&["text"])?),
            "afterShellExecution" => Happening::Command(Command {
                line: text(&["command"])?,
                output: text(&["output"]).unwrap_or_default(),
                ..Command::default()
            }),
            _ => return None,
        };
        let root = payload["workspace_roots"][0].as_str().map(|root| native_path(root).to_owned());
        Some(HookEvent {
            chat: text(&["conversation_id", "session_id"])?,
            cwd: root.or(text(&["cwd"])).unwrap_or_default().into(),
            turn_id: text(&["prompt_id", "turn_id"]),
            transcript: text(&["transcript_path"]).map(PathBuf::from),
            happening,
        })
    }

    pub fn shows_lines(&self) -> bool {
        self.dialect != Dialect::Cursor
    }

    /// The text for stdout. Cursor logs a hook that prints nothing as failed.
    pub fn reply(&self, line: Option<&str>, block: Option<&str>) -> Option<Value> {
        match (self.dialect, line, block) {
            (Dialect::Cursor, _, Some(reason)) => Some(json!({ "followup_message": reason })),
            (Dialect::Cursor, _, None) => Some(json!({})),
            (_, line, Some(reason)) => Some(json!({ "decision": "block", "reason": reason, "systemMessage": line })),
            (_, line, None) => line.map(|line| json!({ "systemMessage": line })),
        }
    }

    pub fn identity(&self) -> Option<Host> {
        Host::identify(Some(self.name), &Environment::default())
    }

    /// Nobody is there to read a verdict. Gemini and Cursor give no sign of this.
    pub fn is_headless(&self, event: &HookEvent, environment: &Environment) -> bool {
        match self.dialect {
            Dialect::Claude => match environment.get("CLAUDE_CODE_SESSION_ATTENDED") {
                Some(attended) => attended == "0",
                None => environment.get("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk")),
            },
            Dialect::Codex => event.transcript.as_deref().is_some_and(transcript::is_codex_exec),
            Dialect::Gemini | Dialect::Cursor | Dialect::OpenCode => false,
        }
    }

    /// Whether the text alone shows that the host wrote this prompt.
    pub fn is_own_prompt(&self, prompt: &str) -> bool {
        ["<task-notification>", "<hook_prompt", "Stop hook feedback"]
            .iter()
            .any(|tag| prompt.trim_start().starts_with(tag))
    }

    /// Whether every prompt since `offset` came from a plugin or a task, which only Claude Code's transcript tells.
    /// Moves `offset` to the transcript's end.
    pub fn was_prompted_by_machine(&self, event: &HookEvent, offset: &mut u64) -> bool {
        let path = event.transcript.as_deref().filter(|_| self.dialect == Dialect::Claude);
        path.and_then(|path| transcript::has_only_machine_prompts(path, offset)).unwrap_or_default()
    }

    /// Subagents add only commands, and their records can be far longer than the chat's own.
    pub fn transcript(&self, event: &HookEvent, with_subagents: bool) -> Result<Option<Transcript>, Oversized> {
        event.transcript.as_deref().map_or(Ok(None), |path| transcript::read(self.dialect, path, with_subagents))
    }
}

/// Cursor writes a Windows folder as a URL's path, `/c:/work`.
fn native_path(root: &str) -> &str {
    match root.as_bytes() {
        [b'/', drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => &root[1..],
        _ => root,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cursors_windows_folder_starts_with_its_drive() {
        let cursor = HOSTS.iter().find(|host| host.name == "cursor").unwrap();
        for (root, cwd) in [("/c:/work", "c:/work"), ("/home/c:/work", "/home/c:/work")] {
            let payload = json!({ "hook_event_name": "stop", "conversation_id": "c", "workspace_roots": [root] });
            assert_eq!(cursor.read(&payload).unwrap().cwd, PathBuf::from(cwd));
        }
    }
}
