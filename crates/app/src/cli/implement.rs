//! `deliberation implement`.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use deliberation_core::host::Host;

use super::Exit;
use super::arguments::QuestionArguments;
use super::ask::what_to_send;
use super::output::Output;
use crate::render::live::Live;
use crate::render::{answers, change, counted};
use crate::service::implement::Implement;
use crate::service::run::{Caller, Event};
use crate::service::threads::Sequel;
use crate::service::{Error, Service};
use crate::signals;

/// After Ctrl-C, for the writer to end and its partial diff to be read.
const TIME_TO_REPORT: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Arguments {
    /// What to change; piped input is appended to it
    task: Vec<String>,
    /// The agent CLI that writes [default: the thread's, else the first that is ready]
    #[arg(short = 'm', long, visible_alias = "model", value_name = "SEAT")]
    seat: Option<String>,
    /// Work in a copy that has your uncommitted work, and save a patch
    #[arg(long)]
    isolate: bool,
    /// Go on from an earlier answer
    #[arg(long = "continue", value_name = "THREAD")]
    thread: Option<String>,
    #[command(flatten)]
    question: QuestionArguments,
}

pub async fn run(service: &Service, arguments: Arguments, output: Output) -> Result<Exit, Error> {
    let Arguments { task, seat, isolate, thread, question } = arguments;
    let is_dry_run = question.dry_run;
    let question = question.with_prompt(what_to_send(task, "task", "--file").await?);
    let implement = Implement { question, seat, isolate, sequel: Sequel { thread_id: thread, model: None } };
    let live = Live::default();
    let caller = Caller {
        host: Host::identify(None, &service.environment),
        cancel: signals::cancel_on_stop_within(TIME_TO_REPORT),
        on_event: Arc::new(move |event: Event<'_>| live.update(event)),
    };
    if is_dry_run {
        let dry_run = service.implement_dry_run(implement, &caller).await?;
        output.dry_run(&dry_run);
        return Ok(Exit::Done);
    }
    let done = service.implement(implement, &caller).await?;
    output.result(&done, |done| {
        let (summary, files) = (&done.summary, counted(done.change.files.len(), "file"));
        answers::answer(&done.result, output.page)
            + &change::change(&done.change)
            + &answers::contents(&done.contents)
            + &answers::summary(&format!("{files} changed"), Some(summary.ms), &summary.totals, &summary.run_id)
    });
    // After the diff, which would scroll them away.
    output.warnings(&done.summary.warnings);
    Ok(if done.result.is_error { Exit::NotDone } else { Exit::Done })
}
