//! One seat's answer as callers see it, and the totals of a run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::outcome::{Cost, Failure, FailureKind, Status, Trail, Usage};
use crate::seat::Effort;

/// Stands for the model of an agent CLI that has not named it.
pub const UNNAMED_MODEL: &str = "default";

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// The seat's name.
    pub provider: String,
    pub model: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Names this exchange in the store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<String>,
    pub is_error: bool,
    pub status: Status,
    #[serde(flatten)]
    pub error: Option<AnswerError>,
    pub ms: u64,
    pub reasoning_effort: Option<Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// `None` when nothing was sent, or the provider turned the request away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub family: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// Whether the seat is of another family than the host, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub independent: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resting_until: Option<Timestamp>,
    #[serde(flatten)]
    pub trail: Trail,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AnswerError {
    pub error_kind: FailureKind,
    pub retryable: bool,
    pub message: String,
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

impl From<Failure> for AnswerError {
    fn from(failure: Failure) -> Self {
        Self {
            error_kind: failure.kind,
            retryable: failure.retryable,
            message: failure.message,
            fix: failure.fix,
            http_status: failure.http_status,
            retry_after_ms: failure.retry_after.map(|wait| wait.as_millis() as u64),
        }
    }
}

impl Answer {
    /// A cut-off answer can still be read, though it never votes.
    pub fn is_useful(&self) -> bool {
        matches!(self.status, Status::Complete | Status::Truncated) && !self.text.is_empty()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// `None` when no call reported any.
    pub usage: Option<Usage>,
    pub cost: TotalCost,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TotalCost {
    /// The sum over the calls whose price is known; `None` when there is none.
    pub usd: Option<f64>,
    pub estimated: bool,
    pub subscription_calls: usize,
    pub unknown_calls: usize,
}

impl Totals {
    pub fn of<'a>(answers: impl IntoIterator<Item = &'a Answer>) -> Self {
        let mut totals = Self::default();
        answers.into_iter().for_each(|answer| totals.add(answer));
        totals
    }

    pub fn add(&mut self, answer: &Answer) {
        self.usage = self.usage.into_iter().chain(answer.usage).reduce(Usage::plus);
        self.cost.add(answer.cost);
    }
}

impl TotalCost {
    pub fn add(&mut self, cost: Option<Cost>) {
        match cost {
            Some(cost @ (Cost::Billed(usd) | Cost::Estimated(usd))) => {
                *self.usd.get_or_insert_default() += usd;
                self.estimated |= matches!(cost, Cost::Estimated(_));
            }
            Some(Cost::Subscription) => self.subscription_calls += 1,
            Some(Cost::Unknown) => self.unknown_calls += 1,
            None => {}
        }
    }
}
