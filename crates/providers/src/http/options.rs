//! What a request carries besides its text, and what we give up when a server objects.

use deliberation_core::request::{ReplySchema, Request};
use deliberation_core::seat::{Effort, WireFormat};

use super::dialect::Dialect;
use super::endpoint::Endpoint;
use super::error::ApiError;

/// Messages requires a cap. Every Claude model since 4.5 allows this one, and older ones name their own.
const MESSAGES_OUTPUT_CAP: u32 = 64_000;

pub struct Options<'a> {
    pub dialect: &'a Dialect,
    pub model: &'a str,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub effort: Option<Effort>,
    pub schema: Option<&'a ReplySchema>,
    pub cache_key: Option<&'a str>,
    pub ask_for_usage: bool,
    pub forbid_compression: bool,
    /// The cap is ours, not the user's, so it may be lowered.
    default_cap: bool,
}

impl<'a> Options<'a> {
    pub fn new(endpoint: &'a Endpoint<'_>, request: &'a Request) -> Self {
        let (seat, dialect, format) = (endpoint.seat, &endpoint.dialect, endpoint.address.format);
        let default_cap = seat.max_output_tokens.is_none() && format == WireFormat::Messages;
        Self {
            dialect,
            model: endpoint.model(),
            temperature: seat.temperature,
            max_output_tokens: seat.max_output_tokens.or(default_cap.then_some(MESSAGES_OUTPUT_CAP)),
            effort: dialect.effort(request.effort.or(seat.effort)),
            schema: request.reply_schema.as_deref(),
            cache_key: request.cache_key.as_deref(),
            ask_for_usage: format == WireFormat::Chat,
            forbid_compression: format == WireFormat::Chat && dialect.compresses_context,
            default_cap,
        }
    }

    /// Drops the parameter that a rejection names, if the answer can do without it. Returns whether to send again,
    /// which is true at most once for each parameter. A rejected request is not billed.
    pub fn give_way(&mut self, error: &ApiError) -> bool {
        let Some(complaint) = error.rejection() else { return false };
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        if names(&["max_tokens"])
            && std::mem::take(&mut self.default_cap)
            && let Some(cap) = allowed_output(&complaint)
        {
            self.max_output_tokens = Some(cap);
            return true;
        }
        if error.is_classified() {
            return false;
        }
        // Anthropic refuses a temperature together with thinking; which to keep is for the user to say.
        let names_effort = names(&["effort", "reasoning", "thinking"]) && !names(&["temperature"]);
        (names(&["schema", "format", "structured", "grammar"]) && self.schema.take().is_some())
            || (names_effort && self.effort.take().is_some())
            || (names(&["cache", "session_id"]) && self.cache_key.take().is_some())
            || (names(&["stream_options"]) && std::mem::take(&mut self.ask_for_usage))
            || (names(&["plugins"]) && std::mem::take(&mut self.forbid_compression))
    }
}

/// Reads `max_tokens: 64000 > 32000`, or `exceed context limit: 150000 + 64000 > 200000`.
fn allowed_output(complaint: &str) -> Option<u32> {
    let (asked, limit) = complaint.split_once(" > ")?;
    let limit: u32 = limit.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let input = match asked.rsplit_once(" + ") {
        Some((input, _)) => input.rsplit(' ').next()?.parse().ok()?,
        None => 0,
    };
    limit.checked_sub(input).filter(|cap| *cap > 0)
}
