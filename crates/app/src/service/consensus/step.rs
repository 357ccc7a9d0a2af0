//! A consensus that the host arbitrates, one call at a time. Any call can be repeated, and pays once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::config::{Config, Retention};
use deliberation_core::consensus::{Consensus, Decision, Edit, Identity, Stage, StepError};
use deliberation_core::limits;
use deliberation_core::reply::vote::Verdict;
use deliberation_core::request::Request;
use deliberation_core::rest::Rest;
use deliberation_core::seat::{Effort, Seat};
use deliberation_core::secrets::{Memory, Redactor};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::drive::Session;
use super::loops::Held;
use super::{DEFAULT_EXPERT, conclude, rounds, step_reply, time_limit};
use crate::service::brief::{Evidence, Question, Setting};
use crate::service::run::{Caller, Progress, Run, RunPlan};
use crate::service::{Error, Service};
use crate::workspace::attachments::Mode;
use crate::workspace::experts::Experts;

/// For this long, the same opening call is taken for a repeat whose reply was lost.
const REPEAT_WINDOW: Duration = Duration::from_mins(10);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    action: String,
    session_id: Option<String>,
    round: Option<u32>,
    max_rounds: Option<u32>,
    blind_verdict: Option<String>,
    verdict: Option<String>,
    decisions: Vec<Decision>,
    revised_plan: Option<String>,
    edits: Vec<Edit>,
    #[serde(flatten)]
    question: Question,
}

/// Why a step was not taken. The loop is as it was.
#[derive(Debug, thiserror::Error)]
pub enum StepRefusal {
    #[error("Give the `sessionId` that `init` returned.")]
    MissingId,
    #[error("No open loop has this id: it has ended, or was last used over a day ago. Start again with `init`.")]
    Expired,
    #[error("unknown action: {0}")]
    UnknownAction(String),
    #[error(transparent)]
    Step(#[from] StepError),
    #[error(transparent)]
    Other(#[from] Error),
}

impl StepRefusal {
    pub fn envelope(&self) -> Value {
        let (error, key) = match self {
            Self::MissingId => ("missing-sessionId", "note"),
            Self::Expired => ("session-expired", "note"),
            Self::UnknownAction(_) => return json!({ "error": self.to_string() }),
            Self::Step(StepError::OutOfOrder { .. }) => ("unexpected-action-for-status", "detail"),
            Self::Step(_) | Self::Other(_) => ("step-failed", "detail"),
        };
        json!({ "error": error, key: self.to_string() })
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Loop {
    consensus: Consensus,
    run: Option<Progress>,
    workspace: PathBuf,
    expert: Option<String>,
    own_instructions: Option<Arc<str>>,
    effort: Option<Effort>,
    evidence: Evidence,
    explores: bool,
    secrets: Memory,
    last: LastCall,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct LastCall {
    fingerprint: String,
    at: Timestamp,
    /// `None` while its peers are still being asked.
    reply: Option<Value>,
}

impl Loop {
    fn to_json(&self) -> String {
        json!(self).to_string()
    }
}

impl Step {
    /// All that the host wrote.
    fn texts(&self) -> impl Iterator<Item = &String> {
        let edits = self.edits.iter().flat_map(|edit| [&edit.find, &edit.replace]);
        let decisions = self.decisions.iter().flat_map(|decision| decision.description.iter().chain(&decision.reason));
        self.blind_verdict.iter().chain(&self.revised_plan).chain(edits).chain(decisions)
    }

    /// Whether the step goes on to ask the peers, and ends the loop if nobody raises anything.
    fn runs_on(&self) -> bool {
        self.blind_verdict.is_some() && self.action != "record_blind"
    }
}

impl Service {
    pub async fn consensus_step(&self, mut step: Step, caller: &Caller) -> Result<Value, StepRefusal> {
        let rests = self.rests();
        let config = self.config().await?;
        let fingerprint = format!("{:x}", Sha256::digest(format!("{step:?}")));
        let found = caller.cancel.run_until_cancelled(self.find_loop(&step, &fingerprint, &config)).await;
        let (held, stored) = found.ok_or(Error::Cancelled)??;
        let is_repeat = stored.as_ref().is_some_and(|stored| stored.last.fingerprint == fingerprint);
        if let Some(reply) = stored.as_ref().and_then(|stored| stored.last.reply.clone()).filter(|_| is_repeat) {
            return Ok(step_reply::repeated(reply));
        }

        let rests = rests.await;
        let members = config.roster.members.iter().filter(|member| member.consensus);
        let possible_peers: Vec<Seat> = members.map(|member| member.seat.clone()).collect();
        let (mut state, opening) = match stored {
            Some(state) if is_repeat || state.consensus.end().is_none() => (state, None),
            Some(_) => return Err(StepRefusal::Expired),
            None => self.open_loop(&mut step, &config, &possible_peers, caller).await?,
        };
        // The workspace and the expert may be given as late as the first dispatch.
        let has_peers = state.consensus.peer_names().next().is_some();
        state.expert = state.expert.or(step.question.expert.take().filter(|_| !has_peers));
        let cwd = step.question.cwd.take().unwrap_or_else(|| state.workspace.clone());
        let setting = self.setting(Some(&cwd), state.expert.as_deref()).await?;
        state.workspace.clone_from(&setting.workspace.root);

        let mut redactor = self.redactor(&config, &possible_peers).await;
        if !is_repeat {
            step.texts().for_each(|text| redactor.recall(&state.secrets, text));
            apply(&mut state.consensus, &step, &mut redactor)?;
            redactor.remember(&mut state.secrets);
        }
        let dispatches = step.action == "dispatch_peers" || step.runs_on();
        let seats = match dispatches && state.consensus.stage() == Stage::AwaitPeers {
            true => self.seat_peers(&mut state.consensus, &config, &setting, &rests, caller)?,
            false => Vec::new(),
        };
        let reviewer = self.reviewer(&state, &config, &setting, &mut redactor).await?;

        let (texts, redactor) = opening.unwrap_or((Vec::new(), redactor));
        let time_limit = Some(time_limit(&config));
        let plan = RunPlan { tool: "consensus-step", config: &config, setting: &setting, redactor, texts, time_limit };
        let run = self.continue_run(plan, state.run.clone(), rests, caller);
        state.last = LastCall { fingerprint, at: Timestamp::now(), reply: None };
        if !seats.is_empty() {
            self.dispatch(&mut state, &seats, reviewer, &held, &run, caller).await;
        }
        if step.runs_on() {
            state.consensus.end_if_clean();
        }
        let is_cut_short = dispatches && state.consensus.stage() == Stage::AwaitPeers;
        state.run = Some(run.progress());
        let reply = match state.consensus.end() {
            None => step_reply::open(&held.id, &state.consensus, &run.finish("open", Vec::new()).await),
            Some(_) => {
                let (report, summary) = conclude(&state.consensus, run).await;
                step_reply::ended(&held.id, &report, &summary)
            }
        };
        state.last.reply = (!is_cut_short).then(|| reply.clone());
        held.save(state.to_json()).await;
        Ok(reply)
    }

    /// `None` for an `init` that starts a new loop.
    async fn find_loop(
        &self,
        step: &Step,
        fingerprint: &str,
        config: &Config,
    ) -> Result<(Held<'_>, Option<Loop>), StepRefusal> {
        let hold = async |id: Uuid| {
            let held = self.hold_loop(id, config.retention).await;
            let stored: Option<Loop> = held.load().await.and_then(|state| serde_json::from_str(&state).ok());
            (held, stored)
        };
        if step.action != "init" {
            let id =
                step.session_id.as_deref().map(str::trim).filter(|id| !id.is_empty()).ok_or(StepRefusal::MissingId)?;
            let (held, stored) = hold(id.parse().map_err(|_| StepRefusal::Expired)?).await;
            return Ok((held, Some(stored.ok_or(StepRefusal::Expired)?)));
        }
        if !step.runs_on() {
            return Ok(hold(Uuid::new_v4()).await);
        }
        // A caller whose reply was lost has no id to give, so the id follows from the call itself.
        let panel = config.roster.members.iter().filter(|member| member.consensus).map(|member| &member.seat);
        let seed = format!("{fingerprint}{:?}{:?}", self.environment.working_dir, panel.collect::<Vec<_>>());
        let mut digest = Sha256::digest(seed);
        loop {
            let (held, stored) =
                hold(Uuid::from_u128(digest.iter().fold(0, |id, byte| id << 8 | u128::from(*byte)))).await;
            let is_same_call = |Loop { last, consensus, .. }: &Loop| {
                let is_recent = Timestamp::now().duration_since(last.at).unsigned_abs() < REPEAT_WINDOW;
                // Attached files may have changed since a loop ended, and one that failed is worth another try.
                let is_spent = consensus.stage() == Stage::Unresolved
                    || (consensus.end().is_some() && !step.question.files.is_empty());
                last.fingerprint == fingerprint && (last.reply.is_none() || is_recent) && !is_spent
            };
            if stored.as_ref().is_none_or(is_same_call) {
                return Ok((held, stored));
            }
            digest = Sha256::digest(digest);
        }
    }

    async fn open_loop(
        &self,
        step: &mut Step,
        config: &Config,
        possible_peers: &[Seat],
        caller: &Caller,
    ) -> Result<(Loop, Option<(Vec<deliberation_store::Text>, Redactor)>), Error> {
        let mut question = std::mem::take(&mut step.question);
        // The loop is stored between its steps, and only text is.
        question
            .files
            .iter_mut()
            .filter(|entry| entry.file_id.is_none() && entry.file_url.is_none())
            .for_each(|entry| entry.mode = Some(Mode::Inline));
        let setting = self.setting(question.cwd.as_deref(), question.expert.as_deref()).await?;
        let has_own_instructions = question.developer_instructions.as_ref().is_some_and(|text| !text.trim().is_empty());
        let mut brief = self.brief(config, question, setting, possible_peers).await?;
        brief.remember(json!({ "maxRounds": step.max_rounds }));
        let family = caller.host.as_ref().and_then(|host| host.family.clone());
        let host = Identity { name: "host".into(), model: None, family, is_hosts_cli: true };
        let Request { instructions, effort, workspace, images, documents, repository, .. } = brief.request(Vec::new());
        if !images.is_empty() || !documents.is_empty() {
            return Err(Error::Argument("`consensus-step` attaches only text; `consensus` takes any file.".into()));
        }
        let mut secrets = Memory::default();
        brief.redactor.remember(&mut secrets);
        let state = Loop {
            secrets,
            consensus: Consensus::with_host(&brief.prompt, host, rounds(config, step.max_rounds)),
            run: None,
            workspace,
            expert: brief.setting.expert_name().map(str::to_owned),
            own_instructions: has_own_instructions.then_some(instructions),
            effort,
            evidence: brief.evidence.clone(),
            explores: repository.is_some(),
            last: LastCall::default(),
        };
        Ok((state, Some((brief.texts(), brief.redactor))))
    }

    /// The first dispatch fixes the panel. Its seats are looked up afresh each time, so disabled means disabled.
    fn seat_peers(
        &self,
        consensus: &mut Consensus,
        config: &Config,
        setting: &Setting,
        rests: &HashMap<String, Rest>,
        caller: &Caller,
    ) -> Result<Vec<Seat>, Error> {
        if consensus.peer_names().next().is_none() {
            let candidates = self.candidates(config, setting, rests, caller.host.as_ref());
            consensus.seat(candidates.into_iter().map(|candidate| candidate.identity).collect());
            if !consensus.has_independent_peer() {
                return Err(Error::NoSeats(self.why_no_voters(config)));
            }
        }
        let names: Vec<String> = consensus.peer_names().map(str::to_owned).collect();
        Ok(self.choose(config, &names, None)?.0)
    }

    async fn reviewer(
        &self,
        state: &Loop,
        config: &Config,
        setting: &Setting,
        redactor: &mut Redactor,
    ) -> Result<Request, Error> {
        let expert = match &setting.expert {
            Some(expert) => expert.clone(),
            None => Experts::find(&self.environment, &setting.workspace).load(DEFAULT_EXPERT).await?,
        };
        Ok(Request {
            instructions: state
                .own_instructions
                .clone()
                .unwrap_or_else(|| redactor.mask(&expert.instructions()).into()),
            effort: state.effort,
            workspace: state.workspace.clone(),
            keep_transcript: config.retention != Retention::Never,
            web_search: expert.searches_the_web(),
            repository: state.explores.then(|| self.explorer(config, &setting.workspace, redactor)),
            ..Request::default()
        })
    }

    async fn dispatch(
        &self,
        state: &mut Loop,
        seats: &[Seat],
        reviewer: Request,
        held: &Held<'_>,
        run: &Run<'_>,
        caller: &Caller,
    ) {
        let rest_of_state = state.clone();
        let checkpoint = |consensus: &Consensus| {
            let run = Some(run.progress());
            held.checkpoint(Loop { consensus: consensus.clone(), run, ..rest_of_state.clone() }.to_json());
        };
        checkpoint(&state.consensus);
        run.log.dispatch(seats.len(), Some(state.consensus.round()));
        let (seats, evidence) = (seats.iter().collect(), &rest_of_state.evidence);
        let session = Session { seats, evidence, reviewer, arbiter_instructions: Arc::default() };
        self.drive(&mut state.consensus, &session, run, caller, checkpoint).await;
    }
}

/// The host's own part of a step. Everything that it wrote is masked on the way in.
fn apply(consensus: &mut Consensus, step: &Step, redactor: &mut Redactor) -> Result<(), StepRefusal> {
    let invalid = |why: String| StepRefusal::Step(StepError::Invalid(why));
    if let Some(round) = step.round.filter(|round| *round != consensus.round()) {
        return Err(invalid(format!("the loop is in round {}, not {round}", consensus.round())));
    }
    // A whole new plan is masked first, so that its secrets get the numbers that they had in the old one.
    let revised = step.revised_plan.as_deref().map(|plan| redactor.mask(plan).into_owned());
    let plan = revised.clone().unwrap_or_else(|| consensus.draft().to_owned());
    redactor.mask(&plan);
    let mut masked =
        |edit: &Edit| Edit { find: redactor.requote(&edit.find, &plan), replace: redactor.mask(&edit.replace).into() };
    let edits: Vec<Edit> = step.edits.iter().map(&mut masked).collect();
    let mut mask = |text: &str| redactor.mask(text).into_owned();
    if plan.len() + edits.iter().map(|edit| edit.replace.len()).sum::<usize>() > limits::PACKET_BYTES {
        return Err(invalid(format!("the plan passes the limit of {}", limits::describe_bytes(limits::PACKET_BYTES))));
    }

    match step.action.as_str() {
        "init" => {}
        "record_blind" => return Ok(consensus.record_blind(&mask(step.blind_verdict.as_deref().unwrap_or_default()))?),
        "dispatch_peers" if consensus.stage() == Stage::AwaitAdjudication => return Ok(()),
        "dispatch_peers" => return Ok(consensus.expect(Stage::AwaitPeers)?),
        "submit_adjudication" => {
            consensus.expect(Stage::AwaitAdjudication)?;
            let verdict = step.verdict.as_deref().and_then(|verdict| verdict.trim().parse::<Verdict>().ok());
            let verdict =
                verdict.ok_or_else(|| invalid("`verdict` must be APPROVE, REQUEST_CHANGES or REJECT".into()))?;
            let decisions: Vec<Decision> =
                step.decisions.iter().map(|decision| decision.clone().map_text(&mut mask)).collect();
            let revises = revised.is_some() || !edits.is_empty();
            consensus.adjudicate(verdict, &decisions, revises)?;
            if consensus.end().is_none() && (revises || step.blind_verdict.is_some()) {
                consensus.revise(revised.as_deref(), &edits)?;
            }
        }
        "submit_revision" => consensus.revise(revised.as_deref(), &edits)?,
        other => return Err(StepRefusal::UnknownAction(other.to_owned())),
    }
    if let Some(review) = step.blind_verdict.as_deref().filter(|_| consensus.end().is_none()) {
        consensus.record_blind(&mask(review))?;
    }
    Ok(())
}
