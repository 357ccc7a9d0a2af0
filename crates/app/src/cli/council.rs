//! `deliberation council`.

use std::sync::Arc;

use clap::Args;
use deliberation_core::council::messages::Message;
use deliberation_core::council::order::Order;

use super::Exit;
use super::ask::{caller, with_piped_input};
use super::output::Output;
use crate::render::council;
use crate::render::live::Live;
use crate::service::council::fresh_eyes::Consultation;
use crate::service::{Error, Service};

#[derive(Args)]
#[command(after_help = "\
Words:
  off           Check nothing
  accept        Check finished work against what you asked for
  auto          Check every change for bugs
  always        And long answers too
  deep          Give the next change a deep review, once
  ask QUESTION  Get fresh eyes from a model of another family; piped input is the brief
  exchange      Print the latest such exchange
  hide, show    The band in Claude Code
  lang en|ru    The council's language")]
pub struct Arguments {
    /// With none, the mode here and the last check
    words: Vec<String>,
    /// Set the default for repositories that have no mode of their own
    #[arg(long)]
    global: bool,
    /// With ask: go on with this exchange
    #[arg(long = "continue", value_name = "EXCHANGE")]
    exchange: Option<String>,
    /// With ask: the seat to ask
    #[arg(short = 'm', long)]
    seat: Option<String>,
    /// With ask: print what would go to whom, and send nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(service: &Service, arguments: Arguments, output: Output) -> Result<Exit, Error> {
    let Arguments { words, global, exchange, seat, dry_run } = arguments;
    let words = words.join(" ");
    match Order::parse(&words) {
        Some(Order::Ask(question)) => {
            let from_agent = with_piped_input(String::new()).await?;
            return ask(
                service,
                Consultation { exchange, seat, from_agent, question: question.into() },
                dry_run,
                output,
            )
            .await;
        }
        None => return Err(service.refusal(Message::Usage)),
        Some(_) if dry_run || exchange.is_some() || seat.is_some() => return Err(service.refusal(Message::Usage)),
        Some(Order::Exchange) => output.result(&service.exchange(None).await?, |exchange| {
            council::messages(exchange, 0, service.language(), output.page)
        }),
        Some(order) => {
            let state = service.council(order, global).await?;
            output.result(&state, |state| council::state(state, order, global).join("\n") + "\n");
            if matches!(order, Order::Mode(_) | Order::Status) && !output.json {
                output.warnings(&service.council_gaps(state.mode).await);
            }
        }
    }
    Ok(Exit::Done)
}

async fn ask(service: &Service, consultation: Consultation, is_dry_run: bool, output: Output) -> Result<Exit, Error> {
    let (live, language) = (Live::default(), service.language());
    let caller = caller(service, Arc::new(move |event| live.update(event)));
    if is_dry_run {
        let dry_run = service.consult_dry_run(consultation, &caller).await?;
        output.dry_run(&dry_run);
        return Ok(Exit::Done);
    }
    let mut sent = 0;
    let consulted = service.consult(consultation, &caller, |exchange| sent = exchange.messages.len()).await?;
    let is_answered = consulted.result.is_useful();
    output.result(&consulted, |consulted| {
        let mut lines = council::remarks(consulted, language);
        let ending = [Message::Looked(is_answered), Message::Cost(&consulted.summary.totals.cost)];
        lines.push(ending.map(|message| language.say(message)).join(" · "));
        lines.extend(is_answered.then(|| language.say(Message::HowToReply(&consulted.exchange.id))));
        council::messages(&consulted.exchange, sent, language, output.page) + &lines.join("\n") + "\n"
    });
    Ok(if is_answered { Exit::Done } else { Exit::NotDone })
}

pub async fn band(service: &Service) -> Result<Exit, Error> {
    let input = crate::hosts::message::read(std::io::stdin().lock());
    let input = input.map_err(|why| Error::Argument(format!("The band's step {why}.")))?;
    crate::band::serve(service, input, &caller(service, Arc::new(|_| {}))).await;
    Ok(Exit::Done)
}
