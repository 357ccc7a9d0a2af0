//! Chat Completions: OpenRouter, Google, and every local server.

use deliberation_core::request::Request;
use serde_json::{Value, json};

use super::{Body, Format, instructions_and_turns, items, text, usage};
use crate::http::answer::{Answer, Finish};
use crate::http::options::Options;

pub const FORMAT: Format = Format {
    path: "/chat/completions",
    body,
    event: |answer, frame| read(answer, frame, "delta"),
    whole: |answer, body| read(answer, body, "message"),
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
        "response_format": options.schema.map(|reply| json!({
            "type": "json_schema",
            "json_schema": { "name": reply.name, "strict": true, "schema": reply.schema },
        })),
        "plugins": options.forbid_compression.then(|| json!([{ "id": "context-compression", "enabled": false }])),
    });
    if let Some(field) = dialect.cache_key_field {
        settings[field] = json!(options.cache_key);
    }
    Body { settings, messages: instructions_and_turns(request), ..Body::default() }.encode()
}

fn read(answer: &mut Answer, frame: &Value, field: &str) {
    answer.note_model(&frame["model"]);
    let counts = &frame["usage"];
    let cached = &counts["prompt_tokens_details"]["cached_tokens"];
    let counted = usage(&counts["prompt_tokens"], &counts["completion_tokens"], &counts["total_tokens"], cached);
    answer.usage = counted.or(answer.usage);
    answer.note_cost(counts);

    let choice = &frame["choices"][0];
    let message = &choice[field];
    if ["reasoning", "reasoning_content"].iter().any(|field| !text(&message[field]).is_empty()) {
        answer.think();
    }
    answer.write(&message["content"]);
    for part in items(&message["content"]).iter().filter(|part| part["type"] == "text") {
        answer.write(&part["text"]);
    }
    answer.refusal += text(&message["refusal"]);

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
