//! `deliberation models`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use deliberation_core::vendors::Vendor;

use super::Exit;
use super::output::Output;
use crate::render::models;
use crate::service::models::{Addition, Query};
use crate::service::{Error, Service};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Words that the model's id or name must hold
    words: Vec<String>,
    /// Only models that can call tools
    #[arg(long)]
    tools: bool,
    /// Only models that can see images
    #[arg(long)]
    vision: bool,
    /// Only models with at least this context
    #[arg(long, value_name = "TOKENS")]
    min_context: Option<u64>,
    /// Only models that cost at most this for a million tokens of input
    #[arg(long, value_name = "USD")]
    max_price: Option<f64>,
    /// Use the saved copy of the catalogue
    #[arg(long, global = true)]
    offline: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Write a model record into the config
    Add {
        /// The provider's name for it, such as openai/gpt-5.5
        model: String,
        /// The record's id [default: from the model's name]
        #[arg(long)]
        id: Option<String>,
        /// Who serves it
        #[arg(long, default_value = "openrouter", value_parser = vendor())]
        provider: Vendor,
        /// Let it vote in a consensus too
        #[arg(long)]
        consensus: bool,
    },
}

fn vendor() -> impl TypedValueParser<Value = Vendor> {
    PossibleValuesParser::new(Vendor::names()).try_map(|name| name.parse::<Vendor>())
}

pub async fn run(service: &Service, arguments: Arguments, output: Output) -> Result<Exit, Error> {
    let Arguments { action, words, tools, vision, min_context, max_price, offline: is_offline } = arguments;
    if let Some(Action::Add { model, id, provider, consensus }) = action {
        let added = service.add_model(Addition { model, provider, id, consensus, is_offline }).await?;
        output.warnings(&added.warnings);
        output.result(&added, models::added);
        return Ok(Exit::Done);
    }
    let query = Query {
        words,
        needs_tools: tools,
        needs_vision: vision,
        least_context: min_context,
        most_usd: max_price,
        is_offline,
    };
    let found = service.models(&query).await?;
    output.warnings(&found.warnings);
    output.result(&found, models::table);
    Ok(Exit::Done)
}
