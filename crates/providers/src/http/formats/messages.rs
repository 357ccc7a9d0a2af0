//! Messages: Anthropic.

use deliberation_core::outcome::Usage;
use deliberation_core::repository::{Tool, ToolResult};
use deliberation_core::request::Request;
use serde_json::{Map, Value, json};

use super::{Body, Format, Parts, base64, items, join, text, tool_choice, tools, turns};
use crate::http::answer::{Answer, Finish, ToolCall};
use crate::http::options::Options;

pub const FORMAT: Format = Format { path: "/messages", body, event, whole: read_message, calls, replay, results };

const PARTS: Parts = Parts {
    text_type: "text",
    image: |image| json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": base64(image) } }),
    documents: |_| Vec::new(),
};

/// Each one is billed.
const MOST_SEARCHES: u32 = 8;

fn body(request: &Request, options: &Options<'_>) -> Vec<u8> {
    let mut output_config = Map::new();
    output_config.extend(options.effort.map(|effort| ("effort".to_owned(), json!(effort))));
    let format = options.schema().map(|reply| json!({ "type": "json_schema", "schema": reply.schema }));
    output_config.extend(format.map(|format| ("format".to_owned(), format)));
    let settings = json!({
        "model": options.model,
        "stream": true,
        "max_tokens": options.max_output_tokens,
        "temperature": options.temperature,
        "thinking": options.effort.map(|_| json!({ "type": "adaptive" })),
        "output_config": (!output_config.is_empty()).then_some(output_config),
        // Writing to the cache costs extra, which only a later turn earns back.
        "cache_control": options.cache_key.as_ref().map(|_| json!({ "type": "ephemeral" })),
        "tools": tools(options, describe, |kind| json!({ "type": kind, "name": "web_search", "max_uses": MOST_SEARCHES })),
    });
    let (messages, tool_choice) = (turns(request, options, &PARTS), tool_choice(options, json!({ "type": "none" })));
    Body { settings, system: &request.instructions, messages, tool_choice, ..Body::default() }.encode()
}

fn describe(tool: Tool) -> Value {
    json!({ "name": tool.to_string(), "description": tool.description(), "input_schema": tool.parameters() })
}

/// Blocks come one after another, so a delta belongs to the last.
fn keep_delta(answer: &mut Answer, delta: &Value) {
    let Some(block) = answer.parts.last_mut() else { return };
    if let Some(citation) = delta.get("citation") {
        match &mut block["citations"] {
            Value::Array(citations) => citations.push(citation.clone()),
            none => *none = json!([citation]),
        }
    } else {
        let kind = block["type"].take();
        join(block, delta, &["text", "thinking", "partial_json"]);
        block["type"] = kind;
    }
}

fn calls(answer: &mut Answer) -> Vec<ToolCall> {
    let call = |block: &mut Value| {
        let streamed = block.as_object_mut()?.shift_remove("partial_json").filter(|pieces| pieces != "");
        let arguments = streamed.as_ref().map_or_else(|| block["input"].to_string(), |json| text(json).to_owned());
        if let Ok(input @ Value::Object(_)) = serde_json::from_str(&arguments) {
            block["input"] = input;
        }
        let (id, name) = (text(&block["id"]).to_owned(), text(&block["name"]).to_owned());
        (block["type"] == "tool_use").then_some(ToolCall { id, name, arguments })
    };
    answer.parts.iter_mut().filter_map(call).collect()
}

/// The API sends blank text blocks, and refuses them.
fn replay(mut answer: Answer) -> Vec<Value> {
    answer.parts.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    vec![json!({ "role": "assistant", "content": answer.parts })]
}

fn results(results: Vec<(&ToolCall, ToolResult)>) -> Vec<Value> {
    let block = |(call, result): (&ToolCall, ToolResult)| json!({ "type": "tool_result", "tool_use_id": call.id, "content": result.text, "is_error": result.opened.is_none() });
    vec![json!({ "role": "user", "content": results.into_iter().map(block).collect::<Value>() })]
}

fn event(answer: &mut Answer, frame: &Value) {
    match text(&frame["type"]) {
        "message_start" => read_message(answer, &frame["message"]),
        "content_block_start" => start_block(answer, &frame["content_block"]),
        "content_block_delta" => {
            keep_delta(answer, &frame["delta"]);
            read_block(answer, &frame["delta"]);
        }
        "message_delta" => {
            read_usage(answer, &frame["usage"]);
            read_stop(answer, &frame["delta"]);
        }
        "message_stop" => answer.ended = true,
        _ if !frame["error"].is_null() => answer.fail(frame),
        _ => {}
    }
}

fn read_message(answer: &mut Answer, message: &Value) {
    if !message["error"].is_null() {
        return answer.fail(message);
    }
    answer.note_model(&message["model"]);
    items(&message["content"]).iter().for_each(|block| start_block(answer, block));
    read_usage(answer, &message["usage"]);
    read_stop(answer, message);
}

fn start_block(answer: &mut Answer, block: &Value) {
    if answer.is_kept && block.is_object() {
        answer.parts.push(block.clone());
    }
    items(&block["citations"]).iter().for_each(|citation| answer.cite(citation));
    read_block(answer, block);
}

fn read_block(answer: &mut Answer, block: &Value) {
    match text(&block["type"]) {
        "text" | "text_delta" => answer.write(&block["text"]),
        "thinking" | "thinking_delta" | "redacted_thinking" => answer.think(),
        "citations_delta" => answer.cite(&block["citation"]),
        // What follows a search starts a line of its own, where a verdict is looked for.
        "server_tool_use" if !answer.text.is_empty() && !answer.text.ends_with('\n') => answer.text += "\n\n",
        "web_search_tool_result" => {
            items(&block["content"])
                .iter()
                .for_each(|page| answer.found.cite(text(&page["url"]), page["title"].as_str()));
        }
        _ => {}
    }
}

/// Counts are running totals, and `input_tokens` leaves out what the cache held or took.
fn read_usage(answer: &mut Answer, counts: &Value) {
    let Some(output) = counts["output_tokens"].as_u64() else { return };
    let earlier = answer.usage.unwrap_or_default();
    let inputs = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    let input = inputs.iter().filter_map(|name| counts[name].as_u64()).fold(0, u64::saturating_add);
    let cached = counts["cache_read_input_tokens"].as_u64().or(earlier.cached_tokens);
    answer.note_cache_writes(&counts["cache_creation_input_tokens"]);
    answer.usage = Some(Usage::new(input.max(earlier.prompt_tokens), output, cached));
}

fn read_stop(answer: &mut Answer, holder: &Value) {
    answer.finish = Some(match text(&holder["stop_reason"]) {
        "" => return,
        "end_turn" | "stop_sequence" => Finish::Complete,
        "max_tokens" | "model_context_window_exceeded" => Finish::Truncated,
        "refusal" => Finish::Refused(holder["stop_details"]["category"].as_str().unwrap_or("refusal").to_owned()),
        reason => Finish::Other(reason.to_owned()),
    });
}
