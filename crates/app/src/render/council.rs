//! The council's state and its exchanges, in the user's language.

use deliberation_core::council::fresh_eyes::{Exchange, Said};
use deliberation_core::council::messages::{Language, Message};
use deliberation_core::council::order::Order;
use deliberation_core::outcome::Status;

use super::{BOLD, Page, inert_line, paint};
use crate::service::council::CouncilState;
use crate::service::council::fresh_eyes::Consulted;
use crate::service::council::turn::Verdict;

/// How things stand after an order, line by line.
pub fn state(state: &CouncilState, order: Order<'_>, is_global: bool) -> Vec<String> {
    let say = |message| inert_line(&state.language.say(message));
    let here = || {
        [Message::ModeHere { mode: state.mode, project: &state.project }, Message::Mode(state.mode)].map(say).join(" ")
    };
    match order {
        Order::Hide(is_hidden) => vec![say(Message::Hidden(is_hidden))],
        Order::Language(_) => vec![say(Message::Speaks)],
        Order::Help => state.language.say(Message::Help).lines().map(str::to_owned).collect(),
        _ => {
            let default = is_global.then(|| say(Message::DefaultMode(state.default)));
            let last = state.last.as_ref().filter(|_| order == Order::Status);
            default.into_iter().chain([here()]).chain(last.map(|last| say(Message::LastCheck(&last.message)))).collect()
        }
    }
}

/// Markdown, unless the page is a terminal.
pub fn messages(exchange: &Exchange, from: usize, language: Language, page: Page) -> String {
    let message = |Said { by, text }: &Said| {
        let name = inert_line(&language.say(Message::Speaker(*by, &exchange.seat)));
        let heading = if matches!(page, Page::Plain) { format!("## {name}") } else { paint(BOLD, name) };
        format!("{heading}\n{}\n", page.quote(text))
    };
    exchange.messages.iter().skip(from).map(message).collect()
}

/// What the user should know besides the answer, or in place of it.
pub fn remarks(Consulted { result, redactions, summary, .. }: &Consulted, language: Language) -> Vec<String> {
    let seat = &result.provider;
    let trouble = result.error.as_ref().map(|error| match result.status {
        Status::Truncated => language.say(Message::CutOff),
        _ => {
            let (kind, why) = (&error.error_kind.to_string(), error.message.trim_end_matches('.'));
            format!("{} {}", language.say(Message::Failed { seat, kind, why }), error.fix)
        }
    });
    let dependent = (result.independent == Some(false)).then_some(Message::NotIndependent(seat));
    let notes = dependent.into_iter().chain((*redactions > 0).then_some(Message::Masked(*redactions)));
    let lines = trouble.into_iter().chain(notes.map(|note| language.say(note))).chain(summary.warnings.iter().cloned());
    lines.map(|line| inert_line(&line)).collect()
}

/// All of a check's remarks, safe for a terminal.
pub fn verdict(verdict: &Verdict) -> Option<String> {
    let line = format!("{} {}", verdict.language.say(Message::Name), verdict.remarks.join(" "));
    (!verdict.remarks.is_empty()).then(|| inert_line(&line))
}
