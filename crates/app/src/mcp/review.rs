//! The `review` tool.

use std::path::PathBuf;

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, parse, text};
use crate::service::review::Commission;
use crate::service::run::Caller;
use crate::service::{Error, Service};
use crate::workspace::git::scope::Scope;

pub const DESCRIPTION: &str = "Have other models review a git change (default: uncommitted work) for bugs. Returns \
    findings with checked quotations and an outcome; `not-reviewed` is not a pass. Verify findings before fixing.";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    staged: bool,
    base: Option<String>,
    commit: Option<String>,
    accept: Option<String>,
    deep: bool,
    cwd: Option<PathBuf>,
}

pub fn properties() -> Value {
    json!({
        "staged": { "type": "boolean" },
        "base": text("Review the commits since this ref"),
        "commit": text("Review one commit"),
        "accept": text("Requirements, or their file, to check the change against instead"),
        "deep": { "type": "boolean", "description": "Add the strongest reviewers" },
        "cwd": text("Repository folder"),
    })
}

pub async fn review(service: &Service, arguments: JsonObject, caller: &Caller) -> Result<Reply, Error> {
    let Arguments { staged, base, commit, accept, deep, cwd } = parse(arguments)?;
    let [base, commit, accept] = [base, commit, accept].map(|text| text.filter(|text| !text.trim().is_empty()));
    let scope = match (staged, base, commit) {
        (false, None, None) => Scope::Uncommitted,
        (true, None, None) => Scope::Staged,
        (false, Some(base), None) => Scope::Base(base),
        (false, None, Some(commit)) => Scope::Commit(commit),
        _ => return Err(Error::Argument("Give at most one of `staged`, `base` and `commit`.".into())),
    };
    let reviewed =
        service.review(Commission { scope, accept, is_from_person: false, is_deep: deep, cwd }, caller).await?;
    Ok(Reply::new(&reviewed, !reviewed.is_useful()))
}
