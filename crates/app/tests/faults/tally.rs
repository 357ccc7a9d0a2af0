//! The run's counts, and the violations that it found.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::time::Instant;

use crate::Options;
use crate::plan::SECRET_MARK;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Oracle {
    FalseApproval,
    Leak,
    Orphan,
    LostWrite,
    /// Also a call that is never answered.
    Panic,
    Memory,
}

impl Oracle {
    pub const ALL: [Self; 6] =
        [Self::FalseApproval, Self::Leak, Self::Orphan, Self::LostWrite, Self::Panic, Self::Memory];
}

pub struct Tally {
    started: Instant,
    counts: Mutex<BTreeMap<&'static str, BTreeMap<String, u64>>>,
    violations: Mutex<Vec<(Oracle, String)>>,
}

impl Tally {
    pub fn new() -> Self {
        Self { started: Instant::now(), counts: Mutex::default(), violations: Mutex::default() }
    }

    pub fn count(&self, group: &'static str, what: impl Into<String>) {
        self.add(group, what, 1);
    }

    pub fn add(&self, group: &'static str, what: impl Into<String>, amount: u64) {
        *self.counts.lock().unwrap().entry(group).or_default().entry(what.into()).or_default() += amount;
    }

    pub fn counted(&self, group: &'static str, what: &str) -> u64 {
        self.counts.lock().unwrap().entry(group).or_default().get(what).copied().unwrap_or_default()
    }

    pub fn violate(&self, oracle: Oracle, what: String) {
        self.violations.lock().unwrap().push((oracle, what));
    }

    pub fn violations(&self, oracle: Oracle) -> Vec<String> {
        self.violations.lock().unwrap().iter().filter(|(by, _)| *by == oracle).map(|(_, what)| what.clone()).collect()
    }

    pub fn look_for_secrets(&self, place: &str, text: &str) {
        self.add("Checked", "bytes searched for secrets", text.len() as u64);
        if let Some(at) = text.find(SECRET_MARK) {
            let around = &text[text.floor_char_boundary(at.saturating_sub(80))..text.ceil_char_boundary(at + 60)];
            self.violate(Oracle::Leak, format!("{place}: {around:?}"));
        }
    }

    /// `place` is a result, or a process's stderr.
    pub fn inspect(&self, place: &str, text: &str) {
        self.look_for_secrets(place, text);
        if ["panicked", "crashed", "overflowed its stack"].iter().any(|sign| text.contains(sign)) {
            self.violate(Oracle::Panic, format!("{place}: {text}"));
        }
    }

    pub fn report(&self, Options { binary, seed, .. }: &Options) -> String {
        let mut report = format!("{}, seed {seed}, {} s\n\n", binary.display(), self.started.elapsed().as_secs());
        for (group, counts) in self.counts.lock().unwrap().iter() {
            let counts: Vec<_> = counts.iter().map(|(what, count)| format!("{what} {count}")).collect();
            writeln!(report, "{group}: {}", counts.join(", ")).unwrap();
        }
        report += "\nViolations\n";
        for oracle in Oracle::ALL {
            let found = self.violations(oracle);
            writeln!(report, "{oracle:?}: {}", found.len()).unwrap();
            found.iter().take(5).for_each(|what| writeln!(report, "    {what:.3000}").unwrap());
        }
        report
    }
}
