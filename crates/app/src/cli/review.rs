//! `deliberation review`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use deliberation_core::review::decide::Cause;
use deliberation_core::review::{Outcome, Review};

use super::output::{self, Output};
use super::{Exit, ask};
use crate::render::live::Live;
use crate::render::review;
use crate::service::review::{Commission, Reviewed};
use crate::service::{Error, Service};
use crate::workspace::git::scope::Scope;

#[derive(Args)]
pub struct ReviewArguments {
    /// Review what is staged, as a pre-commit hook does
    #[arg(long, group = "scope")]
    staged: bool,
    /// Review the commits since this branch left REF
    #[arg(long, group = "scope", value_name = "REF")]
    base: Option<String>,
    /// Review one commit
    #[arg(long, group = "scope", value_name = "REV")]
    commit: Option<String>,
    /// Check the change against a specification, given as a file or as text, instead of hunting for bugs
    #[arg(long, value_name = "SPEC")]
    accept: Option<String>,
    /// Add the strongest reviewers
    #[arg(long)]
    deep: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The repository [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Print what would go to whom, and send nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Markdown,
}

impl ReviewArguments {
    pub fn wants_json(&self) -> bool {
        self.format == Format::Json
    }
}

pub async fn run(service: &Service, arguments: ReviewArguments, output: Output) -> Result<Exit, Error> {
    let ReviewArguments { staged, base, commit, accept, deep, format, cwd, dry_run } = arguments;
    let scope = base.map(Scope::Base).or(commit.map(Scope::Commit)).or(staged.then_some(Scope::Staged));
    let is_default_scope = scope.is_none();
    let commission = Commission { scope: scope.unwrap_or_default(), accept, is_from_person: true, is_deep: deep, cwd };
    let live = Live::default();
    let caller = ask::caller(service, Arc::new(move |event| live.update(event)));
    if dry_run {
        let dry_run = service.review_dry_run(commission, &caller).await?;
        output.dry_run(&dry_run);
        return Ok(Exit::Done);
    }
    let reviewed = service.review(commission, &caller).await?;
    output.warnings(&reviewed.summary.warnings);
    match format {
        Format::Sarif => output::print(&output::to_json(&review::sarif(&reviewed))),
        Format::Markdown => output.result(&reviewed, review::markdown),
        Format::Text | Format::Json => output.result(&reviewed, |reviewed| review::text(reviewed, output.page)),
    }
    let Review { cause, coverage, .. } = &reviewed.review;
    if is_default_scope && *cause == Some(Cause::NothingToReview) && coverage.skipped.is_empty() && !output.json {
        output::note("Nothing is uncommitted. `--commit HEAD` reviews the last commit, and `--base REF` a branch.\n");
    }
    Ok(exit(&reviewed))
}

pub fn exit(reviewed: &Reviewed) -> Exit {
    match reviewed.review.outcome {
        Outcome::Pass => Exit::Done,
        Outcome::Block => Exit::No,
        Outcome::NotReviewed => Exit::NotDone,
    }
}
