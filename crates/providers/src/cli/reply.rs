//! What a CLI has said so far.

use deliberation_core::outcome::{FailureKind, Phase, Usage};
use serde_json::Value;

use super::settings::text;
use super::trouble::Trouble;

#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// The message in `text` hit the output limit, and the CLI has the model go on with it.
    pub is_continued: bool,
    /// Set by the CLI's last word on the run.
    pub ending: Option<Result<(), Trouble>>,
    /// The latest problem on the way. It is the cause if the run ends without a last word.
    pub setback: Option<Trouble>,
    /// Whether commands ran, or the first one's complaint if its sandbox never let one.
    pub commands: Option<Result<(), String>>,
    pub phase: Option<Phase>,
    pub model: Option<String>,
    pub conversation: Option<String>,
    pub usage: Option<Usage>,
    /// The CLI's own estimate.
    pub dollars: Option<f64>,
}

impl Reply {
    /// A fault that was reported earlier stands.
    pub fn finish(&mut self) {
        self.ending.get_or_insert(Ok(()));
    }

    pub fn fail(&mut self, trouble: Trouble) {
        self.ending = Some(Err(trouble));
    }

    pub fn fail_as(&mut self, kind: FailureKind, message: impl Into<String>) {
        self.fail(Trouble::of_kind(kind, message));
    }

    pub fn write(&mut self, piece: &Value) {
        self.text.push_str(piece.as_str().unwrap_or_default());
        self.phase = Some(Phase::Writing);
    }

    /// Drops what the model said on its way to a tool call, which is not its answer.
    pub fn start_over(&mut self) {
        self.text.clear();
        self.phase = Some(Phase::Thinking);
    }

    /// Structured output, else the plain answer, else what was streamed.
    pub fn settle(&mut self, structured: &Value, plain: &Value) {
        if !structured.is_null() {
            self.text = structured.to_string();
        } else if let Some(plain) = text(plain) {
            self.text = plain;
        }
    }

    pub fn identify(&mut self, conversation: &Value, model: &Value) {
        self.conversation = text(conversation).or(self.conversation.take());
        self.model = text(model).or(self.model.take());
    }

    /// Adds one request's or one run's figures. Each total is the sum of the fields at these JSON pointers.
    pub fn count(&mut self, figures: &Value, prompt: &[&str], completion: &[&str], cached: &str) {
        let sum = |pointers: &[&str]| {
            pointers.iter().filter_map(|pointer| figures.pointer(pointer)?.as_u64()).reduce(u64::saturating_add)
        };
        let (Some(prompt), Some(completion)) = (sum(prompt), sum(completion)) else { return };
        let before = self.usage.unwrap_or_default();
        self.usage = Some(Usage::new(
            before.prompt_tokens.saturating_add(prompt),
            before.completion_tokens.saturating_add(completion),
            before.cached_tokens.into_iter().chain(sum(&[cached])).reduce(u64::saturating_add),
        ));
    }
}
