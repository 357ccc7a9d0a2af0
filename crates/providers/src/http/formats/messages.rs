//! Messages: Anthropic.

use deliberation_core::outcome::Usage;
use deliberation_core::request::Request;
use serde_json::{Map, Value, json};

use super::{Body, Format, items, text, turns};
use crate::http::answer::{Answer, Finish};
use crate::http::options::Options;

pub const FORMAT: Format = Format { path: "/messages", body, event, whole: read_message };

fn body(request: &Request, options: &Options<'_>) -> Vec<u8> {
    let mut output_config = Map::new();
    output_config.extend(options.effort.map(|effort| ("effort".to_owned(), json!(effort))));
    let format = options.schema.map(|reply| json!({ "type": "json_schema", "schema": reply.schema }));
    output_config.extend(format.map(|format| ("format".to_owned(), format)));
    let settings = json!({
        "model": options.model,
        "stream": true,
        "max_tokens": options.max_output_tokens,
        "temperature": options.temperature,
        "thinking": options.effort.map(|_| json!({ "type": "adaptive" })),
        "output_config": (!output_config.is_empty()).then_some(output_config),
        // Writing to the cache costs extra, which only a later turn earns back.
        "cache_control": options.cache_key.map(|_| json!({ "type": "ephemeral" })),
    });
    Body { settings, system: &request.instructions, messages: turns(request).collect(), ..Body::default() }.encode()
}

fn event(answer: &mut Answer, frame: &Value) {
    match text(&frame["type"]) {
        "message_start" => read_message(answer, &frame["message"]),
        "content_block_start" => read_block(answer, &frame["content_block"]),
        "content_block_delta" => read_block(answer, &frame["delta"]),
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
    items(&message["content"]).iter().for_each(|block| read_block(answer, block));
    read_usage(answer, &message["usage"]);
    read_stop(answer, message);
}

fn read_block(answer: &mut Answer, block: &Value) {
    match text(&block["type"]) {
        "text" | "text_delta" => answer.write(&block["text"]),
        "thinking" | "thinking_delta" | "redacted_thinking" => answer.think(),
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
