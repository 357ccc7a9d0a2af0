//! The tool list. Hosts may keep all of it in context, so it is short, and the same whatever is configured.

use deliberation_core::experts::Expert;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::ask::Whom;
use super::history::Tool as Past;
use super::text;

#[derive(Debug, Clone, Copy)]
pub enum Action {
    Panel,
    Ask(Whom),
    Consensus,
    ConsensusStep,
    Implement,
    Review,
    Wait,
    Past(Past),
}

const TOOLS: &[(&str, Action, &str)] = &[
    (
        "panel",
        Action::Panel,
        "List the seats that ask-all would ask, with each one's model, family, route and state, and the experts. Free.",
    ),
    (
        "ask-all",
        Action::Ask(Whom::Panel),
        "Put one question to every seat on the panel at once, for independent second opinions. Seats cannot see this \
         chat: give the goal, the constraints and the evidence. One seat failing does not affect the others.",
    ),
    (
        "ask-one",
        Action::Ask(Whom::Named),
        "Ask one seat by name, on the panel or not. Parallel calls run concurrently.",
    ),
    ("ask-gpt", Action::Ask(Whom::Seat("codex")), "Ask GPT through the Codex CLI, which can read the workspace."),
    ("ask-gemini", Action::Ask(Whom::Seat("gemini")), "Ask Gemini through its CLI, which can read the workspace."),
    (
        "ask-grok",
        Action::Ask(Whom::Seat("grok")),
        "Ask Grok through the xAI API. Without explore it sees only prompt and files.",
    ),
    (
        "ask-openrouter",
        Action::Ask(Whom::Seat("openrouter")),
        "Ask the default OpenRouter model. Without explore it sees only prompt and files. For other models use ask-one.",
    ),
    (
        "consensus",
        Action::Consensus,
        "Have the panel review a plan (prompt) while a model arbiter rules on objections and revises it, until all \
         agree or the rounds run out. Returns the final plan, its diff and every ruling. Only `converged: true` is approval.",
    ),
    (
        "consensus-step",
        Action::ConsensusStep,
        "Argue a plan to consensus with you as arbiter. Start with action init, the plan as prompt, and blindVerdict. If \
         anyone objects, call submit_adjudication with decisions, edits and your next blindVerdict. Each result's note \
         says what to do next.",
    ),
    ("review", Action::Review, super::review::DESCRIPTION),
    (
        "implement",
        Action::Implement,
        "Have an agent CLI change files in the workspace. The only tool that writes. Returns its account and the real diff.",
    ),
    ("wait", Action::Wait, super::jobs::WAIT_DESCRIPTION),
    (
        "session-get",
        Action::Past(Past::Get),
        "Read a recorded run by its sessionId: question, opinions, verdict, notes. Free.",
    ),
    (
        "session-annotate",
        Action::Past(Past::Annotate),
        "Add a note to a recorded run, such as how its advice turned out. Free.",
    ),
    (
        "session-revisit",
        Action::Past(Past::Revisit),
        "Send a recorded request again under the current config, and list what changed.",
    ),
    (
        "analyze",
        Action::Past(Past::Analyze),
        "Each seat's speed, cost and upheld findings, and the smallest panel. since: e.g. 7d. Free.",
    ),
];

pub fn action(name: &str) -> Option<Action> {
    let listed = TOOLS.iter().find(|(tool, ..)| *tool == name).map(|(_, action, _)| *action);
    listed.or_else(|| Expert::built_in().any(|expert| expert.name == name).then_some(Action::Ask(Whom::Expert)))
}

pub fn list() -> Vec<Tool> {
    let listed = TOOLS.iter().map(|(name, action, description)| tool((*name).into(), *action, (*description).into()));
    let experts = Expert::built_in().map(|expert| tool(expert.name, Action::Ask(Whom::Expert), expert.description));
    listed.chain(experts).collect()
}

fn tool(name: String, action: Action, description: String) -> Tool {
    let is_open_world = !matches!(action, Action::Panel | Action::Past(Past::Get | Past::Annotate | Past::Analyze));
    let annotations = ToolAnnotations::new()
        .read_only(!matches!(
            action,
            Action::Implement | Action::ConsensusStep | Action::Past(Past::Annotate | Past::Revisit)
        ))
        .destructive(matches!(action, Action::Implement))
        .open_world(is_open_world);
    let schema = match action {
        Action::Panel => object(json!({ "expert": { "type": "string" }, "cwd": { "type": "string" } }), &[]),
        Action::Ask(Whom::Named) => object(ask_properties(Whom::Named), &["provider", "prompt"]),
        Action::Ask(whom) => object(ask_properties(whom), &["prompt"]),
        Action::Consensus => {
            let mut properties = ask_properties(Whom::Seat(""));
            properties["maxRounds"] = json!({ "type": "integer", "description": "1 to 50; default 5" });
            properties["synthesizeAlways"] =
                json!({ "type": "boolean", "description": "One merged answer, no rounds" });
            object(properties, &["prompt"])
        }
        Action::Wait => object(super::jobs::wait_properties(), &["runId"]),
        Action::Past(tool) => {
            let (properties, required) = tool.schema();
            object(properties, required)
        }
        Action::Review => object(super::review::properties(), &[]),
        Action::Implement => object(super::implement::properties(), &["prompt"]),
        Action::ConsensusStep => object(super::consensus::step_properties(), &["action"]),
    };
    Tool::new(name, description, schema).with_annotations(annotations)
}

fn ask_properties(whom: Whom) -> Value {
    let mut properties = json!({
        "prompt": text("A question that stands on its own"),
        "files": {
            "type": "array",
            "description": "Sent to every seat; under cwd",
            "items": { "type": "object", "properties": { "path": { "type": "string" }, "dir": { "type": "string" } } },
        },
        "cwd": text("Workspace folder"),
        "explore": { "type": "boolean", "description": "API seats may read cwd" },
        "developerInstructions": text("Replaces the persona"),
        "reasoningEffort": { "type": "string", "enum": ["none", "low", "medium", "high"] },
    });
    if whom != Whom::Expert {
        properties["expert"] = text("Persona: an expert tool's name, or see panel");
    }
    // The rarer arguments work on every tool, but are spelt out once.
    if whom == Whom::Panel {
        properties["debate"] = json!({ "type": "boolean", "description": "Seats then judge each other's points" });
        let globs = json!({ "type": "array", "items": { "type": "string" } });
        let entry = &mut properties["files"]["items"]["properties"];
        entry["include"] = globs.clone();
        entry["exclude"] = globs;
        entry["mode"] = json!({ "type": "string", "enum": ["auto", "inline", "upload"] });
        entry["file_id"] = text("Grok only");
        entry["file_url"] = text("Grok only");
        entry["maxFiles"] = json!({ "type": "integer", "description": "For a dir; default 50" });
    }
    if whom == Whom::Named {
        properties["provider"] = text("A seat's name, from panel");
        properties["threadId"] = text("Go on from this answer, on any seat");
        properties["model"] = text("Replaces the seat's model");
    }
    properties
}

fn object(properties: Value, required: &[&str]) -> JsonObject {
    let required = (!required.is_empty()).then(|| ("required", json!(required)));
    let members = [("type", json!("object")), ("properties", properties)].into_iter().chain(required);
    members.map(|(key, value)| (key.to_owned(), value)).collect()
}
