//! Fresh eyes: one message of an exchange goes to its seat, and both are kept.

use std::collections::HashMap;
use std::sync::Arc;

use deliberation_core::answer::Answer;
use deliberation_core::config::Config;
use deliberation_core::council::fresh_eyes::{ADVISER, Exchange, Said, Speaker, cut_to_size};
use deliberation_core::council::messages::Message;
use deliberation_core::request::Request;
use deliberation_core::rest::Rest;
use deliberation_core::review::reviewers::Bench;
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use crate::service::ask::Planned;
use crate::service::brief::{Brief, Question};
use crate::service::dry_run::DryRun;
use crate::service::run::{Caller, Summary, Task};
use crate::service::threads::Sequel;
use crate::service::{Error, Service};

#[derive(Default)]
pub struct Consultation {
    /// The exchange that this goes on with.
    pub exchange: Option<String>,
    /// In place of the config's choice, or ours.
    pub seat: Option<String>,
    /// The brief, or later the agent's sorting. May be empty.
    pub from_agent: String,
    /// May be empty, if the agent's text is not.
    pub question: String,
}

#[derive(Serialize)]
pub struct Consulted {
    pub exchange: Exchange,
    pub result: Answer,
    pub redactions: usize,
    #[serde(flatten)]
    pub summary: Summary,
}

struct Prepared {
    config: Arc<Config>,
    exchange: Exchange,
    brief: Brief,
    task: Planned,
    rests: HashMap<String, Rest>,
}

impl Service {
    /// `on_sent` gets the exchange as it goes out.
    pub async fn consult(
        &self,
        consultation: Consultation,
        caller: &Caller,
        on_sent: impl FnOnce(&Exchange),
    ) -> Result<Consulted, Error> {
        let Prepared { config, mut exchange, brief, task, rests } = self.prepare_look(consultation, caller).await?;
        let mut tasks = [task];
        // With its thread gone, the seat is sent the whole exchange again.
        let sequel = Sequel { thread_id: exchange.thread_id.clone(), model: None };
        if let Ok(Some(earlier)) = self.recall(&sequel, &mut Question::default(), &mut Vec::new(), false).await {
            self.resume_where_possible(&earlier, &mut tasks).await;
        }
        let [(seat, request, _)] = &tasks;
        on_sent(&exchange);
        let run = self.start_run(brief.run_plan("fresh-eyes", &config), rests, caller);
        let mut result =
            run.call(Task { seat, request, role: "answer", round: 1, obstacle: None }, &caller.cancel).await;
        result.text = run.mask(&result.text);
        exchange.totals.add(&result);
        let outcome = match result.is_useful() {
            _ if caller.cancel.is_cancelled() => "cancelled",
            true => "answered",
            false => "failed",
        };
        if result.is_useful() {
            exchange.messages.push(Said { by: Speaker::Seat, text: result.text.clone() });
            exchange.thread_id.clone_from(&result.thread_id);
        }
        // The answer is paid for, so it is shown even if it cannot be kept.
        if let Err(error) = self.save_exchange(&exchange).await {
            run.warn(error.to_string());
        }
        Ok(Consulted {
            exchange,
            result,
            redactions: brief.contents.redactions,
            summary: run.finish(outcome, Vec::new()).await,
        })
    }

    pub async fn consult_dry_run(&self, consultation: Consultation, caller: &Caller) -> Result<DryRun, Error> {
        let Prepared { config, brief, task, rests, .. } = self.prepare_look(consultation, caller).await?;
        Ok(self.describe(&config, brief, &[task], &rests, caller))
    }

    /// Adds the agent's summing up, which goes to no seat.
    pub async fn close_exchange(&self, id: &str, text: &str) -> Result<Exchange, Error> {
        let mut exchange = self.exchange(Some(id)).await?;
        let text = self.redactor(&*self.config().await?, &[]).await.mask(text).into_owned();
        exchange.messages.push(Said { by: Speaker::Agent, text });
        self.save_exchange(&exchange).await?;
        Ok(exchange)
    }

    /// Without an id, the latest here.
    pub async fn exchange(&self, id: Option<&str>) -> Result<Exchange, Error> {
        let (id, (project, chat), now) = (id.map(str::to_owned), self.whereabouts()?, Timestamp::now());
        let found = self.recorder.submit(move |store| match id {
            Some(id) => store.exchange(&id, now),
            None => store.last_exchange(&project, chat.as_deref(), now),
        });
        found.done().await?.ok_or_else(|| self.refusal(Message::NoExchange))
    }

    async fn save_exchange(&self, exchange: &Exchange) -> Result<(), Error> {
        let (exchange, (project, chat), now) = (exchange.clone(), self.whereabouts()?, Timestamp::now());
        let saved = self.recorder.submit(move |store| store.save_exchange(&exchange, (&project, chat.as_deref()), now));
        Ok(saved.done().await?)
    }

    async fn prepare_look(&self, consultation: Consultation, caller: &Caller) -> Result<Prepared, Error> {
        let Consultation { exchange, seat, from_agent, question } = consultation;
        let said = [(Speaker::Agent, from_agent.trim()), (Speaker::User, question.trim())];
        if said.iter().all(|(_, text)| text.is_empty()) {
            return Err(self.refusal(Message::NoQuestion));
        }
        let mut exchange = match exchange {
            Some(id) => self.exchange(Some(id.trim())).await?,
            None if cut_to_size(&from_agent).is_some() => return Err(self.refusal(Message::BriefTooLong)),
            None => Exchange {
                id: Uuid::new_v4().to_string(),
                workspace: self.workspace(None)?.root,
                ..Exchange::default()
            },
        };
        let mut config = self.config().await?;
        if let Some(name) = seat.or(Some(exchange.seat.clone()).filter(|name| !name.is_empty())) {
            Arc::make_mut(&mut config).council.reviewers.fresh_eyes = Some(name);
        }
        let mut reviewers = self.reviewers(&config, Bench::FreshEyes, caller.host.as_ref()).await?;
        let question = Question {
            prompt: said.map(|(_, text)| text).join("\n\n"),
            developer_instructions: Some(ADVISER.into()),
            earlier: exchange.turns(),
            explore: Some(true),
            ..Question::default()
        };
        let setting = self.setting(Some(&exchange.workspace), None).await?;
        let mut brief = self.brief(&config, question, setting, &reviewers.seats).await?;
        let said = said.into_iter().filter(|(_, text)| !text.is_empty());
        exchange.messages.extend(said.map(|(by, text)| Said { by, text: brief.redactor.mask(text).into_owned() }));
        let seat = reviewers.seats.swap_remove(0);
        exchange.seat.clone_from(&seat.name);
        let budget_usd = Some(reviewers.budget_usd);
        let request = Request { web_search: true, is_review: true, budget_usd, ..brief.request(exchange.turns()) };
        Ok(Prepared { config, exchange, brief, task: (seat, Arc::new(request), None), rests: reviewers.rests })
    }
}
