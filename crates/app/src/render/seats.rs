//! The panel, a dry run and `doctor`: views of seats before anything is asked.

use deliberation_core::check::{Check, Level};
use deliberation_core::limits::describe_bytes;

use super::{BAD, BOLD, CAUTION, DIM, GOOD, answers, inert, inert_line, paint};
use crate::service::dry_run::DryRun;
use crate::service::panel::{Panel, SeatReport, SeatState};

pub fn panel(panel: &Panel) -> String {
    let mut text = seats(&panel.seats);
    if !panel.omitted.is_empty() {
        text += &format!("\nPast `routing.maxFanout`, asked only by name: {}\n", inert_line(&panel.omitted.join(", ")));
    }
    text + &paint(DIM, format!("\nExperts: {}", inert_line(&panel.experts.join(", ")))) + "\n"
}

fn seats(seats: &[SeatReport]) -> String {
    let name_width = seats.iter().map(|seat| seat.provider.chars().count()).max().unwrap_or_default();
    let row = |seat: &SeatReport| {
        let state = match seat.state {
            SeatState::Ready => paint(GOOD, "ready      "),
            SeatState::Resting => paint(CAUTION, "resting    "),
            SeatState::Unavailable => paint(BAD, "unavailable"),
        };
        let mut details = vec![format!("{} ({})", seat.model, seat.family)];
        details.extend(seat.reasoning_effort.map(|effort| format!("{effort} effort")));
        details.extend(seat.route.clone());
        details.push(seat.context_tokens.map_or("context unknown".into(), |tokens| format!("context {tokens} tokens")));
        details.extend((seat.independent == Some(false)).then(|| "not independent".into()));
        let name = paint(BOLD, format!("{:name_width$}", inert_line(&seat.provider)));
        let problem = seat.problem.as_ref().map(|problem| {
            format!(
                "{:name_width$}  {}. {}\n",
                "",
                inert_line(problem.message.trim_end_matches('.')),
                inert_line(&problem.fix)
            )
        });
        format!("{name}  {state}  {}\n{}", inert_line(&details.join(" · ")), problem.unwrap_or_default())
    };
    seats.iter().map(row).collect()
}

pub fn dry_run(dry_run: &DryRun) -> String {
    let mut text = String::new();
    for packet in &dry_run.packets {
        for (title, body) in [("instructions", &packet.instructions), ("message", &packet.text)] {
            if !body.is_empty() {
                text += &format!("{}\n{}\n", paint(DIM, format!("----- {title} -----")), inert(body));
            }
        }
        let price = match packet.seats.iter().filter_map(|seat| seat.input_usd).reduce(|a, b| a + b) {
            Some(usd) if packet.seats.iter().all(|seat| seat.input_usd.is_some()) => format!("about ${usd:.4} to send"),
            Some(usd) => format!("about ${usd:.4} to send where the price is known"),
            None => "price unknown".to_owned(),
        };
        let size = format!("{}, about {} tokens, {price}", describe_bytes(packet.bytes), packet.estimated_tokens);
        text += &format!("{}\n{}\n", paint(DIM, format!("----- {size}, to: -----")), seats(&packet.seats));
    }
    text + &answers::contents(&dry_run.contents) + "Dry run: nothing was sent.\n"
}

pub fn checks(checks: &[Check]) -> String {
    let width = checks.iter().map(|check| check.subject.chars().count()).max().unwrap_or_default();
    let indented = |text: &str| inert(text).replace('\n', &format!("\n{:1$}", "", width + 7));
    let line = |check: &Check| {
        let level = match check.level {
            Level::Ok => paint(GOOD, "OK  "),
            Level::Warn => paint(CAUTION, "WARN"),
            Level::Fail => paint(BAD, "FAIL"),
        };
        let fix = check.fix.as_ref().map(|fix| format!("\nFix: {fix}")).unwrap_or_default();
        format!("{level} {:width$}  {}\n", inert_line(&check.subject), indented(&format!("{}{fix}", check.detail)))
    };
    checks.iter().map(line).collect()
}
