//! The parts of a recorded run beyond its answers.

use std::collections::{BTreeMap, HashMap};

use deliberation_core::review::Finding;
use deliberation_store::{Annotations, CallRecord};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    pub parent_id: Option<String>,
    pub annotations: Vec<Value>,
    /// Whether the user upheld a finding, by its id.
    pub judgements: BTreeMap<String, bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synthesis: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Value>,
    /// One for each of the run's results, in their order.
    pub calls: Vec<Step>,
    /// About the store, not the run.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub texts: HashMap<String, String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub role: String,
    pub round: u32,
    pub started_at: Timestamp,
}

impl Details {
    pub(in crate::service) fn new(
        Annotations { parent, notes, judgements }: Annotations,
        calls: &[CallRecord],
        texts: HashMap<String, String>,
        warnings: Vec<String>,
    ) -> Self {
        let step = |call: &CallRecord| Step { role: call.role.clone(), round: call.round, started_at: call.started_at };
        Self {
            parent_id: parent,
            annotations: notes,
            judgements,
            synthesis: texts.get("synthesis").cloned(),
            review: texts.get("review").and_then(|review| review.parse().ok()),
            calls: calls.iter().map(step).collect(),
            warnings,
            texts,
        }
    }

    /// A part that was stored as JSON, if it is still kept.
    pub fn part<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.texts.get(name)?).ok()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.review.as_ref().and_then(|review| Vec::deserialize(&review["findings"]).ok()).unwrap_or_default()
    }

    /// Each note's time and text.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.annotations.iter().filter_map(|note| Some((note["at"].as_str()?, note["note"].as_str()?)))
    }
}
