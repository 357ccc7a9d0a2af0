//! Google's Antigravity CLI. It has no read-only mode to rely on, so our sandbox alone holds it.

use std::io;
use std::path::PathBuf;

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind, Phase};
use deliberation_core::seat::{Effort, Seat};
use serde_json::Value;

use super::adapter::{Adapter, Agent, Guard, Launch, Login, Profile};
use super::reply::Reply;
use super::settings::{self, text};
use super::trouble::Trouble;
use super::{prompt, variables};

/// It has no flag that turns off a repository's hooks and servers, so it is kept from reading them, and
/// from reading the lists that bring in plugins and agents from elsewhere in the repository.
const PROJECT_CONFIG: &[&str] = &[
    "hooks.json",
    "mcp_config.json",
    "settings.json",
    "plugins",
    "plugins.json",
    "plugins.txt",
    "agents",
    "agents.json",
    "agents.txt",
];
const PROJECT_FOLDERS: &[&str] = &[".agents", ".agent", "_agents", "_agent", ".gemini"];
/// Lets our own deadline come first, since older versions end their time with half an answer and exit code 0.
const TIMEOUT_MARGIN_SECONDS: u64 = 30;

struct Agy;

pub fn agent(environment: &Environment, seat: &Seat, program: PathBuf) -> Result<Agent, Failure> {
    let mut profile = Profile::new("Antigravity CLI", program, seat, environment);
    if profile.endpoint.is_some() {
        let fix = "Remove the seat's `apiBase`, or set GEMINI_BIN to use the Gemini CLI.";
        return Err(Failure::new(FailureKind::Config, "`agy` cannot be pointed at another URL", fix));
    }
    let home = environment.home.join(".gemini");
    let own = home.join("antigravity-cli");
    profile.model = profile.model.or(text(&settings::read(&own.join("settings.json"))?["model"]));
    profile.sign_in = "Run `agy` once to sign in, or set GEMINI_API_KEY.";
    profile.guard = Guard::Ours;
    profile.writable = [home].into_iter().chain(settings::keychains(environment)).collect();
    let files = |folder: &'static &str| PROJECT_CONFIG.iter().map(move |name| PathBuf::from(folder).join(name));
    profile.hidden = PROJECT_FOLDERS.iter().flat_map(files).collect();
    profile.instructions = &["AGENTS.md", "GEMINI.md", ".agents", ".agent", "_agents", "_agent"];
    // Its token is usually in the keyring, so its folder is the only sign of a login.
    profile.choose_login(
        environment,
        own.exists().then_some(Login::Subscription),
        &["GEMINI_API_KEY"],
        "googleapis.com",
    );
    Ok(Agent { profile, adapter: Box::new(Agy) })
}

impl Adapter for Agy {
    fn prepare(&self, launch: &mut Launch) -> io::Result<()> {
        // With no `-p`, it reads the prompt from stdin.
        launch.flags("--output-format stream-json");
        launch.option("--print-timeout", Some(format!("{}s", launch.seat.timeout.as_secs() + TIMEOUT_MARGIN_SECONDS)));
        launch.option("--add-dir", Some(&launch.request.workspace));
        if launch.job.sandbox.is_none() {
            // It covers only commands, and cannot start inside ours.
            launch.flags("--sandbox");
        }
        if launch.request.writes() {
            // Nobody is there to approve an edit. Our sandbox is what holds it.
            launch.flags("--dangerously-skip-permissions");
        }
        launch.option("--conversation", launch.resume);
        launch.go_without_images();
        launch.option("--model", launch.seat.model.as_ref());
        // Names such as `Gemini 3.1 Pro (High)` fix the effort.
        let last_word = launch
            .profile
            .model
            .iter()
            .flat_map(|model| model.split(|c: char| !c.is_alphanumeric()))
            .rfind(|word| !word.is_empty());
        match last_word.and_then(|word| word.parse().ok()) {
            Some(fixed) => launch.effort = Some(fixed),
            None => {
                launch.effort = launch.effort.map(|effort| effort.clamp(Effort::Low, Effort::High));
                launch.option("--effort", launch.effort.map(|effort| effort.to_string()));
            }
        }
        launch.option("--json-schema", launch.request.reply_schema.as_ref().map(|reply| reply.schema.to_string()));
        launch.prompt = prompt::escape_mentions(&launch.prompt, &launch.request.workspace);
        launch.pass(variables::KEYRING);
        if let Some(key) = launch.key.take() {
            launch.variable("GEMINI_API_KEY", key);
        }
        Ok(())
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        // An event's fields sit under its name, or beside it; a bare result has no name.
        let name = event["event"].as_str().or(event["type"].as_str()).unwrap_or("result");
        let body = event.get(name).filter(|body| body.is_object()).unwrap_or(event);
        reply.identify(event.get("conversation_id").unwrap_or(&body["conversation_id"]), &body["model"]);
        match name {
            "init" => reply.phase = Some(Phase::Thinking),
            "step_update" if body["step_type"] == "agent_response" => reply.write(&body["text_delta"]),
            "step_update" if body["step_type"] == "tool" => reply.start_over(),
            "result" if body["status"].is_string() => read_result(body, reply),
            _ => {}
        }
    }
}

fn read_result(result: &Value, reply: &mut Reply) {
    reply.settle(&result["structured_output"], &result["response"]);
    reply.count(&result["usage"], &["/input_tokens", "/cache_read_tokens"], &["/output_tokens"], "/cache_read_tokens");
    reply.discount_earlier_usage();
    let early_end = text(&result["finished_reason"]).map(|reason| reason.to_lowercase());
    match early_end.filter(|reason| !["stop", "completed", "success"].contains(&reason.as_str())) {
        _ if result["status"] != "SUCCESS" && (result["error"].is_object() || text(&result["error"]).is_some()) => {
            reply.fail(Trouble::reported(&result["error"], &result["error"]["code"]));
        }
        Some(reason) => {
            let is_refusal = ["safety", "filter", "refus", "block"].iter().any(|word| reason.contains(word));
            let kind = if is_refusal { FailureKind::Refused } else { FailureKind::Truncated };
            reply.fail_as(kind, format!("the answer ended early: {reason}"));
        }
        None if result["status"] == "SUCCESS" => reply.finish(),
        // The reason is on stderr.
        None => {}
    }
}
