//! `consensus` and `consensus-step`.

use std::num::NonZeroU32;

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, parse, text};
use crate::service::brief::Question;
use crate::service::consensus::Motion;
use crate::service::run::Caller;
use crate::service::{Error, Service};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    max_rounds: Option<NonZeroU32>,
    #[serde(default)]
    synthesize_always: bool,
    #[serde(flatten)]
    question: Question,
}

pub async fn consensus(service: &Service, arguments: JsonObject, caller: &Caller) -> Result<Reply, Error> {
    let Arguments { max_rounds, synthesize_always, question } = parse(arguments)?;
    let max_rounds = max_rounds.map(u32::from);
    let motion = Motion { question, max_rounds, synthesize: synthesize_always, host_may_arbitrate: true };
    let concluded = service.consensus(motion, caller).await?;
    Ok(Reply::new(&concluded, !concluded.is_useful()))
}

pub async fn step(service: &Service, arguments: JsonObject, caller: &Caller) -> Result<Reply, Error> {
    let stepped = match parse(arguments) {
        Ok(step) => service.consensus_step(step, caller).await,
        Err(error) => Err(error.into()),
    };
    let reply = stepped.unwrap_or_else(|refusal| refusal.envelope());
    Ok(Reply::new(&reply, reply.get("error").is_some()))
}

pub fn step_properties() -> Value {
    let list = |properties: Value| json!({ "type": "array", "items": { "type": "object", "properties": properties } });
    let string = json!({ "type": "string" });
    let actions = ["init", "record_blind", "dispatch_peers", "submit_adjudication", "submit_revision"];
    let action = json!({ "type": "string", "enum": ["accept", "dismiss", "defer"] });
    json!({
        "action": { "type": "string", "enum": actions },
        "sessionId": text("From init"),
        "round": { "type": "integer" },
        "prompt": text("init: the plan"),
        "blindVerdict": text("Your own review: `- [category] issue` lines, then `VERDICT: ` and a verdict"),
        "verdict": { "type": "string", "enum": ["APPROVE", "REQUEST_CHANGES", "REJECT"] },
        "decisions": list(json!({ "id": { "type": "integer" }, "action": action, "reason": string })),
        "edits": list(json!({ "find": text("Exact and unique; empty appends"), "replace": string })),
        "revisedPlan": string,
        "expert": string,
        "cwd": string,
    })
}
