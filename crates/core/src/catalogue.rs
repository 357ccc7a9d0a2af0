//! What OpenRouter's catalogue says of a model, and which entry a seat's model is.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::outcome::{Cost, Usage};
use crate::vendors::Vendor;

const MILLION: f64 = 1e6;

/// What is `None` is not known.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub id: String,
    pub name: String,
    pub context_tokens: Option<u64>,
    pub price: Option<Price>,
    /// Rates that replace `price` for prompts of at least this many tokens.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub long_prompt_prices: Vec<(u64, Price)>,
    pub tools: Option<bool>,
    pub vision: Option<bool>,
    /// The day after which it may be gone.
    pub retires: Option<String>,
}

/// In US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cached_input: Option<f64>,
}

impl Price {
    /// The catalogue gives dollars a token, as strings, and -1 for a router, whose price depends on its choice.
    fn read(rates: &Value) -> Option<Self> {
        let rate = |name: &str| {
            let usd = rates[name].as_f64().or_else(|| rates[name].as_str()?.parse().ok())?;
            (usd.is_finite() && usd >= 0.0).then(|| (usd * MILLION * MILLION).round() / MILLION)
        };
        Some(Self { input: rate("prompt")?, output: rate("completion")?, cached_input: rate("input_cache_read") })
    }
}

impl Listing {
    /// One entry of `GET /models`.
    pub fn read(entry: &Value) -> Option<Self> {
        let id = entry["id"].as_str().filter(|id| !id.is_empty() && !id.contains(char::is_control))?;
        let has = |list: &Value, word: &str| Some(list.as_array()?.iter().any(|item| item == word));
        let overrides = entry["pricing"]["overrides"].as_array().into_iter().flatten();
        let tier = |rates: &Value| rates["min_prompt_tokens"].as_u64().zip(Price::read(rates));
        Some(Self {
            id: id.to_owned(),
            name: entry["name"].as_str().unwrap_or(id).to_owned(),
            context_tokens: entry["context_length"].as_u64().filter(|tokens| *tokens > 0),
            price: Price::read(&entry["pricing"]),
            long_prompt_prices: overrides.filter_map(tier).collect(),
            tools: has(&entry["supported_parameters"], "tools"),
            vision: has(&entry["architecture"]["input_modalities"], "image"),
            retires: entry["expiration_date"].as_str().map(str::to_owned),
        })
    }

    /// Of one request.
    pub fn cost(&self, usage: Usage) -> Cost {
        let tiers = self.long_prompt_prices.iter().filter(|(from, _)| usage.prompt_tokens >= *from);
        let Some(price) = tiers.max_by_key(|(from, _)| *from).map(|(_, price)| *price).or(self.price) else {
            return Cost::Unknown;
        };
        let cached = usage.cached_tokens.unwrap_or_default().min(usage.prompt_tokens);
        let input = (usage.prompt_tokens - cached) as f64 * price.input;
        let cached = cached as f64 * price.cached_input.unwrap_or(price.input);
        Cost::Estimated((input + cached + usage.completion_tokens as f64 * price.output) / MILLION)
    }
}

/// Alike for the spellings of one model: Anthropic's own `claude-opus-4-5` is listed as `claude-opus-4.5`.
pub fn key(id: &str) -> String {
    id.to_lowercase().replace('.', "-")
}

/// The keys under which this vendor's model may be listed, the closest first.
pub fn keys(vendor: Vendor, model: &str) -> Vec<String> {
    let maker = match vendor {
        Vendor::OpenRouter => "",
        Vendor::OpenAi => "openai/",
        Vendor::Anthropic => "anthropic/",
        Vendor::Google => "google/",
        Vendor::Xai => "x-ai/",
        _ => return Vec::new(),
    };
    let exact = key(&format!("{maker}{model}"));
    let is_date = |end: &str| end.starts_with("-20") && end.bytes().filter(u8::is_ascii_digit).count() == 8;
    let undated = ["-20250101", "-2025-01-01"].into_iter().find_map(|date| {
        let (name, end) = exact.split_at_checked(exact.len().checked_sub(date.len())?)?;
        is_date(end).then(|| name.to_owned())
    });
    [exact].into_iter().chain(undated).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_vendors_own_name_leads_to_the_listing() {
        assert_eq!(keys(Vendor::Anthropic, "claude-opus-4-5-20251101")[1], key("anthropic/claude-opus-4.5"));
        assert_eq!(keys(Vendor::OpenAi, "gpt-5.5-2026-04-23")[1], key("openai/gpt-5.5"));
        assert_eq!(keys(Vendor::OpenRouter, "a/b:free"), ["a/b:free"]);
        assert!(keys(Vendor::Ollama, "openai/gpt-oss-20b").is_empty());
    }

    #[test]
    fn cached_tokens_and_long_prompts_have_their_own_rates() {
        let pricing = json!({
            "prompt": "0.000002", "completion": "0.00001", "input_cache_read": "0.0000005",
            "overrides": [{ "min_prompt_tokens": 2_000_000, "prompt": "0.000004", "completion": "0.00002" }],
        });
        let listing = Listing::read(&json!({ "id": "a/b", "pricing": pricing })).expect("it has an id");
        assert_eq!(listing.cost(Usage::new(1_000_000, 100_000, Some(500_000))), Cost::Estimated(2.25));
        assert_eq!(listing.cost(Usage::new(2_000_000, 0, None)), Cost::Estimated(8.0));
        let router = Listing::read(&json!({ "id": "auto", "pricing": { "prompt": "-1", "completion": "-1" } }));
        assert_eq!(router.map(|router| router.cost(Usage::new(1, 1, None))), Some(Cost::Unknown));
    }
}
