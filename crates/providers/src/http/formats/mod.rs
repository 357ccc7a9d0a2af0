//! The wire formats. Each says how to write a request and what a reply's frames mean.

mod chat;
mod messages;
mod responses;

use deliberation_core::outcome::Usage;
use deliberation_core::request::{Request, Role};
use deliberation_core::seat::WireFormat;
use serde::Serialize;
use serde_json::Value;

use super::answer::Answer;
use super::options::Options;

pub struct Format {
    pub path: &'static str,
    pub body: fn(&Request, &Options<'_>) -> Vec<u8>,
    /// Reads one frame of a stream.
    pub event: fn(&mut Answer, &Value),
    /// Reads the body of a server that did not stream.
    pub whole: fn(&mut Answer, &Value),
}

pub fn of(format: WireFormat) -> &'static Format {
    match format {
        WireFormat::Chat => &chat::FORMAT,
        WireFormat::Responses => &responses::FORMAT,
        WireFormat::Messages => &messages::FORMAT,
    }
}

/// A request's body. The text, which may be megabytes, is borrowed and so is copied only into the output.
#[derive(Default, Serialize)]
pub struct Body<'a> {
    /// Those that are null are left out.
    #[serde(flatten)]
    pub settings: Value,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub system: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub input: Vec<Message<'a>>,
}

impl Body<'_> {
    pub fn encode(mut self) -> Vec<u8> {
        if let Some(settings) = self.settings.as_object_mut() {
            settings.retain(|_, value| !value.is_null());
        }
        let text: usize = self.messages.iter().chain(&self.input).map(|message| message.content.len()).sum();
        // Room for escapes, so that the buffer is not copied as it grows.
        let mut bytes = Vec::with_capacity((text + self.system.len()) * 5 / 4 + 1024);
        serde_json::to_writer(&mut bytes, &self).expect("strings and JSON values always serialise");
        bytes
    }
}

#[derive(Serialize)]
pub struct Message<'a> {
    role: &'static str,
    content: &'a str,
}

fn turns(request: &Request) -> impl Iterator<Item = Message<'_>> {
    request.turns.iter().map(|turn| {
        let role = match turn.role {
            Role::User => "user",
            Role::Assistant => "assistant",
        };
        Message { role, content: &turn.text }
    })
}

pub fn instructions_and_turns(request: &Request) -> Vec<Message<'_>> {
    let system = Message { role: "system", content: &request.instructions };
    Some(system).filter(|system| !system.content.is_empty()).into_iter().chain(turns(request)).collect()
}

/// xAI and Google count reasoning in the total but not in the output, so the total decides.
fn usage(input: &Value, output: &Value, total: &Value, cached: &Value) -> Option<Usage> {
    let input = input.as_u64()?;
    let beyond_input = total.as_u64().unwrap_or_default().saturating_sub(input);
    Some(Usage::new(input, output.as_u64()?.max(beyond_input), cached.as_u64()))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
