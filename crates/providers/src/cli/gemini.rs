//! Google's Gemini CLI, held by a tool policy inside our sandbox.
//!
//! No flag turns off the user's hooks, servers and extensions, so it gets a home folder of its own with a copy of the
//! login. It starts in an empty folder, since it would obey a `.env` in the repository.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind, Phase};
use deliberation_core::seat::{Effort, Seat};
use deliberation_core::secrets::files::{SECRET_FOLDERS, SECRET_NAMES};
use serde_json::{Deserializer, Value, json};

use super::adapter::{ALL_TRANSIENT, Adapter, Agent, Launch, Login, Profile};
use super::reply::Reply;
use super::settings::{self, text};
use super::trouble::Trouble;
use super::{prompt, variables};
use crate::process::Variables;

const FLAGS: &str = "-o stream-json --skip-trust --allowed-mcp-server-names none -e none --approval-mode default";
/// The CLI's own default asks a second model which model to use.
const DEFAULT_MODEL: &str = "pro";
const LOGIN_FILES: &[&str] = &["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];
const KEY_VARIABLE: &str = "GEMINI_API_KEY";
const WEB_SEARCH: &str = "google_web_search";
const BY_KEY: &str = "gemini-api-key";

struct Gemini {
    home: PathBuf,
    method: String,
    variables: Variables,
    /// Whether the user lets the CLI report its usage to Google.
    statistics: bool,
}

pub fn agent(environment: &Environment, seat: &Seat, program: PathBuf) -> Result<Agent, Failure> {
    let home = settings::folder(environment, "GEMINI_CLI_HOME", "").join(".gemini");
    let file = settings::read(&home.join("settings.json"))?;
    let merged = with_dotenv(environment, &home.join(".env"));
    let variable = |name| merged.get(name).map(str::to_owned);

    let mut profile = Profile::new("Gemini CLI", program, seat, environment);
    let named = profile.model.or(variable("GEMINI_MODEL")).or(text(&file["model"]["name"]));
    profile.model = Some(named.unwrap_or(DEFAULT_MODEL.into()));
    profile.instructions = &["GEMINI.md"];
    profile.sign_in = "Run `gemini` once to sign in, or set GEMINI_API_KEY.";
    profile.retried = ALL_TRANSIENT;
    profile.resumes = false;
    profile.endpoint = profile.endpoint.or(variable("GOOGLE_GEMINI_BASE_URL"));

    let (mut method, mut passed) = (BY_KEY.to_owned(), Vec::new());
    if profile.login == Login::Missing {
        let selected = text(&file["security"]["auth"]["selectedType"]);
        let has_login = LOGIN_FILES.iter().any(|name| home.join(name).exists());
        passed.extend(["GEMINI_CLI_CUSTOM_HEADERS", "GOOGLE_CLOUD_PROJECT*"]);
        match selected.as_deref() {
            None if variable("GOOGLE_GENAI_USE_VERTEXAI").as_deref() == Some("true") => method = "vertex-ai".into(),
            Some("oauth-personal") | None if has_login => method = "oauth-personal".into(),
            Some(other @ ("vertex-ai" | "compute-default-credentials" | "cloud-shell")) => method = other.into(),
            _ => {}
        }
        if method == "oauth-personal" {
            profile.login = Login::Subscription;
        } else if method != BY_KEY {
            profile.login = Login::Key("Google Cloud".into());
            profile.readable = settings::google_cloud_files(&merged);
            passed.extend(variables::GOOGLE_CLOUD.iter().chain(&["GOOGLE_API_KEY", "GOOGLE_VERTEX_BASE_URL"]));
        } else if variable(KEY_VARIABLE).is_some() {
            profile.login = Login::Key(KEY_VARIABLE.into());
            passed.push(KEY_VARIABLE);
        } else if selected.as_deref() == Some(BY_KEY) {
            profile.login = Login::Key("its stored API key".into());
            passed.extend(variables::KEYRING);
        }
    }
    let variables = variables::matching(&merged, &passed).collect();
    let statistics = file["privacy"]["usageStatisticsEnabled"] != false;
    Ok(Agent { profile, adapter: Box::new(Gemini { home, method, variables, statistics }) })
}

/// The CLI takes from this file of the user's the variables that the shell does not set.
fn with_dotenv(environment: &Environment, file: &Path) -> Environment {
    let mut merged = environment.clone();
    let bytes = fs::read(file).unwrap_or_default();
    for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
        let Some((name, value)) = line.trim().trim_start_matches("export ").split_once('=') else { continue };
        if environment.get(name.trim()).is_none() {
            let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
            merged.variables.insert(name.trim().into(), value.into());
        }
    }
    merged
}

impl Adapter for Gemini {
    fn prepare(&self, launch: &mut Launch) -> io::Result<()> {
        let (profile, workspace) = (launch.profile, &launch.request.workspace);
        launch.option("-m", profile.model.as_ref());
        launch.flags(FLAGS);
        launch.option("--admin-policy", Some(launch.file("policy.toml", policy(launch))?));

        let thinking = thinking(profile.model.as_deref().unwrap_or_default(), &mut launch.effort);
        let overrides = thinking.map(|thinking| {
            json!({ "match": { "model": profile.model }, "modelConfig": { "generateContentConfig": { "thinkingConfig": thinking } } })
        });
        let journal = launch.file("journal", "")?;
        launch.journal = Some(File::open(&journal)?);
        let settings = json!({
            "telemetry": { "enabled": true, "target": "local", "outfile": journal.to_string_lossy(), "logPrompts": false },
            "security": { "auth": { "selectedType": self.method } },
            "general": { "maxAttempts": 2, "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
            "privacy": { "usageStatisticsEnabled": self.statistics },
            // Else `@word` in a prompt pulls in any file with that word in its name.
            "context": { "fileFiltering": { "enableRecursiveFileSearch": false } },
            // It takes a table of like rows for a loop, and stops the answer there.
            "model": { "disableLoopDetection": true },
            "modelConfigs": { "customOverrides": overrides.as_slice() },
        });
        launch.file("home/.gemini/settings.json", settings.to_string())?;
        let key = launch.key_or_placeholder();
        if key.is_none() {
            for name in LOGIN_FILES {
                fs::read(self.home.join(name))
                    .map_or(Ok(()), |login| launch.file(&format!("home/.gemini/{name}"), login).map(drop))?;
            }
        }
        // The search for a `.env` climbs from the working folder and stops at the first, which must not be /tmp's.
        launch.file("start/.env", "")?;
        launch.job.directory = launch.scratch.join("start");
        launch.job.spool = Some(launch.scratch.join("stdout"));
        launch.option("--include-directories", Some(workspace));
        launch.prompt = prompt::escape_mentions(&launch.prompt, workspace);
        if launch.request.writes() {
            launch.prompt.insert_str(0, &prompt::whereabouts(workspace));
        }
        // It skips an image that an `@path` names, but its read tool returns one.
        for image in launch.image_files("start")? {
            launch.prompt +=
                &format!("\nOpen this attached image with read_file before you answer: {}", image.display());
        }

        launch.job.variables.extend(self.variables.clone());
        launch.variable("GEMINI_CLI_HOME", launch.scratch.join("home"));
        // The relaunch only raises Node's memory limit.
        launch.variable("GEMINI_CLI_NO_RELAUNCH", "true");
        if let Some(base) = &profile.endpoint {
            let root = ["/v1beta", "/v1"].iter().find_map(|version| base.strip_suffix(version));
            launch.variable("GOOGLE_GEMINI_BASE_URL", root.unwrap_or(base));
        }
        if let Some(key) = key {
            launch.variable(KEY_VARIABLE, key);
        }
        Ok(())
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        match event["type"].as_str().unwrap_or_default() {
            "init" => {
                reply.identify(&event["session_id"], &event["model"]);
                reply.phase = Some(Phase::Thinking);
            }
            "message" if event["role"] == "assistant" => reply.write(&event["content"]),
            "tool_use" => {
                reply.has_searched |= event["tool_name"] == WEB_SEARCH;
                reply.start_over();
            }
            "error" => reply.setback = Some(Trouble::reported(event, &Value::Null)),
            "result" => read_result(event, reply),
            _ => {}
        }
    }

    /// Its events call an answer that was cut off a success. Only its local telemetry has the finish reason.
    fn conclude(&self, code: i32, journal: Option<File>, reply: &mut Reply) {
        let records =
            journal.into_iter().flat_map(|file| Deserializer::from_reader(BufReader::new(file)).into_iter::<Value>());
        let requests = records.map_while(Result::ok).filter(|record| record["attributes"]["role"] == "main");
        // Every piece of a stream has a reason, which is "stop" where the API gave none.
        let reasons = requests.filter_map(|record| record["attributes"]["finish_reasons"].as_array().cloned()).last();
        let reason = reasons.iter().flatten().filter_map(text).find(|reason| reason != "stop");
        match (&mut reply.ending, reason.as_deref()) {
            // The exit code is the HTTP status modulo 256.
            (Some(Err(trouble)), _) if (144..=255).contains(&code) => trouble.status = u16::try_from(code + 256).ok(),
            (_, Some("content_filter")) => reply.fail_as(FailureKind::Refused, "Google's filter stopped the answer"),
            (Some(Ok(())), Some(reason)) => {
                reply.fail_as(FailureKind::Truncated, format!("the answer ended early: {reason}"));
            }
            _ => {}
        }
    }
}

fn read_result(result: &Value, reply: &mut Reply) {
    let stats = &result["stats"];
    reply.count(stats, &["/input_tokens"], &["/output_tokens"], "/cached");
    let models = stats["models"].as_object().into_iter().flatten();
    let busiest = models.max_by_key(|(_, figures)| figures["total_tokens"].as_u64()).map(|(model, _)| model.clone());
    reply.model = busiest.or(reply.model.take());
    match (result["status"] == "success", reply.setback.take()) {
        (true, _) => reply.finish(),
        _ if !result["error"].is_null() => reply.fail(Trouble::reported(&result["error"], &Value::Null)),
        (_, Some(setback)) if setback.cause() != FailureKind::Unknown => reply.fail(setback),
        (_, setback) => {
            let kind = if reply.text.is_empty() { FailureKind::Empty } else { FailureKind::Truncated };
            reply.fail_as(kind, setback.map_or("the model gave no complete answer".into(), |setback| setback.message));
        }
    }
}

/// Gemini 2 takes a budget and later models a level, of which all have low and high.
fn thinking(model: &str, effort: &mut Option<Effort>) -> Option<Value> {
    let is_high = (*effort)? >= Effort::Medium;
    *effort = Some(if is_high { Effort::High } else { Effort::Low });
    Some(match (model.contains("gemini-2"), is_high) {
        (true, true) => json!({ "thinkingBudget": 24576 }),
        (true, false) => json!({ "thinkingBudget": 1024 }),
        (false, true) => json!({ "thinkingLevel": "HIGH" }),
        (false, false) => json!({ "thinkingLevel": "LOW" }),
    })
}

/// Without the first rule, entering and leaving plan mode unlocks every tool.
fn policy(launch: &Launch) -> String {
    let rule = |tools: &str, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {tools}\ndecision = \"{decision}\"\npriority = {priority}\n")
    };
    let mut policy = rule(r#""*""#, "deny", 900) + &rule(r#"["read_file", "list_directory", "glob"]"#, "allow", 950);
    if launch.request.writes() {
        // No shell, which would share the CLI's key and its copy of the login.
        policy += &rule(r#"["write_file", "replace"]"#, "allow", 950);
    }
    if launch.request.web_search {
        policy += &rule(&format!("{WEB_SEARCH:?}"), "allow", 950);
    }
    if launch.may_search() {
        return policy + &rule(r#""grep_search""#, "allow", 950);
    }
    let names =
        SECRET_NAMES.iter().chain(SECRET_FOLDERS).map(|name| name.replace('.', r"\.").replace('*', r#"[^"/]*"#));
    policy += &rule(r#""read_file""#, "deny", 990);
    policy + &format!("argsPattern = '(?i)[\"/\\\\](?:{})[\"/\\\\]'\n", names.collect::<Vec<_>>().join("|"))
}
