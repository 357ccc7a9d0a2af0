//! Agent CLIs as seats. Each CLI has one adapter, and one driver runs them all.

mod adapter;
mod agy;
mod claude;
mod codex;
mod command;
pub(crate) mod confinement;
mod diagnosis;
mod driver;
mod gemini;
mod opencode;
mod prompt;
#[cfg(feature = "replay")]
mod replay;
mod reply;
mod settings;
mod trouble;
pub(crate) mod variables;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use deliberation_core::check::Check;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind, Outcome};
use deliberation_core::seat::{Route, Seat, Setup};
use deliberation_core::vendors::Vendor;

use self::adapter::{Agent, Login};
use crate::keys::Keys;
use crate::{Call, Provider, process};

pub struct Agents {
    environment: Arc<Environment>,
    keys: Arc<Keys>,
}

impl Agents {
    pub fn new(environment: Arc<Environment>, keys: Arc<Keys>) -> Self {
        Self { environment, keys }
    }

    /// Reads the CLI's own settings afresh, so that a new login or model counts at once.
    fn agent(&self, seat: &Seat) -> Result<Agent, Failure> {
        let environment = &*self.environment;
        let agent = match (&seat.route, seat.vendor) {
            (Route::Command(line), _) => command::agent(environment, seat, line),
            (_, Vendor::Codex) => codex::agent(environment, seat, self.program("codex", "CODEX_BIN", "@openai/codex")?),
            (_, Vendor::Claude) => {
                claude::agent(environment, seat, self.program("claude", "CLAUDE_BIN", "@anthropic-ai/claude-code")?)
            }
            (_, Vendor::OpenCode) => {
                opencode::agent(environment, seat, self.program("opencode", "OPENCODE_BIN", "opencode-ai")?)
            }
            (_, Vendor::Gemini) => self.gemini(seat).map_err(|failure| match failure.kind {
                FailureKind::NotFound => Failure { kind: FailureKind::MissingCli, ..failure },
                _ => failure,
            }),
            (_, vendor) => {
                Err(Failure::new(FailureKind::Config, format!("{vendor} has no agent CLI"), "Give it an `apiBase`."))
            }
        }?;
        self.keys.check(&agent.profile.key)?;
        Ok(agent)
    }

    /// `agy`, unless it is missing or only the Gemini CLI is named.
    fn gemini(&self, seat: &Seat) -> Result<Agent, Failure> {
        let environment = &*self.environment;
        let is_named = |variable| environment.get(variable).is_some();
        let program = |name, variable| self.program(name, variable, "@google/gemini-cli");
        match program("agy", "AGY_BIN") {
            named if is_named("AGY_BIN") => agy::agent(environment, seat, named?),
            Ok(found) if !is_named("GEMINI_BIN") => agy::agent(environment, seat, found),
            _ => match program("gemini", "GEMINI_BIN") {
                Err(missing) if !is_named("GEMINI_BIN") => {
                    Err(Failure { message: "neither `agy` nor `gemini` is on PATH".into(), ..missing })
                }
                found => gemini::agent(environment, seat, found?),
            },
        }
    }

    fn program(&self, name: &str, variable: &str, package: &str) -> Result<PathBuf, Failure> {
        let named = self.environment.get(variable);
        process::find(&self.environment, settings::expand_home(&self.environment, named.unwrap_or(name))).ok_or_else(
            || {
                let (message, fix) = match named {
                    Some(named) => (
                        format!("{variable} names {named}, which is not a program"),
                        format!("Correct or unset {variable}."),
                    ),
                    None => (
                        format!("`{name}` is not on PATH"),
                        format!("Install it with `npm install -g {package}`, or set {variable} to its path."),
                    ),
                };
                Failure::new(FailureKind::NotFound, message, fix)
            },
        )
    }
}

#[async_trait]
impl Provider for Agents {
    fn setup(&self, seat: &Seat) -> Result<Setup, Failure> {
        let profile = self.agent(seat)?.profile;
        Ok(Setup {
            route: profile.route(),
            signed_in: profile.login != Login::Missing,
            is_metered: profile.login != Login::Subscription,
            model: profile.model,
            effort: seat.effort.or(profile.effort),
        })
    }

    async fn call(&self, call: &Call<'_>) -> Outcome {
        match self.agent(call.seat) {
            Ok(agent) => self.drive(&agent, call).await,
            Err(failure) => failure.into(),
        }
    }

    async fn diagnose(&self, seat: &Seat) -> Vec<Check> {
        match self.agent(seat) {
            Ok(agent) => self.examine(&agent, seat).await,
            Err(failure) => vec![Check::fail(&seat.name, failure.message, failure.fix)],
        }
    }
}
