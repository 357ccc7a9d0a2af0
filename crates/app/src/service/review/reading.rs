//! Reviewers' reading of the repository.

use std::sync::Arc;

use deliberation_core::answer::Answer;
use deliberation_core::repository::Repository;
use deliberation_core::review::skip::Why;
use serde::Serialize;

use super::engine::Assignment;
use crate::service::Service;
use crate::workspace::explore::{Explorer, Reviewed};
use crate::workspace::git::library::{Library, Version};
use crate::workspace::git::scope::After;

#[derive(Debug, Serialize)]
pub struct Reading {
    pub seat: String,
    pub opened: Vec<String>,
    pub notes: Vec<String>,
}

impl Reading {
    /// Over all of each seat's calls.
    pub(super) fn by_seat<'a>(answers: impl Iterator<Item = &'a Answer>) -> Vec<Self> {
        let mut readings: Vec<Self> = Vec::new();
        for Answer { provider, trail, .. } in answers.filter(|answer| answer.trail != Default::default()) {
            let place = readings.iter().position(|reading| reading.seat == *provider).unwrap_or(readings.len());
            if place == readings.len() {
                readings.push(Self { seat: provider.clone(), opened: Vec::new(), notes: Vec::new() });
            }
            let Self { opened, notes, .. } = &mut readings[place];
            for (known, more) in [(opened, &trail.opened), (notes, &trail.notes)] {
                let new: Vec<String> = more.iter().filter(|line| !known.contains(line)).cloned().collect();
                known.extend(new);
            }
        }
        readings
    }

    pub fn remarks(readings: &[Self]) -> Vec<String> {
        let noted = readings.iter().filter(|reading| !reading.notes.is_empty());
        noted.map(|reading| format!("{}: {}.", reading.seat, reading.notes.join("; "))).collect()
    }
}

impl Service {
    /// They show the files as the change leaves them, which is what quotations are checked against.
    pub(super) fn reviewers_tools(&self, assignment: &Assignment, library: &Library) -> Arc<dyn Repository> {
        let Assignment { workspace, config, after, subject, .. } = assignment;
        let change = subject.recheck.as_ref().map_or(&subject.files, |recheck| &recheck.turn).clone();
        let is_closed = |why: &Why| matches!(why, Why::Ignored | Why::Secret);
        let mut withheld: Vec<String> =
            subject.skipped.iter().filter(|one| is_closed(&one.why)).map(|one| one.file.clone()).collect();
        if let After::Snapshot(snapshot) = after {
            let closed = snapshot
                .versions()
                .filter(|(_, version)| matches!(version, Some(Version::Opaque(why, _)) if is_closed(why)));
            withheld.extend(closed.map(|(path, _)| path.clone()));
        }
        let explorer = Explorer::new(&self.environment, workspace, &library.redactor, config.explore_caps);
        Arc::new(explorer.of_review(Reviewed { after: after.clone(), texts: library.texts.clone(), change, withheld }))
    }
}
