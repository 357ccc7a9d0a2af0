//! The session tools and `analyze`.

use std::path::PathBuf;

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, parse};
use crate::service::run::Caller;
use crate::service::show::Shown;
use crate::service::{Error, Service};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Get,
    Annotate,
    Revisit,
    Analyze,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    session_id: String,
    #[serde(default)]
    note: String,
    cwd: Option<PathBuf>,
}

impl Tool {
    /// The properties of its arguments, and those that are required.
    pub fn schema(self) -> (Value, &'static [&'static str]) {
        let [string, integer, boolean] = ["string", "integer", "boolean"].map(|kind| json!({ "type": kind }));
        match self {
            Self::Get | Self::Revisit => (json!({ "sessionId": string, "cwd": string }), &["sessionId"]),
            Self::Annotate => (json!({ "sessionId": string, "note": string }), &["sessionId", "note"]),
            Self::Analyze => {
                (json!({ "since": string, "sessions": integer, "configuredOnly": boolean, "limitBytes": integer }), &[])
            }
        }
    }
}

pub async fn call(service: &Service, tool: Tool, arguments: JsonObject, caller: &Caller) -> Result<Reply, Error> {
    if tool == Tool::Analyze {
        return Ok(Reply::new(&service.analyze(parse(arguments)?).await?, false));
    }
    let Arguments { session_id, note, cwd } = parse(arguments)?;
    match tool {
        Tool::Annotate => session(&service.annotate(session_id, &note, Vec::new()).await?),
        Tool::Revisit => {
            let revisited = service.revisit(session_id, cwd, caller).await?;
            Ok(Reply::new(&revisited, !revisited.result.is_useful()))
        }
        _ => session(&service.show(Some(session_id)).await?),
    }
}

fn session(run: &Shown) -> Result<Reply, Error> {
    let mut result = json!({ "session": run.session()? });
    if !run.details.warnings.is_empty() {
        result["warnings"] = json!(run.details.warnings);
    }
    Ok(Reply::new(&result, false))
}
