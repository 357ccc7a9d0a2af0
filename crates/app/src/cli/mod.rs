//! The command line. Results go to stdout, and everything else to stderr.

mod arguments;
mod ask;
mod consensus;
mod council;
mod grok_files;
mod history;
mod implement;
mod inspect;
mod models;
mod output;
mod review;
mod setup;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{CommandFactory, Parser};

use self::arguments::{Arguments, Command, with_tip};
use self::output::Output;
use crate::service::{Error, Service};
use crate::{environment, mcp, signals};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// The work was done, and its answer is no.
    No = 1,
    NotDone = 2,
}

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let Arguments { command, json } =
        Arguments::try_parse_from(arguments).unwrap_or_else(|error| with_tip(error).exit());
    let output = Output::new(json || matches!(&command, Command::Review(review) if review.wants_json()));
    let exit = start(command, output).unwrap_or_else(|error| {
        output.error(&error);
        Exit::NotDone
    });
    ExitCode::from(exit as u8)
}

fn start(command: Command, output: Output) -> Result<Exit, Error> {
    let cannot_start = |error| Error::Argument(format!("Cannot start: {error}."));
    let service = Arc::new(Service::new(environment::capture().map_err(cannot_start)?));
    // The work is waiting on others; one thread starts soonest and idles smallest.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
    let exit = runtime.block_on(run(command, &service, output));
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    service.close();
    exit
}

async fn run(command: Command, service: &Arc<Service>, output: Output) -> Result<Exit, Error> {
    match command {
        Command::Ask(arguments) => ask::run(service, arguments, output).await,
        Command::Consensus(arguments) => consensus::run(service, arguments, output).await,
        Command::Review(arguments) => review::run(service, arguments, output).await,
        Command::Council(arguments) => council::run(service, arguments, output).await,
        Command::Band => council::band(service).await,
        Command::Hook { .. } => Err(Error::Argument("`hook` must be the first argument.".into())),
        Command::Implement(arguments) => implement::run(service, arguments, output).await,
        Command::Panel { expert, wake } => inspect::panel(service, expert.as_deref(), wake, output).await,
        Command::Models(arguments) => models::run(service, arguments, output).await,
        Command::GrokFiles(action) => grok_files::run(service, action, output).await,
        Command::Setup(arguments) => setup::setup(service, arguments, output).await,
        Command::Uninstall(arguments) => setup::uninstall(service, arguments, output),
        Command::Doctor => inspect::doctor(service, output).await,
        Command::Past(command) => history::run(service, command, output).await,
        Command::Mcp { time_limit } => {
            let host_limit = time_limit.map(|seconds| Duration::from_secs(seconds.get().into()));
            mcp::serve(Arc::clone(service), host_limit, signals::cancel_on_stop()).await;
            Ok(Exit::Done)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "deliberation", &mut script);
            output::print(&String::from_utf8_lossy(&script));
            Ok(Exit::Done)
        }
        Command::Man { folder } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &folder))
            .map(|()| Exit::Done)
            .map_err(|error| Error::Argument(format!("Cannot write to {}: {error}.", folder.display()))),
    }
}
