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
    /// Rates that replace `price` for prompts of more than this many tokens.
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

impl Price {
    /// The catalogue gives dollars a token, as strings, and -1 for a router, whose price depends on its choice.
    /// Each rate comes from the last of `layers` that has it.
    fn read(layers: &[&Value]) -> Option<Self> {
        let rate = |name: &str| {
            let given = layers.iter().rev().map(|rates| &rates[name]).find(|rate| !rate.is_null())?;
            let usd = given.as_f64().or_else(|| given.as_str()?.parse().ok())?;
            (usd.is_finite() && usd >= 0.0).then(|| (usd * MILLION * MILLION).round() / MILLION)
        };
        Some(Self {
            input: rate("prompt")?,
            output: rate("completion")?,
            cached_input: rate("input_cache_read"),
            cache_write: rate("input_cache_write"),
        })
    }
}

impl Listing {
    /// One entry of `GET /models`.
    pub fn read(entry: &Value) -> Option<Self> {
        let id = entry["id"].as_str().filter(|id| !id.is_empty() && !id.contains(char::is_control))?;
        let has = |list: &Value, word: &str| Some(list.as_array()?.iter().any(|item| item == word));
        let pricing = &entry["pricing"];
        let is_timeless = |rates: &&Value| rates["utc_start"].is_null() && rates["utc_days"].is_null();
        let overrides = pricing["overrides"].as_array().into_iter().flatten().filter(is_timeless);
        let tiers: Vec<_> = overrides.filter_map(|rates| Some((rates["min_prompt_tokens"].as_u64()?, rates))).collect();
        let tier = |&(above, _): &(u64, _)| {
            let reached = tiers.iter().filter(|(other, _)| *other <= above).map(|(_, rates)| *rates);
            Some((above, Price::read(&[pricing].into_iter().chain(reached).collect::<Vec<_>>())?))
        };
        Some(Self {
            id: id.to_owned(),
            name: entry["name"].as_str().unwrap_or(id).to_owned(),
            context_tokens: entry["context_length"].as_u64().filter(|tokens| *tokens > 0),
            price: Price::read(&[pricing]),
            long_prompt_prices: tiers.iter().filter_map(tier).collect(),
            tools: has(&entry["supported_parameters"], "tools"),
            vision: has(&entry["architecture"]["input_modalities"], "image"),
            retires: entry["expiration_date"].as_str().map(str::to_owned),
        })
    }

    /// Of one request, which wrote `cache_writes` of its prompt tokens to the cache.
    pub fn cost(&self, usage: Usage, cache_writes: u64) -> Cost {
        let tiers = self.long_prompt_prices.iter().filter(|(above, _)| usage.prompt_tokens > *above);
        let Some(price) = tiers.max_by_key(|(above, _)| *above).map(|(_, price)| *price).or(self.price) else {
            return Cost::Unknown;
        };
        let cached = usage.cached_tokens.unwrap_or_default().min(usage.prompt_tokens);
        let written = cache_writes.min(usage.prompt_tokens - cached);
        let input = (usage.prompt_tokens - cached - written) as f64 * price.input
            + written as f64 * price.cache_write.unwrap_or(price.input);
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
            "input_cache_write": "0.000003",
            "overrides": [
                { "min_prompt_tokens": 2_000_000, "prompt": "0.000004" },
                { "min_prompt_tokens": 3_000_000, "completion": "0.00002" },
                { "min_prompt_tokens": 1, "utc_start": 100, "utc_end": 400, "prompt": "0", "completion": "0" },
            ],
        });
        let listing = Listing::read(&json!({ "id": "a/b", "pricing": pricing })).expect("it has an id");
        for (usage, cache_writes, usd) in [
            (Usage::new(1_000_000, 100_000, Some(500_000)), 0, 2.25),
            (Usage::new(1_000_000, 0, Some(500_000)), 500_000, 1.75),
            (Usage::new(2_000_000, 0, None), 0, 4.0),
            (Usage::new(3_000_000, 100_000, Some(1_000_000)), 0, 9.5),
            (Usage::new(4_000_000, 100_000, None), 0, 18.0),
        ] {
            assert_eq!(listing.cost(usage, cache_writes), Cost::Estimated(usd), "{usage:?}");
        }
        let router = Listing::read(&json!({ "id": "auto", "pricing": { "prompt": "-1", "completion": "-1" } }));
        assert_eq!(router.map(|router| router.cost(Usage::new(1, 1, None), 0)), Some(Cost::Unknown));
    }
}
