//! How vendors that share a wire format differ, one row each.

use std::ops::RangeInclusive;

use deliberation_core::seat::{Effort, WireFormat};
use deliberation_core::vendors::Vendor;
use url::Url;

pub const OLLAMA_PORT: u16 = 11434;

pub struct Dialect {
    /// The efforts that the API has. A model may take fewer, which `Options::give_way` deals with.
    efforts: RangeInclusive<Effort>,
    /// Chat Completions takes `reasoning: {effort}` in place of `reasoning_effort`.
    pub nested_effort: bool,
    pub chat_output_cap: &'static str,
    pub cache_key_field: Option<&'static str>,
    /// The route drops the middle of a long prompt unless a plugin is switched off.
    pub compresses_context: bool,
    pub headers: &'static [(&'static str, &'static str)],
    /// A free GET that fails on a wrong key, where the model list does not.
    pub key_check: Option<&'static str>,
    /// A name that `/models` lacks cannot be called. Other lists omit aliases, or any name is accepted.
    pub lists_every_model: bool,
    /// The server may cut a long prompt and still answer 200.
    pub cuts_prompts: bool,
    /// Ollama's own `/api` lies beside `/v1`.
    pub is_ollama: bool,
    /// The type of the server's own search tool, in the formats that have it.
    pub web_search: &'static [(WireFormat, &'static str)],
    /// A reply schema becomes a grammar, under which the model cannot call a tool.
    pub schema_blocks_tools: bool,
}

const COMPATIBLE: Dialect = Dialect {
    efforts: Effort::None..=Effort::High,
    nested_effort: false,
    chat_output_cap: "max_tokens",
    cache_key_field: None,
    compresses_context: false,
    headers: &[],
    key_check: None,
    lists_every_model: false,
    cuts_prompts: false,
    is_ollama: false,
    web_search: &[],
    schema_blocks_tools: false,
};
const LOCAL: Dialect = Dialect { cuts_prompts: true, schema_blocks_tools: true, ..COMPATIBLE };
const RESPONSES_SEARCH: &[(WireFormat, &str)] = &[(WireFormat::Responses, "web_search")];

impl Dialect {
    /// A config may reach Ollama through any provider with an `apiBase`, so its port counts as well as its name.
    pub fn of(vendor: Vendor, base: &Url) -> Self {
        match if base.port() == Some(OLLAMA_PORT) { Vendor::Ollama } else { vendor } {
            Vendor::OpenRouter => Self {
                efforts: Effort::None..=Effort::Max,
                nested_effort: true,
                cache_key_field: Some("session_id"),
                compresses_context: true,
                // OpenRouter tells apps apart by a URL, and the project has no site.
                headers: &[("http-referer", "https://deliberation.invalid"), ("x-openrouter-title", "deliberation")],
                key_check: Some("/key"),
                web_search: &[
                    (WireFormat::Chat, "openrouter:web_search"),
                    (WireFormat::Responses, "openrouter:web_search"),
                ],
                ..COMPATIBLE
            },
            Vendor::OpenAi => Self {
                efforts: Effort::None..=Effort::Max,
                chat_output_cap: "max_completion_tokens",
                web_search: RESPONSES_SEARCH,
                cache_key_field: Some("prompt_cache_key"),
                ..COMPATIBLE
            },
            Vendor::Xai => Self {
                efforts: Effort::Low..=Effort::XHigh,
                web_search: RESPONSES_SEARCH,
                cache_key_field: Some("prompt_cache_key"),
                ..COMPATIBLE
            },
            Vendor::Anthropic => Self {
                efforts: Effort::Low..=Effort::Max,
                web_search: &[(WireFormat::Messages, "web_search_20250305")],
                ..COMPATIBLE
            },
            Vendor::Ollama => Self { lists_every_model: true, is_ollama: true, ..LOCAL },
            Vendor::Local => LOCAL,
            _ => COMPATIBLE,
        }
    }

    /// The nearest effort that the API has. Where it has no `none`, asking for that sends no effort at all.
    pub fn effort(&self, wanted: Option<Effort>) -> Option<Effort> {
        match wanted? {
            Effort::None if !self.efforts.contains(&Effort::None) => None,
            Effort::Minimal if self.is_ollama => Some(Effort::Low),
            effort => Some(effort.clamp(*self.efforts.start(), *self.efforts.end())),
        }
    }
}
