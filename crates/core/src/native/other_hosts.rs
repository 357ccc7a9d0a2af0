//! The native files of every host but Claude Code.

use serde_json::{Value, json};

use super::{Command, File, json_file, markdown_file};
use crate::install::{HOOK_SECONDS, Launch, NAME, Target, key_variables};

pub(super) const SUMMARY: &str =
    "Second opinions from other models: ask a panel, argue a plan to consensus, review a change.";

pub(super) fn manifest() -> Value {
    json!({ "name": NAME, "version": env!("CARGO_PKG_VERSION"), "description": SUMMARY })
}

pub(super) fn servers(host: &str) -> Value {
    let launch = Launch { program: NAME.into(), variables: key_variables().collect() };
    json!({ NAME: Target::named(host).map(|target| target.server_entry(&launch)) })
}

/// The hook cannot find a plugin's file to read its limit there, so it is told.
fn hooks(host: &str) -> Value {
    let options = format!(" --time-limit {HOOK_SECONDS}");
    let entries = Target::named(host).into_iter().flat_map(|target| target.hook_entries(NAME, &options));
    json!({ "hooks": entries.map(|(event, entry)| (event, json!([entry]))).collect::<Value>() })
}

pub fn codex() -> Vec<File> {
    let mut plugin = manifest();
    plugin["skills"] = json!("./skills/");
    plugin["mcpServers"] = json!("./.mcp.json");
    plugin["hooks"] = json!("./hooks.json");
    let listing = json!({ "name": NAME, "source": { "source": "local", "path": "./plugin/codex" } });
    let mut files = vec![
        json_file(".agents/plugins/marketplace.json", json!({ "name": NAME, "plugins": [listing] })),
        json_file("plugin/codex/.codex-plugin/plugin.json", plugin),
        json_file("plugin/codex/.mcp.json", json!({ "mcpServers": servers("codex") })),
        json_file("plugin/codex/hooks.json", hooks("codex")),
    ];
    let skills = [Command::guidance()].into_iter().chain(Command::for_the_panel()).chain(Command::experts());
    files.extend(skills.map(|Command { name, description, steps }| {
        let path = format!("plugin/codex/skills/{name}/SKILL.md");
        markdown_file(path, json!({ "name": name, "description": description }), &steps)
    }));
    files
}

pub fn cursor() -> Vec<File> {
    let Command { description, steps, .. } = Command::guidance();
    let fields = json!({ "description": description, "alwaysApply": false });
    let mut files = vec![
        json_file("plugin/cursor/.cursor-plugin/plugin.json", manifest()),
        markdown_file("plugin/cursor/rules/deliberation.mdc", fields, &steps),
    ];
    files.extend(Command::for_the_panel().map(|Command { name, description, steps }| {
        let path = format!("plugin/cursor/commands/{name}.md");
        markdown_file(path, json!({ "name": name, "description": description }), &steps)
    }));
    files
}

/// Its commands are the server's MCP prompts.
pub fn gemini() -> Vec<File> {
    let mut extension = manifest();
    extension["contextFileName"] = json!("GEMINI.md");
    extension["mcpServers"] = servers("gemini");
    vec![
        json_file("plugin/gemini/gemini-extension.json", extension),
        json_file("plugin/gemini/hooks/hooks.json", hooks("gemini")),
        ("plugin/gemini/GEMINI.md".into(), Command::guidance().steps + "\n"),
    ]
}

pub fn kiro() -> Vec<File> {
    let keywords = ["second opinion", "deliberation", "consensus", "fresh eyes", "security review", "plan review"];
    let fields = json!({ "name": NAME, "displayName": "Deliberation", "description": SUMMARY, "keywords": keywords });
    let mut power = Command::guidance().steps + "\n\n# When to load steering files\n\n";
    let mut files = vec![json_file("plugin/kiro/mcp.json", json!({ "mcpServers": servers("kiro") }))];
    for Command { name, description, steps } in Command::for_the_panel() {
        power += &format!("- {description}: `{name}.md`\n");
        files.push((format!("plugin/kiro/steering/{name}.md"), steps + "\n"));
    }
    files.push(markdown_file("plugin/kiro/POWER.md", fields, &power));
    files
}

pub fn opencode() -> Vec<File> {
    let commands = Command::all().map(|command| {
        let path = format!("plugin/opencode/commands/{}.md", command.name);
        markdown_file(path, json!({ "description": command.description }), &command.about("$ARGUMENTS"))
    });
    let agents = Command::experts().map(|Command { name, description, steps }| {
        let advises = json!({ "edit": "deny", "bash": "deny" });
        let fields = json!({ "description": description, "mode": "subagent", "permission": advises });
        markdown_file(format!("plugin/opencode/agents/{name}.md"), fields, &steps)
    });
    let council = include_str!("../../../../assets/hosts/opencode-council.ts");
    commands.chain(agents).chain([("plugin/opencode/plugins/deliberation.ts".into(), council.into())]).collect()
}
