//! The list of runs, a run's annotations, and what a revisit changed.

use deliberation_core::packet::fenced;

use super::table::table;
use super::{BOLD, DIM, Page, answers, consensus, inert_line, paint, review, short_id};
use crate::service::history::details::Details;
use crate::service::history::revisit::{Repeated, Revisited};
use crate::service::history::{Change, Entry, Listing};

const QUESTION_WIDTH: usize = 48;

pub fn listing(listing: &Listing) -> String {
    if listing.runs.is_empty() {
        return "No recorded run matches.\n".into();
    }
    let row = |run: &Entry| {
        let words = run.question.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        let cut = if words.chars().count() > QUESTION_WIDTH { "…" } else { "" };
        [
            short_id(&run.run_id).to_owned(),
            run.created_at.strftime("%Y-%m-%d %H:%M").to_string(),
            run.tool.clone(),
            run.state.clone(),
            run.seats.len().to_string(),
            answers::cost(&run.totals.cost),
            format!("{words:.QUESTION_WIDTH$}{cut}"),
        ]
    };
    let more = listing.more.then(|| paint(DIM, "Older runs match too; see --limit and --until.") + "\n");
    let titles = ["Run", "Time (UTC)", "Tool", "Outcome", "Seats", "Cost", "Question"];
    table(titles, listing.runs.iter().map(row)) + &more.unwrap_or_default()
}

/// What a recorded run came to, where that is not a consensus or a debate.
pub fn conclusions(details: &Details, page: Page) -> String {
    let mut text = String::new();
    text.extend(details.synthesis.iter().map(|merged| format!("{}\n{}\n", paint(BOLD, "Merged"), page.quote(merged))));
    for finding in details.findings() {
        let origin = format!("{} {} from {}", finding.status, finding.place().unwrap_or_default(), finding.seats());
        let title = paint(BOLD, inert_line(&format!("{} {}", finding.id, finding.severity)));
        text += &format!("{title} {}\n{}\n", paint(DIM, inert_line(&origin)), page.quote(&finding.claim));
    }
    text
}

pub fn annotations(details: &Details, page: Page) -> String {
    let line = |line: String| paint(DIM, inert_line(&line)) + "\n";
    let parent = details.parent_id.iter().map(|parent| line(format!("A revisit of run {}.", short_id(parent))));
    let rulings = details.judgements.iter().map(|(id, is_upheld)| line(format!("You {} {id}.", ruled(*is_upheld))));
    let notes = details.notes().map(|(at, note)| line(format!("Note of {at}:")) + &page.quote(note));
    parent.chain(rulings).chain(notes).collect()
}

pub fn ruled(is_upheld: bool) -> &'static str {
    if is_upheld { "upheld" } else { "dismissed" }
}

pub fn revisited(Revisited { result, parent_id, changes }: &Revisited, page: Page) -> String {
    let result = match result {
        Repeated::Asked(asked) => {
            asked.results.iter().map(|answer| answers::answer(answer, page)).collect::<String>()
                + &answers::ending(asked, page)
        }
        Repeated::Concluded(concluded) => consensus::concluded(concluded, page),
        Repeated::Reviewed(reviewed) => review::text(reviewed, page),
    };
    let describe = |Change { what, before, after, diff }: &Change| {
        let line = match (before, after) {
            (Some(before), Some(after)) => format!("{what}: {before} → {after}"),
            (Some(before), None) => format!("{what} gone: {before}"),
            (None, Some(after)) => format!("{what} new: {after}"),
            (None, None) => format!("{what}:"),
        };
        format!("{}\n{}", inert_line(&line), diff.as_ref().map(|diff| page.quote(&fenced(diff))).unwrap_or_default())
    };
    let title = if changes.is_empty() { "Nothing recorded has changed" } else { "Changed" };
    let title = paint(BOLD, format!("{title} since run {}", short_id(parent_id)));
    format!("{result}\n{title}\n{}", changes.iter().map(describe).collect::<String>())
}
