//! A seat is one model on one route.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::family;
use crate::vendors::Vendor;

#[derive(Debug, Clone, PartialEq)]
pub struct Seat {
    /// `codex`, `grok`, or `<provider>:<id>` for a model record.
    pub name: String,
    pub vendor: Vendor,
    /// `None` leaves the choice to an agent CLI's own settings.
    pub model: Option<String>,
    pub configured_family: Option<String>,
    pub route: Route,
    pub key: KeySource,
    pub effort: Option<Effort>,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub context_tokens: Option<u64>,
    /// Bounds one call, retries included.
    pub timeout: Duration,
}

impl Seat {
    pub fn takes_documents(&self) -> bool {
        self.vendor == Vendor::Xai && matches!(self.route, Route::Http { format: WireFormat::Responses, .. })
    }

    /// `model` is the one that really runs, which an agent CLI may take from its own settings.
    pub fn family(&self, model: Option<&str>) -> String {
        match &self.configured_family {
            Some(name) => family::canonical(name),
            None => family::infer(self.vendor, model.or(self.model.as_deref())),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Route {
    /// `base` has no trailing slash; the format's path, such as `/messages`, follows it.
    Http {
        base: String,
        format: WireFormat,
    },
    /// The agent CLI that the seat's vendor names. `base` replaces the URL of the CLI's own settings.
    Agent {
        base: Option<String>,
    },
    Command(CommandLine),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WireFormat {
    Chat,
    Responses,
    Messages,
}

/// A program that reads a prompt on stdin and writes its answer to stdout.
#[derive(Debug, Clone, PartialEq)]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
    /// Variables that it gets beyond the basic ones.
    pub pass_variables: Vec<String>,
    /// Absolute or `~/` paths outside the workspace where it keeps its own state.
    pub writable: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum KeySource {
    /// A keyless server, or an agent CLI on the user's own login.
    None,
    /// When a variable that is not `required` is unset, the call goes out with no key.
    Variable { name: String, required: bool },
    /// A shell command line that prints the key.
    Command(String),
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[schemars(extend("enum" = ["none", "off", "minimal", "low", "medium", "high", "xhigh", "max"]))]
pub enum Effort {
    #[serde(alias = "off")]
    #[strum(to_string = "none", serialize = "off")]
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// How a seat would run here, found without a network call or a child process.
#[derive(Debug, Clone, PartialEq)]
pub struct Setup {
    pub model: Option<String>,
    pub effort: Option<Effort>,
    /// Where the text goes and who is billed, such as `Claude Code, subscription` or `api.x.ai, XAI_API_KEY`.
    pub route: String,
    /// False for an agent CLI that shows no sign of a login. It is still tried when the config names it.
    pub signed_in: bool,
    /// False on a subscription, and for a model server of the user's own.
    pub is_metered: bool,
}
