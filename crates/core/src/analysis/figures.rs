//! The record without its text, which is all that an analysis needs.

use std::collections::HashMap;

use crate::answer::TotalCost;
use crate::outcome::Cost;

#[derive(Debug, Clone, Default)]
pub struct History {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// Calls known only from the Node server's debug log, each with its tool.
    pub logged: Vec<(String, Call)>,
}

#[derive(Debug, Clone, Default)]
pub struct Run {
    pub tool: String,
    pub verdict: Option<String>,
    pub calls: Vec<Call>,
    /// Each peer's last vote.
    pub votes: HashMap<String, Option<String>>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub seat: String,
    /// Empty where the record does not name it.
    pub model: String,
    pub role: String,
    pub round: u32,
    pub effort: Option<String>,
    pub ending: Ending,
    /// Milliseconds since the Unix epoch.
    pub started_at: i64,
    pub ms: u64,
    pub tokens: Option<u64>,
    pub cost: Option<Cost>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Answered,
    Failed,
    /// It says nothing of the seat's speed or health: never sent, stopped by us, or imported without its figures.
    Unmeasured,
}

/// One problem, however many seats raised it.
#[derive(Debug, Clone)]
pub struct Finding {
    pub seats: Vec<String>,
    pub ruling: Ruling,
    pub is_users_ruling: bool,
}

/// Where seats' reports of one problem were ruled on separately, the first of these wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    Upheld,
    Refuted,
    Dismissed,
    Unconfirmed,
}

impl History {
    /// The calls that were measured, each with its tool.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &Call)> {
        self.all_calls().filter(|(_, call)| call.ending != Ending::Unmeasured)
    }

    pub fn all_calls(&self) -> impl Iterator<Item = (&str, &Call)> {
        let in_runs = self.runs.iter().flat_map(|run| run.calls.iter().map(|call| (run.tool.as_str(), call)));
        self.logged.iter().map(|(tool, call)| (tool.as_str(), call)).chain(in_runs)
    }

    /// The Node server's loop records name no model. Each gets the one that its seat ran nearest in time.
    pub(super) fn name_models(&mut self) {
        if self.all_calls().all(|(_, call)| !call.model.is_empty()) {
            return;
        }
        let mut known: HashMap<String, Vec<(i64, String)>> = HashMap::new();
        for (_, call) in self.all_calls().filter(|(_, call)| !call.model.is_empty()) {
            known.entry(call.seat.clone()).or_default().push((call.started_at, call.model.clone()));
        }
        known.values_mut().for_each(|models| models.sort_unstable());
        for call in self.runs.iter_mut().flat_map(|run| &mut run.calls).filter(|call| call.model.is_empty()) {
            let Some(models) = known.get(&call.seat) else { continue };
            let after = models.partition_point(|(at, _)| *at < call.started_at);
            let neighbours = models[after.saturating_sub(1)..].iter().take(2);
            let nearest = neighbours.min_by_key(|(at, _)| at.abs_diff(call.started_at));
            call.model = nearest.map(|(_, model)| model.clone()).unwrap_or_default();
        }
    }
}

impl Call {
    /// The arbiter's calls stay whichever peers are on the panel.
    pub(super) fn is_arbiters(&self) -> bool {
        matches!(self.role.as_str(), "blind" | "ruling" | "synthesis")
    }
}

pub(super) fn total_cost<'a>(calls: impl IntoIterator<Item = &'a Call>) -> TotalCost {
    let mut total = TotalCost::default();
    calls.into_iter().for_each(|call| total.add(call.cost));
    total
}
