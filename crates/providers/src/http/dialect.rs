//! How vendors that share a wire format differ, one row each.

use deliberation_core::seat::Effort::{self, High, Low, Max, Medium, Minimal, XHigh};
use deliberation_core::seat::WireFormat;
use deliberation_core::vendors::Vendor;
use url::Url;

pub const OLLAMA_PORT: u16 = 11434;

pub struct Dialect {
    /// The efforts that the API has. A model may take fewer, which `Options::give_way` deals with.
    efforts: &'static [Effort],
    /// `none` sends no effort, as configs written for the Node server expect.
    omits_none: bool,
    /// Chat Completions takes `reasoning: {effort}` in place of `reasoning_effort`.
    pub nested_effort: bool,
    pub chat_output_cap: &'static str,
    pub cache_key_field: Option<&'static str>,
    /// The route drops the middle of a long prompt unless a plugin is switched off.
    pub compresses_context: bool,
    /// The key is a bearer token in Messages too.
    pub always_bearer: bool,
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

const EVERY_EFFORT: &[Effort] = &[Effort::None, Minimal, Low, Medium, High, XHigh, Max];

const COMPATIBLE: Dialect = Dialect {
    efforts: &[Effort::None, Minimal, Low, Medium, High],
    omits_none: false,
    nested_effort: false,
    chat_output_cap: "max_tokens",
    cache_key_field: None,
    compresses_context: false,
    always_bearer: false,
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
                efforts: EVERY_EFFORT,
                nested_effort: true,
                cache_key_field: Some("session_id"),
                compresses_context: true,
                always_bearer: true,
                key_check: Some("/key"),
                web_search: &[
                    (WireFormat::Chat, "openrouter:web_search"),
                    (WireFormat::Responses, "openrouter:web_search"),
                ],
                ..COMPATIBLE
            },
            Vendor::OpenAi => Self {
                efforts: EVERY_EFFORT,
                chat_output_cap: "max_completion_tokens",
                web_search: RESPONSES_SEARCH,
                cache_key_field: Some("prompt_cache_key"),
                ..COMPATIBLE
            },
            Vendor::Xai => Self {
                efforts: &[Low, Medium, High, XHigh],
                omits_none: true,
                web_search: RESPONSES_SEARCH,
                cache_key_field: Some("prompt_cache_key"),
                ..COMPATIBLE
            },
            Vendor::Anthropic => Self {
                efforts: &[Low, Medium, High, XHigh, Max],
                web_search: &[(WireFormat::Messages, "web_search_20250305")],
                ..COMPATIBLE
            },
            Vendor::Ollama => Self {
                efforts: &[Effort::None, Low, Medium, High, Max],
                lists_every_model: true,
                is_ollama: true,
                ..LOCAL
            },
            Vendor::Local => LOCAL,
            _ => COMPATIBLE,
        }
    }

    /// What is sent for this effort.
    pub fn effort(&self, wanted: Option<Effort>) -> Option<Effort> {
        nearest_effort(wanted.filter(|wanted| !(self.omits_none && *wanted == Effort::None))?, self.efforts)
    }
}

/// Of two that are as near, the more moderate, so that neither reasoning is lost nor the dearest level bought unasked.
pub fn nearest_effort(wanted: Effort, offered: &[Effort]) -> Option<Effort> {
    let distances = |effort: &Effort| [wanted, Medium].map(|from| (*effort as u8).abs_diff(from as u8));
    offered.iter().copied().min_by_key(distances)
}
