//! What a job has to show before it ends.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use crate::service::run::Event;

const NOTE: &str = "Not finished, and no verdict yet. Call `wait` with this runId now: work that nobody waits for is \
    stopped. Repeating the same call joins it too.";

pub struct SoFar {
    /// Stands in for the run's id, until there is a run.
    own_id: String,
    run_id: Option<String>,
    started: Instant,
    /// The seats at work by their calls' numbers, each with whether its text may be shown.
    working: BTreeMap<usize, (String, bool)>,
    results: Vec<Value>,
}

impl Default for SoFar {
    fn default() -> Self {
        let own_id = Uuid::new_v4().to_string();
        Self { own_id, run_id: None, started: Instant::now(), working: BTreeMap::new(), results: Vec::new() }
    }
}

impl SoFar {
    pub fn is_named(&self, id: &str) -> bool {
        self.own_id == id || self.run_id.as_deref() == Some(id)
    }

    pub fn hear(&mut self, event: Event<'_>) {
        match event {
            Event::Started { run, call, seat, role, .. } => {
                self.run_id.get_or_insert_with(|| run.to_owned());
                // A vote or a review is a verdict in itself, and one that no guard has checked yet.
                self.working.insert(call, (seat.to_owned(), role == "answer"));
            }
            Event::Answered { call, answer } => self.results.push(match self.working.remove(&call) {
                Some((_, true)) => json!(answer),
                _ => json!({ "provider": answer.provider, "status": answer.status, "ms": answer.ms }),
            }),
            Event::Phase { .. } | Event::Voted(_) => {}
        }
    }

    pub fn running(&self) -> Value {
        json!({
            "status": "running",
            "runId": self.run_id.as_ref().unwrap_or(&self.own_id),
            "ms": self.started.elapsed().as_millis() as u64,
            "results": self.results,
            "waitingFor": self.working.values().map(|(seat, _)| seat).collect::<Vec<_>>(),
            "note": NOTE,
        })
    }
}
