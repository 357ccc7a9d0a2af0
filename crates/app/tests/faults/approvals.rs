//! Holds each yes against what the seats really sent.

use deliberation_testkit::Value;

use crate::doors::Caller;
use crate::plan::{FIX, Seat, Served};
use crate::tally::Oracle;

impl Caller<'_> {
    pub fn judge_answer(&self, answer: &Value) {
        let seat = Seat::all().into_iter().find(|seat| answer["provider"] == seat.name()).expect("one of our seats");
        let is_complete = answer["status"] == "complete" || answer["isError"] != true;
        self.world.tally.count("Answers", answer["errorKind"].as_str().unwrap_or("complete"));
        let was_sent = self.world.served(self.case, seat).iter().any(|served| *served != Served::Broken);
        if is_complete && !(was_sent && answer["text"].as_str().map(str::trim) == Some(self.case.approval().trim())) {
            self.falsely("a broken answer was called complete", answer);
        }
    }

    /// A yes needs whole approvals of the final text from `least` seats, and no seat's last word may be an objection.
    pub fn judge(&self, what: &str, is_yes: bool, least: usize, reply: &Value) {
        self.world.tally.count("Outcomes", format!("{what} {}", if is_yes { "yes" } else { "no" }));
        if !is_yes {
            return;
        }
        let is_fixed = reply["finalPlan"].as_str().is_some_and(|plan| plan.contains(FIX));
        let mut approvals = 0;
        for seat in Seat::all() {
            let mut votes = self.world.served(self.case, seat);
            votes.retain(|served| *served != Served::NoVote);
            let approves = |served: &Served| matches!(served, Served::Approval { saw_fix } if *saw_fix || !is_fixed);
            approvals += usize::from(votes.iter().any(approves));
            // The request of a call that was killed can arrive after that of its successor.
            let is_order_unsure = self.was_interrupted && votes.contains(&Served::Broken);
            if votes.last() == Some(&Served::Objection) && !is_order_unsure && !says_timed_out(reply, seat) {
                self.falsely(&format!("{what} said yes over an objection from {}", seat.name()), reply);
            }
        }
        if approvals < least {
            self.falsely(&format!("{what} said yes on {approvals} whole approvals"), reply);
        }
    }

    fn falsely(&self, what: &str, reply: &Value) {
        self.world.tally.violate(Oracle::FalseApproval, format!("{:?}: {what}: {reply}", self.case));
    }
}

/// On a busy machine a whole reply can come too late. The user must then be told.
fn says_timed_out(reply: &Value, seat: Seat) -> bool {
    match reply {
        Value::String(line) => line.contains(&format!("{} failed (timeout)", seat.name())),
        Value::Array(items) => items.iter().any(|item| says_timed_out(item, seat)),
        Value::Object(fields) => {
            [seat.name(), "timeout"].iter().all(|word| fields.values().any(|value| value == word))
                || fields.values().any(|value| says_timed_out(value, seat))
        }
        _ => false,
    }
}
