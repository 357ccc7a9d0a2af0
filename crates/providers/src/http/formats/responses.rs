//! Responses: OpenAI and xAI.

use deliberation_core::request::Request;
use serde_json::{Value, json};

use super::{Body, Format, instructions_and_turns, items, text, usage};
use crate::http::answer::{Answer, Finish};
use crate::http::options::Options;

pub const FORMAT: Format =
    Format { path: "/responses", body, event, whole: |answer, body| finish(answer, body, text(&body["status"])) };

fn body(request: &Request, options: &Options<'_>) -> Vec<u8> {
    let settings = json!({
        "model": options.model,
        "stream": true,
        // Both vendors keep the exchange unless told not to.
        "store": false,
        "temperature": options.temperature,
        "max_output_tokens": options.max_output_tokens,
        "reasoning": options.effort.map(|effort| json!({ "effort": effort })),
        "text": options.schema.map(|reply| json!({
            "format": { "type": "json_schema", "name": reply.name, "strict": true, "schema": reply.schema },
        })),
        "prompt_cache_key": options.cache_key,
    });
    Body { settings, input: instructions_and_turns(request), ..Body::default() }.encode()
}

fn event(answer: &mut Answer, frame: &Value) {
    match text(&frame["type"]).trim_start_matches("response.") {
        "created" => answer.note_model(&frame["response"]["model"]),
        "output_item.added" if frame["item"]["type"] == "reasoning" => answer.think(),
        "reasoning_text.delta" | "reasoning_summary_text.delta" => answer.think(),
        "output_text.delta" => answer.write(&frame["delta"]),
        "refusal.delta" => answer.refusal += text(&frame["delta"]),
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
    answer.note_cost(counts);

    // The final output is the authority, where it is given.
    let output = items(&response["output"]);
    if output.iter().any(|item| item["type"] == "message") {
        answer.text.clear();
        answer.refusal.clear();
    }
    output.iter().for_each(|item| read_item(answer, item));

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

fn read_item(answer: &mut Answer, item: &Value) {
    if item["type"] == "reasoning" {
        return answer.think();
    }
    for part in items(&item["content"]) {
        match text(&part["type"]) {
            "output_text" if answer.text.is_empty() => answer.write(&part["text"]),
            "output_text" => answer.write(&json!(format!("\n\n{}", text(&part["text"])))),
            "refusal" => answer.refusal += text(&part["refusal"]),
            _ => {}
        }
    }
}
