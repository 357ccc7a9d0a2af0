//! A reply as it builds up, in terms that all formats share.

use deliberation_core::outcome::{Cost, Failure, FailureKind, Outcome, Phase, Trail, Usage};
use deliberation_core::reply::without_thinking;
use deliberation_core::seat::Effort;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::error::{ApiError, advice};

/// Where a model that thinks aloud stops. `without_thinking` knows the rarer tags.
const THINKING: [&str; 2] = ["<think>", "</think>"];

pub enum Finish {
    Complete,
    Truncated,
    /// With the reason or category that the API gave.
    Refused(String),
    /// A finish reason that is not known to be good, verbatim.
    Other(String),
    Error(ApiError),
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON, unless the model erred.
    pub arguments: String,
}

#[derive(Default)]
pub struct Answer {
    /// Whether `parts` and `reasoning` are kept, for sending the reply back.
    pub is_kept: bool,
    /// The tool calls, output items or content blocks, as the format has them.
    pub parts: Vec<Value>,
    /// The fields of a chat message that hold reasoning.
    pub reasoning: serde_json::Map<String, Value>,
    /// The pages that the text cites, and those that a search gave.
    pub cited: Trail,
    pub found: Trail,
    pub text: String,
    /// What the model wrote in the API's field for declining.
    pub refusal: String,
    pub finish: Option<Finish>,
    /// The format's last event has come.
    pub ended: bool,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub usage: Option<Usage>,
    /// The prompt tokens that were written to the cache, which may cost more than the others.
    pub cache_writes: u64,
    pub cost: Cost,
    pub phase: Option<Phase>,
    has_thought: bool,
    left_inline_thinking: bool,
    /// The bytes of white space that the text starts with, which a model can go on writing up to its limit.
    blank_start: usize,
    /// Text came after a finish reason, as from a gateway that puts one on every piece.
    went_on: bool,
}

impl Answer {
    /// `written` is the text of a paused turn that this one continues.
    pub fn new(is_kept: bool, written: &str) -> Self {
        Self { is_kept, text: written.to_owned(), ..Self::default() }
    }

    /// Whether the model ended its turn by itself. Google ends one of tool calls with `stop`.
    pub fn is_whole_turn(&self) -> bool {
        match &self.finish {
            Some(Finish::Other(reason)) => ["tool_calls", "tool_use", "function_call"].contains(&reason.as_str()),
            finish => matches!(finish, Some(Finish::Complete)),
        }
    }

    /// Whether no more text is to come.
    pub fn has_finished(&self) -> bool {
        self.finish.is_some() && (self.ended || !self.went_on)
    }

    /// `page` has a `url` and perhaps a `title`, which from xAI is only the footnote's number.
    pub fn cite(&mut self, page: &Value) {
        let title = page["title"].as_str().filter(|title| title.parse::<u32>().is_err());
        self.cited.cite(page["url"].as_str().unwrap_or_default(), title);
    }

    pub fn write(&mut self, text: &Value) {
        let Some(text) = text.as_str().filter(|text| !text.is_empty()) else { return };
        let unsearched = self.text.floor_char_boundary(self.text.len().saturating_sub(THINKING[1].len()));
        self.text += text;
        self.left_inline_thinking |= self.text[unsearched..].contains(THINKING[1]);
        self.went_on |= self.finish.is_some();
        let opening = self.text.get(self.blank_start..).unwrap_or(&self.text).trim_start();
        self.blank_start = self.text.len() - opening.len();
        if !self.left_inline_thinking && opening.starts_with(THINKING[0]) {
            self.think();
        } else {
            self.phase = Some(Phase::Writing);
        }
    }

    pub fn think(&mut self) {
        self.has_thought = true;
        self.phase = Some(Phase::Thinking);
    }

    pub fn note_model(&mut self, model: &Value) {
        if self.model.is_none() {
            self.model = model.as_str().filter(|model| !model.is_empty()).map(str::to_owned);
        }
    }

    pub fn note_cache_writes(&mut self, tokens: &Value) {
        self.cache_writes = tokens.as_u64().unwrap_or(self.cache_writes);
    }

    /// OpenRouter and xAI say in `usage` what they charged.
    pub fn note_cost(&mut self, usage: &Value) {
        const TICKS_PER_USD: f64 = 1e10;
        let charged = usage["cost"].as_f64().or_else(|| Some(usage["cost_in_usd_ticks"].as_f64()? / TICKS_PER_USD));
        // With the user's own upstream key, `cost` is only OpenRouter's fee.
        let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
        if let Some(usd) = charged.filter(|usd| *usd >= 0.0) {
            self.cost = Cost::Billed(usd + upstream.unwrap_or_default());
        }
    }

    pub fn fail(&mut self, body: &Value) {
        self.finish = Some(Finish::Error(ApiError::from_body(body)));
        self.ended = true;
    }

    /// `interruption` counts only if it came before the finish reason; after that, only the usage is lost.
    pub fn into_outcome(self, interruption: Option<Failure>, endpoint: &Endpoint<'_>) -> Outcome {
        let text = without_thinking(&self.text);
        let is_blank = text.trim().is_empty();
        let failed = |kind, message: &str| Some(Failure::new(kind, message, advice(kind, endpoint)));
        let declined = |reason: &str| failed(FailureKind::Refused, &format!("the model declined to answer: {reason}"));
        // llama.cpp's Responses route calls an answer complete even when the cap ended it.
        let cap = endpoint.seat.max_output_tokens.map(u64::from);
        let finish = match self.finish {
            Some(Finish::Complete) if !self.has_finished() => None,
            Some(Finish::Complete) if self.usage.is_some_and(|usage| Some(usage.completion_tokens) == cap) => {
                Some(Finish::Truncated)
            }
            finish => finish,
        };
        let failure = match finish {
            None if interruption.is_some() => interruption,
            None => failed(FailureKind::Network, "the stream ended before the answer did"),
            Some(Finish::Error(error)) => Some(error.into_failure(endpoint)),
            Some(_) if !self.refusal.is_empty() => declined(&self.refusal),
            Some(Finish::Refused(reason)) => declined(&reason),
            Some(Finish::Truncated) if is_blank && self.has_thought => {
                failed(FailureKind::Truncated, "the model spent its whole output limit on thinking")
            }
            Some(Finish::Truncated) => failed(FailureKind::Truncated, "the answer was cut off at the output limit"),
            Some(Finish::Other(reason)) => {
                failed(FailureKind::Unknown, &format!("the answer ended with the finish reason `{reason}`"))
            }
            Some(Finish::Complete) if is_blank => failed(FailureKind::Empty, "the model finished without an answer"),
            Some(Finish::Complete) => None,
        };
        Outcome {
            text: if is_blank { String::new() } else { text.to_owned() },
            failure,
            model: self.model.or_else(|| endpoint.seat.model.clone()),
            effort: self.effort,
            usage: self.usage,
            cost: self.cost,
            conversation: None,
            trail: Default::default(),
        }
    }
}
