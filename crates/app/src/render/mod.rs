//! Results as text for people. Whatever a model, a provider or a file name says passes through `inert` first.

pub mod analysis;
pub mod answers;
pub mod change;
pub mod consensus;
pub mod council;
pub mod grid;
pub mod grok_files;
pub mod history;
pub mod html;
pub mod live;
mod markdown;
pub mod models;
pub mod review;
pub mod seats;
pub mod setup;
mod table;

use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};
pub use deliberation_core::council::messages::counted;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Where results go. Styles are always written, and stripped on the way out where they are not wanted.
#[derive(Debug, Clone, Copy)]
pub enum Page {
    Terminal {
        width: usize,
    },
    /// A pipe or a file, which gets Markdown as the model wrote it.
    Plain,
}

impl Page {
    pub fn stdout() -> Self {
        let stdout = std::io::stdout();
        let width = terminal_size::terminal_size_of(&stdout).map_or(80, |(width, _)| usize::from(width.0));
        if stdout.is_terminal() { Self::Terminal { width: width.clamp(30, 120) } } else { Self::Plain }
    }

    /// Marks every line, so that the text cannot pass for ours or for another seat's.
    pub fn quote(self, markdown: &str) -> String {
        let (mark, body) = match self {
            Self::Terminal { width } => (paint(DIM, "│"), markdown::render(markdown, width - 2)),
            Self::Plain => (">".to_owned(), inert(markdown)),
        };
        let line = |line: &str| if line.is_empty() { format!("{mark}\n") } else { format!("{mark} {line}\n") };
        body.trim_end().lines().map(line).collect()
    }
}

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Text that can neither move the cursor, restyle the terminal nor reorder what is around it.
pub fn inert(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_active, "\u{fffd}")
}

pub fn inert_line(text: &str) -> String {
    inert(text).replace(['\n', '\t'], " ")
}

pub fn is_active(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn seconds(ms: u64) -> String {
    format!("{:.1} s", ms as f64 / 1000.0)
}

pub fn short_id(run_id: &str) -> &str {
    &run_id[..run_id.floor_char_boundary(8)]
}

pub fn warnings(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("{} {}\n", paint(CAUTION, "warning:"), inert_line(warning))).collect()
}
