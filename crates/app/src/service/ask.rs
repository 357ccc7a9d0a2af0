//! One question to several seats at once.

use std::collections::HashMap;
use std::sync::Arc;

use deliberation_core::answer::Answer;
use deliberation_core::config::Config;
use deliberation_core::debate::{Debate, LIST_POINTS, Matrix, critique_schema};
use deliberation_core::limits::describe_bytes;
use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::panel::Member;
use deliberation_core::request::{Request, Turn};
use deliberation_core::rest::Rest;
use deliberation_core::seat::{Effort, Seat};
use deliberation_core::vendors::Vendor;
use deliberation_store::{Lifetime, Text};
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::json;

use super::brief::{Brief, Contents, Evidence, Question};
use super::dry_run::DryRun;
use super::run::{Caller, Run, Summary, Task};
use super::threads::{Earlier, Sequel};
use super::{Error, Service};

/// With hundreds of records, the full list would crowd the answers out of a host's limit on results.
const MOST_OMITTED_LISTED: usize = 20;

pub struct Ask {
    /// What the run is recorded as.
    pub tool: String,
    pub question: Question,
    /// Empty for the panel.
    pub seats: Vec<String>,
    pub debate: bool,
    pub sequel: Sequel,
}

#[derive(Debug, Serialize)]
pub struct Asked {
    /// In panel order.
    pub results: Vec<Answer>,
    pub omitted: Vec<Omitted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debate: Option<Matrix>,
    #[serde(flatten)]
    pub contents: Contents,
    #[serde(flatten)]
    pub summary: Summary,
}

impl Asked {
    pub fn is_useful(&self) -> bool {
        self.results.iter().any(Answer::is_useful)
    }
}

/// A model record that `maxFanout` kept off the panel.
#[derive(Debug, Serialize)]
pub struct Omitted {
    pub alias: String,
    model: Option<String>,
    experts: Option<Vec<String>>,
    #[serde(rename = "askAll")]
    ask_all: bool,
    consensus: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
}

impl From<&Member> for Omitted {
    fn from(member: &Member) -> Self {
        Self {
            alias: member.id.clone().unwrap_or_default(),
            model: member.seat.model.clone(),
            experts: member.experts.clone(),
            ask_all: member.ask_all,
            consensus: member.consensus,
            reasoning_effort: member.seat.effort,
            temperature: member.seat.temperature,
        }
    }
}

/// A seat, its request, and a reason not to send it. Seats that get the same text share one request.
pub(super) type Planned = (Seat, Arc<Request>, Option<Failure>);

struct Prepared {
    config: Arc<Config>,
    brief: Brief,
    omitted: Vec<Omitted>,
    tasks: Vec<Planned>,
    earlier: Option<Earlier>,
    rests: HashMap<String, Rest>,
}

impl Service {
    pub async fn ask(&self, ask: Ask, caller: &Caller) -> Result<Asked, Error> {
        let (tool, debates) = (ask.tool.clone(), ask.debate);
        let prepared = caller.cancel.run_until_cancelled(self.prepare(ask)).await;
        let Prepared { config, brief, omitted, mut tasks, earlier, rests } = prepared.ok_or(Error::Cancelled)??;
        // A debate's second round would add to the conversation behind its thread's back.
        if let Some(earlier) = earlier.filter(|_| !debates) {
            self.resume_where_possible(&earlier, &mut tasks).await;
        }
        let run = self.start_run(brief.run_plan(&tool, &config), rests, caller);
        run.log.dispatch(tasks.len(), None);
        let calls = tasks.iter().map(|(seat, request, obstacle)| {
            run.call(Task { seat, request, role: "answer", round: 1, obstacle: obstacle.as_ref() }, &caller.cancel)
        });
        let results = join_all(calls).await;
        let debate = if debates { Some(debate(&run, &tasks, &results, caller).await) } else { None };
        let outcome = match results.iter().any(Answer::is_useful) {
            _ if caller.cancel.is_cancelled() => "cancelled",
            true => "answered",
            false => "failed",
        };
        let texts = debate.iter().map(|matrix| Text::new("debate", json!(matrix).to_string(), Lifetime::Answer));
        let summary = run.finish(outcome, texts.collect()).await;
        Ok(Asked { results, omitted, debate, contents: brief.contents, summary })
    }

    pub async fn dry_run(&self, ask: Ask, caller: &Caller) -> Result<DryRun, Error> {
        let Prepared { config, brief, tasks, rests, .. } = self.prepare(ask).await?;
        Ok(self.describe(&config, brief, &tasks, &rests, caller))
    }

    async fn prepare(&self, Ask { mut question, mut seats, debate, sequel, .. }: Ask) -> Result<Prepared, Error> {
        // Asked first, so that the store opens while the rest is done.
        let rests = self.rests();
        let config = self.config().await?;
        let earlier = self.recall(&sequel, &mut question, &mut seats, false).await?;
        let mut setting = self.setting(question.cwd.as_deref(), question.expert.as_deref()).await?;
        let manner = json!({ "seats": seats, "debate": debate, "threadId": sequel.thread_id, "model": sequel.model });
        let (mut seats, omitted) = self.choose(&config, &seats, setting.expert_name())?;
        sequel.seat_model(earlier.as_ref(), &mut seats)?;
        if debate && seats.len() < 2 {
            return Err(Error::Argument("A debate needs at least two seats.".into()));
        }
        if omitted.len() > MOST_OMITTED_LISTED {
            setting.warnings.push(format!("`routing.maxFanout` left out {} model records", omitted.len()));
        }
        let omitted = omitted.into_iter().take(MOST_OMITTED_LISTED).map(Omitted::from).collect();
        let mut brief = self.brief(&config, question, setting, &seats).await?;
        brief.remember(manner);
        let opening =
            if debate { format!("{}\n\n{LIST_POINTS}", brief.prompt).into() } else { Arc::clone(&brief.prompt) };
        let mut tasks = self.tasks(&brief, seats, &Turn::user(opening));
        earlier.iter().try_for_each(|earlier| earlier.precede(&mut tasks, &mut brief))?;
        Ok(Prepared { config, brief, omitted, tasks, earlier, rests: rests.await })
    }

    pub(super) fn tasks(&self, brief: &Brief, seats: Vec<Seat>, opening: &Turn) -> Vec<Planned> {
        let mut by_evidence: HashMap<_, Arc<Request>> = HashMap::new();
        let task = |seat: Seat| {
            let build = || Arc::new(brief.request(brief.evidence.before(std::slice::from_ref(opening), &seat)));
            let request = Arc::clone(by_evidence.entry(brief.evidence.variant(&seat)).or_insert_with(build));
            let obstacle = self.past_inline_limit(&seat, &brief.evidence);
            (seat, request, obstacle)
        };
        seats.into_iter().map(task).collect()
    }

    /// Limits that a user may set on what OpenRouter is sent, to bound its bill.
    pub(super) fn past_inline_limit(&self, seat: &Seat, evidence: &Evidence) -> Option<Failure> {
        let sizes = [
            ("OPENROUTER_INLINE_MAX_BYTES", evidence.file_sizes.iter().copied().max()?),
            ("OPENROUTER_INLINE_MAX_TOTAL_BYTES", evidence.file_sizes.iter().sum()),
        ];
        let is_past = |(variable, size): &(&str, usize)| {
            self.environment.get(variable).and_then(|limit| limit.parse().ok()).is_some_and(|limit| *size > limit)
        };
        let (variable, size) = sizes.into_iter().find(is_past).filter(|_| seat.vendor == Vendor::OpenRouter)?;
        let message = format!("not sent: {} attached is more than {variable} allows", describe_bytes(size));
        Some(Failure::new(FailureKind::TooLarge, message, format!("Attach less, or raise {variable}.")))
    }
}

/// Round two: each seat that answered goes on from its own answer, and judges the others' points.
async fn debate(run: &Run<'_>, tasks: &[Planned], answers: &[Answer], caller: &Caller) -> Matrix {
    let answers: Vec<Answer> =
        answers.iter().map(|answer| Answer { text: run.mask(&answer.text), ..answer.clone() }).collect();
    let mut debate = Debate::new(&answers, &run.id);
    let critiques = tasks.iter().zip(&answers).filter_map(|((seat, request, _), answer)| {
        let mut request = Request { reply_schema: Some(critique_schema()), ..Request::clone(request) };
        request.turns.extend([Turn::assistant(answer.text.as_str()), Turn::user(debate.prompt(&seat.name)?)]);
        Some(async move {
            let task = Task { seat, request: &request, role: "critique", round: 2, obstacle: None };
            run.call(task, &caller.cancel).await
        })
    });
    for critique in join_all(critiques).await {
        debate.hear(&Answer { text: run.mask(&critique.text), ..critique });
    }
    debate.matrix()
}
