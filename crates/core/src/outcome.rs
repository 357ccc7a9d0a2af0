//! How a call to a seat goes and how it ends.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::conversation::Conversation;
use crate::seat::Effort;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Waiting,
    Thinking,
    Writing,
    Retrying,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// The answer without any thinking. It is partial, or empty, when there is a `failure`.
    pub text: String,
    /// `None` only for a known-good finish with non-empty text.
    pub failure: Option<Failure>,
    /// The model and effort that really ran, where the route tells.
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub usage: Option<Usage>,
    pub cost: Cost,
    pub conversation: Option<Conversation>,
    pub trail: Trail,
}

/// What an answer rests on besides the packet, and what its seat had to do without.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Trail {
    /// From a web search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// In the repository, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opened: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uploaded_file_ids: Vec<String>,
}

impl Trail {
    pub const CANNOT_SEE: &str = "cannot see images: got the text alone";
    pub const NO_TOOLS: &str = "no tool support: got the packet alone";
    pub const NO_WEB_SEARCH: &str = "no web search on this route";

    /// A page is listed once, and those past the limit not at all.
    pub fn cite(&mut self, url: &str, title: Option<&str>) {
        let has_room = self.sources.len() < crate::limits::REPLY_ITEMS;
        if has_room && !url.is_empty() && self.sources.iter().all(|source| source.url != url) {
            let title = title.filter(|title| !title.is_empty()).map(str::to_owned);
            self.sources.push(Source { url: url.to_owned(), title });
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

impl Outcome {
    pub fn status(&self) -> Status {
        self.failure.as_ref().map_or(Status::Complete, |failure| failure.kind.status())
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

/// Only a complete answer may vote or pass a gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Complete,
    Truncated,
    Refused,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// The provider's own reason, where it gave one.
    pub message: String,
    /// What the user can do next.
    pub fix: String,
    pub http_status: Option<u16>,
    /// How long the provider asked us to wait, or until its quota resets.
    pub retry_after: Option<Duration>,
    pub retryable: bool,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>, fix: impl Into<String>) -> Self {
        let retryable = kind.is_transient();
        Self { kind, message: message.into(), fix: fix.into(), http_status: None, retry_after: None, retryable }
    }
}

/// The `errorKind` of a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FailureKind {
    /// The output limit came before the answer's end.
    Truncated,
    /// The model or a filter declined. This is an abstention, never a rejection.
    Refused,
    Auth,
    MissingAuth,
    /// No credit, or a usage limit that waiting a moment will not lift.
    Quota,
    ModelNotFound,
    /// The prompt does not fit the model, or the server cut it.
    TooLarge,
    RateLimit,
    Upstream,
    Timeout,
    Network,
    Parse,
    Empty,
    /// The program is not installed or did not start.
    NotFound,
    /// As `NotFound`, under the name that clients of the Gemini seat know.
    MissingCli,
    /// The adviser could not be confined, or could read nothing inside its confinement.
    Sandbox,
    Config,
    /// A spending cap kept it from being sent, or ended it.
    Budget,
    Cancelled,
    Unknown,
}

impl FailureKind {
    /// What an HTTP status says by itself.
    pub fn of_http_status(status: u16) -> Option<Self> {
        match status {
            401 | 403 => Some(Self::Auth),
            402 => Some(Self::Quota),
            404 => Some(Self::ModelNotFound),
            408 => Some(Self::Timeout),
            413 => Some(Self::TooLarge),
            429 => Some(Self::RateLimit),
            500.. => Some(Self::Upstream),
            _ => None,
        }
    }

    pub fn status(self) -> Status {
        match self {
            Self::Truncated => Status::Truncated,
            Self::Refused => Status::Refused,
            _ => Status::Failed,
        }
    }

    fn is_transient(self) -> bool {
        matches!(self, Self::RateLimit | Self::Upstream | Self::Timeout | Self::Network | Self::Empty)
    }
}

/// Prompt tokens include cached ones, and completion tokens include reasoning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub total_tokens: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
}

impl Usage {
    pub fn new(prompt_tokens: u64, completion_tokens: u64, cached_tokens: Option<u64>) -> Self {
        let total_tokens = prompt_tokens.saturating_add(completion_tokens);
        Self { prompt_tokens, completion_tokens, total_tokens, cached_tokens }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(
            self.prompt_tokens.saturating_add(other.prompt_tokens),
            self.completion_tokens.saturating_add(other.completion_tokens),
            self.cached_tokens.into_iter().chain(other.cached_tokens).reduce(u64::saturating_add),
        )
    }
}

/// In US dollars. A price that we do not know is `Unknown`, never zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "usd", rename_all = "lowercase")]
pub enum Cost {
    Billed(f64),
    Estimated(f64),
    Subscription,
    #[default]
    Unknown,
}
