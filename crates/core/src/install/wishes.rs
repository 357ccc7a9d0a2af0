//! Which edits a host's settings need, given what is in them already.

use serde_json::{Value, json};

use super::document::{Edit, Format, KeyPath, commands};
use super::{Launch, NAME, Target};

/// Edits that stand or fall together.
#[derive(Debug, Clone)]
pub struct Wish {
    /// For the user, as an order: "add ...".
    pub summary: String,
    pub edits: Vec<Edit>,
}

const NODE_SIDE_SERVERS: [&str; 4] =
    ["deliberation-codex", "deliberation-gemini", "deliberation-grok", "deliberation-openrouter"];
/// What Claude Code calls the plugin that `setup` installs.
pub const PLUGIN_FROM_SETUP: &str = "deliberation@skills-dir";
/// Where Claude Code and Codex say which plugins are on.
const PLUGIN_TABLES: [&str; 2] = ["enabledPlugins", "plugins"];

fn path<const N: usize>(keys: [&str; N]) -> KeyPath {
    keys.map(str::to_owned).into()
}

/// The program and its arguments.
pub fn command_line(entry: &Value) -> Vec<&str> {
    let parts = [&entry["command"], &entry["args"]].into_iter();
    parts
        .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice))
        .filter_map(Value::as_str)
        .collect()
}

fn is_node_server(name: &str, entry: &Value) -> bool {
    let line = command_line(entry);
    let is_its_script = |word: &&str| name == NAME && word.replace('\\', "/").ends_with("server/mcp/index.js");
    let is_its_package = |word: &&str| {
        let file = word.rsplit(['/', '\\']).next().unwrap_or_default();
        word.contains("antonbabenko/deliberation") || (file == "deliberation-mcp" && line.len() == 1)
    };
    NODE_SIDE_SERVERS.contains(&name) || line.iter().any(|word| is_its_script(word) || is_its_package(word))
}

/// The plugins of our name that are on, each with the path of its switch.
fn plugins(settings: &Value) -> Vec<(&str, KeyPath)> {
    let mut found = Vec::new();
    for table in PLUGIN_TABLES {
        for (id, state) in settings[table].as_object().into_iter().flatten() {
            let switch = if state.is_object() { path([table, id, "enabled"]) } else { path([table, id]) };
            let is_on = if state.is_object() { state["enabled"] != false } else { *state == true };
            found.extend((is_on && id.starts_with("deliberation@")).then_some((id.as_str(), switch)));
        }
    }
    found
}

fn is_node_plugin(id: &str) -> bool {
    id.contains("antonbabenko")
}

/// Our plugin, if the user has installed it from a marketplace.
pub fn own_plugin(settings: &Value) -> Option<&str> {
    plugins(settings).into_iter().map(|(id, _)| id).find(|id| !is_node_plugin(id) && *id != PLUGIN_FROM_SETUP)
}

impl Target {
    /// The names of the Node tool's servers and plugins that are on.
    pub fn node_entries<'a>(&self, settings: &'a Value) -> Vec<&'a str> {
        let plugins = plugins(settings).into_iter().map(|(id, _)| id).filter(|id| is_node_plugin(id));
        self.node_servers(settings).map(|(name, _)| name).chain(plugins).collect()
    }

    fn node_servers<'a>(&self, settings: &'a Value) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let servers = settings[self.servers].as_object().into_iter().flatten();
        let on = servers.map(|(name, entry)| (name.as_str(), entry)).filter(|(_, entry)| entry["enabled"] != false);
        on.filter(|(name, entry)| is_node_server(name, entry))
    }

    /// With `launch`, the Node server's entry of our name becomes ours. Its other entries go.
    pub fn replace_node(&self, settings: &Value, format: Format, launch: Option<&Launch>) -> Vec<Wish> {
        let servers = self.node_servers(settings).map(|(name, entry)| match (launch, format) {
            (Some(launch), _) if name == NAME => self.take_over(entry, launch),
            (_, Format::Toml) => Wish {
                summary: format!("turn off the Node tool's server `{name}`"),
                edits: vec![Edit::Set(path([self.servers, name, "enabled"]), json!(false))],
            },
            (_, Format::Json) => {
                let variables = entry["env"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
                let lost = match variables.collect::<Vec<_>>().join(", ") {
                    names if names.is_empty() => names,
                    names => format!(", and with it {names}, which you then need to export"),
                };
                let summary = format!("remove the Node tool's server `{name}`{lost}");
                Wish { summary, edits: vec![Edit::Remove(path([self.servers, name]))] }
            }
        });
        let plugins = plugins(settings).into_iter().filter(|(id, _)| is_node_plugin(id)).map(|(id, switch)| Wish {
            summary: format!("turn off the Node tool's plugin `{id}`"),
            edits: vec![Edit::Set(switch, json!(false))],
        });
        servers.chain(plugins).collect()
    }

    /// Field by field, so that the user's own variables and approvals stay where they are.
    fn take_over(&self, old: &Value, launch: &Launch) -> Wish {
        let mut edits = Vec::new();
        for (key, value) in self.server_entry(launch).as_object().into_iter().flatten() {
            let field = path([self.servers, NAME, key]);
            match (value, &old[key]) {
                (Value::Object(variables), Value::Object(own)) => {
                    let missing = variables.iter().filter(|(name, _)| !own.contains_key(*name));
                    let set = |(name, value): (&String, &Value)| {
                        Edit::Set(path([self.servers, NAME, key, name]), value.clone())
                    };
                    edits.extend(missing.map(set));
                }
                (Value::Array(names), Value::Array(own)) if key == "env_vars" => {
                    let all = own.iter().chain(names.iter().filter(|name| !own.contains(name)));
                    edits.push(Edit::Set(field, all.cloned().collect()));
                }
                _ => edits.push(Edit::Set(field, value.clone())),
            }
        }
        Wish { summary: format!("replace the Node tool's server with {}", self.describe(launch)), edits }
    }

    pub fn add_server(&self, launch: &Launch) -> Wish {
        Wish {
            summary: format!("add the server {}", self.describe(launch)),
            edits: vec![Edit::Set(path([self.servers, NAME]), self.server_entry(launch))],
        }
    }

    /// For the events that do not run our hook yet: with two, a turn would be checked twice.
    pub fn add_hooks(&self, settings: &Value, program: &str) -> Option<Wish> {
        let mut entries = self.hook_entries(program, "");
        entries.retain(|(event, _)| self.own_hooks(settings, event).is_empty());
        let command = commands(&entries.first()?.1).concat();
        let events: Vec<_> = entries.iter().map(|(event, _)| *event).collect();
        let summary = format!("run `{command}` at {}", events.join(", "));
        let version = self.hooks?.is_flat.then(|| Edit::Support(path(["version"]), json!(1), path(["hooks"])));
        let pushes = entries.into_iter().map(|(event, entry)| Edit::Push(path(["hooks", event]), entry));
        Some(Wish { summary, edits: version.into_iter().chain(pushes).collect() })
    }

    /// The command lines by which this event runs our hook.
    pub fn own_hooks<'a>(&self, settings: &'a Value, event: &str) -> Vec<&'a str> {
        let is_ours = |command: &&str| command.contains(NAME) && command.contains(&format!(" hook {}", self.name));
        commands(&settings["hooks"][event]).into_iter().filter(is_ours).collect()
    }

    fn describe(&self, launch: &Launch) -> String {
        let entry = self.server_entry(launch);
        let mut text = format!("`{}`", command_line(&entry).join(" "));
        text.extend(self.raise.map(|raise| format!(", with {} s for a call", raise.seconds)));
        if entry.get("env").or(entry.get("env_vars")).is_some() {
            text += &format!(", passing by name {}", launch.variables.join(", "));
        }
        text
    }
}
