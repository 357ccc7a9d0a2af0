//! Who can fill a seat, and the facts that tell one HTTP vendor from another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::seat::WireFormat;

/// The value of `models.<id>.provider`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantArray,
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

pub struct Api {
    /// `None` where the user has to say where the server is.
    pub base: Option<&'static str>,
    pub key_variable: Option<&'static str>,
    pub format: WireFormat,
}

impl Vendor {
    /// `None` for an agent CLI.
    pub fn api(self) -> Option<Api> {
        use WireFormat::{Chat, Messages, Responses};
        let (base, key_variable, format) = match self {
            Self::OpenRouter => (Some("https://openrouter.ai/api/v1"), Some("OPENROUTER_API_KEY"), Chat),
            Self::OpenAi => (Some("https://api.openai.com/v1"), Some("OPENAI_API_KEY"), Responses),
            Self::Anthropic => (Some("https://api.anthropic.com/v1"), Some("ANTHROPIC_API_KEY"), Messages),
            Self::Google => {
                (Some("https://generativelanguage.googleapis.com/v1beta/openai"), Some("GEMINI_API_KEY"), Chat)
            }
            Self::Xai => (Some("https://api.x.ai/v1"), Some("XAI_API_KEY"), Responses),
            Self::Ollama => (Some("http://127.0.0.1:11434/v1"), None, Chat),
            Self::Local => (None, None, Chat),
            Self::Codex | Self::Claude | Self::Gemini | Self::OpenCode | Self::Command => return None,
        };
        Some(Api { base, key_variable, format })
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
