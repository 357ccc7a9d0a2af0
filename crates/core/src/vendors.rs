//! Who can fill a seat, and the facts that tell one HTTP vendor from another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::seat::WireFormat;

/// The value of `models.<id>.provider`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Vendor {
    OpenRouter,
    OpenAi,
    Anthropic,
    Google,
    Xai,
    Ollama,
    Local,
    Codex,
    Claude,
    Gemini,
    OpenCode,
    Command,
}

#[derive(Clone, Copy)]
pub struct Api {
    /// `None` where the user has to say where the server is.
    pub base: Option<&'static str>,
    /// The variable by which the vendor's own SDK is pointed elsewhere. The key in the environment belongs there.
    pub base_variable: Option<&'static str>,
    pub key_variable: Option<&'static str>,
    pub format: WireFormat,
    /// Asked when a key in the environment is all that we have to go on.
    pub default_model: Option<&'static str>,
}

const KEYLESS: Api =
    Api { base: None, base_variable: None, key_variable: None, format: WireFormat::Chat, default_model: None };

impl Vendor {
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::VARIANTS.iter().map(Into::into)
    }

    /// `None` for an agent CLI.
    pub fn api(self) -> Option<Api> {
        Some(match self {
            Self::OpenRouter => Api {
                base: Some("https://openrouter.ai/api/v1"),
                key_variable: Some("OPENROUTER_API_KEY"),
                default_model: Some("openrouter/auto"),
                ..KEYLESS
            },
            Self::OpenAi => Api {
                base: Some("https://api.openai.com/v1"),
                base_variable: Some("OPENAI_BASE_URL"),
                key_variable: Some("OPENAI_API_KEY"),
                format: WireFormat::Responses,
                default_model: Some("gpt-5.5"),
            },
            Self::Anthropic => Api {
                base: Some("https://api.anthropic.com/v1"),
                base_variable: Some("ANTHROPIC_BASE_URL"),
                key_variable: Some("ANTHROPIC_API_KEY"),
                format: WireFormat::Messages,
                default_model: Some("claude-opus-5-6"),
            },
            Self::Google => Api {
                base: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
                key_variable: Some("GEMINI_API_KEY"),
                default_model: Some("gemini-pro-latest"),
                ..KEYLESS
            },
            Self::Xai => Api {
                base: Some("https://api.x.ai/v1"),
                base_variable: Some("XAI_API_BASE"),
                key_variable: Some("XAI_API_KEY"),
                format: WireFormat::Responses,
                default_model: Some("grok-4.5"),
            },
            Self::Ollama => Api { base: Some("http://127.0.0.1:11434/v1"), ..KEYLESS },
            Self::Local => KEYLESS,
            Self::Codex | Self::Claude | Self::Gemini | Self::OpenCode | Self::Command => return None,
        })
    }

    /// The maker whose models this route serves unless the model's name says otherwise.
    pub fn home_family(self) -> Option<&'static str> {
        match self {
            Self::OpenAi | Self::Codex => Some("openai"),
            Self::Anthropic | Self::Claude => Some("anthropic"),
            Self::Google | Self::Gemini => Some("google"),
            Self::Xai => Some("xai"),
            Self::OpenRouter | Self::Ollama | Self::Local | Self::OpenCode | Self::Command => None,
        }
    }
}
