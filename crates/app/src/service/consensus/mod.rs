//! Consensus: convening the seats, and driving the state machine of `core` with their answers.

mod concluded;
mod drive;
mod loops;
mod step;
mod step_input;
mod step_reply;
mod synthesis;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::answer::UNNAMED_MODEL;
use deliberation_core::config::Config;
use deliberation_core::consensus::arbiter::{self, Candidate, Choice};
use deliberation_core::consensus::report::Report;
use deliberation_core::consensus::{Consensus, End, Identity, MOST_ROUNDS, prompts};
use deliberation_core::host::Host;
use deliberation_core::limits;
use deliberation_core::request::Turn;
use deliberation_core::rest::Rest;
use deliberation_core::seat::{Route, Seat};
use deliberation_store::{Lifetime, Text};
use serde_json::json;

use self::concluded::{Argued, Chair, Common, Merged};
pub use self::concluded::{Concluded, NotConvened};
use self::drive::Session;
pub(super) use self::loops::Loops;
use super::brief::{Brief, Question, Setting};
use super::dry_run::DryRun;
use super::panel::SeatState;
use super::run::{Caller, Run, RunPlan, Summary};
use super::{Error, Service};
use crate::workspace::experts::Experts;
use crate::workspace::{gate, text};

const DEFAULT_EXPERT: &str = "plan-reviewer";
const DEFAULT_ROUNDS: u32 = 5;
const DEFAULT_TIME_LIMIT: Duration = Duration::from_mins(20);

pub struct Motion {
    pub question: Question,
    pub max_rounds: Option<u32>,
    /// One merged answer instead of rounds of review.
    pub synthesize: bool,
    /// False in a terminal, where nobody is there to take the steps.
    pub host_may_arbitrate: bool,
}

struct Convened {
    config: Arc<Config>,
    brief: Brief,
    rests: HashMap<String, Rest>,
    peers: Vec<Candidate>,
    /// `None` when the host merges the answers itself.
    arbiter: Option<Candidate>,
    arbiter_instructions: Arc<str>,
}

impl Service {
    pub async fn consensus(&self, motion: Motion, caller: &Caller) -> Result<Concluded, Error> {
        let (max_rounds, synthesize) = (motion.max_rounds, motion.synthesize);
        let convened =
            caller.cancel.run_until_cancelled(self.convene(motion, caller)).await.ok_or(Error::Cancelled)??;
        let Convened { config, brief, peers, arbiter, .. } = &convened;
        let plan = RunPlan { time_limit: Some(time_limit(config)), ..brief.run_plan("consensus", config) };
        let run = self.start_run(plan, convened.rests.clone(), caller);
        let Some(arbiter) = arbiter.as_ref().filter(|_| !synthesize) else {
            return Ok(Concluded::Merged(Box::new(self.synthesize(&convened, run, caller).await)));
        };

        let identities = peers.iter().map(|peer| peer.identity.clone()).collect();
        let rounds = rounds(config, max_rounds);
        if rounds > MOST_ROUNDS {
            run.warn(format!("`maxRounds` is {rounds}, but at most {MOST_ROUNDS} are run"));
        }
        let mut consensus = Consensus::with_model(&brief.prompt, arbiter.identity.clone(), identities, rounds);
        let session = Session {
            seats: peers.iter().chain([arbiter]).map(|candidate| &candidate.seat).collect(),
            evidence: &brief.evidence,
            reviewer: brief.request(Vec::new()),
            arbiter_instructions: Arc::clone(&convened.arbiter_instructions),
        };
        self.drive(&mut consensus, &session, &run, caller, |_| {}).await;
        consensus.stop(End::Cancelled);

        let (report, summary) = conclude(&consensus, run).await;
        let unmasked_plan = brief.redactor.restore(&report.final_plan, &brief.prompt);
        let (arbiter, contents) = (Chair::model(consensus.arbiter_name()), brief.contents.clone());
        let common = Common { arbiter, synthesize_always: false, error: error_code(&report), contents, summary };
        Ok(Concluded::Argued(Box::new(Argued { report, unmasked_plan, synthesis: (), common })))
    }

    /// The first round's messages. Later ones are made of the seats' answers.
    pub async fn consensus_dry_run(&self, motion: Motion, caller: &Caller) -> Result<DryRun, Error> {
        let synthesize = motion.synthesize;
        let Convened { config, brief, rests, peers, arbiter, .. } = self.convene(motion, caller).await?;
        let opening =
            Turn::user(if synthesize { Arc::clone(&brief.prompt) } else { prompts::review(&brief.prompt).into() });
        let mut seats: Vec<Seat> = peers.into_iter().map(|peer| peer.seat).collect();
        seats.extend(arbiter.map(|arbiter| arbiter.seat).filter(|seat| !seats.contains(seat)));
        let tasks = self.tasks(&brief, seats, &opening);
        Ok(self.describe(&config, brief, &tasks, &rests, caller))
    }

    /// From a file that a person names.
    pub async fn read_plan(&self, path: &Path) -> Result<String, Error> {
        let unreadable = |why: &str| Error::Argument(format!("Cannot read the plan {}: {why}.", path.display()));
        gate::admit_from_person(&self.environment, path).await.map_err(|refusal| unreadable(&refusal.to_string()))?;
        text::read_file(path, limits::PACKET_BYTES)
            .and_then(text::Decoded::whole)
            .map_err(|why| unreadable(&why.to_string()))
    }

    async fn convene(&self, motion: Motion, caller: &Caller) -> Result<Convened, Error> {
        let Motion { question, max_rounds, synthesize, host_may_arbitrate } = motion;
        let rests = self.rests();
        let config = self.config().await?;
        question.require_prompt()?;
        let mut setting = self.setting(question.cwd.as_deref(), question.expert.as_deref()).await?;
        let rests = rests.await;
        let host = caller.host.as_ref();
        let mut peers = self.candidates(&config, &setting, &rests, host);

        let is_healthy = |seat: &Seat| self.candidate(seat, &rests, host).is_healthy;
        let choice =
            arbiter::choose(&config, &peers, host.filter(|_| host_may_arbitrate), is_healthy, &mut setting.warnings);
        let refuse = |code, cause: String, arbiter| {
            let warnings = [config.warnings.as_slice(), &setting.warnings].concat();
            Error::from(Box::new(NotConvened { code, cause, arbiter, synthesize, warnings }))
        };
        let arbiter = match choice {
            Choice::Model(seat) => Some(self.candidate(&seat, &rests, host)),
            Choice::Host if synthesize => None,
            Choice::Host => {
                let cause = "You are the arbiter: use `consensus-step`, or name a model in `consensus.arbiter`.";
                return Err(refuse("arbiter-is-host", cause.into(), Some(Chair::HOST)));
            }
            Choice::Nobody => return Err(refuse("no-arbiter", self.why_no_voters(&config), None)),
        };
        let chair = arbiter.as_ref().map_or(Chair::HOST, |arbiter| Chair::model(&arbiter.seat.name));
        if let Some(arbiter) = arbiter.as_ref().filter(|_| !synthesize || peers.len() > 2) {
            peers.retain(|peer| peer.seat.name != arbiter.seat.name);
        }
        let is_other_model =
            |peer: &Candidate| arbiter.as_ref().is_none_or(|a| !peer.identity.may_be_same_model(&a.identity));
        if !peers.iter().any(|peer| synthesize || is_other_model(peer)) {
            return Err(refuse("insufficient-peers", self.why_no_voters(&config), Some(chair)));
        }

        let experts = Experts::find(&self.environment, &setting.workspace);
        if !synthesize && setting.expert.is_none() {
            setting.expert = Some(experts.load(DEFAULT_EXPERT).await?);
        }
        let seats: Vec<Seat> = peers.iter().chain(&arbiter).map(|candidate| candidate.seat.clone()).collect();
        let mut brief = self.brief(&config, question, setting, &seats).await?;
        brief.remember(
            json!({ "maxRounds": max_rounds, "synthesize": synthesize, "hostMayArbitrate": host_may_arbitrate }),
        );
        let arbiter_instructions = brief.redactor.mask(&experts.load("arbiter").await?.instructions()).into();
        Ok(Convened { config, brief, rests, peers, arbiter, arbiter_instructions })
    }

    fn candidates(
        &self,
        config: &Config,
        setting: &Setting,
        rests: &HashMap<String, Rest>,
        host: Option<&Host>,
    ) -> Vec<Candidate> {
        let members = config.roster.consensus_panel(setting.expert_name());
        members.into_iter().map(|member| self.candidate(&member.seat, rests, host)).collect()
    }

    fn candidate(&self, seat: &Seat, rests: &HashMap<String, Rest>, host: Option<&Host>) -> Candidate {
        let report = self.report(seat, rests, host);
        let is_agent = matches!(seat.route, Route::Agent { .. });
        let identity = Identity {
            name: seat.name.clone(),
            model: Some(report.model).filter(|model| model != UNNAMED_MODEL),
            family: Some(report.family),
            is_hosts_cli: is_agent && host.is_some_and(|host| host.name == seat.vendor.to_string()),
        };
        Candidate { seat: seat.clone(), identity, is_healthy: report.state == SeatState::Ready }
    }

    fn why_no_voters(&self, config: &Config) -> String {
        let need = "A consensus needs an arbiter and a peer of another model that can be asked now.";
        match config.roster.members.iter().any(|member| member.ask_all) {
            true => format!(
                "{need} Set `consensus: true` on a model record, add one with `deliberation models add MODEL \
                 --consensus`, or see `deliberation doctor`."
            ),
            false => format!("{need} {}", self.why_no_seats(config)),
        }
    }
}

fn time_limit(config: &Config) -> Duration {
    config.consensus.max_wall_ms.map_or(DEFAULT_TIME_LIMIT, |ms| Duration::from_millis(ms.get()))
}

fn rounds(config: &Config, asked: Option<u32>) -> u32 {
    asked.or(config.consensus.max_rounds.map(u32::from)).unwrap_or(DEFAULT_ROUNDS)
}

fn error_code(report: &Report) -> Option<&'static str> {
    match report.stop_reason? {
        End::DeadPanel => Some("all-providers-failed"),
        End::ArbiterFailed => Some("arbiter-failed"),
        _ => None,
    }
}

/// Records a consensus that has ended.
async fn conclude(consensus: &Consensus, run: Run<'_>) -> (Report, Summary) {
    let report = consensus.report();
    consensus.warnings().into_iter().for_each(|warning| run.warn(warning));
    // Reviews are stored with their calls, for as long as answers are kept.
    let mut kept = report.clone();
    kept.opinions.iter_mut().for_each(|opinion| opinion.text.clear());
    let parts = [("consensus", json!(kept)), ("revisions", json!(consensus.revisions()))];
    let texts = parts.map(|(part, body)| Text::new(part, body.to_string(), Lifetime::Record)).into();
    run.log.rounds(&report);
    let id = run.id.clone();
    run.write(move |store| store.record_consensus(&id, &kept));
    let outcome = match report.stop_reason {
        None => "agreed",
        Some(End::Cancelled) => "cancelled",
        Some(End::DeadPanel | End::ArbiterFailed) => "failed",
        Some(_) => "unresolved",
    };
    (report, run.finish(outcome, texts).await)
}
