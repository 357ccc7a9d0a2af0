//! Reports as web pages that need no script and no network. The templates escape every value.

pub mod analysis;
mod chart;
pub mod run;

use askama::Template;

/// Characters that reorder the text around them do so in a browser too.
fn render(page: &impl Template) -> askama::Result<String> {
    page.render().map(|page| super::inert(&page))
}

/// The class that colours an outcome, a vote or a ruling. A word that is not known here stays plain.
fn tone(word: &str) -> &'static str {
    match word {
        "answered" | "agreed" | "pass" | "complete" | "approve" | "agrees" | "fixed" | "useful" | "upheld" => "good",
        "block" | "failed" | "reject" | "disputes" | "open" | "contested" | "confirmed" | "noisy" | "P0" => "bad",
        "unresolved" | "not-reviewed" | "interrupted" | "cancelled" | "truncated" | "refused" | "request changes"
        | "unconfirmed" | "deferred" | "edited" | "redundant" | "P1" => "warn",
        _ => "plain",
    }
}
