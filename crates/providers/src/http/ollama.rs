//! Guards against servers, Ollama above all, that cut a long prompt and answer as if they had read it.

use deliberation_core::outcome::{Failure, FailureKind, Usage};
use deliberation_core::request::Request;
use deliberation_core::seat::WireFormat;
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::error::advice;
use super::formats::{items, text};

/// The smallest context, in tokens, that any Ollama has had by default. A token is at least a byte.
const SMALLEST_CONTEXT: u64 = 2048;

/// `/v1` has no way to forbid cutting, but the native route does, so it is asked first for a single token.
/// The real call then finds the prompt in the server's cache.
pub async fn check_prompt_fits(endpoint: &Endpoint<'_>, body: &[u8]) -> Result<(), Failure> {
    if !endpoint.dialect.is_ollama || (body.len() as u64) < SMALLEST_CONTEXT {
        return Ok(());
    }
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let turns = [&body["messages"], &body["input"]].into_iter().flat_map(items);
    let system = body["system"].as_str().map(|system| json!({ "role": "system", "content": system }));
    let messages: Value = system.into_iter().chain(turns.map(native_message)).collect();
    let tools = Some(&body["tools"]).filter(|_| endpoint.address.format == WireFormat::Chat);
    let body = json!({
        "model": endpoint.model(), "stream": false, "truncate": false, "options": { "num_predict": 1 },
        "tools": tools, "messages": messages,
    });
    let body = body.to_string().into_bytes();
    match endpoint.post_json("/../api/chat", body).await {
        Err(failure) if failure.kind == FailureKind::TooLarge => Err(failure),
        // A proxy may offer `/v1` alone, and the real call reports any other fault.
        _ => Ok(()),
    }
}

/// Ollama drops the images of a model that cannot see, and says nothing.
pub async fn is_blind(endpoint: &Endpoint<'_>) -> bool {
    endpoint.dialect.is_ollama && lacks(&show(endpoint, endpoint.model()).await, "vision")
}

pub async fn show(endpoint: &Endpoint<'_>, model: &str) -> Value {
    endpoint.post_json("/../api/show", json!({ "model": model }).to_string().into_bytes()).await.unwrap_or_default()
}

/// Reads the reply of `show`. Older versions list no capabilities.
pub fn lacks(shown: &Value, capability: &str) -> bool {
    shown["capabilities"].as_array().is_some_and(|can| can.iter().all(|one| one != capability))
}

/// The native route takes text as one string, images as bare base64, and a call's arguments as an object.
fn native_message(message: &Value) -> Value {
    let parts = items(&message["content"]);
    let in_parts = parts.iter().flat_map(|part| [&part["text"], &part["content"]]);
    let content: String = [&message["content"], &message["output"]].into_iter().chain(in_parts).map(text).collect();
    let mut native = json!({ "role": message["role"].as_str().unwrap_or("tool"), "content": content });
    let images = parts.iter().filter_map(|part| Some(part["image_url"]["url"].as_str()?.split_once(',')?.1));
    let calls = items(&message["tool_calls"]).iter().map(|call| {
        let arguments: Value = serde_json::from_str(text(&call["function"]["arguments"])).unwrap_or_default();
        json!({ "function": { "name": call["function"]["name"], "arguments": arguments } })
    });
    let lists: [(&str, Value); 2] = [("images", images.collect()), ("tool_calls", calls.collect())];
    for (name, list) in lists.into_iter().filter(|(_, list)| !items(list).is_empty()) {
        native[name] = list;
    }
    native
}

/// For servers that cannot be told not to cut, and for an answer that pushed the prompt out of the context.
pub async fn check_nothing_was_cut(
    endpoint: &Endpoint<'_>,
    request: &Request,
    usage: Option<Usage>,
) -> Result<(), Failure> {
    let Some(usage) = usage.filter(|usage| endpoint.dialect.cuts_prompts && usage.prompt_tokens > 0) else {
        return Ok(());
    };
    let cut = |message| Err(Failure::new(FailureKind::TooLarge, message, advice(FailureKind::TooLarge, endpoint)));
    let fewest = fewest_tokens(request);
    if usage.prompt_tokens < fewest {
        return cut(format!("the server read only {} tokens of a prompt of over {fewest}", usage.prompt_tokens));
    }
    if endpoint.dialect.is_ollama
        && usage.total_tokens > SMALLEST_CONTEXT
        && let Ok(loaded) = endpoint.get_json("/../api/ps").await
        && let Some(context) = context_in(&loaded, endpoint.model()).filter(|context| usage.total_tokens > *context)
    {
        return cut(format!(
            "the answer outgrew the context of {context} tokens, so Ollama dropped part of the prompt"
        ));
    }
    Ok(())
}

/// Reads the reply of `/api/ps`, which lists the models that are in memory.
pub fn context_in(loaded: &Value, model: &str) -> Option<u64> {
    let is_ours = |entry: &&Value| entry["name"].as_str().is_some_and(|name| is_same_model(name, model));
    loaded["models"].as_array()?.iter().find(is_ours)?["context_length"].as_u64()
}

pub fn is_same_model(listed: &str, configured: &str) -> bool {
    listed.trim_end_matches(":latest").eq_ignore_ascii_case(configured.trim_end_matches(":latest"))
}

/// A floor under any tokenizer's count: a word is at least one token, and a quarter is taken off for safety.
fn fewest_tokens(request: &Request) -> u64 {
    let texts = [&request.instructions].into_iter().chain(request.turns.iter().map(|turn| &turn.text));
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    words.map(|word| word.len().div_ceil(24) as u64).sum::<u64>() * 3 / 4
}
