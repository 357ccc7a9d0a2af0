//! What a consensus returns, or why it could not start, in the shape that callers know.

use deliberation_core::answer::Answer;
use deliberation_core::consensus::report::Report;
use serde::Serialize;
use serde_json::{Value, json};

use crate::service::brief::Contents;
use crate::service::run::Summary;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Concluded {
    Argued(Box<Argued>),
    Merged(Box<Merged>),
}

impl Concluded {
    pub fn is_useful(&self) -> bool {
        match self {
            Self::Argued(argued) => argued.report.votes.iter().any(|vote| !vote.is_arbiter && vote.verdict.is_some()),
            Self::Merged(merged) => merged.opinions.iter().any(Answer::is_useful),
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Argued {
    #[serde(flatten)]
    pub report: Report,
    /// The final plan with what we masked in the first put back. It is never sent or stored.
    #[serde(skip)]
    pub unmasked_plan: String,
    pub(super) synthesis: (),
    #[serde(flatten)]
    pub common: Common,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Merged {
    pub opinions: Vec<Answer>,
    pub synthesis: Option<String>,
    pub blind_verdict: Option<String>,
    pub(super) verdict: (),
    pub(super) converged: (),
    pub(super) confidence: (),
    pub(super) rounds: u32,
    #[serde(flatten)]
    pub common: Common,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Common {
    pub arbiter: Chair,
    pub(super) synthesize_always: bool,
    pub error: Option<&'static str>,
    #[serde(flatten)]
    pub contents: Contents,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Debug, Clone, Serialize)]
pub struct Chair {
    mode: &'static str,
    pub provider: Option<String>,
}

impl Chair {
    pub(super) const HOST: Self = Self { mode: "host", provider: None };

    pub(super) fn model(name: &str) -> Self {
        Self { mode: "server", provider: Some(name.to_owned()) }
    }
}

/// A consensus that cannot start. No model has been asked.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct NotConvened {
    pub(super) code: &'static str,
    pub(super) cause: String,
    pub(super) arbiter: Option<Chair>,
    pub(super) synthesize: bool,
    pub(super) warnings: Vec<String>,
}

impl NotConvened {
    pub(in crate::service) fn envelope(&self) -> Value {
        json!({
            "error": self.code, "cause": self.cause, "arbiter": self.arbiter, "warnings": self.warnings,
            "opinions": [], "verdict": null, "synthesis": null, "blindVerdict": null,
            "converged": false, "confidence": "none", "rounds": 0, "synthesizeAlways": self.synthesize,
        })
    }
}
