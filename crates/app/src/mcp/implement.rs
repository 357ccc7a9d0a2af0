//! The `implement` tool.

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, parse, text};
use crate::service::implement::Implement;
use crate::service::run::Caller;
use crate::service::{Error, Service};

/// Hosts cut a result off at about 25,000 tokens, and the list of files matters more.
const LONGEST_DIFF: usize = 48 << 10;

#[derive(Deserialize)]
struct Arguments {
    provider: Option<String>,
    #[serde(default)]
    isolate: bool,
}

pub fn properties() -> Value {
    json!({
        "prompt": text("The task, standing on its own"),
        "provider": text("An agent CLI's seat; default the first ready"),
        "isolate": { "type": "boolean", "description": "Work in a copy; returns patchFile for git apply" },
        "threadId": text("Go on from this answer"),
        "expert": { "type": "string" },
        "cwd": text("Workspace folder"),
    })
}

pub async fn implement(service: &Service, mut arguments: JsonObject, caller: &Caller) -> Result<Reply, Error> {
    // The command line's name for it.
    if let Some(task) = arguments.remove("task") {
        arguments.entry("prompt").or_insert(task);
    }
    let Arguments { provider: seat, isolate } = parse(arguments.clone())?;
    let implement = Implement { seat, isolate, sequel: super::ask::sequel(&arguments)?, question: parse(arguments)? };
    let mut done = service.implement(implement, caller).await?;
    let diff = &mut done.change.diff;
    if diff.len() > LONGEST_DIFF {
        diff.truncate(diff[..diff.floor_char_boundary(LONGEST_DIFF)].rfind('\n').map_or(0, |end| end + 1));
        done.summary.warnings.push("`diff` is cut short; `files` is complete".into());
    }
    Ok(Reply::new(&done, done.result.is_error))
}
