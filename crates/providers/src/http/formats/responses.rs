//! Responses: OpenAI and xAI.

use std::borrow::Cow;

use deliberation_core::repository::{Tool, ToolResult};
use deliberation_core::request::{Document, Request};
use serde_json::{Value, json};

use super::{
    Body, Format, Message, Parts, data_url, function_call, instructions_and_turns, items, text, tool_choice, tools,
    usage,
};
use crate::http::answer::{Answer, Finish, ToolCall};
use crate::http::options::Options;

pub const FORMAT: Format = Format {
    path: "/responses",
    body,
    event,
    whole: |answer, body| finish(answer, body, text(&body["status"])),
    calls,
    replay,
    results: |results| results.into_iter().map(result).collect(),
};

const PARTS: Parts = Parts {
    text_type: "input_text",
    image: |image| json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" }),
    documents,
};

fn body(request: &Request, options: &Options<'_>) -> Vec<u8> {
    let settings = json!({
        "model": options.model,
        "stream": true,
        // Both vendors keep the exchange unless told not to.
        "store": false,
        "temperature": options.temperature,
        "max_output_tokens": options.max_output_tokens,
        "reasoning": options.effort.map(|effort| json!({ "effort": effort })),
        "text": options.schema().map(|reply| json!({
            "format": { "type": "json_schema", "name": reply.name, "strict": true, "schema": reply.schema },
        })),
        "prompt_cache_key": options.cache_key,
        "tools": tools(options, describe, |kind| json!({ "type": kind })),
        "include": options.ask_for_reasoning.then_some(["reasoning.encrypted_content"]),
    });
    // The type is optional for OpenAI, but llama.cpp refuses an earlier answer without it.
    let typed = |message| match message {
        Message::Text { role: role @ "assistant", content } => {
            Message::Built(Cow::Owned(json!({ "type": "message", "role": role, "content": content })))
        }
        other => other,
    };
    let input = instructions_and_turns(request, options, &PARTS).into_iter().map(typed).collect();
    let tool_choice = tool_choice(options, json!("none"));
    Body { settings, input, tool_choice, ..Body::default() }.encode()
}

fn documents(options: &Options<'_>) -> Vec<Value> {
    let parts = |document: &Document| match document {
        // An upload is named by its content, which two paths may share.
        Document::Upload { label, .. } => vec![
            json!({ "type": "input_text", "text": format!("File {label:?}:") }),
            json!({ "type": "input_file", "file_id": options.file_ids.get(label) }),
        ],
        Document::Id(id) => vec![json!({ "type": "input_file", "file_id": id })],
        Document::Url(url) => vec![json!({ "type": "input_file", "file_url": url })],
    };
    options.documents.iter().flat_map(parts).collect()
}

fn describe(tool: Tool) -> Value {
    json!({
        "type": "function", "name": tool.to_string(), "description": tool.description(),
        "parameters": tool.parameters(), "strict": false,
    })
}

fn calls(answer: &mut Answer) -> Vec<ToolCall> {
    let calls = answer.parts.iter_mut().filter(|item| item["type"] == "function_call");
    calls.map(|item| function_call(text(&item["call_id"].clone()), item)).collect()
}

/// Nothing is stored, so reasoning that is only an id would be looked up in vain.
fn replay(mut answer: Answer) -> Vec<Value> {
    let is_hollow = |item: &Value| item["encrypted_content"].is_null() && items(&item["content"]).is_empty();
    answer.parts.retain(|item| item["type"] != "reasoning" || !is_hollow(item));
    answer.parts
}

fn result((call, result): (&ToolCall, ToolResult)) -> Value {
    json!({ "type": "function_call_output", "call_id": call.id, "output": result.text })
}

fn event(answer: &mut Answer, frame: &Value) {
    if answer.is_kept && frame["type"] == "response.output_item.done" {
        answer.parts.push(frame["item"].clone());
    }
    match text(&frame["type"]).trim_start_matches("response.") {
        "created" => answer.note_model(&frame["response"]["model"]),
        "output_item.added" if frame["item"]["type"] == "reasoning" => answer.think(),
        "reasoning_text.delta" | "reasoning_summary_text.delta" => answer.think(),
        "output_text.delta" => answer.write(&frame["delta"]),
        "output_text.annotation.added" => answer.cite(&frame["annotation"]),
        "refusal.delta" => answer.refusal += text(&frame["delta"]),
        "output_item.done" if is_commentary(&frame["item"]) => answer.text.clear(),
        // Some gateways send whole items and no deltas.
        "output_item.done" if answer.text.is_empty() && answer.refusal.is_empty() => read_item(answer, &frame["item"]),
        ending @ ("completed" | "incomplete" | "failed") => {
            let response = &frame["response"];
            finish(answer, response, response["status"].as_str().filter(|_| ending == "completed").unwrap_or(ending));
        }
        kind if kind == "error" || !frame["error"].is_null() => answer.fail(frame),
        _ => {}
    }
}

fn finish(answer: &mut Answer, response: &Value, status: &str) {
    answer.ended = true;
    answer.note_model(&response["model"]);
    let counts = &response["usage"];
    let cached = &counts["input_tokens_details"]["cached_tokens"];
    answer.usage = usage(&counts["input_tokens"], &counts["output_tokens"], &counts["total_tokens"], cached);
    answer.note_cache_writes(&counts["input_tokens_details"]["cache_write_tokens"]);
    answer.note_cost(counts);

    // The final output is the authority, where it is given.
    let output = items(&response["output"]);
    if output.iter().any(|item| item["type"] == "message") {
        answer.text.clear();
        answer.refusal.clear();
    }
    output.iter().for_each(|item| read_item(answer, item));
    if answer.is_kept && !output.is_empty() {
        answer.parts = output.to_vec();
    }

    if status == "failed" || !response["error"].is_null() {
        return answer.fail(response);
    }
    answer.finish = match (status, text(&response["incomplete_details"]["reason"])) {
        ("", _) => None,
        ("completed", _) if output.iter().any(|item| item["type"] == "function_call") => {
            Some(Finish::Other("function_call".to_owned()))
        }
        ("completed", _) => Some(Finish::Complete),
        ("incomplete", reason @ "content_filter") => Some(Finish::Refused(reason.to_owned())),
        ("incomplete", _) => Some(Finish::Truncated),
        (status, _) => Some(Finish::Other(status.to_owned())),
    };
}

/// What the model says on its way to the answer, where a verdict would be only a first guess.
fn is_commentary(item: &Value) -> bool {
    item["phase"] == "commentary"
}

fn read_item(answer: &mut Answer, item: &Value) {
    if item["type"] == "reasoning" || is_commentary(item) {
        return answer.think();
    }
    for part in items(&item["content"]) {
        items(&part["annotations"]).iter().for_each(|note| answer.cite(note));
        match text(&part["type"]) {
            "output_text" if answer.text.is_empty() => answer.write(&part["text"]),
            "output_text" => answer.write(&json!(format!("\n\n{}", text(&part["text"])))),
            "refusal" => answer.refusal += text(&part["refusal"]),
            _ => {}
        }
    }
}
