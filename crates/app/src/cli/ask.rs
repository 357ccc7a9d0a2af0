//! `deliberation ask`.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use deliberation_core::host::Host;
use deliberation_core::limits;

use super::Exit;
use super::arguments::{AskArguments, QuestionArguments};
use super::output::{self, Output};
use crate::render::answers;
use crate::render::live::Live;
use crate::service::ask::{Ask, Asked};
use crate::service::brief::Question;
use crate::service::run::{Caller, Event, OnEvent};
use crate::service::threads::Sequel;
use crate::service::{Error, Service};
use crate::signals;
use crate::workspace::attachments::FileEntry;
use crate::workspace::text;

pub async fn run(service: &Service, arguments: AskArguments, output: Output) -> Result<Exit, Error> {
    let AskArguments { prompt, seats, debate, thread, question } = arguments;
    let is_dry_run = question.dry_run;
    let tool = if seats.len() == 1 || seats.is_empty() && thread.is_some() { "ask-one" } else { "ask-all" }.to_owned();
    let sequel = Sequel { thread_id: thread, model: None };
    let prompt = what_to_send(prompt, "question", "--file").await?;
    let ask = Ask { tool, seats, debate, sequel, question: question.with_prompt(prompt) };

    let (live, prints_answers) = (Live::default(), AtomicBool::new(!output.json));
    let on_event = move |event: Event<'_>| {
        live.update(event);
        match event {
            // The second round of a debate is shown as its matrix.
            Event::Started { round: 2.., .. } => prints_answers.store(false, Ordering::Relaxed),
            Event::Answered { answer, .. } if prints_answers.load(Ordering::Relaxed) => {
                live.above(|| output::print(&answers::answer(answer, output.page)));
            }
            _ => {}
        }
    };
    let caller = caller(service, Arc::new(on_event));
    if is_dry_run {
        let dry_run = service.dry_run(ask, &caller).await?;
        output.dry_run(&dry_run);
        return Ok(Exit::Done);
    }
    let asked = service.ask(ask, &caller).await?;
    output.warnings(&asked.summary.warnings);
    output.result(&asked, |asked| answers::ending(asked, output.page));
    Ok(exit(&asked, &caller))
}

pub fn exit(asked: &Asked, caller: &Caller) -> Exit {
    let is_answered = asked.results.iter().any(|answer| !answer.is_error) && !caller.cancel.is_cancelled();
    if is_answered { Exit::Done } else { Exit::NotDone }
}

pub fn caller(service: &Service, on_event: OnEvent) -> Caller {
    Caller { host: Host::identify(None, &service.environment), cancel: signals::cancel_on_stop(), on_event }
}

/// The typed words and the piped input. A file's name alone is refused: seats would answer, or approve, the name.
pub async fn what_to_send(mut words: Vec<String>, what: &str, file_option: &str) -> Result<String, Error> {
    // By custom, a lone dash stands for the piped input.
    words.pop_if(|word| word == "-");
    let typed = words.join(" ");
    let text = with_piped_input(typed.clone()).await?;
    let is_a_name = !typed.contains(char::is_whitespace) && (typed.ends_with(".md") || typed.ends_with(".txt"));
    if text.trim().is_empty() {
        Err(Error::Argument(format!("There is no {what}. Give it in quotes, or pipe it in.")))
    } else if text == typed && (is_a_name || Path::new(&typed).is_file()) {
        Err(Error::Argument(format!("`{typed}` is a file's name, not a {what}. To send the file, use {file_option}.")))
    } else {
        Ok(text)
    }
}

pub async fn with_piped_input(typed: String) -> Result<String, Error> {
    if io::stdin().is_terminal() {
        return Ok(typed);
    }
    let mut reading = tokio::task::spawn_blocking(|| text::read(io::stdin().lock(), limits::PACKET_BYTES));
    let read = match tokio::time::timeout(Duration::from_secs(3), &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            output::note("Waiting for piped input to end. If there is none, add `</dev/null`.\n");
            reading.await
        }
    };
    let unreadable = |why: String| Error::Argument(format!("Cannot read the piped input: {why}."));
    let piped = read.map_err(|error| unreadable(error.to_string()))?.map_err(|error| unreadable(error.to_string()))?;
    output::note(&crate::render::warnings(piped.warning("the piped input").as_slice()));
    Ok(match (typed.trim().is_empty(), piped.text.trim().is_empty()) {
        (_, true) => typed,
        (true, false) => piped.text,
        (false, false) => format!("{typed}\n\n{}", piped.text),
    })
}

impl QuestionArguments {
    pub fn with_prompt(self, prompt: String) -> Question {
        let entry = |path| FileEntry { path: Some(path), max_files: self.max_files, ..FileEntry::default() };
        Question {
            prompt,
            files: self.files.into_iter().map(entry).collect(),
            expert: self.expert,
            developer_instructions: self.instructions,
            cwd: self.cwd,
            reasoning_effort: self.effort,
            explore: self.explore.then_some(true),
            earlier: Vec::new(),
        }
    }
}
