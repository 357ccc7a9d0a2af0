//! OpenAI's Codex CLI, in its own sandbox.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind, Phase};
use deliberation_core::seat::{KeySource, Seat};
use serde_json::{Map, Value, json};

use super::adapter::{Adapter, Agent, Guard, Launch, Login, Profile};
use super::reply::Reply;
use super::settings::{self, text};
use super::trouble::Trouble;
use super::{confinement, variables};

const FLAGS: &str = "exec --json --skip-git-repo-check --ignore-user-config --ignore-rules \
    --disable hooks --disable plugins --disable apps --disable unbounded_connection_retries";
/// The user's settings that say where requests go and on which login.
const PASSED_ON: &[&str] = &[
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];
/// Codex's commands run its helpers from its home folder, so only these parts of it are hidden.
const PRIVATE: &[&str] =
    &["auth.json", ".credentials.json", ".env", "config.toml", "history.jsonl", "sessions", "shell_snapshots"];
const KEY_VARIABLE: &str = "CODEX_API_KEY";

struct Codex {
    home: PathBuf,
    config: Map<String, Value>,
    /// What the provider's settings name or hold. Values go by variable, since anyone can read arguments.
    secrets: Vec<(String, String)>,
}

pub fn agent(environment: &Environment, seat: &Seat, program: PathBuf) -> Result<Agent, Failure> {
    let home = settings::folder(environment, "CODEX_HOME", ".codex");
    let file = settings::read(&home.join("config.toml"))?;
    let chosen = &file["profiles"][file["profile"].as_str().unwrap_or_default()];
    let setting = |name: &str| chosen.get(name).unwrap_or(&file[name]);

    let mut profile = Profile::new("Codex", program, seat, environment);
    profile.model = profile.model.or(text(setting("model")));
    profile.effort = text(setting("model_reasoning_effort")).and_then(|effort| effort.parse().ok());
    profile.sign_in = "Run `codex login`, or set OPENAI_API_KEY.";
    profile.retried = &[FailureKind::Upstream, FailureKind::Network, FailureKind::Timeout];
    profile.guard = Guard::Own;
    profile.hidden = PRIVATE.iter().map(|name| home.join(name)).collect();
    profile.readable = vec![home.clone()];

    let mut codex = Codex { home, config: Map::new(), secrets: Vec::new() };
    if let Some(base) = &profile.endpoint {
        // A provider of our own is sent no stored login.
        codex.config.insert("model_provider".into(), "deliberation".into());
        codex.add_provider(
            "deliberation",
            json!({ "name": "deliberation", "base_url": base }),
            &mut profile,
            environment,
        );
    } else {
        let passed = PASSED_ON
            .iter()
            .filter_map(|name| Some(((*name).into(), Some(setting(name).clone()).filter(|value| !value.is_null())?)));
        codex.config.extend(passed);
        let name = text(setting("model_provider")).unwrap_or("openai".into());
        let provider = &file["model_providers"][&name];
        profile.endpoint =
            text(&provider["base_url"]).or(text(setting("openai_base_url")).filter(|_| name == "openai"));
        if provider.is_object() {
            codex.add_provider(&name, provider.clone(), &mut profile, environment);
        }
        if name == "openai" || provider["requires_openai_auth"] == true {
            codex.choose_login(&mut profile, environment)?;
        } else if profile.login == Login::Missing {
            profile.login = Login::Other("its provider's own login");
        }
        if name.starts_with("amazon-bedrock") {
            let aws = variables::matching(environment, variables::AWS);
            codex
                .secrets
                .extend(aws.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))));
        }
    }
    Ok(Agent { profile, adapter: Box::new(codex) })
}

impl Codex {
    fn add_provider(&mut self, name: &str, mut provider: Value, profile: &mut Profile, environment: &Environment) {
        let mut take =
            |field: &str| provider.as_object_mut().and_then(|fields| fields.remove(field)).unwrap_or_default();
        let (variable, token, headers) = (take("env_key"), take("experimental_bearer_token"), take("http_headers"));
        match (&profile.key, text(&variable), text(&token)) {
            (KeySource::None, Some(name), _) => {
                profile.use_key(&name.clone(), KeySource::Variable { name, required: true })
            }
            (KeySource::None, None, Some(token)) => {
                profile.login = Login::Key("the key in config.toml".into());
                self.secrets.push((KEY_VARIABLE.into(), token));
            }
            _ => {}
        }
        if matches!(profile.login, Login::Key(_)) {
            provider["env_key"] = KEY_VARIABLE.into();
        }
        let named =
            provider["env_http_headers"].as_object().into_iter().flatten().filter_map(|(_, name)| name.as_str());
        self.secrets.extend(named.filter_map(|name| Some((name.into(), environment.get(name)?.into()))));
        for (index, (header, value)) in headers.as_object().into_iter().flatten().enumerate() {
            let variable = format!("CODEX_HEADER_{index}");
            provider["env_http_headers"][header] = variable.clone().into();
            self.secrets.extend(text(value).map(|value| (variable, value)));
        }
        self.config.insert("model_providers".into(), json!({ name: provider }));
    }

    fn choose_login(&mut self, profile: &mut Profile, environment: &Environment) -> Result<(), Failure> {
        let auth = settings::read(&self.home.join("auth.json"))?;
        let store = self.config.get("cli_auth_credentials_store").and_then(Value::as_str);
        let stored = match (auth["tokens"].is_object(), text(&auth["OPENAI_API_KEY"])) {
            (_, Some(_)) if auth["auth_mode"] != "chatgpt" => Some(Login::Key("its stored API key".into())),
            (true, _) => Some(Login::Subscription),
            _ => matches!(store, Some("keyring" | "auto")).then_some(Login::Other("its login in the keyring")),
        };
        let was_open = profile.login == Login::Missing;
        profile.choose_login(environment, stored, &[KEY_VARIABLE, "OPENAI_API_KEY"], "openai.com");
        // An exported key belongs to the exported URL, which Codex itself ignores.
        if was_open
            && profile.key != KeySource::None
            && profile.endpoint.is_none()
            && let Some(base) = environment.get("OPENAI_BASE_URL")
        {
            self.config.insert("openai_base_url".into(), base.into());
            profile.endpoint = Some(base.into());
        }
        Ok(())
    }
}

impl Adapter for Codex {
    fn prepare(&self, launch: &mut Launch) -> io::Result<()> {
        launch.flags(FLAGS);
        let names: Vec<_> = self.secrets.iter().map(|(name, _)| name).collect();
        let fixed = json!({
            "approval_policy": "never",
            "web_search": if launch.request.web_search { "live" } else { "disabled" },
            "agents.enabled": false,
            "shell_environment_policy.ignore_default_excludes": false,
            "shell_environment_policy.exclude": names,
            // Either would run the user's shell start-up files, and hand commands the keys exported there.
            "allow_login_shell": false,
            "features.shell_snapshot": false,
        });
        launch.arguments(overrides(fixed.as_object().into_iter().flatten().chain(&self.config)));
        if cfg!(windows) {
            launch.flags("-s read-only");
        } else {
            // `-s` would replace the profile. `sandbox_mode` yields to it, and binds a Codex that has no profiles.
            let sandbox = json!({
                "sandbox_mode": "read-only",
                "default_permissions": "seat",
                "permissions.seat.filesystem": file_rules(launch),
            });
            let sandbox = overrides(sandbox.as_object().into_iter().flatten());
            let words = |words: &'static str| words.split(' ').map(OsString::from);
            launch.sandbox_probe =
                Some(words("sandbox -P seat").chain(sandbox.clone()).chain(words("-- ls")).collect());
            launch.arguments(sandbox);
        }
        if launch.request.distrusts_workspace {
            // One byte, not none: reading AGENTS.md is what makes Codex fail when its sandbox cannot start.
            launch.flags("-c project_doc_max_bytes=1 -c skills.include_instructions=false");
        }
        launch.option("-m", launch.profile.model.as_ref());
        launch.option("-c", launch.effort.map(|effort| format!("model_reasoning_effort=\"{effort}\"")));
        if let Some(reply) = &launch.request.reply_schema {
            launch.option("--output-schema", Some(launch.file("schema.json", reply.schema.to_string())?));
        }
        if !launch.request.keep_transcript {
            launch.flags("--ephemeral");
        }
        launch.option("resume", launch.resume);
        for image in launch.image_files("images")? {
            // Apart from its value, the flag would take the `-` below for another image.
            let mut argument = OsString::from("--image=");
            argument.push(image);
            launch.arguments([argument]);
        }
        launch.flags("-");

        launch.pass(variables::KEYRING);
        if launch.environment.get_os("CODEX_HOME").is_some() {
            launch.variable("CODEX_HOME", &self.home);
        }
        let key = launch.key.take().map(|key| (KEY_VARIABLE.to_owned(), key));
        for (name, value) in self.secrets.iter().chain(&key) {
            launch.variable(name, value);
        }
        Ok(())
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        let item = &event["item"];
        match (event["type"].as_str().unwrap_or_default(), item["type"].as_str().unwrap_or_default()) {
            ("thread.started", _) => reply.identify(&event["thread_id"], &Value::Null),
            ("item.completed", "agent_message") => {
                reply.start_over();
                reply.write(&item["text"]);
            }
            ("item.completed", "command_execution") => {
                let output = item["aggregated_output"].as_str().unwrap_or_default().trim();
                if item["exit_code"] != 0 && confinement::is_sandbox_complaint(output) {
                    reply.commands.get_or_insert(Err(output.into()));
                } else {
                    reply.commands = Some(Ok(()));
                }
                reply.start_over();
            }
            ("item.completed", "web_search") => {
                reply.trail.cite(item["action"]["url"].as_str().unwrap_or_default(), None);
                reply.has_searched = true;
            }
            ("turn.started" | "item.started", _) => reply.phase = Some(Phase::Thinking),
            ("turn.completed", _) => {
                reply.count(&event["usage"], &["/input_tokens"], &["/output_tokens"], "/cached_input_tokens");
                reply.discount_earlier_usage();
                reply.finish();
            }
            ("turn.failed", _) => reply.fail(Trouble::reported(&event["error"], &Value::Null)),
            ("error", _) => {
                reply.setback = Some(Trouble::reported(event, &Value::Null));
                reply.phase = Some(Phase::Retrying);
            }
            _ => {}
        }
    }
}

/// With any `deny` rule Codex reads AGENTS.md through its sandbox, and so exits before its first request if the sandbox
/// cannot start. Without one it would answer having read nothing; the state folder makes sure that there is one.
fn file_rules(launch: &Launch) -> Value {
    let mut rules = json!({ ":root": "read" });
    if let Some(protected) = confinement::writer::protected(launch.environment, launch.request, launch.hidden) {
        for folder in [&launch.request.workspace, launch.scratch].into_iter().filter_map(Path::to_str) {
            rules[folder] = "write".into();
        }
        for name in protected.iter().filter_map(|path| path.ancestors().find_map(Path::to_str)) {
            rules[name] = "read".into();
        }
    }
    let hidden = &launch.hidden.paths;
    for path in hidden.iter().chain(hidden.is_empty().then_some(&launch.environment.state_dir)) {
        // A name that is not Unicode cannot be written in a rule, so its folder is denied.
        let Some(name) = path.ancestors().find_map(Path::to_str) else { continue };
        if name.contains(['*', '?', '[', ']']) {
            // Codex takes such a path, `app/[slug]/.env` say, for a glob, which matches files only.
            let escape = |c: char| if "*?[]{}".contains(c) { format!("[{c}]") } else { c.into() };
            let glob: String = name.chars().map(escape).collect();
            rules[if Path::new(name).is_dir() { glob + "/**" } else { glob }] = "deny".into();
        } else {
            rules[name] = "deny".into();
        }
    }
    rules
}

fn overrides<'a>(settings: impl Iterator<Item = (&'a String, &'a Value)>) -> Vec<OsString> {
    let as_toml = |value| serde::Serialize::serialize(value, toml_edit::ser::ValueSerializer::new()).ok();
    let pairs = settings.filter_map(|(name, value)| Some(["-c".into(), format!("{name}={}", as_toml(value)?).into()]));
    pairs.flatten().collect()
}
