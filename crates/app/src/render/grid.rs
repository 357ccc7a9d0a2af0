//! Seats by rounds: live on stderr while a consensus runs, and in its report.

use std::time::Duration;

use deliberation_core::consensus::report::Cast;
use deliberation_core::outcome::Phase;
use deliberation_core::reply::vote::Verdict;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::{BAD, BOLD, CAUTION, DIM, GOOD, inert_line, paint};
use crate::service::run::Event;

const CELL: usize = 10;
/// What fits 80 columns beside the names; while live, earlier rounds scroll out.
const LIVE_ROUNDS: u32 = 4;

#[derive(Default)]
struct Table {
    /// Each row's label, and its cell for each round.
    rows: Vec<(String, Vec<(u32, String)>)>,
    /// The row and round of each call.
    calls: Vec<(String, u32)>,
}

impl Table {
    fn set(&mut self, row: &str, round: u32, style: anstyle::Style, word: &str) {
        let place = self.rows.iter().position(|(label, _)| label == row).unwrap_or(self.rows.len());
        if place == self.rows.len() {
            self.rows.push((row.to_owned(), Vec::new()));
        }
        let cells = &mut self.rows[place].1;
        cells.retain(|(other, _)| *other != round);
        cells.push((round, paint(style, format!("{word:CELL$}"))));
    }

    fn vote(&mut self, vote: &Cast) {
        let (style, word) = match (vote.verdict, vote.failure) {
            (Some(Verdict::Approve), _) => (GOOD, "approve"),
            (Some(Verdict::RequestChanges), _) => (CAUTION, "changes"),
            (Some(Verdict::Reject), _) => (BAD, "reject"),
            (None, Some(_)) => (BAD, "no vote"),
            (None, None) => (BAD, "unreadable"),
        };
        self.set(&label(&vote.seat, if vote.is_arbiter { "blind" } else { "" }), vote.round, style, word);
    }

    fn draw(&self, most_rounds: u32) -> String {
        let last = self.rows.iter().flat_map(|(_, cells)| cells).map(|(round, _)| *round).max().unwrap_or(1);
        let rounds = last.saturating_sub(most_rounds) + 1..=last;
        let width = self.rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or_default();
        let header: String = rounds.clone().map(|round| format!(" {:CELL$}", format!("round {round}"))).collect();
        let mut text = format!("{:width$} {}", "", paint(DIM, header));
        for (label, cells) in &self.rows {
            text += &format!("\n{} ", paint(BOLD, format!("{label:width$}")));
            for round in rounds.clone() {
                let cell = cells.iter().find(|(other, _)| *other == round).map(|(_, cell)| cell.clone());
                text += &format!(" {}", cell.unwrap_or_else(|| paint(DIM, format!("{:CELL$}", "·"))));
            }
        }
        text
    }
}

fn label(seat: &str, role: &str) -> String {
    match role {
        "blind" | "ruling" | "synthesis" => format!("{} ({role})", inert_line(seat)),
        _ => inert_line(seat),
    }
}

pub fn votes(votes: &[Cast]) -> String {
    let mut table = Table::default();
    let (arbiter, peers): (Vec<_>, Vec<_>) = votes.iter().partition(|vote| vote.is_arbiter);
    peers.into_iter().chain(arbiter).for_each(|vote| table.vote(vote));
    table.draw(u32::MAX) + "\n"
}

pub struct Grid {
    display: ProgressBar,
    table: Mutex<Table>,
}

impl Default for Grid {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{msg}\n{spinner:.cyan} {elapsed:.dim}");
        let display = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        Self { display, table: Mutex::default() }
    }
}

impl Grid {
    pub fn update(&self, event: Event<'_>) {
        if self.display.is_hidden() {
            return;
        }
        let mut table = self.table.lock();
        let progress = match event {
            Event::Started { call, seat, role, round, .. } => {
                self.display.enable_steady_tick(Duration::from_millis(100));
                table.calls.push((label(seat, role), round));
                Some((call, Phase::Waiting.to_string()))
            }
            Event::Phase { call, phase, .. } => Some((call, phase.to_string())),
            Event::Answered { call, answer } => {
                Some((call, if answer.is_error { "failed" } else { "done" }.to_owned()))
            }
            Event::Voted(vote) => {
                table.vote(vote);
                None
            }
        };
        if let Some(((row, round), word)) =
            progress.and_then(|(call, word)| Some((table.calls.get(call)?.clone(), word)))
        {
            table.set(&row, round, DIM, &word);
        }
        self.display.set_message(table.draw(LIVE_ROUNDS));
    }

    pub fn clear(&self) {
        self.display.finish_and_clear();
    }
}
