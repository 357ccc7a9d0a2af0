use std::time::Duration;

use serde_json::Value;

/// What the API does with one request. Text is streamed in two halves; `stall` and `cut` come between them.
#[derive(Debug, Clone)]
pub struct Reply {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) delay: Duration,
    pub(super) midway: Option<Step>,
    pub(super) content: Content,
}

#[derive(Debug, Clone)]
pub(super) enum Content {
    Answer(Answer),
    Error(Error),
    Body(String),
    Stream(Vec<Step>),
}

/// One move of a raw stream.
#[derive(Debug, Clone)]
pub enum Step {
    Send(Vec<u8>),
    Pause(Duration),
    /// Closes the connection without ending the body.
    Cut,
    /// Sends these bytes again and again, until the client leaves.
    Repeat(Vec<u8>),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Answer {
    pub text: String,
    pub thinking: String,
    pub ending: Ending,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub(super) enum Ending {
    #[default]
    Complete,
    Truncated,
    Refused,
    /// At least one.
    Tools(Vec<ToolCall>),
    Error(Error),
}

#[derive(Debug, Clone)]
pub(super) struct ToolCall {
    pub namespace: Option<String>,
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone)]
pub(super) struct Error {
    pub code: String,
    pub message: String,
}

impl Reply {
    /// A complete answer that used 1,000 tokens in and 50 out.
    pub fn text(text: impl Into<String>) -> Self {
        let answer = Answer { text: text.into(), input_tokens: 1000, output_tokens: 50, ..Answer::default() };
        Self::new(200, Content::Answer(answer))
    }

    pub fn truncated(text: impl Into<String>) -> Self {
        Self::text(text).ending(Ending::Truncated)
    }

    pub fn refused(text: impl Into<String>) -> Self {
        Self::text(text).ending(Ending::Refused)
    }

    /// A string for `arguments` makes a free-form call, which only Responses has.
    pub fn tool(name: &str, arguments: impl Into<Value>) -> Self {
        Self::tool_call(None, name, arguments.into())
    }

    /// Several calls in one turn. Gemini's own format makes only the first.
    pub fn tools<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let call = |(name, arguments): (&str, Value)| ToolCall { namespace: None, name: name.to_owned(), arguments };
        Self::text("").ending(Ending::Tools(calls.into_iter().map(call).collect()))
    }

    /// Only Responses has namespaces.
    pub fn namespaced_tool(namespace: &str, name: &str, arguments: impl Into<Value>) -> Self {
        Self::tool_call(Some(namespace.to_owned()), name, arguments.into())
    }

    /// An HTTP error in the envelope of the request's format.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::new(status, Content::Error(Error { code: code.into(), message: message.into() }))
    }

    /// Status 200, then `text`, which may be empty, then the format's error event.
    pub fn stream_error(text: &str, code: &str, message: &str) -> Self {
        Self::text(text).ending(Ending::Error(Error { code: code.into(), message: message.into() }))
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::body(status, "application/json", body.to_string())
    }

    pub fn body(status: u16, content_type: &str, body: impl Into<String>) -> Self {
        Self::new(status, Content::Body(body.into())).header("content-type", content_type)
    }

    /// An event stream of exactly these frames.
    pub fn frames(frames: impl IntoIterator<Item = Value>) -> Self {
        Self::raw(frames.into_iter().map(|frame| Step::frame(&frame)))
    }

    pub fn raw(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::new(200, Content::Stream(steps.into_iter().collect()))
    }

    /// Sends nothing until the client leaves.
    pub fn hang() -> Self {
        Self::text("").delay(Duration::MAX)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Waits before the first byte.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Goes silent midway; `Duration::MAX` lasts until the client leaves.
    pub fn stall(self, pause: Duration) -> Self {
        Self { midway: Some(Step::Pause(pause)), ..self }
    }

    /// Drops the connection midway.
    pub fn cut(self) -> Self {
        Self { midway: Some(Step::Cut), ..self }
    }

    /// Streams reasoning, in the format's own field, before the text.
    pub fn thinking(self, text: &str) -> Self {
        self.with_answer(|answer| answer.thinking = text.to_owned())
    }

    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        self.with_answer(|answer| (answer.input_tokens, answer.output_tokens) = (input_tokens, output_tokens))
    }

    /// Reported as OpenRouter does in Chat Completions, and as xAI does in Responses.
    pub fn cost(self, usd: f64) -> Self {
        self.with_answer(|answer| answer.cost = Some(usd))
    }

    fn new(status: u16, content: Content) -> Self {
        Self { status, headers: Vec::new(), delay: Duration::ZERO, midway: None, content }
    }

    fn tool_call(namespace: Option<String>, name: &str, arguments: Value) -> Self {
        Self::text("").ending(Ending::Tools(vec![ToolCall { namespace, name: name.to_owned(), arguments }]))
    }

    fn ending(self, ending: Ending) -> Self {
        self.with_answer(|answer| answer.ending = ending)
    }

    fn with_answer(mut self, change: impl FnOnce(&mut Answer)) -> Self {
        let Content::Answer(answer) = &mut self.content else { panic!("this reply is not a model's answer") };
        change(answer);
        self
    }
}

impl Step {
    /// One event, named after its `type` if it has one. A string, such as `[DONE]`, is sent bare.
    pub fn frame(frame: &Value) -> Self {
        let text = match (frame.as_str(), frame["type"].as_str()) {
            (Some(bare), _) => format!("data: {bare}\n\n"),
            (None, Some(name)) => format!("event: {name}\ndata: {frame}\n\n"),
            (None, None) => format!("data: {frame}\n\n"),
        };
        Self::Send(text.into_bytes())
    }
}
