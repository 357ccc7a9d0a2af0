//! What the Claude Code mod is told to do, one JSON line each. `plugin/claude-code/hooks/protocol.ts` is the other side.

use std::io::{self, Write};
use std::sync::Arc;

use deliberation_core::answer::TotalCost;
use deliberation_core::council::messages::{Control, Language, Message, WORDS};
use deliberation_core::council::settings::Mode;
use deliberation_core::review::Outcome;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use super::Step;
use crate::render::{council, inert, inert_line};
use crate::service::council::CouncilState;
use crate::service::council::turn::Verdict;
use crate::service::run::{Event, OnEvent};

/// Claude Code draws 2,000 characters of a logged line.
const LOG_BYTES: usize = 1900;

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum Effect {
    Draw(Value),
    Work {
        text: String,
    },
    Report {
        text: String,
        tone: Tone,
    },
    Log {
        text: String,
    },
    /// Markdown for the chat, which the model does not get.
    Note {
        text: String,
    },
    Block {
        text: String,
    },
    /// Take the next message for a question, and say `taken` in its place.
    Listen {
        text: String,
        taken: String,
    },
    Pane {
        title: String,
        text: String,
        opens: bool,
    },
    /// Have a fork of the chat answer, and come back with `then`.
    Fork {
        prompt: String,
        then: Step,
    },
    /// Have the agent answer in a turn of its own, without the `locked` tools, and come back with `then`.
    Submit {
        prompt: String,
        text: String,
        locked: &'static [&'static str],
        refusal: String,
        then: Step,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[serde(rename = "text")]
    Plain,
    Success,
    Warning,
    Error,
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Success,
            Outcome::Block => Self::Error,
            Outcome::NotReviewed => Self::Warning,
        }
    }
}

impl Effect {
    pub fn send(&self) {
        let _ = writeln!(io::stdout(), "{}", json!(self));
    }

    /// Each button has the words that it stands for after `/council`.
    pub fn draw(state: &CouncilState) -> Self {
        let say = |message| state.language.say(message);
        let modes = [Mode::Off, Mode::Accept, Mode::Auto, Mode::Always];
        let button = |key: &str, label: String| json!({ "key": key, "label": label, "words": key });
        let mut deep = button("deep", say(Message::ModeLabel(Mode::Deep)));
        if state.mode == Mode::Deep {
            (deep["words"], deep["isOn"]) = (json!(state.lasting_mode), json!(true));
        }
        Self::Draw(json!({
            "title": say(Message::Title),
            "mode": state.lasting_mode,
            "modes": modes.map(|mode| json!({ "value": mode, "label": say(Message::ModeLabel(mode)) })),
            "buttons": [
                button("ask", say(Message::Control(Control::FreshEyes))),
                deep,
                button("exchange", say(Message::Control(Control::Exchange))),
                button("help", "?".into()),
                button("hide", say(Message::Control(Control::Hide))),
            ],
            "isHidden": state.hidden,
            "seconds": say(Message::Seconds),
            "command": { "description": say(Message::CommandSummary), "argumentHint": WORDS },
        }))
    }

    pub fn report(language: Language, outcome: Message<'_>, cost: &TotalCost, tone: Tone) -> Self {
        Self::Report { text: [outcome, Message::Cost(cost)].map(|part| language.say(part)).join(" · "), tone }
    }
}

/// Shows all of the text in the chat, and not to the model.
pub fn log(text: &str) {
    for line in text.lines().map(inert_line) {
        let mut rest = line.trim();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.floor_char_boundary(LOG_BYTES));
            Effect::Log { text: piece.into() }.send();
            rest = later;
        }
    }
}

/// Keeps the band saying which reviewers have yet to answer.
pub fn follow_check(language: Language) -> OnEvent {
    let at_work = Mutex::new(Vec::new());
    Arc::new(move |event| {
        let mut at_work = at_work.lock();
        match event {
            Event::Started { call, seat, .. } => at_work.push((call, inert_line(seat))),
            Event::Answered { call, .. } => at_work.retain(|(other, _)| *other != call),
            _ => return,
        }
        let seats: Vec<&str> = at_work.iter().map(|(_, seat)| seat.as_str()).collect();
        if !seats.is_empty() {
            Effect::Work { text: language.say(Message::Reviewing(&seats.join(", "))) }.send();
        }
    })
}

pub fn end_check(verdict: &Verdict) {
    if let Some(line) = council::verdict(verdict) {
        let outcome = verdict.outcome.unwrap_or(Outcome::NotReviewed);
        Effect::report(verdict.language, Message::Outcome(outcome), &verdict.cost, outcome.into()).send();
        log(&line);
    }
    verdict.block.iter().for_each(|reason| Effect::Block { text: inert(reason) }.send());
}
