//! A consensus that the host arbitrates, one call at a time. Any call can be repeated, and pays once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::config::{Config, Retention};
use deliberation_core::consensus::{Consensus, Identity, Stage};
use deliberation_core::digest::digest;
use deliberation_core::request::Request;
use deliberation_core::rest::Rest;
use deliberation_core::seat::{Effort, Seat};
use deliberation_core::secrets::{Memory, Redactor};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::drive::Session;
use super::loops::Held;
use super::step_input::{Step, StepRefusal, apply};
use super::{DEFAULT_EXPERT, conclude, rounds, step_reply, time_limit};
use crate::service::brief::{Evidence, Setting};
use crate::service::run::{Caller, Progress, Run, RunPlan};
use crate::service::{Error, Service};
use crate::workspace::attachments::Mode;
use crate::workspace::experts::Experts;

/// For this long, the same opening call is taken for a repeat whose reply was lost.
const REPEAT_WINDOW: Duration = Duration::from_mins(10);

#[derive(Clone, Serialize, Deserialize)]
struct Loop {
    #[serde(with = "deliberation_core::consensus::stored")]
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
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Service {
    pub async fn consensus_step(&self, mut step: Step, caller: &Caller) -> Result<Value, StepRefusal> {
        let rests = self.rests();
        let config = self.config().await?;
        let fingerprint = digest(format!("{step:?}"));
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
        let mut name = digest(seed);
        loop {
            let (held, stored) = hold(Uuid::parse_str(&name[32..]).expect("a digest is hexadecimal")).await;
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
            name = digest(name);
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
