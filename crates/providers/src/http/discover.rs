//! Finds model servers on this machine.

use std::time::Duration;

use deliberation_core::environment::Environment;
use deliberation_core::seat::{KeySource, Route, Seat, WireFormat};
use deliberation_core::vendors::Vendor;
use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::client::Clients;
use super::dialect::OLLAMA_PORT;
use super::endpoint::Endpoint;
use super::formats::items;
use super::ollama;
use crate::local::is_local;

/// Ollama, LM Studio, llama.cpp and vLLM.
const SERVERS: [(Vendor, u16); 4] =
    [(Vendor::Ollama, OLLAMA_PORT), (Vendor::Local, 1234), (Vendor::Local, 8080), (Vendor::Local, 8000)];

/// A closed port refuses at once; this bounds a listener that is not a model server.
const PROBE_LIMIT: Duration = Duration::from_secs(2);

/// Local models are slow.
const SEAT_TIMEOUT: Duration = Duration::from_secs(600);

/// Parts of the names of models that cannot chat.
const NOT_FOR_CHAT: &[&str] = &["embed", "rerank", "minilm", "bge-", "whisper"];

pub async fn local_seats(environment: &Environment, clients: &Clients) -> Vec<Seat> {
    let usual = SERVERS.map(|(vendor, port)| (vendor, format!("http://127.0.0.1:{port}/v1")));
    let moved = environment.get("OLLAMA_HOST").and_then(ollama_base).map(|base| (Vendor::Ollama, base));
    let probes = moved.into_iter().chain(usual).map(|(vendor, base)| probe(vendor, base, clients));
    let mut seats: Vec<Seat> = Vec::new();
    for seat in join_all(probes).await.into_iter().flatten() {
        if seats.iter().all(|found| found.name != seat.name) {
            seats.push(seat);
        }
    }
    seats
}

/// `OLLAMA_HOST` is `[scheme://][host][:port]`. Another machine is used only if the config names it.
fn ollama_base(host: &str) -> Option<String> {
    let (scheme, rest) = host.split_once("://").unwrap_or(("http", host));
    let implied = if rest.starts_with(':') { "127.0.0.1" } else { "" };
    let mut url = Url::parse(&format!("{scheme}://{implied}{rest}")).ok().filter(is_local)?;
    if url.port().is_none() && !host.contains("://") {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    Some(format!("{}/v1", url.as_str().trim_end_matches('/')))
}

async fn probe(vendor: Vendor, base: String, clients: &Clients) -> Option<Seat> {
    let server = Seat {
        name: String::new(),
        vendor,
        model: None,
        configured_family: None,
        route: Route::Http { base, format: WireFormat::Chat },
        key: KeySource::None,
        effort: None,
        temperature: None,
        max_output_tokens: None,
        context_tokens: None,
        timeout: SEAT_TIMEOUT,
    };
    let endpoint = Endpoint::new(&server, None, clients).ok()?;
    let (model, context_tokens) = timeout(PROBE_LIMIT, choose_model(&endpoint)).await.ok()??;
    Some(Seat { name: format!("{vendor}:{model}"), model: Some(model), context_tokens, ..server.clone() })
}

/// A model and its context size. One that is in memory already is preferred, as loading another would evict it.
async fn choose_model(endpoint: &Endpoint<'_>) -> Option<(String, Option<u64>)> {
    let list = endpoint.get_json("/models").await.ok()?;
    let may_chat = |id: &&str| !NOT_FOR_CHAT.iter().any(|part| id.to_lowercase().contains(part));
    let mut models: Vec<_> = model_ids(&list).filter(may_chat).map(|id| (id, None)).collect();
    if models.is_empty() {
        return None;
    }
    let details = async |path| endpoint.get_json(path).await.unwrap_or_default();
    if endpoint.dialect.is_ollama {
        let loaded = details("/../api/ps").await;
        models.iter_mut().for_each(|(id, context)| *context = ollama::context_in(&loaded, id));
    } else {
        let (llama, studio) = tokio::join!(details("/../props"), details("/../api/v1/models"));
        models.retain(|(id, _)| entry(&studio["models"], "key", id)["type"] != "embedding");
        for (id, context) in &mut models {
            let vllm = &entry(&list["data"], "id", id)["max_model_len"];
            let studio = &entry(&studio["models"], "key", id)["loaded_instances"][0]["config"]["context_length"];
            let sizes = [vllm, studio, &llama["default_generation_settings"]["n_ctx"]];
            *context = sizes.into_iter().filter_map(Value::as_u64).find(|size| *size > 0);
        }
    }
    models.sort_by_key(|(_, context)| context.is_none());
    for (id, context) in models {
        if !endpoint.dialect.is_ollama || chats_here(endpoint, id).await {
            return Some((id.to_owned(), context));
        }
    }
    None
}

/// Ollama also lists models that only embed, and cloud models, which would take the prompt off this machine.
async fn chats_here(endpoint: &Endpoint<'_>, model: &str) -> bool {
    let shown = ollama::show(endpoint, model).await;
    let is_remote = model.ends_with("cloud") || shown["remote_host"].is_string();
    !is_remote && !ollama::lacks(&shown, "completion")
}

pub fn model_ids(list: &Value) -> impl Iterator<Item = &str> {
    // Any web app may have a `/v1/models` with ids in it; these marks are the model API's own.
    let is_model = |entry: &&Value| list["object"] == "list" || entry["object"] == "model";
    let ids = items(&list["data"]).iter().filter(is_model).filter_map(|entry| entry["id"].as_str());
    ids.filter(|id| !id.is_empty() && !id.contains(char::is_control))
}

fn entry<'a>(list: &'a Value, field: &str, id: &str) -> &'a Value {
    items(list).iter().find(|entry| entry[field] == id).unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollama_host_counts_only_on_this_machine() {
        for (host, base) in [
            ("localhost", Some("http://localhost:11434/v1")),
            (":9000", Some("http://127.0.0.1:9000/v1")),
            ("0.0.0.0:9000", Some("http://0.0.0.0:9000/v1")),
            ("https://[::1]:9000/", Some("https://[::1]:9000/v1")),
            ("gpu.example:11434", None),
        ] {
            assert_eq!(ollama_base(host).as_deref(), base, "{host}");
        }
    }
}
