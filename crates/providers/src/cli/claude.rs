//! Claude Code, held by its own tool rules inside our sandbox.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind, Phase};
use deliberation_core::seat::{Effort, KeySource, Seat};
use deliberation_core::secrets::files::{SECRET_FOLDERS, SECRET_NAMES};
use serde_json::{Value, json};

use super::adapter::{ALL_TRANSIENT, Adapter, Agent, Launch, Login, Profile};
use super::confinement::{known_secrets, writer};
use super::reply::Reply;
use super::settings::{self, text};
use super::trouble::Trouble;
use super::variables::{self, AWS, GOOGLE_CLOUD};
use crate::process::Variables;

const FLAGS: &str = "-p --output-format stream-json --verbose --include-partial-messages \
    --restricted --safe-mode --strict-mcp-config";
const MODELS: &[&str] = &[
    "ANTHROPIC_DEFAULT_*",
    "ANTHROPIC_SMALL_FAST_MODEL*",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
];
/// For the user's own endpoint only, never for a seat's.
const GATEWAY: &[&str] = &[
    "ANTHROPIC_CUSTOM_HEADERS",
    "CLAUDE_CODE_CLIENT_*",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
];
const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
const TOKEN_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";
const LOGIN_VARIABLE: &str = "CLAUDE_CODE_OAUTH_TOKEN";

struct Claude {
    variables: Variables,
    /// The key comes from `apiKeyHelper`, which Claude Code sends in both headers.
    uses_helper: bool,
}

pub fn agent(environment: &Environment, seat: &Seat, program: PathBuf) -> Result<Agent, Failure> {
    let home = settings::folder(environment, "CLAUDE_CONFIG_DIR", ".claude");
    let account = settings::folder(environment, "CLAUDE_CONFIG_DIR", "").join(".claude.json");
    let file = settings::read(&home.join("settings.json"))?;
    // The `env` table of the settings overrides the shell's variables.
    let mut merged = environment.clone();
    for (name, value) in file["env"].as_object().into_iter().flatten() {
        merged.variables.insert(name.into(), value.as_str().map_or_else(|| value.to_string(), str::to_owned).into());
    }
    let variable = |name| merged.get(name).map(str::to_owned);

    let mut profile = Profile::new("Claude Code", program, seat, environment);
    profile.model = profile.model.or(variable("ANTHROPIC_MODEL")).or(text(&file["model"]));
    profile.effort =
        variable("CLAUDE_CODE_EFFORT_LEVEL").or(text(&file["effortLevel"])).and_then(|effort| effort.parse().ok());
    profile.sign_in = "Run `claude auth login`, or set ANTHROPIC_API_KEY.";
    profile.retried = ALL_TRANSIENT;
    profile.writable = [home.clone()].into_iter().chain(settings::keychains(environment)).collect();
    profile.readable = vec![account.clone()];

    let mut passed = MODELS.to_vec();
    let mut uses_helper = false;
    if profile.endpoint.is_none() {
        profile.endpoint = variable("ANTHROPIC_BASE_URL");
        passed.extend(GATEWAY);
        let files = ["CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "NODE_EXTRA_CA_CERTS"];
        profile.readable.extend(files.into_iter().filter_map(variable).map(PathBuf::from));
    }
    if profile.login == Login::Missing {
        let is_on = |name| variable(name).is_some_and(|value| value != "0" && value != "false");
        let mut bill = |label: &str, names: &[&[&'static str]]| {
            passed.extend(names.concat());
            Login::Key(label.into())
        };
        if is_on("CLAUDE_CODE_USE_BEDROCK") {
            profile.login = bill(
                "Amazon Bedrock",
                &[AWS, &["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_SKIP_BEDROCK_AUTH", "ANTHROPIC_BEDROCK_*"]],
            );
            profile.readable.extend(settings::aws_files(&merged));
        } else if is_on("CLAUDE_CODE_USE_VERTEX") {
            profile.login = bill(
                "Vertex AI",
                &[GOOGLE_CLOUD, &["CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_SKIP_VERTEX_AUTH", "ANTHROPIC_VERTEX_*"]],
            );
            profile.readable.extend(settings::google_cloud_files(&merged));
        } else if is_on("CLAUDE_CODE_USE_FOUNDRY") {
            profile.login = bill(
                "Microsoft Foundry",
                &[&["CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH", "ANTHROPIC_FOUNDRY_*", "AZURE_*"]],
            );
            profile.readable.push(environment.home.join(".azure"));
        } else if variable(TOKEN_VARIABLE).is_some() {
            profile.login = bill(TOKEN_VARIABLE, &[&[TOKEN_VARIABLE]]);
        } else if text(&file["env"][KEY_VARIABLE]).is_some() {
            profile.login = bill("the key in settings.json", &[&[KEY_VARIABLE]]);
        } else if let Some(helper) = text(&file["apiKeyHelper"]) {
            profile.use_key("apiKeyHelper", KeySource::Command(helper));
            uses_helper = true;
        } else {
            let stored =
                variable(LOGIN_VARIABLE).map(|_| Login::Subscription).or_else(|| stored_login(&home, &account));
            profile.choose_login(environment, stored, &[KEY_VARIABLE], "anthropic.com");
            passed.extend((profile.login == Login::Subscription).then_some(LOGIN_VARIABLE));
        }
    }
    let mut variables: Variables = variables::matching(&merged, &passed).collect();
    variables.extend(environment.get_os("CLAUDE_CONFIG_DIR").map(|_| ("CLAUDE_CONFIG_DIR".into(), home.into())));
    Ok(Agent { profile, adapter: Box::new(Claude { variables, uses_helper }) })
}

/// Claude Code rewrites these files as it runs, so one that cannot be read is no fault.
fn stored_login(home: &Path, account: &Path) -> Option<Login> {
    if settings::read(&home.join(".credentials.json")).is_ok_and(|file| file["claudeAiOauth"].is_object()) {
        return Some(Login::Subscription);
    }
    let account = settings::read(account).ok()?;
    if account["primaryApiKey"].is_string() {
        return Some(Login::Key("its stored API key".into()));
    }
    // On macOS the token is in the keychain, and only the account is on file.
    (cfg!(target_os = "macos") && account["oauthAccount"].is_object()).then_some(Login::Subscription)
}

impl Adapter for Claude {
    fn prepare(&self, launch: &mut Launch) -> io::Result<()> {
        let profile = launch.profile;
        launch.flags(FLAGS);
        give_tools(launch)?;
        launch.option("--resume", launch.resume);
        if !launch.images.is_empty() {
            launch.flags("--input-format stream-json");
            launch.prompt = message_with_images(launch);
        }
        launch.option("--model", profile.model.as_ref());
        launch.effort = launch.effort.map(|effort| effort.max(Effort::Low));
        launch.option("--effort", launch.effort.map(|effort| effort.to_string()));
        launch.option("--json-schema", launch.request.reply_schema.as_ref().map(|reply| reply.schema.to_string()));
        launch.option("--max-budget-usd", launch.request.budget_usd.map(|usd| usd.to_string()));
        if !launch.request.keep_transcript {
            launch.flags("--no-session-persistence");
        }

        launch.job.variables.extend(self.variables.clone());
        // By default it retries for three minutes, and puts the file that an `@path` names into the prompt.
        for name in ["CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_DISABLE_ATTACHMENTS", "DISABLE_AUTOUPDATER"] {
            launch.variable(name, "1");
        }
        launch.variable("CLAUDE_CODE_TMPDIR", launch.scratch);
        if let Some(base) = &profile.endpoint {
            launch.variable("ANTHROPIC_BASE_URL", base.strip_suffix("/v1").unwrap_or(base));
        }
        if let Some(key) = launch.key_or_placeholder() {
            if self.uses_helper {
                launch.variable(TOKEN_VARIABLE, &key);
            }
            launch.variable(KEY_VARIABLE, key);
        }
        Ok(())
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        match (event["type"].as_str().unwrap_or_default(), event["subtype"].as_str().unwrap_or_default()) {
            ("system", "init") => reply.identify(&event["session_id"], &event["model"]),
            ("system", "api_retry") => {
                reply.setback = Some(Trouble::reported(&event["error"], &event["error_status"]));
                reply.phase = Some(Phase::Retrying);
            }
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                let reset = event["rate_limit_info"]["resetsAt"].as_u64().map(Duration::from_secs);
                let retry_after = reset.and_then(|reset| reset.checked_sub(UNIX_EPOCH.elapsed().ok()?));
                reply.setback =
                    Some(Trouble { retry_after, ..Trouble::of_kind(FailureKind::Quota, "a usage limit was reached") });
            }
            ("stream_event", _) => read_stream(&event["event"], reply),
            ("user", _) => {
                let results = event["tool_use_result"]["results"].as_array().into_iter().flatten();
                for page in results.filter_map(|result| result["content"].as_array()).flatten() {
                    reply.trail.cite(page["url"].as_str().unwrap_or_default(), page["title"].as_str());
                }
            }
            ("result", _) => read_result(event, reply),
            _ => {}
        }
    }
}

/// Comes before the key is added to the launch, so that a writer's commands do not get it.
fn give_tools(launch: &mut Launch) -> io::Result<()> {
    let (mut tools, mut approved) = (vec!["Read", "Glob"], Vec::new());
    let writes = launch.request.writes();
    if writes {
        tools.extend(["Edit", "Write"]);
    }
    if launch.may_search() {
        tools.push("Grep");
        if !writes {
            // Unapproved, it runs only commands that read.
            tools.push("Bash");
        } else if let Some(prefix) = writer::shell_prefix(launch) {
            launch.variable("CLAUDE_CODE_SHELL_PREFIX", prefix);
            approved.push("Bash");
        }
    } else {
        let rules = json!({ "permissions": { "deny": deny_rules(launch) } });
        launch.option("--settings", Some(launch.file("settings.json", rules.to_string())?));
    }
    approved.extend(launch.request.web_search.then_some("WebSearch"));
    tools.extend(&approved);
    launch.option("--permission-mode", Some(if writes { "acceptEdits" } else { "dontAsk" }));
    launch.option("--tools", Some(tools.join(",")));
    launch.option("--allowedTools", (!approved.is_empty()).then(|| approved.join(",")));
    Ok(())
}

fn message_with_images(launch: &Launch) -> String {
    let images = launch.images.iter().map(|image| {
        let data = BASE64_STANDARD.encode(&image.bytes);
        json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": data } })
    });
    let content: Vec<_> = images.chain([json!({ "type": "text", "text": launch.prompt })]).collect();
    format!("{}\n", json!({ "type": "user", "message": { "role": "user", "content": content } }))
}

fn read_stream(event: &Value, reply: &mut Reply) {
    match event["type"].as_str().unwrap_or_default() {
        "message_start" => {
            reply.identify(&Value::Null, &event["message"]["model"]);
            if !reply.is_continued {
                reply.start_over();
            }
        }
        "content_block_delta" if event["delta"]["type"] == "text_delta" => reply.write(&event["delta"]["text"]),
        "message_delta" => match event["delta"]["stop_reason"].as_str() {
            Some("max_tokens") => reply.is_continued = true,
            Some("tool_use") => reply.is_continued = false,
            _ => {}
        },
        _ => {}
    }
}

fn read_result(result: &Value, reply: &mut Reply) {
    reply.identify(&result["session_id"], &Value::Null);
    let prompt = ["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"];
    reply.count(&result["usage"], &prompt, &["/output_tokens"], "/cache_read_input_tokens");
    reply.dollars = result["total_cost_usd"].as_f64();
    reply.discount_earlier_cost();
    reply.model = reply.model.take().or_else(|| result["modelUsage"].as_object()?.keys().next().cloned());

    let subtype = result["subtype"].as_str().unwrap_or("success");
    let is_error = result["is_error"] == true || subtype != "success";
    if !is_error {
        // The result holds only the last piece of an answer that was continued.
        reply.settle(&result["structured_output"], if reply.is_continued { &Value::Null } else { &result["result"] });
    }
    let said = text(&result["result"]).or(text(&result["errors"][0])).unwrap_or(subtype.into());
    match (result["stop_reason"].as_str(), result["terminal_reason"].as_str()) {
        (Some("refusal"), _) => reply.fail_as(FailureKind::Refused, said),
        (Some("max_tokens" | "model_context_window_exceeded"), _) => {
            reply.fail_as(FailureKind::Truncated, "the answer hit the output limit");
        }
        (_, Some("prompt_too_long")) => reply.fail_as(FailureKind::TooLarge, said),
        _ if subtype == "error_max_budget_usd" => reply.fail_as(FailureKind::Budget, said),
        _ if !is_error => reply.finish(),
        _ => {
            let quota = reply.setback.take().filter(|setback| setback.kind == Some(FailureKind::Quota));
            let reported = Trouble::reported(&said.into(), &result["api_error_status"]);
            let is_spent =
                result["api_error"] == "usage_limit_reached" || quota.is_some() && reported.status == Some(429);
            let retry_after = quota.and_then(|quota| quota.retry_after).filter(|_| is_spent);
            reply.fail(Trouble { kind: is_spent.then_some(FailureKind::Quota), retry_after, ..reported });
        }
    }
}

/// Stand in for the sandbox where it cannot help. They know no exceptions, so they also cover `.env.example`.
fn deny_rules(launch: &Launch) -> Vec<String> {
    let (environment, profile) = (launch.environment, launch.profile);
    let names = SECRET_NAMES.iter().chain(SECRET_FOLDERS).map(|name| format!("//**/{name}"));
    let own = profile.readable.iter().chain(&profile.writable).cloned();
    let places = known_secrets(environment).chain(["/proc".into()]).chain(own);
    let places = places.filter(|path| !launch.request.workspace.starts_with(path)).map(|path| {
        // Claude Code spells `C:\Users` as `//c/Users`.
        let path = path.to_string_lossy();
        let path = if cfg!(windows) { path.replace('\\', "/").replacen(':', "", 1) } else { path.into_owned() };
        format!("//{}", path.trim_start_matches('/'))
    });
    names.chain(places).flat_map(|pattern| [format!("Read({pattern})"), format!("Read({pattern}/**)")]).collect()
}
