//! The config file as written. These types generate its JSON Schema, so their comments are what editors show.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use indexmap::IndexMap;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;

use crate::budget::Budget;
use crate::seat::{Effort, WireFormat};
use crate::vendors::Vendor;

pub fn schema() -> serde_json::Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<File>().to_value()
}

/// Configuration of deliberation. Comments and trailing commas are allowed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "deliberation")]
pub struct File {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    #[serde(rename = "version")]
    #[schemars(range(min = 1, max = 1))]
    _version: Option<u8>,
    #[serde(default)]
    pub providers: Providers,
    /// Further seats, each named `<provider>:<id>`. An id has lower-case letters, digits and hyphens.
    #[serde(default)]
    pub models: IndexMap<String, ModelRecord>,
    #[serde(default)]
    pub routing: Routing,
    #[serde(default)]
    pub consensus: Consensus,
    #[serde(default)]
    pub council: Council,
    #[serde(default)]
    pub sessions: Sessions,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub orientation: Orientation,
    #[serde(default)]
    pub explore: Explore,
    #[serde(default)]
    pub debug: DebugLog,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Providers {
    #[serde(default)]
    pub defaults: ProviderDefaults,
    /// The Codex CLI. On unless disabled.
    pub codex: Option<Provider>,
    /// `agy`, else the Gemini CLI. On unless disabled.
    pub gemini: Option<Provider>,
    /// The built-in seat on the xAI API. On unless disabled.
    pub grok: Option<Provider>,
    /// Claude Code. Joins the panel when this block exists.
    pub claude: Option<Provider>,
    /// OpenCode. Joins the panel when this block exists.
    pub opencode: Option<Provider>,
    /// OpenRouter. Its model records are off unless this block exists.
    pub openrouter: Option<Provider>,
    pub openai: Option<Provider>,
    pub anthropic: Option<Provider>,
    pub google: Option<Provider>,
    pub xai: Option<Provider>,
    pub ollama: Option<Provider>,
    /// Any other OpenAI-compatible server, such as vLLM, LM Studio or llama.cpp.
    pub local: Option<Provider>,
    pub command: Option<Provider>,
}

impl Providers {
    pub fn get(&self, name: &str) -> Option<&Provider> {
        match name {
            "codex" => &self.codex,
            "gemini" => &self.gemini,
            "grok" => &self.grok,
            "claude" => &self.claude,
            "opencode" => &self.opencode,
            "openrouter" => &self.openrouter,
            "openai" => &self.openai,
            "anthropic" => &self.anthropic,
            "google" => &self.google,
            "xai" => &self.xai,
            "ollama" => &self.ollama,
            "local" => &self.local,
            "command" => &self.command,
            _ => &None,
        }
        .as_ref()
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderDefaults {
    /// Milliseconds for one call, retries included.
    pub timeout: Option<NonZeroU64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Provider {
    /// With `false`, nothing is sent to this provider or to its model records.
    pub enabled: Option<bool>,
    /// The model of the seat named after this provider.
    #[schemars(length(min = 1))]
    pub model: Option<String>,
    /// The model of that seat, which is then asked only by name, as `ask-openrouter` does.
    #[schemars(length(min = 1))]
    pub default_model: Option<String>,
    /// Lets a caller name any model as `<provider>:<slug>`.
    pub allow_raw_model: Option<bool>,
    pub reasoning_effort: Option<Effort>,
    /// Milliseconds for one call, retries included.
    pub timeout: Option<NonZeroU64>,
    #[schemars(url)]
    pub api_base: Option<String>,
    /// The name of the variable that holds the key.
    #[schemars(length(min = 1))]
    pub api_key_env: Option<String>,
    /// A shell command that prints the key.
    #[schemars(length(min = 1))]
    pub api_key_command: Option<String>,
    /// For this provider's model records.
    #[serde(default)]
    pub defaults: ModelDefaults,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelDefaults {
    pub reasoning_effort: Option<Effort>,
    pub temperature: Option<f64>,
    pub timeout: Option<NonZeroU64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["provider"]))]
pub struct ModelRecord {
    pub provider: Option<Vendor>,
    /// The provider's name for the model. An agent CLI may leave it to its own settings.
    #[schemars(length(min = 1))]
    pub model: Option<String>,
    pub enabled: Option<bool>,
    /// Whether it joins the panel that a question goes to. Default: true.
    pub ask_all: Option<bool>,
    /// Whether it votes in a consensus. Default: false.
    pub consensus: Option<bool>,
    /// It joins a panel only for these experts.
    pub experts: Option<Vec<String>>,
    /// The model's maker, where its name does not show it.
    #[schemars(length(min = 1))]
    pub family: Option<String>,
    pub reasoning_effort: Option<Effort>,
    pub temperature: Option<f64>,
    /// Milliseconds for one call, retries included.
    pub timeout: Option<NonZeroU64>,
    /// Reasoning counts against this.
    pub max_output_tokens: Option<NonZeroU32>,
    /// A packet that is clearly larger is not sent.
    pub context_tokens: Option<NonZeroU64>,
    /// A server of its own. It then inherits no key.
    #[schemars(url)]
    pub api_base: Option<String>,
    /// The wire format, where it is not the provider's usual one.
    pub api: Option<WireFormat>,
    /// The name of the variable that holds the key.
    #[schemars(length(min = 1))]
    pub api_key_env: Option<String>,
    /// A shell command that prints the key.
    #[schemars(length(min = 1))]
    pub api_key_command: Option<String>,
    /// For the `command` provider: a program and its arguments. It reads the prompt on stdin and prints the answer.
    pub command: Option<Vec<String>>,
    /// For the `command` provider: the names of variables to pass on.
    pub env: Option<Vec<String>>,
    /// For the `command` provider: folders outside the workspace where it may keep its own state.
    pub writable: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Routing {
    /// How many model records join one panel, in file order. Default: 3.
    pub max_fanout: Option<NonZeroUsize>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Consensus {
    /// Who rules on objections.
    pub arbiter: Option<Arbiter>,
    /// Whether the arbiter also answers by itself before it merges the others' answers.
    pub blind_vote: Option<bool>,
    /// Default: 5. At most 50 are run.
    pub max_rounds: Option<NonZeroU32>,
    /// Milliseconds for a whole consensus. Default: 1200000.
    pub max_wall_ms: Option<NonZeroU64>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Arbiter {
    /// `host`, `auto`, or a seat's name.
    Named(String),
    /// The id of a model record.
    Record { model: String },
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Council {
    /// Lists of seat names. Where one is unset, we choose.
    #[serde(default)]
    pub reviewers: Reviewers,
    /// Milliseconds for one check of a turn. Default: 300000. It always ends before the host's own limit.
    pub timeout: Option<NonZeroU64>,
    /// The most diff that one check of a turn sends. Default: 400000.
    pub max_diff_bytes: Option<NonZeroUsize>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Reviewers {
    /// They check work against what was asked for.
    pub accept: Option<Vec<String>>,
    /// They hunt for bugs.
    pub review: Option<Vec<String>>,
    /// All the reviewers of a deep review.
    pub deep: Option<Vec<String>>,
    /// The one seat that gives fresh eyes.
    pub fresh_eyes: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sessions {
    /// Unset: text is kept 24 hours. True: by the limits below. False: text never reaches the disk.
    pub persist: Option<bool>,
    /// Whether answers are kept past 24 hours too.
    pub capture_text: Option<bool>,
    /// Default: 200. No limit: -1.
    #[schemars(range(min = -1), extend("not" = {"const": 0}))]
    pub max_records: Option<i64>,
    /// Default: 30. No limit: -1.
    #[schemars(range(min = -1), extend("not" = {"const": 0}))]
    pub max_age_days: Option<i64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Orientation {
    /// Attaches the project's README and manifests for API seats when a call has no files.
    pub enabled: Option<bool>,
    /// Default: 6.
    pub max_files: Option<NonZeroUsize>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugLog {
    /// Appends one JSON line for each call, with no prompt or answer text.
    pub enabled: Option<bool>,
    #[schemars(length(min = 1))]
    pub path: Option<String>,
}

/// API seats' reading of the repository. The caps are for one seat's answer.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Explore {
    /// Lets them read in every ask, as `--explore` does. Reviewers always may.
    pub enabled: Option<bool>,
    /// Turns of tool calls. Default: 12.
    pub max_steps: Option<NonZeroUsize>,
    /// Of all that the tools return. Default: 200000.
    pub max_bytes: Option<NonZeroUsize>,
    /// In US dollars, where the price is known. Default: 1.
    pub max_usd: Option<f64>,
}
