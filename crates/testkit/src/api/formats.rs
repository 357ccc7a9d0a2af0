//! One answer as each API would send it.

use serde_json::{Value, json};

use super::Format;
use super::reply::{Answer, Ending, Error, ToolCall};

pub struct Rendered {
    /// The body when the request is not streamed.
    pub whole: Value,
    /// The frames up to the first half of the text, and those after it.
    pub opening: Vec<Value>,
    pub closing: Vec<Value>,
}

pub fn answer(format: Format, answer: &Answer, model: &str, serial: usize) -> Rendered {
    let mut rendered = match format {
        Format::Chat => chat(answer, model, serial),
        Format::Responses => responses(answer, model, serial),
        Format::Messages => messages(answer, model, serial),
        Format::Gemini => gemini(answer),
    };
    if let Ending::Error(failure) = &answer.ending {
        rendered.whole = error(Some(format), 500, failure);
        let mut frame = rendered.whole.clone();
        match format {
            Format::Chat => frame["choices"] = json!([{ "index": 0, "delta": {}, "finish_reason": "error" }]),
            Format::Responses => {
                frame["status"] = json!("failed");
                frame = json!({ "type": "response.failed", "response": frame });
            }
            Format::Messages | Format::Gemini => {}
        }
        rendered.closing = vec![frame];
    }
    rendered
}

pub fn error(format: Option<Format>, status: u16, Error { code, message }: &Error) -> Value {
    match format {
        Some(Format::Messages) => json!({ "type": "error", "error": { "type": code, "message": message } }),
        Some(Format::Gemini) => json!({ "error": { "code": status, "status": code, "message": message } }),
        _ => json!({ "error": { "type": code, "code": code, "message": message } }),
    }
}

/// An answer that ends in an error sends all its text first.
fn halves(answer: &Answer) -> (&str, &str) {
    let middle = if matches!(answer.ending, Ending::Error(_)) { answer.text.len() } else { answer.text.len() / 2 };
    answer.text.split_at(answer.text.ceil_char_boundary(middle))
}

fn finish_reason<'a>(answer: &Answer, [complete, truncated, refused, tool]: [&'a str; 4]) -> &'a str {
    match answer.ending {
        Ending::Complete | Ending::Error(_) => complete,
        Ending::Truncated => truncated,
        Ending::Refused => refused,
        Ending::Tools(_) => tool,
    }
}

fn with(mut object: Value, fields: Value) -> Value {
    for (key, value) in fields.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
    object
}

fn chat(answer: &Answer, model: &str, serial: usize) -> Rendered {
    let finish = finish_reason(answer, ["stop", "length", "content_filter", "tool_calls"]);
    let (input, output) = (answer.input_tokens, answer.output_tokens);
    let mut usage = json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output });
    if let Some(usd) = answer.cost {
        usage["cost"] = json!(usd);
    }
    let head = |object| json!({ "id": format!("chat_{serial}"), "object": object, "created": 1, "model": model });
    let chunk = |delta: Value, finish: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        with(head("chat.completion.chunk"), json!({ "choices": [choice] }))
    };
    let tools = match &answer.ending {
        Ending::Tools(calls) => {
            let call = |(index, call): (usize, &ToolCall)| {
                json!({
                    "index": index, "id": format!("call_{serial}_{index}"), "type": "function",
                    "function": { "name": call.name, "arguments": call.arguments.to_string() },
                })
            };
            json!({ "tool_calls": calls.iter().enumerate().map(call).collect::<Value>() })
        }
        _ => json!({}),
    };
    let (first, second) = halves(answer);
    let mut opening = vec![chunk(json!({ "role": "assistant", "content": first }), None)];
    if !answer.thinking.is_empty() {
        opening.insert(0, chunk(json!({ "reasoning": answer.thinking }), None));
    }
    let closing = vec![
        chunk(with(json!({ "content": second }), tools.clone()), None),
        chunk(json!({}), Some(finish)),
        with(head("chat.completion.chunk"), json!({ "choices": [], "usage": usage })),
        json!("[DONE]"),
    ];
    let message = with(json!({ "role": "assistant", "content": answer.text }), tools);
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
    Rendered { whole: with(head("chat.completion"), json!({ "choices": [choice], "usage": usage })), opening, closing }
}

fn responses(answer: &Answer, model: &str, serial: usize) -> Rendered {
    let (input, output) = (answer.input_tokens, answer.output_tokens);
    let mut usage = json!({ "input_tokens": input, "output_tokens": output, "total_tokens": input + output });
    if let Some(usd) = answer.cost {
        usage["cost_in_usd_ticks"] = json!((usd * 1e10).round() as u64);
    }
    let id = format!("item_{serial}");
    let head = json!({ "id": format!("resp_{serial}"), "object": "response", "created_at": 1, "model": model });
    let item_event = |kind: &str, item: &Value| json!({ "type": kind, "output_index": 0, "item": item });
    let mut opening = vec![json!({ "type": "response.created", "response": head })];
    let mut closing = Vec::new();
    if !answer.thinking.is_empty() {
        let item = json!({ "type": "reasoning", "id": format!("reasoning_{serial}"), "summary": [] });
        opening.push(item_event("response.output_item.added", &item));
        let summary = json!({ "summary": [{ "type": "summary_text", "text": answer.thinking }] });
        opening.push(item_event("response.output_item.done", &with(item, summary)));
    }
    let call = |(index, call): (usize, &ToolCall)| {
        let mut item = match &call.arguments {
            Value::String(input) => json!({ "type": "custom_tool_call", "input": input }),
            arguments => json!({ "type": "function_call", "arguments": arguments.to_string() }),
        };
        if let Some(namespace) = &call.namespace {
            item["namespace"] = json!(namespace);
        }
        let (id, call_id) = (format!("{id}_{index}"), format!("call_{serial}_{index}"));
        with(item, json!({ "id": id, "call_id": call_id, "name": call.name, "status": "completed" }))
    };
    let output: Vec<Value> = if let Ending::Tools(calls) = &answer.ending {
        calls.iter().enumerate().map(call).collect()
    } else {
        let item = json!({ "type": "message", "id": id, "role": "assistant", "content": [] });
        let place = json!({ "item_id": id, "output_index": 0, "content_index": 0 });
        let delta = |text| with(json!({ "type": "response.output_text.delta", "delta": text }), place.clone());
        let (first, second) = halves(answer);
        opening.extend([item_event("response.output_item.added", &item), delta(first)]);
        closing.push(delta(second));
        vec![with(item, json!({ "content": [{ "type": "output_text", "text": answer.text, "annotations": [] }] }))]
    };
    closing.extend(output.iter().map(|item| item_event("response.output_item.done", item)));
    let (status, details) = match finish_reason(answer, ["", "max_output_tokens", "content_filter", ""]) {
        "" => ("completed", Value::Null),
        reason => ("incomplete", json!({ "reason": reason })),
    };
    let whole =
        with(head, json!({ "status": status, "incomplete_details": details, "output": output, "usage": usage }));
    closing.push(json!({ "type": format!("response.{status}"), "response": whole }));
    Rendered { whole, opening, closing }
}

fn messages(answer: &Answer, model: &str, serial: usize) -> Rendered {
    let stop_reason = finish_reason(answer, ["end_turn", "max_tokens", "refusal", "tool_use"]);
    let message = |content: Value, stop_reason: Option<&str>, output_tokens: u64| {
        json!({
            "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": model,
            "content": content, "stop_reason": stop_reason,
            "usage": { "input_tokens": answer.input_tokens, "output_tokens": output_tokens },
        })
    };
    let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let stop = |index| json!({ "type": "content_block_stop", "index": index });
    let mut opening = vec![json!({ "type": "message_start", "message": message(json!([]), None, 1) })];
    let mut closing = Vec::new();
    let index = usize::from(!answer.thinking.is_empty());
    if index > 0 {
        opening.extend([
            start(0, json!({ "type": "thinking", "thinking": "", "signature": "" })),
            delta(0, json!({ "type": "thinking_delta", "thinking": answer.thinking })),
            stop(0),
        ]);
    }
    let blocks: Vec<Value> = if let Ending::Tools(calls) = &answer.ending {
        let block = |(index, call): (usize, &ToolCall)| {
            let id = format!("toolu_{serial}_{index}");
            let block = json!({ "type": "tool_use", "id": id, "name": call.name, "input": {} });
            let input = json!({ "type": "input_json_delta", "partial_json": call.arguments.to_string() });
            closing.extend([start(index, block.clone()), delta(index, input), stop(index)]);
            with(block, json!({ "input": call.arguments }))
        };
        (index..).zip(calls).map(block).collect()
    } else {
        let text = |text| delta(index, json!({ "type": "text_delta", "text": text }));
        let (first, second) = halves(answer);
        opening.extend([start(index, json!({ "type": "text", "text": "" })), text(first)]);
        closing.extend([text(second), stop(index)]);
        vec![json!({ "type": "text", "text": answer.text })]
    };
    let usage = json!({ "output_tokens": answer.output_tokens });
    closing.extend([
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]);
    Rendered { whole: message(json!(blocks), Some(stop_reason), answer.output_tokens), opening, closing }
}

fn gemini(answer: &Answer) -> Rendered {
    let (input, output) = (answer.input_tokens, answer.output_tokens);
    let chunk = |part| json!({ "candidates": [{ "index": 0, "content": { "role": "model", "parts": [part] } }] });
    let last = |text: &str| {
        let mut chunk = chunk(match &answer.ending {
            Ending::Tools(calls) => json!({ "functionCall": { "name": calls[0].name, "args": calls[0].arguments } }),
            _ => json!({ "text": text }),
        });
        chunk["candidates"][0]["finishReason"] = json!(finish_reason(answer, ["STOP", "MAX_TOKENS", "SAFETY", "STOP"]));
        chunk["usageMetadata"] =
            json!({ "promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output });
        chunk
    };
    let (first, second) = halves(answer);
    let parts = [json!({ "text": answer.thinking, "thought": true }), json!({ "text": first })];
    let opening = parts.into_iter().filter(|part| part["text"] != "").map(chunk).collect();
    Rendered { whole: last(&answer.text), opening, closing: vec![last(second)] }
}
