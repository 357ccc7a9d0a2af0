//! Reviewing a change: what reviewers are sent, and how their replies become findings and an outcome.

pub mod challenge;
pub mod decide;
pub mod diff;
pub mod ground;
pub mod merge;
pub mod packet;
pub mod reply;
pub mod reviewers;
pub mod similarity;
pub mod skip;

use serde::{Deserialize, Serialize};
use strum::Display;

use self::skip::Skipped;

/// What reviewers are asked to do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Bugs,
    /// Hold the work against what was asked for.
    Acceptance,
    /// Check an answer that came with no edits.
    Answer,
}

/// The worst sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
pub enum Severity {
    P0,
    P1,
    P2,
}

impl Severity {
    pub fn is_serious(self) -> bool {
        self != Self::P2
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// What it quotes exists.
    Confirmed,
    Unconfirmed,
    Refuted,
}

/// What one reviewer said about one problem.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Report {
    pub seat: String,
    pub family: String,
    pub severity: Severity,
    pub claim: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub quote: Option<String>,
    pub fix: Option<String>,
}

/// Where a quotation was found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub source: Source,
    pub file: Option<String>,
    /// In the file as it is now. For removed code, the line that follows it.
    pub line: Option<u32>,
    /// The whole lines that hold the quotation.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Code,
    RemovedCode,
    /// A user's message or a specification.
    Requirement,
    /// What the agent said or ran.
    Agent,
}

impl Source {
    pub fn is_code(self) -> bool {
        matches!(self, Self::Code | Self::RemovedCode)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// `F1`, `F2` and so on, in rank order within one review.
    pub id: String,
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub claim: String,
    pub fix: Option<String>,
    pub quote: Option<String>,
    pub status: Status,
    pub evidence: Option<Evidence>,
    pub reports: Vec<Report>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refutation: Option<Refutation>,
    /// The reason that the agent gave for not fixing it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejection: Option<String>,
    /// The part of the packet that drew it.
    #[serde(skip)]
    pub part: usize,
}

impl Finding {
    pub fn blocks(&self) -> bool {
        self.severity.is_serious() && self.status == Status::Confirmed && self.rejection.is_none()
    }

    pub fn families(&self) -> usize {
        self.reports.iter().map(|report| &report.family).collect::<std::collections::HashSet<_>>().len()
    }

    pub fn seats(&self) -> String {
        self.reports.iter().map(|report| report.seat.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// `src/pay.rs:41`
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refutation {
    pub seat: String,
    pub reason: String,
    pub evidence: Evidence,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Requirement {
    pub requirement: String,
    pub quote: Option<String>,
    pub status: Fulfilment,
    /// It was claimed done, or was asked of this turn.
    pub due: bool,
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fulfilment {
    Met,
    NotMet,
    NotVerified,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize, Display, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Block,
    NotReviewed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Coverage {
    pub reviewed: Vec<String>,
    pub skipped: Vec<Skipped>,
}

/// A call that brought no complete, readable reply.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Setback {
    pub seat: String,
    pub kind: crate::outcome::FailureKind,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<jiff::Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Review {
    pub outcome: Outcome,
    /// Why it is `not-reviewed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<decide::Cause>,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Requirement>,
    pub coverage: Coverage,
    /// The seats that gave a complete reply.
    pub reviewers: Vec<String>,
    pub failures: Vec<Setback>,
}

impl Review {
    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocks())
    }
}
