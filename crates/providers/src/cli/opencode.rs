//! OpenCode, held by its own permissions inside our sandbox.
//!
//! It gets an empty config folder, since it would start the user's MCP servers. It starts in an empty repository, since
//! it runs the plugins in `.opencode/` even under `--pure` with project config disabled.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::seat::Seat;
use deliberation_core::secrets::files::{HOME_SECRETS, SECRET_FOLDERS, SECRET_NAMES, SHAREABLE_ENDINGS};
use serde_json::{Value, json};

use super::adapter::{Adapter, Agent, Launch, Login, Profile};
use super::prompt;
use super::reply::Reply;
use super::settings::{self, text};
use super::trouble::Trouble;
use super::variables::{self, AWS, GOOGLE_CLOUD};
use crate::process::Variables;

const SWITCHES: &[&str] = &[
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
];

struct OpenCode {
    provider_name: String,
    provider: Value,
    variables: Variables,
}

pub fn agent(environment: &Environment, seat: &Seat, program: PathBuf) -> Result<Agent, Failure> {
    let folder = |variable, default| settings::folder(environment, variable, default).join("opencode");
    let (config_folder, data) = (folder("XDG_CONFIG_HOME", ".config"), folder("XDG_DATA_HOME", ".local/share"));
    let files = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| config_folder.join(name));
    let mut config = Value::Null;
    for file in files.into_iter().chain(environment.get_os("OPENCODE_CONFIG").map(PathBuf::from)) {
        merge(&mut config, settings::read(&file)?);
    }
    substitute(&mut config["model"], environment, &config_folder);

    let mut profile = Profile::new("OpenCode", program, seat, environment);
    profile.model =
        profile.model.or(text(&config["model"])).or_else(|| last_model(&folder("XDG_STATE_HOME", ".local/state")));
    // Left to choose, it may send the code to a free model that the user never picked.
    let Some((name, _)) = profile.model.as_deref().and_then(|model| model.split_once('/')) else {
        let fix = "Set this seat's `model` as PROVIDER/MODEL; `opencode models` lists them.";
        return Err(Failure::new(FailureKind::Config, "OpenCode has no model chosen", fix));
    };
    let name = name.to_owned();
    profile.sign_in = "Run `opencode auth login`, or set the provider's key variable.";
    // A conversation belongs to the folder that it started in, which is gone.
    profile.resumes = false;
    profile.writable = vec![data.clone(), folder("XDG_CACHE_HOME", ".cache")];

    let mut provider = Some(config["provider"][&name].take()).filter(Value::is_object).unwrap_or(json!({}));
    let mut variables: Variables =
        variables::matching(environment, &["OPENCODE_DISABLE_*", "OPENCODE_MODELS_*"]).collect();
    if let Some(base) = &profile.endpoint {
        provider["options"] = json!({ "baseURL": base });
    }
    substitute(&mut provider, environment, &config_folder);
    profile.endpoint = text(&provider["options"]["baseURL"]);
    if profile.login != Login::Missing {
        // A stored login would win over the seat's key, or go to the seat's URL.
        variables.insert("OPENCODE_AUTH_CONTENT".into(), "{}".into());
    } else if text(&provider["options"]["apiKey"]).is_some() {
        profile.login = Login::Key("the key in its config".into());
    } else if let Some((names, files)) = cloud(environment, &name) {
        variables.extend(variables::matching(environment, names));
        profile.readable = files;
        profile.login = Login::Key(name.clone());
    } else {
        let stored = match settings::read(&data.join("auth.json"))?[&name]["type"].as_str() {
            Some("oauth") => Some(Login::Subscription),
            other => other.map(|_| Login::Key("its stored API key".into())),
        };
        let usual = format!("{}_API_KEY", name.to_uppercase().replace('-', "_"));
        let mut names: Vec<_> = provider["env"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        names.extend(if name == "google" {
            vec!["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"]
        } else {
            vec![&*usual]
        });
        profile.choose_login(environment, stored, &names, &format!("{name}.com"));
        if profile.login == Login::Missing && (profile.endpoint.is_some() || name == "opencode") {
            profile.login = Login::Other("no login");
        }
    }
    Ok(Agent { profile, adapter: Box::new(OpenCode { provider_name: name, provider, variables }) })
}

fn cloud(environment: &Environment, provider: &str) -> Option<(&'static [&'static str], Vec<PathBuf>)> {
    match provider {
        "amazon-bedrock" => Some((AWS, settings::aws_files(environment))),
        "google-vertex" | "google-vertex-anthropic" => Some((GOOGLE_CLOUD, settings::google_cloud_files(environment))),
        "azure" => Some((&["AZURE_API_KEY", "AZURE_RESOURCE_NAME"], Vec::new())),
        _ => None,
    }
}

/// The model last picked in OpenCode's own interface.
fn last_model(state: &Path) -> Option<String> {
    let recent = &settings::read(&state.join("model.json")).ok()?["recent"][0];
    Some(format!("{}/{}", recent["providerID"].as_str()?, recent["modelID"].as_str()?))
}

fn merge(into: &mut Value, from: Value) {
    match from {
        Value::Object(fields) => {
            if !into.is_object() {
                *into = json!({});
            }
            fields.into_iter().for_each(|(name, value)| merge(&mut into[name], value));
        }
        Value::Null => {}
        value => *into = value,
    }
}

/// Fills in `{env:NAME}` and `{file:PATH}`, which OpenCode could not reach from inside its confinement.
fn substitute(value: &mut Value, environment: &Environment, folder: &Path) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| substitute(value, environment, folder)),
        Value::String(text) => {
            let fill = |piece: &str| {
                let (before, reference) = piece.strip_suffix('}')?.rsplit_once('{')?;
                let filling = match reference.split_once(':')? {
                    ("env", name) => environment.get(name).unwrap_or_default().to_owned(),
                    ("file", path) => {
                        let bytes = fs::read(folder.join(settings::expand_home(environment, path))).ok()?;
                        encoding_rs::UTF_8.decode(&bytes).0.into_owned()
                    }
                    _ => return None,
                };
                Some(format!("{before}{}", filling.trim()))
            };
            *text = text.split_inclusive('}').map(|piece| fill(piece).unwrap_or(piece.into())).collect();
        }
        _ => {}
    }
}

impl Adapter for OpenCode {
    fn prepare(&self, launch: &mut Launch) -> io::Result<()> {
        launch.flags("run --pure --format json --title review");
        launch.option("-m", launch.profile.model.as_ref());
        launch.option("--variant", launch.effort.map(|effort| effort.to_string()));

        let mut provider = self.provider.clone();
        if let Some(key) = launch.key_or_placeholder() {
            merge(&mut provider, json!({ "options": { "apiKey": key } }));
        }
        let config = json!({
            "share": "disabled",
            "snapshot": false,
            "lsp": false,
            "formatter": false,
            "permission": permissions(launch),
            "provider": { &self.provider_name: provider },
        });
        launch.job.variables.extend(self.variables.clone());
        launch.variable("OPENCODE_CONFIG_CONTENT", config.to_string());
        SWITCHES.iter().for_each(|name| launch.variable(name, "1"));
        // Being a repository, the folder also ends the search for `.opencode/`, short of /tmp.
        launch.file("start/.git/HEAD", "ref: refs/heads/main\n")?;
        for name in ["objects", "refs"] {
            fs::create_dir(launch.scratch.join("start/.git").join(name))?;
        }
        launch.job.directory = launch.scratch.join("start");
        launch.job.variables.remove(OsStr::new("GIT_INDEX_FILE"));
        launch.prompt.insert_str(0, &prompt::whereabouts(&launch.request.workspace));
        for image in launch.image_files("start")? {
            launch.option("--file", Some(image));
        }
        // Its search tool would send the query to a third party that the user never chose.
        launch.go_without_web_search();
        // Where it looks for `~/.opencode`.
        launch.variable("OPENCODE_TEST_HOME", launch.scratch);
        launch.variable("XDG_CONFIG_HOME", launch.scratch.join("config"));
        launch.variable("XDG_STATE_HOME", launch.scratch.join("state"));
        // It would fetch its plugin kit into the empty config folder on every run.
        launch.variable("npm_config_offline", "true");
        if !launch.request.keep_transcript {
            launch.variable("OPENCODE_DB", ":memory:");
        }
        Ok(())
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        let part = &event["part"];
        reply.identify(&event["sessionID"], &Value::Null);
        match event["type"].as_str().unwrap_or_default() {
            "step_start" => reply.start_over(),
            "text" => reply.write(&part["text"]),
            "step_finish" => {
                reply.count(
                    &part["tokens"],
                    &["/input", "/cache/read", "/cache/write"],
                    &["/output", "/reasoning"],
                    "/cache/read",
                );
                reply.dollars = part["cost"].as_f64().map(|cost| cost + reply.dollars.unwrap_or_default());
                match part["reason"].as_str() {
                    Some("stop") => reply.finish(),
                    Some("length") => reply.fail_as(FailureKind::Truncated, "the answer hit the output limit"),
                    Some("content-filter") => {
                        reply.fail_as(FailureKind::Refused, "the provider's filter stopped the answer")
                    }
                    _ => {}
                }
            }
            "error" if !matches!(reply.ending, Some(Err(_))) => {
                let (name, data) = (&event["error"]["name"], &event["error"]["data"]);
                let message = text(name).into_iter().chain(text(&data["message"])).collect::<Vec<_>>().join(": ");
                reply.fail(Trouble::reported(&message.into(), &data["statusCode"]));
            }
            _ => {}
        }
    }
}

/// The last rule that matches decides, and `*` also matches `/`.
fn permissions(launch: &Launch) -> Value {
    let (mut read, mut grep) = (json!({ "*": "allow" }), "allow");
    if !launch.may_search() {
        grep = "deny";
        let mut set = |name: &str, decision: &str| {
            read[format!("*/{name}")] = decision.into();
            read[format!("*/{name}/*")] = decision.into();
        };
        SECRET_NAMES.iter().for_each(|name| set(name, "deny"));
        SHAREABLE_ENDINGS.iter().for_each(|ending| set(&format!("*{ending}"), "allow"));
        SECRET_FOLDERS.iter().chain(HOME_SECRETS).for_each(|name| set(name, "deny"));
        // It judges a symlink by its own name, and a file by its path from the folder that it started in.
        let found = launch.hidden.paths.iter().chain(&launch.hidden.doors).chain(&launch.profile.writable);
        for path in found.filter(|path| !launch.request.workspace.starts_with(path)) {
            let path = path.strip_prefix(&launch.hidden.project).unwrap_or(path);
            set(path.to_string_lossy().trim_start_matches('/'), "deny");
        }
    }
    let project = launch.request.workspace.join("*").to_string_lossy().into_owned();
    // A writer gets no shell, which would share OpenCode's key and login.
    let edit = if launch.request.writes() { "allow" } else { "deny" };
    let outside = json!({ "*": "deny", project: "allow" });
    json!({ "*": "deny", "external_directory": outside, "read": read, "glob": "allow", "grep": grep, "edit": edit })
}
