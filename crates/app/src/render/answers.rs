//! Answers, and the lines that sum up a run.

use deliberation_core::answer::{Answer, Totals};
pub use deliberation_core::council::messages::cost;
use deliberation_core::outcome::{Source, Status, Trail};

use super::{BAD, BOLD, CAUTION, DIM, Page, consensus, counted, history, inert_line, paint, seconds, short_id};
use crate::service::ask::Asked;
use crate::service::brief::Contents;
use crate::service::show::Shown;

pub fn answer(answer: &Answer, page: Page) -> String {
    let mut details = vec![answer.model.clone()];
    details.extend(answer.route.clone());
    details.extend((answer.ms > 0).then(|| seconds(answer.ms)));
    if answer.independent == Some(false) {
        details.push("not independent: the host's own family".into());
    }
    let heading = if matches!(page, Page::Plain) { "## " } else { "" };
    let name = paint(BOLD, inert_line(&answer.provider));
    let mut text = format!("{heading}{name} {}\n", paint(DIM, inert_line(&format!("· {}", details.join(" · ")))));
    text += &page.quote(&answer.text);
    if let Some(error) = &answer.error {
        let label = match answer.status {
            Status::Failed => paint(BAD, format!("failed ({})", error.error_kind)),
            status => paint(CAUTION, status),
        };
        text += &match error.message.as_str() {
            "" => format!("{label}\n"),
            message => format!("{label}: {}\n{}\n", inert_line(message), inert_line(&error.fix)),
        };
    }
    text += &trail(&answer.trail);
    text.extend(answer.thread_id.as_ref().map(|id| paint(DIM, format!("thread {id}")) + "\n"));
    text + "\n"
}

pub fn trail(trail: &Trail) -> String {
    let opened = (!trail.opened.is_empty()).then(|| format!("Opened: {}", trail.opened.join(", ")));
    let source = |source: &Source| format!("Source: {} {}", source.url, source.title.as_deref().unwrap_or_default());
    let read =
        opened.into_iter().chain(trail.sources.iter().map(source)).map(|line| paint(DIM, inert_line(line.trim_end())));
    let notes = trail.notes.iter().map(|note| format!("{} {}", paint(CAUTION, "note:"), inert_line(note)));
    read.chain(notes).map(|line| line + "\n").collect()
}

/// What went out besides the question, and what stayed behind.
pub fn contents(contents: &Contents) -> String {
    let mut lines = Vec::new();
    if !contents.attached.is_empty() {
        lines.push(format!("Attached {}.", counted(contents.attached.len(), "file")));
    }
    if !contents.skipped.is_empty() {
        let skipped: Vec<_> = contents.skipped.iter().map(|skip| format!("{} ({})", skip.file, skip.why)).collect();
        lines.push(format!("Skipped {}.", inert_line(&skipped.join(", "))));
    }
    if contents.redactions > 0 {
        lines.push(format!("Masked {}.", counted(contents.redactions, "secret")));
    }
    lines.into_iter().map(|line| paint(DIM, line) + "\n").collect()
}

pub fn tally(answers: &[Answer]) -> String {
    let complete = answers.iter().filter(|answer| answer.status == Status::Complete).count();
    format!("{complete} of {} answered", answers.len())
}

/// What follows the answers to a question.
pub fn ending(asked: &Asked, page: Page) -> String {
    let run = &asked.summary;
    asked.debate.as_ref().map(|matrix| consensus::debate(matrix, page)).unwrap_or_default()
        + &contents(&asked.contents)
        + &summary(&tally(&asked.results), Some(run.ms), &run.totals, &run.run_id)
}

/// The last line of every run.
pub fn summary(outcome: &str, ms: Option<u64>, totals: &Totals, run_id: &str) -> String {
    paint(DIM, format!("{outcome} · {} · run {}", expense(ms, totals), short_id(run_id))) + "\n"
}

pub fn expense(ms: Option<u64>, totals: &Totals) -> String {
    let tokens = totals.usage.map_or("tokens unknown".to_owned(), |usage| {
        format!("{} tokens in, {} out", usage.prompt_tokens, usage.completion_tokens)
    });
    ms.map(seconds).into_iter().chain([tokens, cost(&totals.cost)]).collect::<Vec<_>>().join(" · ")
}

pub fn shown(run: &Shown, page: Page) -> String {
    let expert = run.expert.as_ref().map(|expert| format!(" as {expert}")).unwrap_or_default();
    let when = run.created_at.strftime("%Y-%m-%d %H:%M UTC");
    let title = inert_line(&format!("{}{expert} · {when} · {}", run.tool, run.workspace));
    let question = match &run.question {
        Some(question) => page.quote(question),
        None => paint(DIM, "Its text is not kept; see `sessions.persist`.") + "\n",
    };
    let mut answers: String = run.results.iter().map(|result| answer(result, page)).collect();
    answers.extend(run.consensus.as_ref().map(|report| consensus::report(report, page)));
    answers.extend(run.change.as_ref().map(super::change::change));
    answers.extend(run.debate.as_ref().map(|matrix| consensus::debate(matrix, page)));
    answers.extend([history::conclusions(&run.details, page), history::annotations(&run.details, page)]);
    format!("{}\n{question}\n{answers}{}", paint(BOLD, title), summary(&run.state, run.ms, &run.totals, &run.run_id))
}
