//! The wire formats. Each says how to write a request and what a reply's frames mean.

mod chat;
mod messages;
mod responses;

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use deliberation_core::outcome::Usage;
use deliberation_core::repository::{Tool, ToolResult};
use deliberation_core::request::{Image, Request, Role, Turn};
use deliberation_core::seat::WireFormat;
use serde::Serialize;
use serde_json::{Value, json};

use super::answer::{Answer, ToolCall};
use super::options::{Options, Tools};

pub struct Format {
    pub path: &'static str,
    pub body: fn(&Request, &Options<'_>) -> Vec<u8>,
    /// Reads one frame of a stream.
    pub event: fn(&mut Answer, &Value),
    /// Reads the body of a server that did not stream.
    pub whole: fn(&mut Answer, &Value),
    /// The reply's calls of our tools. What the server would not take back as written is mended in the reply.
    pub calls: fn(&mut Answer) -> Vec<ToolCall>,
    /// The reply as it is sent back, opaque fields included.
    pub replay: fn(Answer) -> Vec<Value>,
    pub results: fn(Vec<(&ToolCall, ToolResult)>) -> Vec<Value>,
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
    /// Last, so that a request with it still extends the one before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_choice: Option<Value>,
}

impl Body<'_> {
    pub fn encode(mut self) -> Vec<u8> {
        if let Some(settings) = self.settings.as_object_mut() {
            settings.retain(|_, value| !value.is_null());
        }
        let text: usize = self.messages.iter().chain(&self.input).map(Message::text_bytes).sum();
        // Room for escapes, so that the buffer is not copied as it grows.
        let mut bytes = Vec::with_capacity((text + self.system.len()) * 5 / 4 + 1024);
        serde_json::to_writer(&mut bytes, &self).expect("strings and JSON values always serialise");
        bytes
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Message<'a> {
    Text { role: &'static str, content: Cow<'a, str> },
    Built(Cow<'a, Value>),
}

impl Message<'_> {
    fn text_bytes(&self) -> usize {
        if let Self::Text { content, .. } = self { content.len() } else { 0 }
    }
}

/// How a format writes the parts of a turn that holds more than text.
struct Parts {
    text_type: &'static str,
    image: fn(&Image) -> Value,
    documents: fn(&Options<'_>) -> Vec<Value>,
}

/// Images and documents go with the first turn, before its text.
fn turns<'a>(request: &'a Request, options: &'a Options<'_>, parts: &Parts) -> Vec<Message<'a>> {
    let text_part = |text: &str| json!({ "type": parts.text_type, "text": text });
    let message = |(index, turn): (usize, &'a Turn)| {
        let role = match turn.role {
            Role::User => "user",
            Role::Assistant => "assistant",
        };
        let (mut content, mut before) = (Cow::Borrowed(&*turn.text), Vec::new());
        if index == 0 {
            before = (parts.documents)(options);
            for image in &request.images {
                if options.sees_images {
                    before.extend([text_part(&format!("Image {:?}:", image.label)), (parts.image)(image)]);
                } else {
                    *content.to_mut() += &format!("\n\n[The image {:?} cannot be shown to you.]", image.label);
                }
            }
        }
        if before.is_empty() {
            return Message::Text { role, content };
        }
        before.push(text_part(&content));
        Message::Built(Cow::Owned(json!({ "role": role, "content": before })))
    };
    let later = options.later.iter().map(|message| Message::Built(Cow::Borrowed(message)));
    request.turns.iter().enumerate().map(message).chain(later).collect()
}

fn instructions_and_turns<'a>(request: &'a Request, options: &'a Options<'_>, parts: &Parts) -> Vec<Message<'a>> {
    let system = Message::Text { role: "system", content: Cow::Borrowed(&request.instructions) };
    (!request.instructions.is_empty()).then_some(system).into_iter().chain(turns(request, options, parts)).collect()
}

fn base64(image: &Image) -> String {
    BASE64_STANDARD.encode(&image.bytes)
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, base64(image))
}

/// Ours as `describe` writes each, then the server's own search.
fn tools(options: &Options<'_>, describe: fn(Tool) -> Value, search: fn(&str) -> Value) -> Option<Vec<Value>> {
    let own = Tool::all().filter(|_| options.describes_tools()).map(describe);
    Some(own.chain(options.search_tool().map(search)).collect::<Vec<_>>()).filter(|tools| !tools.is_empty())
}

fn tool_choice(options: &Options<'_>, none: Value) -> Option<Value> {
    (options.tools == Tools::Forbidden).then_some(none)
}

/// `function` has a `name` and `arguments`. Servers parse past arguments, so broken ones go back as none.
fn function_call(id: &str, function: &mut Value) -> ToolCall {
    let arguments = &mut function["arguments"];
    let written = if arguments.is_object() { arguments.to_string() } else { text(arguments).to_owned() };
    let is_sound = serde_json::from_str::<Value>(&written).is_ok_and(|value| value.is_object());
    *arguments = json!(if is_sound { &written } else { "{}" });
    ToolCall { id: id.to_owned(), name: text(&function["name"]).to_owned(), arguments: written }
}

/// Joins a streamed piece to what has come: the text of the `growing` fields is appended, and the others are set.
fn join(whole: &mut Value, piece: &Value, growing: &[&str]) {
    let (Some(whole), Some(piece)) = (whole.as_object_mut(), piece.as_object()) else { return };
    for (name, value) in piece.iter().filter(|(_, value)| !value.is_null()) {
        match (whole.get_mut(name), value) {
            (Some(Value::String(so_far)), Value::String(more))
                if growing.contains(&name.as_str()) || more.is_empty() =>
            {
                *so_far += more;
            }
            (Some(inner @ Value::Object(_)), Value::Object(_)) => join(inner, value, growing),
            _ => drop(whole.insert(name.clone(), value.clone())),
        }
    }
}

/// xAI and Google count reasoning in the total but not in the output, so the total decides.
fn usage(input: &Value, output: &Value, total: &Value, cached: &Value) -> Option<Usage> {
    let input = input.as_u64()?;
    let beyond_input = total.as_u64().unwrap_or_default().saturating_sub(input);
    Some(Usage::new(input, output.as_u64()?.max(beyond_input), cached.as_u64()))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
