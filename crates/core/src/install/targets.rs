//! The hosts, as rows. `docs/hosts.md` says which were run and which follow their makers' docs.

use std::time::Duration;

use self::Base::{Apps, Config, Folder, Home, Variable, Xdg};

/// What a path starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Home,
    /// `$XDG_CONFIG_HOME` or `~/.config`, on every system.
    Xdg,
    /// The same, but `%APPDATA%` on Windows.
    Config,
    /// As `Config`, but `~/Library/Application Support` on macOS.
    Apps,
    Variable(&'static str),
    /// The host's own folder.
    Folder,
}

/// Of several places, a variable that is set wins, then the first that exists, then the first.
pub type Place = (Base, &'static str);

/// How the server gets the user's variables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Inherited,
    /// By their names in `env_vars`.
    List,
    /// By references in `env`: a name between these two marks.
    Reference(&'static str, &'static str),
    /// By `${env:NAME}` references under other names, which we change back. Cline's extension expands a reference and
    /// passes nothing else, while its CLI reads the same file, passes everything, and lays the bare reference on top.
    Relayed,
    /// Only by value, which we never write.
    Impossible,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Plain,
    /// With `"type": "stdio"`.
    Typed,
    /// OpenCode's, with the program and its arguments in one list.
    Local,
}

/// The setting that lifts a host's limit on a call.
#[derive(Debug, Clone, Copy)]
pub struct Raise {
    pub key: &'static str,
    pub seconds: u32,
    pub units_per_second: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Hooks {
    /// In the host's folder.
    pub file: &'static str,
    /// The last is the end of a turn.
    pub events: &'static [&'static str],
    pub units_per_second: u32,
    /// Cursor's form: no groups, and a `version` beside the hooks.
    pub is_flat: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Link {
    Cursor,
    VsCode,
    Kiro,
}

#[derive(Debug)]
pub struct Target {
    pub name: &'static str,
    pub title: &'static str,
    /// The host is present if this is on `PATH`, or if its folder exists.
    pub program: Option<&'static str>,
    pub folder: &'static [Place],
    /// The file that lists its servers, and the key that they are under.
    pub settings: &'static [Place],
    pub servers: &'static str,
    pub(super) shape: Shape,
    pub passing: Passing,
    /// How its name starts in an MCP handshake.
    client: Option<&'static str>,
    call_seconds: Option<u32>,
    progress_restarts_limit: bool,
    pub raise: Option<Raise>,
    pub hooks: Option<Hooks>,
    /// Native files to install: where they are in the repository, and where they go in the host's folder.
    pub bundle: Option<(&'static str, &'static str)>,
    /// They are a whole plugin, which brings the server and the hooks.
    pub bundle_is_plugin: bool,
    pub(super) link: Option<Link>,
    /// It skips hooks until the user has trusted them.
    pub wants_trust: bool,
    /// What only the user can do.
    pub last_step: &'static str,
}

/// The MCP SDKs' own default, which most hosts keep.
const USUAL_CALL_SECONDS: u32 = 60;
/// Above the longest consensus under default settings.
const RAISED: Raise = Raise { key: "timeout", seconds: 1800, units_per_second: 1 };
const RAISED_IN_MS: Raise = Raise { units_per_second: 1000, ..RAISED };
const BY_ENV: Passing = Passing::Reference("${env:", "}");
const HOOKS: Hooks =
    Hooks { file: "hooks.json", events: &["UserPromptSubmit", "Stop"], units_per_second: 1, is_flat: false };

const USUAL: Target = Target {
    name: "",
    title: "",
    program: None,
    folder: &[],
    settings: &[(Folder, "mcp.json")],
    servers: "mcpServers",
    shape: Shape::Plain,
    passing: Passing::Inherited,
    client: None,
    call_seconds: Some(USUAL_CALL_SECONDS),
    progress_restarts_limit: false,
    raise: None,
    hooks: None,
    bundle: None,
    bundle_is_plugin: false,
    link: None,
    wants_trust: false,
    last_step: "Restart it.",
};

pub static TARGETS: [Target; 11] = [
    Target {
        name: "claude",
        title: "Claude Code",
        program: Some("claude"),
        folder: &[(Variable("CLAUDE_CONFIG_DIR"), ""), (Home, ".claude")],
        settings: &[(Variable("CLAUDE_CONFIG_DIR"), ".claude.json"), (Home, ".claude.json")],
        shape: Shape::Typed,
        client: Some("claude-code"),
        // It moves a long call to the background, and delivers the result when it comes.
        call_seconds: None,
        hooks: Some(Hooks { file: "settings.json", ..HOOKS }),
        // It loads a plugin from there with no marketplace, and no entry in any file.
        bundle: Some(("plugin/claude-code/", "skills/deliberation")),
        bundle_is_plugin: true,
        ..USUAL
    },
    Target {
        name: "claude-desktop",
        title: "Claude Desktop",
        folder: &[(Apps, "Claude")],
        settings: &[(Folder, "claude_desktop_config.json")],
        passing: Passing::Impossible,
        last_step: "Restart it. It passes on no variables, so give API seats an `apiKeyCommand` in the config.",
        ..USUAL
    },
    Target {
        name: "codex",
        title: "Codex",
        program: Some("codex"),
        folder: &[(Variable("CODEX_HOME"), ""), (Home, ".codex")],
        settings: &[(Folder, "config.toml")],
        servers: "mcp_servers",
        passing: Passing::List,
        client: Some("codex"),
        call_seconds: Some(300),
        raise: Some(Raise { key: "tool_timeout_sec", ..RAISED }),
        hooks: Some(HOOKS),
        bundle: Some(("plugin/codex/skills/", "skills")),
        wants_trust: true,
        last_step: "Start `codex` and trust the hooks under \"Hooks need review\"; until then it skips them silently.",
        ..USUAL
    },
    Target {
        name: "gemini",
        title: "Gemini CLI",
        program: Some("gemini"),
        folder: &[(Variable("GEMINI_CLI_HOME"), ".gemini"), (Home, ".gemini")],
        settings: &[(Folder, "settings.json")],
        passing: Passing::Reference("${", "}"),
        client: Some("gemini-cli"),
        call_seconds: Some(600),
        raise: Some(RAISED_IN_MS),
        hooks: Some(Hooks {
            file: "settings.json",
            events: &["BeforeAgent", "AfterAgent"],
            units_per_second: 1000,
            ..HOOKS
        }),
        last_step: "Restart it. It starts servers only in folders that you have trusted.",
        ..USUAL
    },
    Target {
        name: "opencode",
        title: "OpenCode",
        program: Some("opencode"),
        folder: &[(Xdg, "opencode")],
        settings: &[(Folder, "opencode.json"), (Folder, "opencode.jsonc")],
        servers: "mcp",
        shape: Shape::Local,
        client: Some("opencode"),
        progress_restarts_limit: true,
        raise: Some(RAISED_IN_MS),
        bundle: Some(("plugin/opencode/", "")),
        last_step: "Restart it while online: with any plugin installed, it waits to fetch a package of its own.",
        ..USUAL
    },
    Target {
        name: "cursor",
        title: "Cursor",
        program: Some("cursor"),
        folder: &[(Home, ".cursor")],
        shape: Shape::Typed,
        passing: BY_ENV,
        hooks: Some(Hooks {
            events: &["beforeSubmitPrompt", "afterShellExecution", "afterAgentResponse", "stop"],
            is_flat: true,
            ..HOOKS
        }),
        bundle: Some(("plugin/cursor/", "plugins/local/deliberation")),
        link: Some(Link::Cursor),
        ..USUAL
    },
    Target {
        name: "vscode",
        title: "VS Code",
        program: Some("code"),
        folder: &[(Apps, "Code/User")],
        servers: "servers",
        shape: Shape::Typed,
        link: Some(Link::VsCode),
        last_step: "Trust the server when it first starts. Profiles other than the default one need the link below.",
        ..USUAL
    },
    Target {
        name: "windsurf",
        title: "Windsurf",
        program: Some("windsurf"),
        folder: &[(Config, "devin"), (Home, ".codeium/windsurf")],
        settings: &[(Folder, "mcp_config.json")],
        passing: BY_ENV,
        ..USUAL
    },
    Target {
        name: "zed",
        title: "Zed",
        program: Some("zed"),
        // On macOS it ignores `XDG_CONFIG_HOME`.
        folder: &[(Config, "zed"), (Home, ".config/zed")],
        settings: &[(Folder, "settings.json")],
        servers: "context_servers",
        raise: Some(Raise { seconds: 600, ..RAISED }),
        ..USUAL
    },
    Target {
        name: "cline",
        title: "Cline",
        program: Some("cline"),
        folder: &[
            (Variable("CLINE_DATA_DIR"), ""),
            (Variable("CLINE_DIR"), "data"),
            (Home, ".cline/data"),
            (Apps, "Code/User/globalStorage/saoudrizwan.claude-dev"),
        ],
        settings: &[(Variable("CLINE_MCP_SETTINGS_PATH"), ""), (Folder, "settings/cline_mcp_settings.json")],
        passing: Passing::Relayed,
        raise: Some(RAISED),
        ..USUAL
    },
    Target {
        name: "kiro",
        title: "Kiro",
        program: Some("kiro"),
        folder: &[(Home, ".kiro")],
        settings: &[(Folder, "settings/mcp.json")],
        passing: Passing::Reference("${", "}"),
        link: Some(Link::Kiro),
        last_step: "Approve the variables when it asks, or under \"Mcp Approved Env Vars\" in its settings.",
        ..USUAL
    },
];

impl Target {
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }

    pub fn stop_event(&self) -> &'static str {
        self.hooks.and_then(|hooks| hooks.events.last().copied()).unwrap_or_default()
    }

    /// How long this MCP client waits for a call under its default settings. `None` is for ever.
    pub fn call_limit(client: &str, takes_progress: bool) -> Option<Duration> {
        let is_client = |target: &&Self| target.client.is_some_and(|start| client.starts_with(start));
        let target = TARGETS.iter().find(is_client).unwrap_or(&USUAL);
        let seconds = target.call_seconds.filter(|_| !(takes_progress && target.progress_restarts_limit));
        seconds.map(|seconds| Duration::from_secs(seconds.into()))
    }
}
