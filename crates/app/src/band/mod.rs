//! `deliberation band`: one step of the Claude Code mod in, its effects out. The mod holds no rule and no wording.

pub mod effect;

use deliberation_core::answer::TotalCost;
use deliberation_core::council::fresh_eyes::{Exchange, brief_prompt, cut_to_size};
use deliberation_core::council::messages::{Control, Language, Message};
use deliberation_core::council::order::Order;
use deliberation_core::council::plugin::misfit;
use deliberation_core::review::Outcome;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::effect::{Effect, Tone, log};
use crate::render::{Page, council, inert_line};
use crate::service::council::fresh_eyes::Consultation;
use crate::service::run::Caller;
use crate::service::{Error, Service};

/// Claude Code hides the middle of a prompt of over 10,000 characters.
const MOST_PROMPT_SHOWN: usize = 9500;
const EDITING_TOOLS: &[&str] = &["Edit", "Write", "NotebookEdit", "mcp__plugin_deliberation_deliberation__implement"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    plugin: String,
    claude_code: String,
    /// An exchange is under way in this chat.
    #[serde(default)]
    is_consulting: bool,
    #[serde(flatten)]
    step: Step,
    /// What the user typed, a tool returned, or the fork or the agent said.
    #[serde(default)]
    text: String,
    /// Why the fork said nothing.
    failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "camelCase")]
pub enum Step {
    Draw,
    /// `/council`, which is answered in the chat.
    Typed,
    /// A control, whose answer is the band itself.
    Pressed,
    Called,
    Briefed {
        question: String,
    },
    Sorted {
        exchange: String,
    },
    SummedUp {
        exchange: String,
    },
}

struct Band<'a> {
    service: &'a Service,
    caller: &'a Caller,
    language: Language,
}

pub async fn serve(service: &Service, input: Input, caller: &Caller) {
    // The session's first hook has named the fix. With nothing to draw, the mod leaves the checks to the hooks.
    if misfit(&input.plugin, Some(&input.claude_code)).is_some() {
        return;
    }
    let band = Band { service, caller, language: service.language() };
    let is_silent = matches!(input.step, Step::Draw);
    if let Err(error) = band.take(input).await
        && !is_silent
    {
        log(&error.to_string());
    }
}

impl Band<'_> {
    async fn take(&self, Input { step, text, failure, is_consulting, .. }: Input) -> Result<(), Error> {
        match step {
            Step::Draw => Effect::draw(&self.service.council_settings()?).send(),
            Step::Typed | Step::Pressed => match Order::parse(&text) {
                None => return Err(self.service.refusal(Message::Usage)),
                Some(Order::Ask(_)) if is_consulting => return Err(self.service.refusal(Message::AlreadyLooking)),
                Some(order) => self.obey(order, matches!(step, Step::Typed)).await?,
            },
            Step::Called => self.report_call(&serde_json::from_str(&text).unwrap_or_default()),
            Step::Briefed { question } => {
                // In a chat that has not begun, the question is all there is to know.
                if let Some(why) = failure.filter(|why| why != "nothing-to-fork") {
                    return Err(self.service.refusal(Message::NoBrief(&why)));
                }
                let cut = cut_to_size(&text).inspect(|_| log(&self.language.say(Message::BriefCut)));
                let from_agent = cut.unwrap_or(&text).to_owned();
                self.consult(Consultation { from_agent, question, ..Consultation::default() }).await?;
            }
            Step::Sorted { .. } | Step::SummedUp { .. } if text.trim().is_empty() => {
                return Err(self.service.refusal(Message::NoSorting));
            }
            Step::Sorted { exchange } => {
                self.consult(Consultation { exchange: Some(exchange), from_agent: text, ..Consultation::default() })
                    .await?;
            }
            Step::SummedUp { exchange } => {
                let exchange = self.service.close_exchange(&exchange, &text).await?;
                self.pane(&exchange, false);
                Effect::report(self.language, Message::Looked(true), &exchange.totals.cost, Tone::Success).send();
            }
        }
        Ok(())
    }

    async fn obey(&self, order: Order<'_>, is_typed: bool) -> Result<(), Error> {
        let say = |message| self.language.say(message);
        match order {
            Order::Ask("") => {
                Effect::Listen { text: say(Message::AwaitsQuestion), taken: say(Message::QuestionTaken) }.send();
            }
            Order::Ask(question) => {
                // With nobody to ask, the brief would be paid for in vain.
                let trial = Consultation { question: question.into(), ..Consultation::default() };
                self.service.consult_dry_run(trial, self.caller).await?;
                Effect::Work { text: say(Message::WritingBrief) }.send();
                Effect::Fork { prompt: brief_prompt(question), then: Step::Briefed { question: question.into() } }
                    .send();
            }
            Order::Help => Effect::Note { text: say(Message::Help) }.send(),
            Order::Exchange => self.pane(&self.service.exchange(None).await?, true),
            _ => {
                let state = self.service.council(order, false).await?;
                Effect::draw(&state).send();
                if is_typed || !matches!(order, Order::Mode(_)) {
                    log(&council::state(&state, order, false).join("\n"));
                }
            }
        }
        Ok(())
    }

    async fn consult(&self, consultation: Consultation) -> Result<(), Error> {
        let language = self.language;
        let on_sent = |exchange: &Exchange| {
            // Later messages are turns of the chat, and so are on the screen already.
            if exchange.answers() == 0 {
                Effect::Note { text: council::messages(exchange, 0, language, Page::Plain) }.send();
            }
            self.pane(exchange, false);
            Effect::Work { text: inert_line(&language.say(Message::Looking(&exchange.seat))) }.send();
        };
        let consulted = self.service.consult(consultation, self.caller, on_sent).await?;
        log(&council::remarks(&consulted, language).join("\n"));
        let exchange = &consulted.exchange;
        if !consulted.result.is_useful() {
            Effect::report(language, Message::Looked(false), &exchange.totals.cost, Tone::Error).send();
            return Ok(());
        }
        self.pane(exchange, false);
        let (task, then) = match exchange.answers() {
            1 => (Message::Sorting, Step::Sorted { exchange: exchange.id.clone() }),
            _ => (Message::SummingUp, Step::SummedUp { exchange: exchange.id.clone() }),
        };
        let prompt = exchange.prompt_for_agent(&Page::Plain.quote(&consulted.result.text));
        if prompt.encode_utf16().count() > MOST_PROMPT_SHOWN {
            Effect::Note { text: council::messages(exchange, exchange.messages.len() - 1, language, Page::Plain) }
                .send();
        }
        let (text, refusal) = (language.say(task), language.say(Message::ChangeNothing));
        Effect::Submit { prompt, text, locked: EDITING_TOOLS, refusal, then }.send();
        Ok(())
    }

    fn pane(&self, exchange: &Exchange, opens: bool) {
        let title = self.language.say(Message::Control(Control::Exchange));
        Effect::Pane { title, text: council::messages(exchange, 0, self.language, Page::Plain), opens }.send();
    }

    /// For the result of one of our MCP tools, if that asked any seat.
    fn report_call(&self, result: &Value) {
        let Ok(cost) = TotalCost::deserialize(&result["cost"]) else { return };
        let answers = result["results"].as_array().map_or(std::slice::from_ref(&result["result"]), Vec::as_slice);
        let (count, of) = (answers.iter().filter(|answer| answer["status"] == "complete").count(), answers.len());
        let (outcome, tone) = match (Outcome::deserialize(&result["outcome"]), result["converged"].as_bool()) {
            (Ok(outcome), _) => (Message::Outcome(outcome), outcome.into()),
            (_, Some(agreed)) => (Message::Agreed(agreed), if agreed { Tone::Success } else { Tone::Warning }),
            _ if answers.iter().all(Value::is_null) => (Message::Called, Tone::Plain),
            _ => (Message::Answered { count, of }, if count == of { Tone::Success } else { Tone::Warning }),
        };
        Effect::report(self.language, outcome, &cost, tone).send();
    }
}
