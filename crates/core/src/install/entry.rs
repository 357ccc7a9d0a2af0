//! Our server and hooks, as each host spells them.

use base64::Engine;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::VariantArray;

use super::NAME;
use super::targets::{Link, Passing, Shape, Target};
use crate::vendors::Vendor;

/// The council's usual five minutes, and time to answer after them.
pub const HOOK_SECONDS: u32 = 330;

/// Goes before the name of a variable that is [`Passing::Relayed`].
pub const RELAY_PREFIX: &str = "DELIBERATION_RELAYED_";

/// How a host is to start us.
pub struct Launch {
    pub program: String,
    /// Names only. No value is ever written.
    pub variables: Vec<String>,
}

/// Each vendor's key, with the variable that says where that key belongs.
pub fn key_variables() -> impl Iterator<Item = String> {
    let apis = Vendor::VARIANTS.iter().filter_map(|vendor| vendor.api());
    apis.flat_map(|api| [api.key_variable, api.base_variable]).flatten().map(str::to_owned)
}

impl Target {
    pub fn server_entry(&self, Launch { program, variables }: &Launch) -> Value {
        let mut arguments = vec!["mcp".to_owned()];
        arguments.extend(self.raise.iter().flat_map(|raise| ["--time-limit".to_owned(), raise.seconds.to_string()]));
        let mut entry = match self.shape {
            Shape::Plain => json!({ "command": program, "args": arguments }),
            Shape::Typed => json!({ "type": "stdio", "command": program, "args": arguments }),
            Shape::Local => json!({ "type": "local", "command": ([vec![program.clone()], arguments].concat()) }),
        };
        match self.passing {
            Passing::List => entry["env_vars"] = json!(variables),
            Passing::Reference(open, close) => {
                entry["env"] = variables.iter().map(|name| (name, format!("{open}{name}{close}"))).collect();
            }
            Passing::Relayed => {
                let relayed = |name| (format!("{RELAY_PREFIX}{name}"), format!("${{env:{name}}}"));
                entry["env"] = variables.iter().map(relayed).collect();
            }
            Passing::Inherited | Passing::Impossible => {}
        }
        if let Some(raise) = self.raise {
            entry[raise.key] = json!(raise.seconds * raise.units_per_second);
        }
        entry
    }

    /// Each event, and what joins its list. `options` follow the host's name on the command line.
    pub fn hook_entries(&self, program: &str, options: &str) -> Vec<(&'static str, Value)> {
        let Some(hooks) = self.hooks else { return Vec::new() };
        let command = format!("{} hook {}{options}", shell_word(program), self.name);
        let timeout = HOOK_SECONDS * hooks.units_per_second;
        let entry = match hooks.is_flat {
            true => json!({ "command": command, "timeout": timeout }),
            false => json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }),
        };
        hooks.events.iter().map(|event| (*event, entry.clone())).collect()
    }

    pub fn install_link(&self, launch: &Launch) -> Option<String> {
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let mut entry = self.server_entry(launch);
        Some(match self.link? {
            Link::Cursor => {
                let config = encode(&base64::prelude::BASE64_STANDARD.encode(entry.to_string()));
                format!("cursor://anysphere.cursor-deeplink/mcp/install?name={NAME}&config={config}")
            }
            Link::VsCode => {
                entry["name"] = json!(NAME);
                format!("vscode:mcp/install?{}", encode(&entry.to_string()))
            }
            Link::Kiro => format!("https://kiro.dev/launch/mcp/add?name={NAME}&config={}", encode(&entry.to_string())),
        })
    }
}

/// Hosts run a hook's command in a shell.
pub(crate) fn shell_word(path: &str) -> String {
    match is_plain(path) {
        _ if cfg!(windows) => windows_word(path),
        true => path.into(),
        false => format!("'{}'", path.replace('\'', r"'\''")),
    }
}

fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c))
}

/// The shell may be PowerShell, cmd or Git Bash. To PowerShell a line that starts with a quote is a string and runs
/// nothing, so only the names inside the path are quoted.
fn windows_word(path: &str) -> String {
    let quoted = |name: &str| match name.contains(['$', '`']) {
        _ if is_plain(name) => name.to_owned(),
        true => format!("'{name}'"),
        false => format!("\"{name}\""),
    };
    path.split(['/', '\\']).map(quoted).collect::<Vec<_>>().join("/")
}

/// The program that a hook's command starts, where no shell is needed to tell.
pub fn hook_program(command: &str) -> Option<String> {
    let (word, _) = command.rsplit_once(" hook ")?;
    let program = if cfg!(windows) { word.replace('"', "") } else { word.trim_matches('\'').replace(r"'\''", "'") };
    (shell_word(&program) == word).then_some(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_never_starts_with_a_quote() {
        assert_eq!(windows_word(r"C:\bin\deliberation.exe"), "C:/bin/deliberation.exe");
        assert_eq!(windows_word(r"C:\Users\Jo O'Neil\a$b\d.exe"), r#"C:/Users/"Jo O'Neil"/'a$b'/d.exe"#);
    }
}
