//! Repeating a recorded request under today's config.

use std::path::PathBuf;

use deliberation_core::experts::Expert;
use deliberation_core::node::Record;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::changes::{self, Change};
use crate::service::ask::{Ask, Asked};
use crate::service::brief::Question;
use crate::service::consensus::{Concluded, Motion};
use crate::service::dry_run::DryRun;
use crate::service::review::{Commission, Reviewed};
use crate::service::run::{Caller, Summary};
use crate::service::show::Shown;
use crate::service::{Error, Service};

enum Request {
    Ask(Ask),
    Consensus(Motion),
    Review(Commission),
}

/// The stored arguments that are not the question's own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manner {
    seats: Vec<String>,
    debate: bool,
    max_rounds: Option<u32>,
    synthesize: bool,
    host_may_arbitrate: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revisited {
    #[serde(flatten)]
    pub result: Repeated,
    pub parent_id: String,
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Repeated {
    Asked(Box<Asked>),
    Concluded(Concluded),
    Reviewed(Box<Reviewed>),
}

impl Repeated {
    pub fn is_useful(&self) -> bool {
        match self {
            Self::Asked(asked) => asked.is_useful(),
            Self::Concluded(concluded) => concluded.is_useful(),
            Self::Reviewed(reviewed) => reviewed.is_useful(),
        }
    }

    pub fn summary(&mut self) -> &mut Summary {
        match self {
            Self::Asked(asked) => &mut asked.summary,
            Self::Concluded(Concluded::Argued(argued)) => &mut argued.common.summary,
            Self::Concluded(Concluded::Merged(merged)) => &mut merged.common.summary,
            Self::Reviewed(reviewed) => &mut reviewed.summary,
        }
    }
}

impl Service {
    /// `cwd` replaces the run's own workspace.
    pub async fn revisit(&self, name: String, cwd: Option<PathBuf>, caller: &Caller) -> Result<Revisited, Error> {
        let parent = self.show(Some(name)).await?;
        let mut result = match request(&parent, cwd)? {
            Request::Ask(ask) => Repeated::Asked(Box::new(self.ask(ask, caller).await?)),
            Request::Consensus(motion) => Repeated::Concluded(self.consensus(motion, caller).await?),
            Request::Review(commission) => Repeated::Reviewed(Box::new(self.review(commission, caller).await?)),
        };
        let summary = result.summary();
        summary.warnings.extend(parent.details.warnings.iter().cloned().chain(caveats(&parent)));
        let (id, parent_id) = (summary.run_id.clone(), parent.run_id.clone());
        let linked = self.recorder.submit(move |store| store.link_to_parent(&id, &parent_id)).done().await;
        let child = self.show(Some(summary.run_id.clone())).await;
        let changes = linked.map_err(Error::from).and(child).map(|child| changes::between(&parent, &child));
        let changes = changes.unwrap_or_else(|error| {
            summary.warnings.push(format!("the two runs could not be compared. {error}"));
            Vec::new()
        });
        Ok(Revisited { result, parent_id: parent.run_id, changes })
    }

    pub async fn revisit_dry_run(&self, name: String, cwd: Option<PathBuf>, caller: &Caller) -> Result<DryRun, Error> {
        match request(&self.show(Some(name)).await?, cwd)? {
            Request::Ask(ask) => self.dry_run(ask, caller).await,
            Request::Consensus(motion) => self.consensus_dry_run(motion, caller).await,
            Request::Review(commission) => self.review_dry_run(commission, caller).await,
        }
    }
}

fn request(run: &Shown, cwd: Option<PathBuf>) -> Result<Request, Error> {
    let refuse =
        |why: &str| Error::Argument(format!("Run {} cannot be repeated: {why}. Nothing was sent.", run.run_id));
    let is_question =
        matches!(run.tool.as_str(), "ask-all" | "ask-one") || Expert::built_in().any(|e| e.name == run.tool);
    if !is_question && !matches!(run.tool.as_str(), "consensus" | "consensus-step" | "review") {
        return Err(refuse(&format!("only a question, a consensus or a review can be, and it is `{}`", run.tool)));
    }
    let gone = || refuse("its text was not kept, or has expired (see `sessions.persist`)");
    let arguments: Value = match run.details.part::<Record>("record") {
        Some(record) => match record.gap() {
            Some(why) => return Err(refuse(why)),
            None => json!({
                "expert": record.expert, "files": record.files, "synthesize": record.synthesize_always == Some(true),
            }),
        },
        None => run.details.part("arguments").ok_or_else(gone)?,
    };
    let cwd = cwd.or_else(|| (!run.workspace.is_empty()).then(|| run.workspace.clone().into()));
    let unreadable = |error: serde_json::Error| refuse(&format!("its arguments cannot be read ({error})"));
    if run.tool == "review" {
        return Ok(Request::Review(Commission { cwd, ..read(&arguments).map_err(unreadable)? }));
    }
    let prompt = run.question.clone().ok_or_else(gone)?;
    let question = Question { prompt, cwd, ..read(&arguments).map_err(unreadable)? };
    let Manner { seats, debate, max_rounds, synthesize, host_may_arbitrate } = read(&arguments).map_err(unreadable)?;
    // One call cannot take a host's steps, so a model arbitrates; a host can still merge answers.
    let host_may_arbitrate = host_may_arbitrate && synthesize;
    Ok(match is_question {
        true => Request::Ask(Ask {
            tool: run.tool.clone(),
            question,
            seats,
            debate,
            sequel: read(&arguments).map_err(unreadable)?,
        }),
        false => Request::Consensus(Motion { question, max_rounds, synthesize, host_may_arbitrate }),
    })
}

fn read<T: DeserializeOwned>(arguments: &Value) -> serde_json::Result<T> {
    T::deserialize(arguments)
}

fn caveats(parent: &Shown) -> impl Iterator<Item = String> {
    let masked = parent.question.as_ref().is_some_and(|question| question.contains("[REDACTED"));
    let masked = masked.then_some("secrets in the question were stored masked, and were sent masked again");
    let imported = parent.details.texts.contains_key("record");
    let imported =
        imported.then_some("the Node server did not store instructions, effort or workspace, so those are today's");
    masked.into_iter().chain(imported).map(str::to_owned)
}
