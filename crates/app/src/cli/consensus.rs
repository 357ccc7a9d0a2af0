//! `deliberation consensus`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use deliberation_core::consensus::End;

use super::Exit;
use super::arguments::QuestionArguments;
use super::ask::{caller, what_to_send};
use super::output::Output;
use crate::render::grid::Grid;
use crate::render::{self};
use crate::service::consensus::{Concluded, Motion};
use crate::service::{Error, Service};

#[derive(Args)]
pub struct Arguments {
    /// The plan; piped input is appended to it
    plan: Vec<String>,
    /// Read the plan from a file
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    plan_file: Option<PathBuf>,
    /// Stop after this many rounds of review [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_rounds: Option<u32>,
    /// Give one merged answer to a question, instead of rounds of review
    #[arg(long)]
    synthesize: bool,
    /// Write the final plan here, with masked secrets put back
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    question: QuestionArguments,
}

pub async fn run(service: &Service, arguments: Arguments, output: Output) -> Result<Exit, Error> {
    let Arguments { plan, plan_file, max_rounds, synthesize, out, question } = arguments;
    let plan = match plan_file {
        Some(path) => service.read_plan(&path).await?,
        None => what_to_send(plan, "plan", "--plan-file").await?,
    };
    let cannot_write = |path: &Path, why: String| Error::Argument(format!("Cannot write {}: {why}.", path.display()));
    let is_in_a_folder = |path: &Path| service.environment.absolute(path).parent().is_some_and(Path::is_dir);
    if let Some(path) = out.as_deref().filter(|path| path.is_dir() || !is_in_a_folder(path)) {
        return Err(cannot_write(path, "it must be a file in a folder that exists".into()));
    }

    let is_dry_run = question.dry_run;
    let motion = Motion { question: question.with_prompt(plan), max_rounds, synthesize, host_may_arbitrate: false };
    let grid = Arc::new(Grid::default());
    let caller = caller(
        service,
        Arc::new({
            let grid = Arc::clone(&grid);
            move |event| grid.update(event)
        }),
    );
    if is_dry_run {
        let dry_run = service.consensus_dry_run(motion, &caller).await?;
        output.dry_run(&dry_run);
        return Ok(Exit::Done);
    }
    let concluded = service.consensus(motion, &caller).await?;
    grid.clear();
    let exit = exit(&concluded);
    let (common, text) = match &concluded {
        Concluded::Merged(merged) => (&merged.common, merged.synthesis.as_ref()),
        Concluded::Argued(argued) => (&argued.common, Some(&argued.unmasked_plan)),
    };
    output.warnings(&common.summary.warnings);
    output.result(&concluded, |concluded| render::consensus::concluded(concluded, output.page));
    let Some(text) = text.filter(|_| exit != Exit::NotDone) else { return Ok(Exit::NotDone) };
    if let Some(path) = out {
        std::fs::write(&path, text).map_err(|error| cannot_write(&path, error.to_string()))?;
    }
    Ok(exit)
}

pub fn exit(concluded: &Concluded) -> Exit {
    match concluded {
        Concluded::Merged(merged) => merged.synthesis.as_ref().map_or(Exit::NotDone, |_| Exit::Done),
        Concluded::Argued(argued) => match argued.report.stop_reason {
            None => Exit::Done,
            Some(End::DeadPanel | End::ArbiterFailed | End::Cancelled) => Exit::NotDone,
            Some(_) => Exit::No,
        },
    }
}
