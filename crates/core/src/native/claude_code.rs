//! The Claude Code plugin, and the marketplace that lists it.

use serde_json::{Value, json};

use super::other_hosts::{SUMMARY, manifest, servers};
use super::{Command, File, json_file, markdown_file};
use crate::council::messages::INSTALL;
use crate::council::plugin::VERSION;
use crate::experts::Expert;
use crate::install::{HOOK_SECONDS, NAME};

const FOLDER: &str = "plugin/claude-code";

macro_rules! assets {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../../../assets/hosts/claude/", $name, ".md")))),+]
    };
}

macro_rules! by_hand {
    ($($path:literal),+) => {
        [$(($path, include_str!(concat!("../../../../plugin/claude-code/", $path)))),+]
    };
}

const MOD: [(&str, &str); 3] = by_hand!["hooks/register.tsx", "hooks/band.tsx", "hooks/protocol.ts"];

/// Commands that ask no model.
const CHORES: [(&str, &str); 6] = assets!["analyze", "doctor", "grok-files", "help", "setup", "uninstall"];

/// When each skill applies. These are in every request's context, so they are shorter than the experts' own.
const TRIGGERS: [(&str, &str); 8] = [
    (NAME, "When and how to consult or delegate to other models"),
    ("architect", "Second opinion on a design or trade-off"),
    ("plan-reviewer", "Check a plan before it is carried out"),
    ("scope-analyst", "Find what a vague or large request leaves open"),
    ("code-reviewer", "Have other models look for bugs in code"),
    ("security-analyst", "Use when asked if code, a flow or a design is secure"),
    ("researcher", "Verify how a library or API really behaves"),
    ("debugger", "Find the cause of a bug that survived two fixes"),
];

pub fn files() -> Vec<File> {
    let owner = json!({ "name": NAME });
    let mut plugin = manifest();
    plugin["author"] = owner.clone();
    plugin["license"] = json!(env!("CARGO_PKG_LICENSE"));
    let mut files = vec![
        json_file(".claude-plugin/plugin.json", plugin),
        json_file(".mcp.json", json!({ "mcpServers": servers("claude") })),
        json_file("hooks/hooks.json", hooks()),
        (
            "hooks/program.ts".into(),
            format!("export const PROGRAM: string = \"{NAME}\"\nexport const VERSION: string = \"{VERSION}\"\n"),
        ),
    ];
    files.extend(MOD.map(|(path, text)| (path.into(), text.into())));
    files.extend(commands().map(|(name, text)| (format!("commands/{name}"), text)).chain(skills()));

    let listing = json!({ "name": NAME, "source": format!("./{FOLDER}"), "description": SUMMARY });
    let marketplace = json!({ "name": NAME, "description": SUMMARY, "owner": owner, "plugins": [listing] });
    let files = files.into_iter().map(|(path, text)| (format!("{FOLDER}/{path}"), text));
    files.chain([json_file(".claude-plugin/marketplace.json", marketplace)]).collect()
}

/// For the user's own `commands` folder, where they need no prefix. The other names are Claude Code's or too general.
pub fn aliases() -> Vec<File> {
    commands().filter(|(name, _)| ["ask-", "consensus", "analyze"].iter().any(|it| name.starts_with(it))).collect()
}

fn hooks() -> Value {
    // Without the program, the shell's complaint would follow every prompt and every answer.
    let command = format!("{NAME} hook claude --time-limit {HOOK_SECONDS} 2>/dev/null || true");
    let check = json!([{ "hooks": [{ "type": "command", "command": command, "timeout": HOOK_SECONDS }] }]);
    // The one line that the program cannot say itself. Claude Code remembers for 15 minutes that a server failed.
    let fix = format!(
        "{NAME}: the program is missing or too old. In its repository run `{INSTALL}`, restart, and reconnect in /mcp."
    );
    let command =
        format!("{NAME} hook claude --plugin {VERSION} 2>/dev/null || echo '{}'", json!({ "systemMessage": fix }));
    let greet = json!([{ "matcher": "startup|resume", "hooks": [{ "type": "command", "command": command }] }]);
    json!({ "modules": ["./register.tsx"], "hooks": { "SessionStart": greet, "UserPromptSubmit": check, "Stop": check } })
}

/// Only the user starts these, which also keeps their descriptions out of the model's context.
fn commands() -> impl Iterator<Item = File> {
    let asking = Command::all()
        .map(|command| (command.name.replace("second-", ""), command.about("$ARGUMENTS"), command.description));
    let chores = CHORES.into_iter().map(|(name, markdown)| {
        let Expert { name, description, persona, .. } = Expert::parse(name, markdown);
        (name, format!("{}\n\n$ARGUMENTS", persona.trim_end()), description)
    });
    asking.chain(chores).map(|(name, body, description)| {
        markdown_file(
            format!("{name}.md"),
            json!({ "description": description, "disable-model-invocation": true }),
            &body,
        )
    })
}

fn skills() -> impl Iterator<Item = File> {
    let mut guidance = Command::guidance();
    guidance.steps += concat!("\n\n", include_str!("../../../../assets/hosts/implementing.md"));
    [guidance].into_iter().chain(Command::experts()).map(|Command { name, description, steps }| {
        let trigger = TRIGGERS.iter().find(|(skill, _)| *skill == name).map_or(&*description, |(_, trigger)| trigger);
        markdown_file(format!("skills/{name}/SKILL.md"), json!({ "name": name, "description": trigger }), &steps)
    })
}
