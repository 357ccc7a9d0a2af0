//! What a request carries besides its text, and what we give up when a server objects.

use std::collections::HashMap;

use deliberation_core::catalogue::Listing;
use deliberation_core::digest::short_digest;
use deliberation_core::outcome::Trail;
use deliberation_core::request::{Document, ReplySchema, Request};
use deliberation_core::seat::{Effort, WireFormat};
use serde_json::Value;

use super::allowance::room;
use super::dialect::{Dialect, nearest_effort};
use super::endpoint::Endpoint;
use super::error::ApiError;

/// Messages requires a cap. Every Claude model since 4.5 allows this one, and older ones name their own.
const MESSAGES_OUTPUT_CAP: u32 = 64_000;

/// The tools' descriptions, and the least result that is worth having them for.
const LEAST_ROOM_FOR_TOOLS: usize = 3000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tools {
    Absent,
    Offered,
    /// Still described, so that the prefix stays the same.
    Forbidden,
    /// For a server that let the model call one even so.
    Withdrawn,
}

pub struct Options<'a> {
    pub dialect: &'a Dialect,
    pub model: &'a str,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub effort: Option<Effort>,
    schema: Option<&'a ReplySchema>,
    pub cache_key: Option<String>,
    pub ask_for_usage: bool,
    pub forbid_compression: bool,
    pub tools: Tools,
    pub web_search: bool,
    pub sees_images: bool,
    /// Responses gives reasoning in a form that can be sent back only when asked.
    pub ask_for_reasoning: bool,
    pub context_tokens: Option<u64>,
    pub documents: &'a [Document],
    /// Of the uploaded documents, by label.
    pub file_ids: HashMap<String, String>,
    /// What follows the request's own turns, in the wire's form: the model's calls and their results.
    pub later: Vec<Value>,
    search_tool: Option<&'static str>,
    has_room: bool,
    /// The cap is ours, not the user's, so it may be lowered.
    default_cap: bool,
    was_effort_rejected: bool,
}

impl<'a> Options<'a> {
    pub fn new(endpoint: &'a Endpoint<'_>, request: &'a Request, listing: Option<&Listing>) -> Self {
        let (seat, dialect, format) = (endpoint.seat, &endpoint.dialect, endpoint.address.format);
        let default_cap = seat.max_output_tokens.is_none() && format == WireFormat::Messages;
        let context_tokens = seat.context_tokens.or(listing.and_then(|listing| listing.context_tokens));
        let has_room = room(context_tokens, request.estimated_tokens()) >= LEAST_ROOM_FOR_TOOLS;
        let has_tools = request.repository.is_some() && has_room && listing.is_none_or(|it| it.tools != Some(false));
        let search_tool = dialect.web_search.iter().find(|(own, _)| *own == format).map(|(_, tool)| *tool);
        Self {
            tools: if has_tools { Tools::Offered } else { Tools::Absent },
            web_search: request.web_search && search_tool.is_some(),
            sees_images: !request.images.is_empty() && listing.is_none_or(|listing| listing.vision != Some(false)),
            ask_for_reasoning: has_tools && format == WireFormat::Responses,
            context_tokens,
            documents: if seat.takes_documents() { &request.documents } else { &[] },
            file_ids: HashMap::new(),
            later: Vec::new(),
            search_tool,
            has_room,
            dialect,
            model: endpoint.model(),
            temperature: seat.temperature,
            max_output_tokens: seat.max_output_tokens.or(default_cap.then_some(MESSAGES_OUTPUT_CAP)),
            effort: dialect.effort(request.effort.or(seat.effort)),
            schema: request.reply_schema.as_deref(),
            cache_key: request.cache_key.clone().or_else(|| has_tools.then(|| opening_digest(request))),
            ask_for_usage: format == WireFormat::Chat,
            forbid_compression: format == WireFormat::Chat && dialect.compresses_context,
            default_cap,
            was_effort_rejected: false,
        }
    }

    pub fn schema(&self) -> Option<&ReplySchema> {
        self.schema.filter(|_| !(self.dialect.schema_blocks_tools && self.describes_tools()))
    }

    pub fn describes_tools(&self) -> bool {
        matches!(self.tools, Tools::Offered | Tools::Forbidden)
    }

    pub fn search_tool(&self) -> Option<&str> {
        self.search_tool.filter(|_| self.web_search)
    }

    /// Whether the reply may have to be sent back.
    pub fn may_go_on(&self) -> bool {
        self.tools != Tools::Absent || self.web_search
    }

    /// What the request wanted and the seat did without.
    pub fn notes(&self, request: &Request) -> impl Iterator<Item = String> {
        let no_tools =
            if self.has_room { Trail::NO_TOOLS } else { "no room in its context for tools: got the packet alone" };
        let lacks = [
            (request.repository.is_some() && self.tools == Tools::Absent, no_tools),
            (!request.images.is_empty() && !self.sees_images, Trail::CANNOT_SEE),
            (request.web_search && !self.web_search, Trail::NO_WEB_SEARCH),
            (self.was_effort_rejected && self.effort.is_none(), "takes no reasoning effort: ran at its default"),
        ];
        lacks.into_iter().filter(|(is_lacking, _)| *is_lacking).map(|(_, note)| note.to_owned())
    }

    /// Whether a packet that did not fit may do so now, without the tools' descriptions.
    pub fn make_room(&mut self) -> bool {
        let helps = self.later.is_empty() && self.tools == Tools::Offered;
        if helps {
            (self.tools, self.has_room) = (Tools::Absent, false);
        }
        helps
    }

    /// As `give_way`, for what the model is given to work with. Once a turn has been taken, all of that works.
    fn do_without(&mut self, error: &ApiError) -> bool {
        let Some(complaint) = error.inability().filter(|_| self.later.is_empty()) else { return false };
        // A model may have `vision` or `tool` in its name.
        let words = complaint
            .split_whitespace()
            .filter(|word| self.model.len() < 4 || !word.contains(&self.model.to_lowercase()));
        let complaint = words.collect::<Vec<_>>().join(" ");
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let names_tools = names(&["tool", "function"]);
        (names(&["image", "vision", "multimodal", "content must be a string"]) && std::mem::take(&mut self.sees_images))
            || (names(&["encrypted", "include"]) && std::mem::take(&mut self.ask_for_reasoning))
            || (names_tools && names(&["response_format", "mime type", "grammar"]) && self.schema.take().is_some())
            || ((names_tools || names(&["search"])) && std::mem::take(&mut self.web_search))
            || (names_tools && std::mem::replace(&mut self.tools, Tools::Absent) != Tools::Absent)
    }

    /// Models take only some of their API's efforts. The nearest is tried first, since with none the model runs at
    /// its default, which may be the far end from what was asked.
    fn change_effort(&mut self, complaint: &str) -> bool {
        let Some(rejected) = self.effort.take() else { return false };
        if !std::mem::replace(&mut self.was_effort_rejected, true) {
            let words = complaint.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
            let listed: Vec<Effort> = words.flat_map(str::parse).filter(|effort| *effort != rejected).collect();
            let offered = if listed.len() > 1 { &listed[..] } else { &[Effort::Low, Effort::Medium, Effort::High] };
            self.effort = nearest_effort(rejected, offered).filter(|effort| *effort != rejected);
        }
        true
    }

    /// Drops the parameter that a rejection names, if the answer can do without it. Returns whether to send again,
    /// which is true at most twice for each parameter. A rejected request is not billed.
    pub fn give_way(&mut self, error: &ApiError) -> bool {
        if self.do_without(error) {
            return true;
        }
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
            || (names_effort && self.change_effort(&complaint))
            || (names(&["cache", "session_id"]) && self.cache_key.take().is_some())
            || (names(&["stream_options"]) && std::mem::take(&mut self.ask_for_usage))
            || (names(&["plugins"]) && std::mem::take(&mut self.forbid_compression))
    }
}

/// Names a tool loop, whose turns should all reach one prefix cache.
fn opening_digest(request: &Request) -> String {
    let opening = request.turns.first().map_or("", |turn| &turn.text);
    short_digest([&*request.instructions, opening].concat())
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
