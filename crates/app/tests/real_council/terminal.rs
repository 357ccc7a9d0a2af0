//! A real host's interactive interface in tmux, with our hooks installed.

use std::fs;
use std::time::{Duration, Instant};

use deliberation_testkit::{Home, PATIENCE, Value, json, run};

use crate::cli::{Cli, KEY};

/// Its command, and what shows once it takes a prompt.
const CLAUDE: (&str, &str) = ("claude --permission-mode default --allowedTools Bash Write", "for shortcuts");

pub struct Terminal<'a>(&'a Home);

impl<'a> Terminal<'a> {
    /// With the hooks installed by hand.
    pub fn open(host: Cli, home: &'a Home) -> Self {
        let command = format!("{} hook {}", env!("CARGO_BIN_EXE_deliberation"), host.name());
        let hook = json!([{ "hooks": [{ "type": "command", "command": command }] }]);
        let usual = json!({ "hooks": { "UserPromptSubmit": hook, "Stop": hook } });
        let (file, hooks) = match host {
            Cli::Claude => (".claude/settings.json", usual),
            Cli::Codex => (".codex/hooks.json", usual),
            _ => (".gemini/settings.json", json!({ "hooks": { "BeforeAgent": hook, "AfterAgent": hook } })),
        };
        Self(home).add(file, hooks);
        Self::as_set_up(host, home)
    }

    /// Returns once the host takes a prompt.
    pub fn as_set_up(host: Cli, home: &'a Home) -> Self {
        let (project, terminal) = (home.project.to_str().unwrap(), Self(home));
        let (start, ready) = match host {
            Cli::Claude => {
                terminal.welcome_claude();
                CLAUDE
            }
            Cli::Codex => {
                let config = home.home.join(".codex/config.toml");
                let own = fs::read_to_string(&config).unwrap();
                home.write(
                    &config,
                    format!(
                        "check_for_update_on_startup = false\n{own}\n[projects.'{project}']\ntrust_level = 'trusted'\n"
                    ),
                );
                // Its own sandbox keeps an agent from committing, and a model that it knows brings an offer of a newer.
                ("codex --no-daemon -m scripted -s danger-full-access -a never", "Hooks need review")
            }
            Cli::OpenCode => ("OPENCODE_DISABLE_AUTOUPDATE=1 opencode", "Ask anything"),
            Cli::Gemini => {
                terminal.add(
                    ".gemini/settings.json",
                    json!({
                        "security": { "auth": { "selectedType": "gemini-api-key" } },
                        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                    }),
                );
                terminal.add(".gemini/trustedFolders.json", json!({ project: "TRUST_FOLDER" }));
                ("gemini --yolo", "Type your message")
            }
        };
        terminal.start((start, ready), "150");
        if host == Cli::Codex {
            terminal.press_until("2", |screen| screen.contains("› 2. Trust all"));
            terminal.press_until("Enter", |screen| !screen.contains(ready));
        }
        terminal
    }

    /// Claude Code, with these hooks in place of ours.
    pub fn with_hooks(home: &'a Home, hooks: Value, columns: &str) -> Self {
        let terminal = Self(home);
        terminal.add(".claude/settings.json", json!({ "hooks": hooks }));
        terminal.welcome_claude();
        terminal.start(CLAUDE, columns);
        terminal
    }

    fn welcome_claude(&self) {
        let project = self.0.project.to_str().unwrap();
        self.add(
            ".claude.json",
            json!({
                "hasCompletedOnboarding": true,
                "customApiKeyResponses": { "approved": [KEY] },
                "projects": { project: { "hasTrustDialogAccepted": true } },
            }),
        );
    }

    fn start(&self, (command, ready): (&str, &str), columns: &str) {
        let variables = "env CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1 LANG=C.UTF-8";
        self.tmux(&["new-session", "-d", "-x", columns, "-y", "100", &format!("exec {variables} {command}")]);
        self.wait_for(ready);
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"])
    }

    /// One at a time, or they would be taken for a paste.
    pub fn keys(&self, keys: &[&str]) {
        for key in keys {
            self.tmux(&["send-keys", key]);
            std::thread::sleep(Duration::from_millis(300));
        }
    }

    #[track_caller]
    pub fn wait_until(&self, holds: impl Fn(&str) -> bool) {
        if let Err(screen) = self.wait(PATIENCE, holds) {
            panic!(
                "the wait ran out:
{}",
                screen.trim_end()
            );
        }
    }

    fn add(&self, file: &str, settings: Value) {
        let path = self.0.home.join(file);
        let mut all = fs::read(&path).map_or(json!({}), |bytes| serde_json::from_slice(&bytes).unwrap());
        all.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        self.0.write(path, all.to_string());
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.0.program("tmux");
        run(tmux.env("SHELL", "/bin/bash").args(["-u", "-S"]).arg(self.0.tmp.join("tmux")).args(arguments), "").stdout
    }

    fn wait(&self, patience: Duration, holds: impl Fn(&str) -> bool) -> Result<(), String> {
        let start = Instant::now();
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return Ok(());
            }
            if start.elapsed() > patience {
                return Err(screen);
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        if let Err(screen) = self.wait(PATIENCE, |screen| screen.contains(text)) {
            panic!("`{text}` never showed:\n{}", screen.trim_end());
        }
    }

    /// A host that is still starting drops keys.
    fn press_until(&self, key: &str, holds: impl Fn(&str) -> bool) {
        let mut attempts = (0..20).map(|_| {
            self.tmux(&["send-keys", key]);
            self.wait(Duration::from_secs(3), &holds)
        });
        assert!(attempts.any(|attempt| attempt.is_ok()), "{}", self.tmux(&["capture-pane", "-p"]));
    }

    pub fn say(&self, text: &str) {
        self.press_until(text, |screen| screen.contains(text));
        // Enter straight after other keys is taken for part of a paste.
        std::thread::sleep(Duration::from_secs(1));
        self.tmux(&["send-keys", "Enter"]);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
