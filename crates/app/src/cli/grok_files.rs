//! `deliberation grok-files`.

use std::time::Duration;

use clap::Subcommand;
use deliberation_core::analysis::scope;

use super::Exit;
use super::output::Output;
use crate::render::grok_files;
use crate::service::grok_files::Chore;
use crate::service::{Error, Service};

#[derive(Subcommand)]
pub enum Action {
    /// List our uploads
    List,
    /// Delete our older uploads; a dry run without --yes
    Prune {
        /// A number with s, m, h or d, such as 7d
        #[arg(long, value_name = "AGE", value_parser = age)]
        older_than: Duration,
        /// Only those whose name starts so
        #[arg(long)]
        prefix: Option<String>,
        /// Really delete them
        #[arg(short, long)]
        yes: bool,
    },
    /// Drop the local records of uploads that are gone
    Gc {
        /// With --force-local-prune, also those of other keys, which cannot be checked
        #[arg(long)]
        all_keys: bool,
        /// Confirm --all-keys
        #[arg(long)]
        force_local_prune: bool,
    },
}

fn age(text: &str) -> Result<Duration, &'static str> {
    scope::age(text).ok_or("use a whole number with s, m, h or d, such as 7d")
}

pub async fn run(service: &Service, action: Action, output: Output) -> Result<Exit, Error> {
    let chore = match action {
        Action::List => Chore::List,
        Action::Prune { older_than, prefix, yes } => Chore::Prune { older_than, prefix, is_confirmed: yes },
        Action::Gc { all_keys, force_local_prune } => Chore::Collect { other_keys_too: all_keys && force_local_prune },
    };
    let upkeep = service.grok_files(&chore).await?;
    output.warnings(&upkeep.warnings);
    output.result(&upkeep, |upkeep| grok_files::upkeep(upkeep, &chore));
    Ok(if upkeep.errors.is_empty() { Exit::Done } else { Exit::NotDone })
}
