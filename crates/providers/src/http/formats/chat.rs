//! Chat Completions: OpenRouter, Google, and every local server.

use deliberation_core::repository::{Tool, ToolResult};
use deliberation_core::request::Request;
use serde_json::{Value, json};

use super::{
    Body, Format, Parts, data_url, function_call, instructions_and_turns, items, join, text, tool_choice, tools, usage,
};
use crate::http::answer::{Answer, Finish, ToolCall};
use crate::http::options::Options;

pub const FORMAT: Format = Format {
    path: "/chat/completions",
    body,
    event: |answer, frame| read(answer, frame, "delta"),
    whole: |answer, body| read(answer, body, "message"),
    calls,
    replay,
    results: |results| results.into_iter().map(result).collect(),
};

const REASONING_FIELDS: [&str; 2] = ["reasoning", "reasoning_content"];

const PARTS: Parts = Parts {
    text_type: "text",
    image: |image| json!({ "type": "image_url", "image_url": { "url": data_url(image) } }),
    documents: |_| Vec::new(),
};

fn body(request: &Request, options: &Options<'_>) -> Vec<u8> {
    let dialect = options.dialect;
    let mut settings = json!({
        "model": options.model,
        "stream": true,
        "stream_options": options.ask_for_usage.then(|| json!({ "include_usage": true })),
        "temperature": options.temperature,
        dialect.chat_output_cap: options.max_output_tokens,
        "reasoning": options.effort.filter(|_| dialect.nested_effort).map(|effort| json!({ "effort": effort })),
        "reasoning_effort": options.effort.filter(|_| !dialect.nested_effort),
        "response_format": options.schema().map(|reply| json!({
            "type": "json_schema",
            "json_schema": { "name": reply.name, "strict": true, "schema": reply.schema },
        })),
        "plugins": options.forbid_compression.then(|| json!([{ "id": "context-compression", "enabled": false }])),
        "tools": tools(options, describe, |kind| json!({ "type": kind })),
        // Through OpenRouter, as on their own API, these models cache only when asked.
        "cache_control": options.cache_key.as_ref()
            .filter(|_| dialect.nested_effort && options.model.trim_start_matches('~').starts_with("anthropic/"))
            .map(|_| json!({ "type": "ephemeral" })),
    });
    if let Some(field) = dialect.cache_key_field {
        settings[field] = json!(options.cache_key);
    }
    let (messages, tool_choice) =
        (instructions_and_turns(request, options, &PARTS), tool_choice(options, json!("none")));
    Body { settings, messages, tool_choice, ..Body::default() }.encode()
}

fn describe(tool: Tool) -> Value {
    let function =
        json!({ "name": tool.to_string(), "description": tool.description(), "parameters": tool.parameters() });
    json!({ "type": "function", "function": function })
}

/// Keeps the calls, and the reasoning without which DeepSeek and OpenRouter refuse the next turn.
fn keep(answer: &mut Answer, message: &Value) {
    for piece in items(&message["tool_calls"]).iter().filter(|piece| piece["function"].is_object()) {
        // Google gives whole calls with no index, or all with the same one.
        let (id, is_named) = (text(&piece["id"]), !text(&piece["function"]["name"]).is_empty());
        let is_same = |call: &&mut Value| match (id, &piece["index"]) {
            ("", Value::Null) => !is_named,
            ("", index) => call["index"] == *index,
            (id, _) => call["id"] == id,
        };
        match answer.parts.iter_mut().rev().find(is_same) {
            Some(call) => join(call, piece, &["arguments"]),
            None => answer.parts.push(piece.clone()),
        }
    }
    for field in REASONING_FIELDS.into_iter().filter(|field| message[field].is_string()) {
        if let Value::String(so_far) = answer.reasoning.entry(field).or_insert(json!("")) {
            *so_far += text(&message[field]);
        }
    }
    for piece in items(&message["reasoning_details"]) {
        let Value::Array(details) = answer.reasoning.entry("reasoning_details").or_insert(json!([])) else { return };
        let goes_on = |last: &&mut Value| ["type", "index"].iter().all(|key| last[key] == piece[key]);
        let is_streamed = matches!(text(&piece["type"]), "reasoning.text" | "reasoning.summary");
        match details.last_mut().filter(|_| is_streamed).filter(goes_on) {
            Some(last) => join(last, piece, &["text", "summary"]),
            None => details.push(piece.clone()),
        }
    }
}

fn calls(answer: &mut Answer) -> Vec<ToolCall> {
    let call = |(index, call): (usize, &mut Value)| {
        call.as_object_mut().map(|fields| fields.shift_remove("index"));
        let id = call["id"].as_str().filter(|id| !id.is_empty()).map_or(format!("call_{index}"), str::to_owned);
        (call["id"], call["type"]) = (json!(id), json!("function"));
        function_call(&id, &mut call["function"])
    };
    answer.parts.iter_mut().enumerate().map(call).collect()
}

fn replay(answer: Answer) -> Vec<Value> {
    let mut message = json!({ "role": "assistant", "content": answer.text, "tool_calls": answer.parts });
    join(&mut message, &Value::Object(answer.reasoning), &[]);
    vec![message]
}

fn result((call, result): (&ToolCall, ToolResult)) -> Value {
    json!({ "role": "tool", "tool_call_id": call.id, "content": result.text })
}

fn read(answer: &mut Answer, frame: &Value, field: &str) {
    answer.note_model(&frame["model"]);
    let counts = &frame["usage"];
    let cached = &counts["prompt_tokens_details"]["cached_tokens"];
    let counted = usage(&counts["prompt_tokens"], &counts["completion_tokens"], &counts["total_tokens"], cached);
    answer.usage = counted.or(answer.usage);
    answer.note_cache_writes(&counts["prompt_tokens_details"]["cache_write_tokens"]);
    answer.note_cost(counts);

    let choice = &frame["choices"][0];
    let message = &choice[field];
    if REASONING_FIELDS.iter().any(|field| !text(&message[field]).is_empty()) {
        answer.think();
    }
    answer.write(&message["content"]);
    for part in items(&message["content"]).iter().filter(|part| part["type"] == "text") {
        answer.write(&part["text"]);
    }
    answer.refusal += text(&message["refusal"]);
    items(&message["annotations"]).iter().for_each(|note| answer.cite(&note["url_citation"]));
    if answer.is_kept {
        keep(answer, message);
    }

    if let Some(failed) = [frame, choice].into_iter().find(|holder| !holder["error"].is_null()) {
        return answer.fail(failed);
    }
    match text(&choice["finish_reason"]) {
        "" => {}
        "error" | "insufficient_system_resource" | "aborted" => {
            answer.fail(&json!({ "message": format!("the answer ended with `{}`", text(&choice["finish_reason"])) }));
        }
        // A gateway's closing `stop` does not undo an earlier `length`.
        "stop" => answer.finish = answer.finish.take().or(Some(Finish::Complete)),
        "length" => answer.finish = Some(Finish::Truncated),
        // Google appends its category.
        reason if reason.starts_with("content_filter") => answer.finish = Some(Finish::Refused(reason.to_owned())),
        reason => answer.finish = Some(Finish::Other(reason.to_owned())),
    }
}
