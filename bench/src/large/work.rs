//! The commands and tools to time. One that fails stops the run, so that none looks fast by giving up.

use std::time::Instant;

use deliberation_testkit::{Value, json};

use super::scene::Scene;
use crate::subject::{memory, milliseconds, timed};

pub enum Work {
    /// `DIFF` as the last word is piped in; `RUN` and `THREAD` stand for the scene's.
    Command(&'static str),
    Tool(&'static str, fn(&Scene<'_>) -> Value),
    /// The hook's two events around an edit, with the council on.
    Turn,
}

pub struct Cost {
    pub ms: f64,
    /// The peak, where the process lives long enough to be asked.
    pub megabytes: Option<f64>,
}

pub fn all() -> Vec<Work> {
    let commands = [
        "ask DIFF",
        "ask -m codex DIFF",
        "ask --debate DIFF",
        "ask --explore DIFF",
        "ask --continue THREAD Why?",
        "ask -f changed --max-files 500 Why?",
        "consensus DIFF",
        "consensus --synthesize DIFF",
        "review",
        "implement Tidy.",
        "implement --isolate Tidy.",
        "council",
        "panel",
        "doctor",
        "setup --dry-run cursor",
        "history",
        "show RUN",
        "annotate RUN Fine.",
        "revisit RUN",
        "analyze",
    ];
    let question = |scene: &Scene<'_>| json!({ "prompt": scene.diff });
    let record = |scene: &Scene<'_>| json!({ "sessionId": scene.run, "note": "Fine." });
    let tools = [
        Work::Tool("panel", |_| json!({})),
        Work::Tool("ask-all", question),
        Work::Tool("ask-gpt", question),
        Work::Tool("code-reviewer", question),
        Work::Tool("consensus", question),
        Work::Tool("consensus-step", |scene| {
            // The same call again would get the stored reply.
            let plan = format!("{:?}\n{}", Instant::now(), scene.diff);
            json!({ "action": "init", "prompt": plan, "blindVerdict": "VERDICT: APPROVE" })
        }),
        Work::Tool("review", |_| json!({})),
        Work::Tool("implement", |_| json!({ "prompt": "Tidy." })),
        Work::Tool("session-get", record),
        Work::Tool("session-annotate", record),
        Work::Tool("session-revisit", record),
        Work::Tool("analyze", |_| json!({})),
    ];
    commands.into_iter().map(Work::Command).chain([Work::Turn]).chain(tools).collect()
}

impl Work {
    pub fn name(&self) -> String {
        match self {
            Self::Command(line) => format!("`{line}`"),
            Self::Tool(name, _) => format!("MCP `{name}`"),
            Self::Turn => "A checked turn".to_owned(),
        }
    }

    pub fn measure(&self, scene: &Scene<'_>) -> Cost {
        let cost = match self {
            Self::Command(line) => Cost { ms: command(scene, line), megabytes: None },
            Self::Turn => Cost { ms: turn(scene), megabytes: None },
            Self::Tool(name, arguments) => {
                let ((mut client, _), arguments) = (scene.stage.connect(), arguments(scene));
                let (ms, result) = timed(|| client.call(name, arguments));
                assert!(!result.is_error, "{name}: {:.500}", result.json.to_string());
                Cost { ms, megabytes: Some(memory(&client, "VmHWM")) }
            }
        };
        scene.stage.api.forget_requests();
        cost
    }
}

fn command(scene: &Scene<'_>, line: &str) -> f64 {
    let (line, input) = line.strip_suffix(" DIFF").map_or((line, ""), |line| (line, &scene.diff));
    let line = line.replace("RUN", &scene.run).replace("THREAD", &scene.thread);
    let output = scene.stage.home.run_with_stdin(&line.split(' ').collect::<Vec<_>>(), input);
    assert!(output.code == Some(0), "{line}: {:.1000} {:.1000}", output.stdout, output.stderr);
    milliseconds(output.elapsed)
}

fn turn(scene: &Scene<'_>) -> f64 {
    let home = &scene.stage.home;
    let hook = |event: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": "chat", "cwd": home.project,
            "prompt": "Tidy the comments.", "last_assistant_message": "They are tidy.",
        });
        milliseconds(home.run_with_stdin(&["hook", "claude"], payload.to_string()).success().elapsed)
    };
    home.run(&["council", "auto"]).success();
    let before = hook("UserPromptSubmit");
    scene.edit();
    let after = hook("Stop");
    assert!(!scene.stage.api.requests().is_empty(), "the turn was not checked");
    before + after
}
