//! The asking tools, and the shapes of their results.

use deliberation_core::answer::Answer;
use deliberation_core::outcome::FailureKind;
use rmcp::model::JsonObject;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Reply, parse};
use crate::service::ask::{Ask, Asked};
use crate::service::brief::{Contents, Question};
use crate::service::run::{Caller, Summary};
use crate::service::threads::Sequel;
use crate::service::{Error, Service};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Whom {
    Panel,
    /// The panel, as the expert that the tool is named after.
    Expert,
    Seat(&'static str),
    /// The seat in the `provider` argument.
    Named,
}

#[derive(Serialize)]
struct One<'a> {
    result: &'a Answer,
    #[serde(flatten)]
    contents: &'a Contents,
    #[serde(flatten)]
    summary: &'a Summary,
}

pub async fn panel(service: &Service, arguments: JsonObject, caller: &Caller) -> Result<Reply, Error> {
    let Question { cwd, expert, .. } = parse(arguments)?;
    let panel = service.panel(cwd.as_deref(), expert.as_deref(), caller.host.as_ref()).await?;
    Ok(Reply::new(&panel, panel.error.is_some()))
}

pub fn sequel(arguments: &JsonObject) -> Result<Sequel, Error> {
    let own = arguments.iter().filter(|(name, _)| matches!(name.as_str(), "threadId" | "model"));
    // Models fill an optional argument with a blank.
    parse(own.filter(|(_, value)| *value != "").map(|(name, value)| (name.clone(), value.clone())).collect())
}

pub async fn ask(
    service: &Service,
    tool: &str,
    whom: Whom,
    arguments: JsonObject,
    caller: &Caller,
) -> Result<Reply, Error> {
    let mut sequel = sequel(&arguments)?;
    sequel.model.take_if(|_| matches!(whom, Whom::Panel | Whom::Expert));
    let seat = match whom {
        Whom::Named if sequel.thread_id.is_some() && arguments.get("provider").is_none_or(Value::is_null) => None,
        Whom::Panel | Whom::Expert => None,
        Whom::Seat(name) => Some(name.to_owned()),
        Whom::Named => {
            Some(arguments.get("provider").and_then(|name| name.as_str()).map(str::to_owned).ok_or_else(|| {
                Error::Argument("`provider` is missing: give a seat's name, as the `panel` tool lists them.".into())
            })?)
        }
    };
    let debate = arguments
        .get("debate")
        .filter(|_| seat.is_none())
        .map_or(Some(false), |debate| debate.as_bool().or(debate.is_null().then_some(false)));
    let debate = debate.ok_or_else(|| Error::Argument("Bad argument `debate`: expected true or false.".into()))?;
    let mut question: Question = parse(arguments)?;
    if whom == Whom::Expert {
        question.expert = Some(tool.to_owned());
    }
    let tool = if seat.is_some() || whom == Whom::Named { "ask-one" } else { tool }.to_owned();
    match (service.ask(Ask { tool, question, seats: Vec::from_iter(seat), debate, sequel }, caller).await, whom) {
        (Ok(asked), Whom::Panel | Whom::Expert) => Ok(Reply::new(&asked, !asked.is_useful())),
        (Ok(Asked { results, contents, summary, .. }), _) => {
            let result = &results[0];
            Ok(Reply::new(&One { result, contents: &contents, summary: &summary }, !result.is_useful()))
        }
        // Callers of these tools look only at `result`.
        (Err(error), Whom::Seat(name)) => {
            let mut envelope = error.envelope();
            envelope["result"] = json!({
                "provider": name, "model": "unknown", "isError": true, "status": "failed",
                "errorKind": FailureKind::Config, "retryable": false, "message": error.to_string(), "ms": 0,
            });
            Ok(Reply::new(&envelope, true))
        }
        (Err(error), _) => Err(error),
    }
}
