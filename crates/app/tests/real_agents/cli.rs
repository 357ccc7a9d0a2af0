//! How each real CLI is set up, and how a model calls its tools.

use std::path::Path;

use deliberation_testkit::{Home, ModelApi, Reply, Value, json, stand_in};

pub const KEY: &str = "dummy-key-for-tests";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cli {
    Codex,
    Claude,
    Gemini,
    OpenCode,
}

use Cli::{Claude, Codex, Gemini, OpenCode};

impl Cli {
    /// The program's and the seat's.
    pub fn name(self) -> &'static str {
        ["codex", "claude", "gemini", "opencode"][self as usize]
    }

    pub fn model(self) -> &'static str {
        ["gpt-5.5", "claude-opus-5-6", "gemini-2.5-pro", "claude-sonnet-4-5"][self as usize]
    }

    /// A user who has installed the CLI, and has a repository.
    pub fn home(self) -> Home {
        let home = Home::new(env!("CARGO_BIN_EXE_deliberation")).with_git().env("OPENCODE_DISABLE_MODELS_FETCH", "1");
        home.link_real_program(self.name());
        home.link_real_program("node");
        home.config(json!({ "providers": { self.name(): {} } }));
        home
    }

    /// Points the CLI's own settings at `api`, and exports its key. `more` is added to those settings.
    pub fn point_at(self, home: Home, api: &ModelApi, more: &str) -> Home {
        let (url, model) = (api.url(), self.model());
        let (file, settings, key) = match self {
            Codex => (
                ".codex/config.toml",
                format!(
                    "model = '{model}'\nmodel_provider = 'own'\n{more}\n\
                     [model_providers.own]\nname = 'Own'\nbase_url = '{url}/v1'\nenv_key = 'OWN_PASS'\nrequest_max_retries = 0\nstream_max_retries = 0"
                ),
                "OWN_PASS",
            ),
            Claude => (
                ".claude/settings.json",
                format!(r#"{{ {more} "model": "{model}", "env": {{ "ANTHROPIC_BASE_URL": "{url}" }} }}"#),
                "ANTHROPIC_API_KEY",
            ),
            Gemini => {
                home.write(home.home.join(".gemini/.env"), format!("GOOGLE_GEMINI_BASE_URL=\"{url}\"\r\n"));
                (".gemini/settings.json", format!(r#"{{ {more} "model": {{ "name": "{model}" }} }}"#), "GEMINI_API_KEY")
            }
            OpenCode => {
                let provider = json!({ "anthropic": { "options": { "baseURL": api.base() } } });
                let settings = format!(r#"{{ {more} "model": "anthropic/{model}", "provider": {provider} }}"#);
                (".config/opencode/opencode.json", settings, "ANTHROPIC_API_KEY")
            }
        };
        home.write(home.home.join(file), settings);
        home.env(key, KEY)
    }

    #[track_caller]
    pub fn ask(self, home: &Home, prompt: &str, options: &[&str]) -> Value {
        stand_in::ask(home, self.name(), prompt, options)
    }

    pub fn read(self, path: &Path) -> Reply {
        match self {
            Codex => self.shell(&format!("cat '{}'", path.display())),
            Claude => Reply::tool("Read", json!({ "file_path": path })),
            Gemini => Reply::tool("read_file", json!({ "file_path": path })),
            OpenCode => Reply::tool("read", json!({ "filePath": path })),
        }
    }

    pub fn search(self, pattern: &str, folder: &Path) -> Reply {
        match self {
            Codex => self.shell(&format!("rg -uuuL {pattern} '{}'", folder.display())),
            Claude => Reply::tool(
                "Grep",
                json!({ "pattern": pattern, "path": folder, "glob": "*", "output_mode": "content" }),
            ),
            Gemini => Reply::tool("grep_search", json!({ "pattern": pattern, "dir_path": folder, "no_ignore": true })),
            OpenCode => Reply::tool("grep", json!({ "pattern": pattern, "path": folder, "include": "*" })),
        }
    }

    pub fn write(self, path: &Path) -> Reply {
        match self {
            Codex => Reply::tool(
                "apply_patch",
                format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\n", path.display()),
            ),
            Claude => Reply::tool("Write", json!({ "file_path": path, "content": "x" })),
            Gemini => Reply::tool("write_file", json!({ "file_path": path, "content": "x" })),
            OpenCode => Reply::tool("write", json!({ "filePath": path, "content": "x" })),
        }
    }

    pub fn shell(self, command: &str) -> Reply {
        match self {
            Codex => Reply::tool("exec_command", json!({ "cmd": command })),
            Claude => Reply::tool("Bash", json!({ "command": command })),
            Gemini => Reply::tool("run_shell_command", json!({ "command": command })),
            OpenCode => Reply::tool("bash", json!({ "command": command, "description": "Run it" })),
        }
    }
}

/// Everything that reached the model.
pub fn sent(api: &ModelApi) -> String {
    api.requests().iter().map(|request| request.all_text()).collect()
}
