//! `setup` and `uninstall`: show the plan, ask, and carry it out.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use deliberation_core::install::{TARGETS, Target};

use super::Exit;
use super::output::{self, Output};
use crate::render::inert_line;
use crate::render::setup::{changes, outcome};
use crate::service::setup::{Choices, Plan};
use crate::service::{Error, Service};

#[derive(Args)]
pub struct Common {
    /// Only these hosts [default: all that are here]
    #[arg(value_name = "HOST", value_parser = host())]
    hosts: Vec<&'static Target>,
    /// Answer yes to every question
    #[arg(short, long)]
    yes: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct SetupArguments {
    #[command(flatten)]
    common: Common,
    /// Leave the Node server's entries as they are
    #[arg(long)]
    keep_node: bool,
    /// Give Claude Code the short commands too: /ask-all, /consensus and so on
    #[arg(long)]
    aliases: bool,
}

#[derive(Args)]
pub struct UninstallArguments {
    #[command(flatten)]
    common: Common,
    /// Delete the history of runs too
    #[arg(long, conflicts_with = "hosts")]
    purge: bool,
}

fn host() -> impl TypedValueParser<Value = &'static Target> {
    PossibleValuesParser::new(TARGETS.iter().map(|target| target.name)).try_map(|name| Target::named(&name).ok_or(name))
}

pub async fn setup(service: &Service, arguments: SetupArguments, output: Output) -> Result<Exit, Error> {
    let SetupArguments { common, keep_node, aliases } = arguments;
    let asks = !common.yes && !common.dry_run;
    let mut choices =
        Choices { hosts: common.hosts.clone(), replaces_node: !keep_node && !asks, wants_aliases: aliases };
    let mut plan = service.plan_setup(&choices).await?;
    let with_node = plan.sections.iter().filter(|section| !section.node_entries.is_empty());
    let with_node = with_node.map(|section| section.title.as_str()).collect::<Vec<_>>().join(", ");
    let offer = format!("The Node deliberation server is registered in {with_node}. Replace it?");
    if asks && !keep_node && !with_node.is_empty() && confirm(&offer) {
        choices.replaces_node = true;
        plan = service.plan_setup(&choices).await?;
    }
    if plan.sections.iter().all(|section| Target::named(&section.name).is_none()) {
        output.warnings(&["No host was found here. Install one, or name it: `deliberation setup HOST`.".into()]);
    }
    carry_out(plan, &common, output)
}

pub fn uninstall(service: &Service, arguments: UninstallArguments, output: Output) -> Result<Exit, Error> {
    carry_out(service.plan_uninstall(&arguments.common.hosts, arguments.purge)?, &arguments.common, output)
}

fn carry_out(mut plan: Plan, Common { yes, dry_run, .. }: &Common, output: Output) -> Result<Exit, Error> {
    let asks = !yes && !dry_run && plan.has_changes();
    if asks {
        output::note(&changes(&plan));
        if !confirm("Make these changes?") {
            output.result(&plan, |_| "Nothing was changed. `--yes` goes ahead without asking.\n".into());
            return Ok(Exit::No);
        }
    }
    if !dry_run {
        plan.apply()?;
    }
    output.result(&plan, |plan| if asks { outcome(plan) } else { changes(plan) + &outcome(plan) });
    Ok(if plan.sections.iter().all(|section| section.problems.is_empty()) { Exit::Done } else { Exit::NotDone })
}

/// The end of input is a no.
fn confirm(question: &str) -> bool {
    output::note(&format!("{} [y/N] ", inert_line(question)));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
