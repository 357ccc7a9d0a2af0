//! The catalogue as a table.

use deliberation_core::catalogue::Listing;

use super::{CAUTION, DIM, counted, inert_line, paint};
use crate::service::models::{Added, Models};

pub fn table(found: &Models) -> String {
    if found.models.is_empty() {
        return "No model matches.\n".into();
    }
    let width = found.models.iter().map(|listing| listing.id.chars().count()).max().unwrap_or_default();
    let columns = |[id, context, input, output, can]: [&str; 5]| {
        inert_line(format!("{id:width$}  {context:>8}  {input:>7}  {output:>7}  {can}").trim_end())
    };
    let row = |listing: &Listing| {
        let context = listing.context_tokens.map_or("?".into(), |tokens| tokens.to_string());
        let [input, output] =
            listing.price.map_or(["?".into(), "?".into()], |price| [price.input, price.output].map(dollars));
        let can = [(listing.tools, "tools"), (listing.vision, "vision")].into_iter();
        let can: Vec<&str> = can.filter(|(has, _)| *has == Some(true)).map(|(_, name)| name).collect();
        let retires = listing.retires.as_ref().map(|day| paint(CAUTION, format!("  retires {}", inert_line(day))));
        format!(
            "{}{}\n",
            columns([&listing.id, &context, &input, &output, &can.join(" ")]),
            retires.unwrap_or_default()
        )
    };
    let footer = format!(
        "{}; prices are for a million tokens. Add one: deliberation models add MODEL",
        counted(found.models.len(), "model")
    );
    let rows: String = found.models.iter().map(row).collect();
    format!("{}\n{rows}{}\n", paint(DIM, columns(["model", "context", "in", "out", ""])), paint(DIM, footer))
}

fn dollars(usd: f64) -> String {
    format!("${usd:.*}", if usd > 0.0 && usd < 0.1 { 3 } else { 2 })
}

pub fn added(Added { seat, model, config, .. }: &Added) -> String {
    inert_line(&format!("Added {model} to {} as the seat {seat}.", config.display())) + "\n"
}
