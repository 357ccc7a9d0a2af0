//! The commands on past runs: `history`, `show`, `annotate`, `revisit` and `analyze`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Subcommand};
use deliberation_core::analysis::scope;
use deliberation_store::Filter;
use jiff::{Timestamp, ToSpan};

use super::output::Output;
use super::{Exit, ask, consensus, review};
use crate::render::live::Live;
use crate::render::{self, answers, html, inert_line};
use crate::service::history::analyze::Inquiry;
use crate::service::history::revisit::Repeated;
use crate::service::{Error, Service};

const OUTCOMES: [&str; 12] = [
    "answered",
    "agreed",
    "unresolved",
    "open",
    "pass",
    "block",
    "not-reviewed",
    "implemented",
    "failed",
    "cancelled",
    "running",
    "interrupted",
];

#[derive(Subcommand)]
pub enum Command {
    /// List and search recorded runs, newest first
    History(Search),
    /// Print a recorded run
    Show {
        /// The start of a run's id, or a thread id [default: the latest run]
        run: Option<String>,
        /// Write it as one self-contained web page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Add a note to a run, or rule on its findings yourself
    Annotate {
        /// The start of a run's id
        run: String,
        /// What to remember about it
        note: Vec<String>,
        /// Findings (F1) or issues (1) that were real
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        upheld: Vec<String>,
        /// Findings or issues that were not
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        dismissed: Vec<String>,
    },
    /// Repeat a run's request under today's config, and show what changed
    Revisit {
        /// The start of a run's id
        run: String,
        /// The workspace [default: the run's own]
        #[arg(short = 'C', long, value_name = "DIR")]
        cwd: Option<PathBuf>,
        /// Print what would go to whom, and send nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show what each seat adds and costs, and propose the smallest panel
    Analyze {
        /// Only this much of the past, such as 7d or 12h
        #[arg(long, value_name = "AGE")]
        since: Option<String>,
        /// Take votes and findings from the newest N runs only
        #[arg(long, value_name = "N")]
        sessions: Option<NonZeroUsize>,
        /// Include seats that are no longer in the config
        #[arg(long)]
        all: bool,
        /// Write it as one self-contained web page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Search {
    /// Words that must all be in the run's question, answers, findings or notes
    words: Vec<String>,
    /// Only runs in the repository that holds this folder
    #[arg(long, visible_alias = "repository", value_name = "DIR")]
    repo: Option<String>,
    /// Only runs that asked this seat
    #[arg(short = 'm', long)]
    seat: Option<String>,
    /// Only runs that ended so
    #[arg(long, value_parser = OUTCOMES)]
    outcome: Option<String>,
    /// Only runs of this kind, as the Tool column names it: ask-all, ask-one, consensus, review, council and so on
    #[arg(long)]
    tool: Option<String>,
    /// An age (7d), a day in UTC (2027-01-31) or a time (2027-01-31T09:00Z)
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, 0))]
    since: Option<Timestamp>,
    /// As --since; a day is included
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, 1))]
    until: Option<Timestamp>,
    /// The most runs to list
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    limit: NonZeroUsize,
}

/// A day stands for its start, moved on by `days`.
fn moment(text: &str, days: i32) -> Result<Timestamp, &'static str> {
    let ago = || scope::window(text).filter(|_| text.ends_with(char::is_alphabetic)).map(|age| Timestamp::now() - age);
    let day = || format!("{text}T00:00Z").parse::<Timestamp>().ok()?.checked_add((24 * days).hours()).ok();
    text.parse()
        .ok()
        .or_else(ago)
        .or_else(day)
        .ok_or("use an age (7d), a day (2027-01-31) or a time (2027-01-31T09:00Z)")
}

pub async fn run(service: &Service, command: Command, output: Output) -> Result<Exit, Error> {
    match command {
        Command::History(Search { words, repo, seat, outcome, tool, since, until, limit }) => {
            let filter = Filter { repository: repo, seat, outcome, tool, since, until, words, limit: limit.get() };
            let listing = service.history(filter).await?;
            output.warnings(&listing.warnings);
            output.result(&listing, render::history::listing);
        }
        Command::Show { run, html } => {
            let run = service.show(run).await?;
            output.warnings(&run.details.warnings);
            let saved = html.map(|path| save(service, &path, html::run::page(&run))).transpose()?;
            output.result(&run, |run| saved.unwrap_or_else(|| answers::shown(run, output.page)));
        }
        Command::Annotate { run, note, upheld, dismissed } => {
            let judgements = upheld.into_iter().map(|id| (id, true)).chain(dismissed.into_iter().map(|id| (id, false)));
            let run = service.annotate(run, &note.join(" "), judgements.collect()).await?;
            output.warnings(&run.details.warnings);
            output.result(&run, |run| render::history::annotations(&run.details, output.page));
        }
        Command::Revisit { run, cwd, dry_run } => return revisit(service, run, cwd, dry_run, output).await,
        Command::Analyze { since, sessions, all, html } => {
            let analyzed = service.analyze(Inquiry { since, sessions, configured_only: Some(!all) }).await?;
            output.warnings(analyzed.meta.config_error.as_slice());
            output.warnings(&analyzed.meta.basis.warnings);
            let saved = html.map(|path| save(service, &path, html::analysis::page(&analyzed))).transpose()?;
            output.result(&analyzed, |analyzed| saved.unwrap_or_else(|| render::analysis::text(analyzed)));
        }
    }
    Ok(Exit::Done)
}

async fn revisit(
    service: &Service,
    run: String,
    cwd: Option<PathBuf>,
    is_dry: bool,
    output: Output,
) -> Result<Exit, Error> {
    let live = Live::default();
    let caller = ask::caller(service, Arc::new(move |event| live.update(event)));
    if is_dry {
        let dry_run = service.revisit_dry_run(run, cwd, &caller).await?;
        output.dry_run(&dry_run);
        return Ok(Exit::Done);
    }
    let mut revisited = service.revisit(run, cwd, &caller).await?;
    output.warnings(&revisited.result.summary().warnings);
    output.result(&revisited, |revisited| render::history::revisited(revisited, output.page));
    Ok(match &revisited.result {
        Repeated::Asked(asked) => ask::exit(asked, &caller),
        Repeated::Concluded(concluded) => consensus::exit(concluded),
        Repeated::Reviewed(reviewed) => review::exit(reviewed),
    })
}

/// Returns what to tell the user.
fn save(service: &Service, path: &Path, page: askama::Result<String>) -> Result<String, Error> {
    let path = service.environment.absolute(path);
    let written = page.map_err(std::io::Error::other).and_then(|page| std::fs::write(&path, page));
    written.map_err(|error| Error::Argument(format!("Cannot write {}: {error}.", path.display())))?;
    Ok(format!("Wrote {}\n", inert_line(&path.display().to_string())))
}
