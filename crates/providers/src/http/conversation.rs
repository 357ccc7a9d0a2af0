//! One call from its first request to its answer: uploads, then as many turns as the model's tool calls take.

use deliberation_core::catalogue::Listing;
use deliberation_core::outcome::{Cost, Failure, FailureKind, Outcome, Phase, Trail};
use deliberation_core::repository::{Caps, Repository, ToolResult};
use deliberation_core::secrets::Redactor;
use futures_util::future::join_all;

use super::allowance::{Allowance, Spending};
use super::answer::{Answer, Finish, ToolCall};
use super::endpoint::Endpoint;
use super::error::ApiError;
use super::files::{Files, Uploads};
use super::formats::{self, Format};
use super::options::{Options, Tools};
use super::{ollama, stream};
use crate::Call;
use crate::dispatch::Backoff;

const MOST_CALLS_IN_A_TURN: usize = 16;
/// Anthropic pauses a long web search, and goes on when it is asked again.
const MOST_PAUSES: usize = 4;
const ANSWER_NOW: &str = "\n\n[The tools are now closed. Answer with what you have, and say what you could not check.]";

pub struct Conversation<'a> {
    call: &'a Call<'a>,
    files: &'a Files<'a>,
    /// Held while uploading, so that parallel calls send a file once.
    upload_turn: &'a tokio::sync::Mutex<()>,
    endpoint: &'a Endpoint<'a>,
    format: &'static Format,
    listing: Option<&'a Listing>,
    options: Options<'a>,
    uploads: Uploads,
    spent: Spending,
    trail: Trail,
}

impl<'a> Conversation<'a> {
    pub fn new(
        call: &'a Call<'a>,
        files: &'a Files<'a>,
        upload_turn: &'a tokio::sync::Mutex<()>,
        listing: Option<&'a Listing>,
    ) -> Self {
        let endpoint = &files.endpoint;
        let (format, options) = (formats::of(endpoint.address.format), Options::new(endpoint, call.request, listing));
        let (uploads, spent, trail) = Default::default();
        Self { call, files, upload_turn, endpoint, format, listing, options, uploads, spent, trail }
    }

    pub async fn hold(mut self) -> Outcome {
        let mut outcome = self.take_turns().await;
        self.trail.notes.extend(self.options.notes(self.call.request));
        let read: Vec<String> = self.options.later.iter().map(ToString::to_string).collect();
        let masked = Redactor::count_in(read.iter().map(String::as_str));
        self.trail.notes.extend((masked > 0).then(|| format!("secrets masked in what it read: {masked}")));
        self.trail.uploaded_file_ids = self.uploads.fresh;
        (outcome.usage, outcome.cost, outcome.trail) = (self.spent.usage, self.spent.cost(), self.trail);
        outcome.failure = outcome.failure.map(|failure| self.endpoint.scrub(failure));
        outcome
    }

    async fn take_turns(&mut self) -> Outcome {
        let request = self.call.request;
        let repository = request.repository.as_deref();
        let mut caps = repository.map_or_else(Caps::default, Repository::caps);
        caps.usd = caps.usd.min(request.budget_usd.unwrap_or(f64::MAX));
        let mut allowance = Allowance::new(caps, self.options.context_tokens, self.call.deadline);
        let (mut backoff, mut pauses, mut written) = (Backoff::default(), 0, String::new());
        // Where the latest results start, in the messages and in what was opened, and the calls that they answer.
        let mut latest: Option<(usize, usize, Vec<ToolCall>)> = None;
        loop {
            let mut answer = Answer::new(self.options.may_go_on(), &written);
            let interruption = self.call.until_stopped(self.exchange(&mut answer)).await.err();
            self.account(&mut answer);
            let calls = if self.options.may_go_on() { (self.format.calls)(&mut answer) } else { Vec::new() };
            let is_paused = matches!(&answer.finish, Some(Finish::Other(reason)) if reason == "pause_turn");
            if is_paused && pauses < MOST_PAUSES && self.options.web_search {
                (pauses, written) = (pauses + 1, std::mem::take(&mut answer.text));
                self.options.later.extend((self.format.replay)(answer));
                continue;
            }
            if let Some(repository) = repository.filter(|_| !calls.is_empty() && answer.is_whole_turn()) {
                if self.options.tools == Tools::Withdrawn {
                    answer.finish = Some(Finish::Other("tool_calls".into()));
                    return answer.into_outcome(interruption, self.endpoint);
                }
                let mut results = match self.call.until_stopped(self.run(repository, &calls)).await {
                    Ok(results) => results,
                    Err(failure) => return failure.into(),
                };
                if self.options.tools != Tools::Offered {
                    // Ollama has no `tool_choice`.
                    self.options.tools = Tools::Withdrawn;
                } else if let Some(cap) = allowance.take(&mut results, answer.usage, &self.spent) {
                    self.close(cap);
                }
                self.options.later.extend((self.format.replay)(answer));
                let start = (self.options.later.len(), self.trail.opened.len());
                self.give(&calls, results);
                (latest, backoff, written) = (Some((start.0, start.1, calls)), Backoff::default(), String::new());
                continue;
            }

            let mut outcome = answer.into_outcome(interruption, self.endpoint);
            if outcome.failure.is_none() {
                let check = ollama::check_nothing_was_cut(self.endpoint, request, outcome.usage);
                outcome.failure = self.call.until_stopped(check).await.err();
            }
            let is_too_large = outcome.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::TooLarge);
            if let Some((messages, opened, calls)) = latest.take_if(|_| is_too_large) {
                self.options.later.truncate(messages);
                self.trail.opened.truncate(opened);
                self.close("context");
                self.give(&calls, vec![ToolResult::refusal("the result does not fit your context"); calls.len()]);
                continue;
            }
            if is_too_large && self.options.make_room() {
                continue;
            }
            // The first request is retried like any other call. A later one is retried here, to keep what was read.
            match self.options.later.is_empty() {
                false if backoff.wait(self.call, &mut outcome).await => {}
                _ => return outcome,
            }
        }
    }

    /// Sends the request and reads the reply into `answer`, which keeps what has arrived if this is dropped.
    async fn exchange(&mut self, answer: &mut Answer) -> Result<(), Failure> {
        let (endpoint, request) = (self.endpoint, self.call.request);
        let is_first_turn = self.options.later.is_empty();
        if is_first_turn {
            self.upload("").await?;
            self.options.sees_images = self.options.sees_images && !ollama::is_blind(endpoint).await;
        }
        let mut may_upload_again = is_first_turn;
        loop {
            answer.effort = self.options.effort;
            let body = (self.format.body)(request, &self.options);
            ollama::check_prompt_fits(endpoint, &body).await?;
            let response = endpoint.post(self.format.path, body).await?;
            if response.status().is_success() {
                return stream::read(response, self.format, answer, endpoint, self.call.on_phase).await;
            }
            let is_our_fault = response.status().is_client_error();
            let error = ApiError::from_response(response).await;
            let names_upload = is_our_fault && self.options.file_ids.values().any(|id| error.message.contains(id));
            if names_upload && std::mem::take(&mut may_upload_again) {
                self.upload(&error.message).await?;
            } else if !self.options.give_way(&error) {
                return Err(error.into_failure(endpoint));
            }
        }
    }

    async fn upload(&mut self, gone: &str) -> Result<(), Failure> {
        if !self.options.documents.is_empty() {
            let _turn = self.upload_turn.lock().await;
            self.files.upload(self.options.documents, gone, &mut self.uploads).await?;
            self.options.file_ids = std::mem::take(&mut self.uploads.ids);
        }
        Ok(())
    }

    fn account(&mut self, answer: &mut Answer) {
        if let (Cost::Unknown, Some(listing), Some(usage)) = (answer.cost, self.listing, answer.usage) {
            answer.cost = listing.cost(usage, answer.cache_writes);
        }
        // A request that was turned away cost nothing.
        if answer.finish.is_some() || !answer.text.is_empty() || answer.usage.is_some() {
            self.spent.add(answer.usage, answer.cost);
        }
        let pages = if answer.cited.sources.is_empty() { &answer.found } else { &answer.cited };
        pages.sources.iter().for_each(|source| self.trail.cite(&source.url, source.title.as_deref()));
    }

    async fn run(&self, repository: &dyn Repository, calls: &[ToolCall]) -> Result<Vec<ToolResult>, Failure> {
        (self.call.on_phase)(Phase::Thinking);
        let allowed = if self.options.tools == Tools::Offered { MOST_CALLS_IN_A_TURN } else { 0 };
        let running = calls.iter().take(allowed).map(|call| repository.run(&call.name, &call.arguments));
        let mut results = join_all(running).await;
        results.resize(calls.len(), ToolResult::refusal("no more calls are taken in this turn"));
        Ok(results)
    }

    fn close(&mut self, cap: &str) {
        if self.options.tools == Tools::Offered {
            self.options.tools = Tools::Forbidden;
            self.trail.notes.push(format!("reached the cap on {cap}: answered with what it had read"));
        }
    }

    fn give(&mut self, calls: &[ToolCall], mut results: Vec<ToolResult>) {
        if let Some(last) = results.last_mut().filter(|_| self.options.tools != Tools::Offered) {
            last.text += ANSWER_NOW;
        }
        for opened in results.iter().filter_map(|result| result.opened.as_ref()) {
            if !self.trail.opened.contains(opened) {
                self.trail.opened.push(opened.clone());
            }
        }
        self.options.later.extend((self.format.results)(calls.iter().zip(results).collect()));
    }
}
