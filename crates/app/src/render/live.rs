//! One live line for each call in flight, on stderr when that is a terminal.

use std::collections::HashMap;
use std::time::Duration;

use deliberation_core::outcome::Phase;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::inert_line;
use crate::service::run::Event;

#[derive(Default)]
pub struct Live {
    lines: MultiProgress,
    by_call: Mutex<HashMap<usize, ProgressBar>>,
}

impl Live {
    pub fn update(&self, event: Event<'_>) {
        if self.lines.is_hidden() {
            return;
        }
        let mut by_call = self.by_call.lock();
        match event {
            Event::Voted(_) => {}
            Event::Started { call, seat, .. } => {
                let style = ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {msg} {elapsed:.dim}");
                let line = ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
                let line = self.lines.add(line.with_prefix(inert_line(seat)).with_message(Phase::Waiting.to_string()));
                line.enable_steady_tick(Duration::from_millis(100));
                by_call.insert(call, line);
            }
            Event::Phase { call, phase, .. } => {
                by_call.get(&call).iter().for_each(|l| l.set_message(phase.to_string()))
            }
            Event::Answered { call, .. } => {
                if let Some(line) = by_call.remove(&call) {
                    line.finish_and_clear();
                    self.lines.remove(&line);
                }
            }
        }
    }

    /// Runs `print` with the live lines out of its way.
    pub fn above(&self, print: impl FnOnce()) {
        self.lines.suspend(print);
    }
}
