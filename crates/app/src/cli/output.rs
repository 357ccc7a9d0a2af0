//! The only writer of the command line's stdout and stderr.

use std::io::Write;

use serde::Serialize;

use crate::render::{self, BAD, Page, inert, paint};
use crate::service::Error;
use crate::service::dry_run::DryRun;

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub json: bool,
    pub page: Page,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, page: Page::stdout() }
    }

    pub fn result<T: Serialize>(self, result: &T, as_text: impl FnOnce(&T) -> String) {
        print(&if self.json { to_json(result) } else { as_text(result) });
    }

    /// JSON results carry their own.
    pub fn warnings(self, warnings: &[String]) {
        if !self.json {
            note(&render::warnings(warnings));
        }
    }

    pub fn dry_run(self, dry_run: &DryRun) {
        self.warnings(&dry_run.warnings);
        self.result(dry_run, render::seats::dry_run);
    }

    pub fn error(self, error: &Error) {
        if self.json {
            print(&to_json(&error.envelope()));
        }
        note(&format!("{} {}\n", paint(BAD, "error:"), inert(&error.to_string())));
    }
}

/// A closed pipe means that the reader has seen enough.
pub fn print(text: &str) {
    let _ = anstream::stdout().lock().write_all(text.as_bytes());
}

pub fn note(text: &str) {
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// JSON leaves some control characters unescaped, and a terminal obeys them there too.
pub fn to_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut escaped = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if render::is_active(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    escaped + "\n"
}
