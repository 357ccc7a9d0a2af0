//! Who would be asked, and the state that each seat is in.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use deliberation_core::answer::UNNAMED_MODEL;
use deliberation_core::config::Config;
use deliberation_core::host::Host;
use deliberation_core::outcome::Failure;
use deliberation_core::panel::Member;
use deliberation_core::rest::{self, Rest};
use deliberation_core::seat::{Effort, Seat};
use jiff::Timestamp;
use serde::Serialize;

use super::{Error, Service};
use crate::workspace::experts::Experts;

const WAYS_TO_GET_A_SEAT: &str = "\
The shortest ways to get one:
  - A subscription that you have: `npm i -g @openai/codex && codex login`, or sign in to Claude Code or Gemini.
  - One key for hundreds of models: set OPENROUTER_API_KEY.
  - Free and on this machine: install Ollama, then `ollama pull qwen3`.";

#[derive(Debug, Serialize)]
pub struct Panel {
    pub providers: Vec<String>,
    /// The ids of records that `maxFanout` keeps off the panel. They can still be asked by name.
    pub omitted: Vec<String>,
    pub seats: Vec<SeatReport>,
    pub experts: Vec<String>,
    pub warnings: Vec<String>,
    /// Why nobody could be asked, if that is so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SeatReport {
    pub provider: String,
    pub model: String,
    pub family: String,
    pub reasoning_effort: Option<Effort>,
    pub route: Option<String>,
    /// `None` when it is not known.
    pub context_tokens: Option<u64>,
    /// In a dry run, what sending the packet would cost by the catalogue. The answer costs extra.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub independent: Option<bool>,
    pub state: SeatState,
    #[serde(flatten)]
    pub problem: Option<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SeatState {
    Ready,
    Resting,
    Unavailable,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub message: String,
    pub fix: String,
}

impl SeatReport {
    pub(super) fn add_obstacle(&mut self, obstacle: Option<Failure>) {
        if let (None, Some(Failure { message, fix, .. })) = (&self.problem, obstacle) {
            (self.state, self.problem) = (SeatState::Unavailable, Some(Problem { message, fix }));
        }
    }
}

impl Service {
    pub async fn panel(&self, cwd: Option<&Path>, expert: Option<&str>, host: Option<&Host>) -> Result<Panel, Error> {
        let rests = self.rests();
        let config = self.config().await?;
        let setting = self.setting(cwd, expert).await?;
        let (members, omitted) = config.roster.ask_panel(setting.expert_name());
        let rests = rests.await;
        let seats: Vec<_> = members.iter().map(|member| self.report(&member.seat, &rests, host)).collect();
        let experts = Experts::find(&self.environment, &setting.workspace);
        Ok(Panel {
            providers: names(&members),
            omitted: omitted.iter().filter_map(|member| member.id.clone()).collect(),
            error: members.is_empty().then(|| self.why_no_seats(&config)),
            seats,
            warnings: [config.warnings.clone(), experts.warnings(), unknown_experts(&config, &experts)].concat(),
            experts: experts.names(),
        })
    }

    pub async fn end_rests(&self) -> Result<(), Error> {
        Ok(self.recorder.submit(|store| store.end_rests()).done().await?)
    }

    /// The seats named, else the panel and the records that it has no room for.
    pub(super) fn choose<'a>(
        &self,
        config: &'a Config,
        named: &[String],
        expert: Option<&str>,
    ) -> Result<(Vec<Seat>, Vec<&'a Member>), Error> {
        let (members, omitted) = config.roster.ask_panel(expert);
        if named.is_empty() {
            if members.is_empty() {
                return Err(Error::NoSeats(self.why_no_seats(config)));
            }
            return Ok((members.iter().map(|member| member.seat.clone()).collect(), omitted));
        }
        let mut seats = Vec::new();
        for name in named {
            let seat =
                config.roster.find(name.trim()).map_err(|cause| Error::Seat { cause, panel: names(&members) })?;
            if !seats.contains(&seat) {
                seats.push(seat);
            }
        }
        Ok((seats, Vec::new()))
    }

    pub(super) fn report(&self, seat: &Seat, rests: &HashMap<String, Rest>, host: Option<&Host>) -> SeatReport {
        let setup = self.providers.setup(seat);
        let ready = setup.as_ref().ok();
        let model = ready.map_or(&seat.model, |setup| &setup.model);
        let family = seat.family(model.as_deref());
        let mut report = SeatReport {
            provider: seat.name.clone(),
            model: model.clone().unwrap_or_else(|| UNNAMED_MODEL.into()),
            reasoning_effort: ready.map_or(seat.effort, |setup| setup.effort),
            route: ready.map(|setup| setup.route.clone()),
            context_tokens: self.context_tokens(seat),
            input_usd: None,
            independent: host.and_then(|host| host.is_independent(&family)),
            family,
            state: SeatState::Ready,
            problem: None,
        };
        if let Some(rest) = ready.and_then(|setup| rests.get(&rest::fingerprint(seat, setup, &self.environment))) {
            report.add_obstacle(Some(rest.failure(Timestamp::now())));
            report.state = SeatState::Resting;
        }
        report.add_obstacle(setup.err());
        report
    }

    pub(super) fn why_no_seats(&self, config: &Config) -> String {
        let path = self.environment.config_file.display();
        if config.from_file {
            let mut text = format!("{path} leaves the panel empty. Enable a provider, or add a record to `models`.");
            for closed in config.roster.closed.iter().filter(|closed| closed.is_configured).take(20) {
                let _ = write!(text, "\n  - {}: {}", closed.name, closed.why);
            }
            return text;
        }
        let mut text = String::from("No model can be asked yet. Looked for:");
        let _ = write!(text, "\n  - a config file: there is none at {path}");
        for Member { seat, .. } in config.roster.members.iter().filter(|member| member.seat.name != "opencode") {
            let why = self.providers.setup(seat).map_or_else(|failure| failure.message, |_| "not signed in".into());
            let _ = write!(text, "\n  - {}: {why}", seat.name);
        }
        text.push_str("\n  - Ollama, LM Studio, llama.cpp or vLLM: no model is served on their usual loopback ports");
        format!("{text}\n{WAYS_TO_GET_A_SEAT}")
    }
}

fn names(members: &[&Member]) -> Vec<String> {
    members.iter().map(|member| member.seat.name.clone()).collect()
}

/// A record that serves only a misspelt expert would never be asked, and nothing else would say why.
pub(super) fn unknown_experts(config: &Config, experts: &Experts<'_>) -> Vec<String> {
    let known = experts.names();
    let mut warnings = Vec::new();
    for member in &config.roster.members {
        for name in member.experts.iter().flatten().filter(|name| !known.contains(name)) {
            let suggestion = deliberation_core::spelling::suggestion(name, &known);
            warnings.push(format!("config: {} lists `{name}`, which is no expert here.{suggestion}", member.seat.name));
        }
    }
    warnings
}
