//! Simulated models: a reply takes its seat's thinking time plus its length, and comes in the form asked for.

use std::time::Duration;

use deliberation_testkit::{Reply, Request, json};

/// Simulated seconds to a real one.
pub const SPEED_UP: f64 = 100.0;
pub const CHARACTERS_A_SECOND: f64 = 240.0;
pub const TIMEOUT_SECONDS: f64 = 180.0;
/// Each seat and its thinking time in seconds.
pub const PEERS: [(&str, f64); 3] = [("quick", 10.0), ("middle", 15.0), ("slow", 30.0)];
pub const ARBITER: (&str, f64) = ("judge", 15.0);
pub const REVIEW: usize = 2000;
const PLAN: usize = 12_000;
const RULING: usize = 600;
const FIX: usize = 400;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub fixes: usize,
    pub objector: &'static str,
    pub hangs: Option<&'static str>,
}

impl Scenario {
    /// `None` for a seat that hangs.
    pub fn answer(&self, request: &Request) -> Option<String> {
        let (seat, asked) = (seat_of(request), request.user_turns().concat());
        let fixed = (1..=self.fixes).take_while(|number| asked.contains(&fix(*number))).count();
        let is_structured = request.body["response_format"].is_object();
        Some(if self.hangs == Some(seat) {
            return None;
        } else if asked.contains("\"rulings\"") {
            let last_issue =
                asked.rsplit_once("\nIssue ").and_then(|(_, rest)| rest.split(':').next()?.parse::<u32>().ok());
            let ruling = |reason: &str, edits| {
                let rulings = json!([{ "id": last_issue, "reason": reason, "action": "accept" }]);
                json!({ "rulings": rulings, "edits": edits, "summary": "", "verdict": "REQUEST_CHANGES" }).to_string()
            };
            ruling(&filler(RULING - ruling("", json!([])).len()), json!([edit(fixed + 1)]))
        } else if asked.starts_with("ADJUDICATE") {
            let verdict = format!("\n**Verdict**: {}", if fixed < self.fixes { "REQUEST_CHANGES" } else { "APPROVE" });
            filler(RULING - verdict.len()) + &verdict
        } else if asked.starts_with("REVISE") {
            plan(fixed + 1)
        } else {
            review(seat == self.objector && fixed < self.fixes, is_structured)
        })
    }

    pub fn reply(&self, request: &Request) -> Reply {
        let Some(text) = self.answer(request) else { return Reply::hang() };
        let seat = seat_of(request);
        let thinking = PEERS.iter().chain([&ARBITER]).find(|(name, _)| *name == seat).expect("a seat of ours").1;
        let seconds = thinking + text.len() as f64 / CHARACTERS_A_SECOND;
        Reply::text(text).delay(Duration::from_secs_f64(seconds / SPEED_UP))
    }
}

pub fn seat_of(request: &Request) -> &str {
    request.model().split('/').next().unwrap_or_default()
}

pub fn review(objects: bool, is_structured: bool) -> String {
    let verdict = if objects { "REQUEST_CHANGES" } else { "APPROVE" };
    let issue = objects.then_some("A step has no way back.");
    let written = |summary: &str| match is_structured {
        true => {
            let issues = Vec::from_iter(issue.map(|issue| json!({ "category": "ops", "description": issue })));
            json!({ "summary": summary, "issues": issues, "verdict": verdict }).to_string()
        }
        false => {
            format!("{summary}\n{}VERDICT: {verdict}", issue.map(|i| format!("- [ops] {i}\n")).unwrap_or_default())
        }
    };
    written(&filler(REVIEW - written("").len()))
}

/// The plan after this many fixes.
pub fn plan(fixes: usize) -> String {
    let step = |number| if number <= fixes { fix(number) } else { flaw(number) };
    (1..=PLAN / FIX).map(|number| step(number) + "\n").collect()
}

/// It quotes all that it replaces, which is the costliest way to write an edit.
pub fn edit(number: usize) -> deliberation_testkit::Value {
    json!({ "find": flaw(number), "replace": fix(number) })
}

fn flaw(number: usize) -> String {
    padded(&format!("Step {number}: change the table in place. "))
}

fn fix(number: usize) -> String {
    padded(&format!("Step {number}: change a copy, and keep the original. "))
}

fn padded(start: &str) -> String {
    start.to_owned() + &filler(FIX - 1 - start.len())
}

fn filler(length: usize) -> String {
    "The steps follow from the goal and each names its check. ".chars().cycle().take(length - 1).chain(['.']).collect()
}
