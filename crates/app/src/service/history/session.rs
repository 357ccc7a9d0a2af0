//! A run in the shape of the Node server's session record.

use deliberation_core::answer::Answer;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::service::show::Shown;
use crate::service::{Error, merged};

/// To the millisecond, as JavaScript writes it.
pub(super) fn iso(at: Timestamp) -> String {
    format!("{at:.3}")
}

impl Shown {
    pub fn session(&self) -> Result<Value, Error> {
        let details = &self.details;
        let annotations = json!({ "annotations": details.annotations });
        if let Some(imported) = details.part("record") {
            return Ok(merged(imported, annotations));
        }
        if self.question.is_none() && details.review.is_none() {
            return Err(self.text_is_gone());
        }
        let arguments: Value = details.part("arguments").unwrap_or_default();
        let record = json!({
            "id": self.run_id,
            "parentId": details.parent_id,
            "schemaVersion": 1,
            "createdAt": iso(self.created_at),
            "tool": if self.tool == "consensus-step" { "consensus" } else { &self.tool },
            "question": self.question,
            "expert": arguments.get("expert").cloned().unwrap_or_else(|| json!(self.expert)),
            "files": arguments["files"].as_array().filter(|files| !files.is_empty()),
            "opinions": self.answers_as(|role| !matches!(role, "blind" | "ruling" | "synthesis" | "critique")).map(opinion).collect::<Value>(),
            "blindVerdict": null,
            "verdict": null,
            "arbiter": null,
            "warnings": details.part::<Value>("warnings").unwrap_or(json!([])),
            "state": self.state,
            "usage": self.totals.usage,
            "cost": self.totals.cost,
        });
        let mut record = merged(merged(record, annotations), self.consensus_fields(&arguments));
        for (key, part) in
            [("review", json!(details.review)), ("debate", json!(self.debate)), ("change", json!(self.change))]
        {
            if !part.is_null() {
                record[key] = part;
            }
        }
        Ok(record)
    }

    pub(super) fn text_is_gone(&self) -> Error {
        Error::Argument(format!(
            "The text of run {} was not kept, or has expired; see `sessions.persist`.",
            self.run_id
        ))
    }

    pub(super) fn answers_as(&self, is_wanted: fn(&str) -> bool) -> impl DoubleEndedIterator<Item = &Answer> {
        let calls = self.results.iter().zip(&self.details.calls);
        calls.filter(move |(_, call)| is_wanted(&call.role)).map(|(answer, _)| answer)
    }

    fn consensus_fields(&self, arguments: &Value) -> Value {
        let judge = self.answers_as(|role| matches!(role, "blind" | "ruling" | "synthesis")).next_back();
        let arbiter = json!({ "mode": judge.map_or("host", |_| "server"), "provider": judge.map(|j| &j.provider) });
        if arguments["synthesize"] == true {
            let cold = self.answers_as(|role| role == "blind").map(|answer| &answer.text).find(|text| !text.is_empty());
            let synthesis = &self.details.synthesis;
            return json!({ "arbiter": arbiter, "blindVerdict": cold, "synthesizeAlways": true, "synthesis": synthesis });
        }
        let Some(report) = &self.consensus else { return json!({}) };
        let opinions = report.opinions.iter().map(|vote| {
            let last = self.answers_as(|role| role == "review").rfind(|answer| answer.provider == vote.source);
            let said = last.map_or_else(|| json!({ "provider": vote.source, "model": vote.model }), opinion);
            merged(said, json!({ "verdict": vote.verdict, "criticalIssues": vote.critical_issues }))
        });
        json!({
            "opinions": opinions.collect::<Value>(),
            "blindVerdict": report.blind_verdict,
            "verdict": report.verdict,
            "arbiter": arbiter,
            "converged": report.converged,
            "confidence": report.confidence,
            "rounds": report.rounds,
            "synthesizeAlways": false,
            "finalPlan": report.final_plan,
            "issues": report.issues,
        })
    }
}

fn opinion(answer: &Answer) -> Value {
    let mut opinion = json!({ "provider": answer.provider, "model": answer.model });
    if !answer.text.is_empty() {
        opinion["text"] = json!(answer.text);
    }
    if let Some(error) = &answer.error {
        opinion = merged(opinion, json!({ "isError": true, "errorKind": error.error_kind }));
    }
    opinion
}
