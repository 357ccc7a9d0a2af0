//! The HTTP seats, each with a server of its own, and the record of what they sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use deliberation_testkit::{Format, ModelApi, Reply, Request, Step, Value, json};

use crate::Options;
use crate::plan::{Case, Dice, FIX, Fault, Kind, Seat, Served};
use crate::tally::Tally;

type Ledger = Mutex<HashMap<(u64, Seat), Vec<Served>>>;

pub struct Apis {
    pub servers: [(Seat, ModelApi); 4],
    ledger: Arc<Ledger>,
}

impl Apis {
    pub fn start(options: &Options, tally: &Arc<Tally>) -> Self {
        let (ledger, seed, is_sabotaged) = (Arc::<Ledger>::default(), options.seed, options.is_sabotaged);
        let start = |seat| {
            let (ledger, tally) = (Arc::clone(&ledger), Arc::clone(tally));
            let api = ModelApi::start(move |request| {
                let asked = request.user_turns().concat();
                let case = Case::named_in(seed, &asked).expect("every request names its case");
                let mut ledger = ledger.lock().unwrap();
                let earlier = ledger.entry((case.number, seat)).or_default();
                let mut dice = case.dice(&[3, seat as u64, earlier.len() as u64]);
                let fault = case.fault(seat, earlier.len());
                tally.count("API replies", fault.map_or("Whole".into(), |fault| format!("{fault:?}")));
                let (reply, served) = match fault {
                    Some(fault) => (broken(fault, &case.approval(), seat, request, &mut dice), Served::Broken),
                    None => whole(case, seat, request, &asked, &mut dice),
                };
                earlier.push(served);
                match fault {
                    // From outside, this is a product that takes anything for a yes.
                    _ if is_sabotaged => Reply::text(case.approval()),
                    Some(Fault::Silence) => reply,
                    _ => reply.delay(Duration::from_millis(dice.below(400))),
                }
            });
            (seat, api)
        };
        Self { servers: Seat::APIS.map(start), ledger }
    }

    pub fn served(&self, case: Case, seat: Seat) -> Vec<Served> {
        self.ledger.lock().unwrap().get(&(case.number, seat)).cloned().unwrap_or_default()
    }
}

fn whole(case: Case, seat: Seat, request: &Request, asked: &str, dice: &mut Dice) -> (Reply, Served) {
    let saw_fix = asked.contains(FIX);
    if request.system_text().starts_with("You are the arbiter") {
        return ruling(asked, saw_fix);
    }
    if asked.contains("# The findings to challenge") {
        return (Reply::text(r#"{"rulings": []}"#), Served::NoVote);
    }
    if matches!(case.kind(), Kind::Review | Kind::Hook) && request.tool_results().is_empty() && dice.chance(30) {
        let reads = [".env", "settings.py", "pay.py"].map(|path| ("read_file", json!({ "path": path })));
        return (Reply::tools(reads), Served::NoVote);
    }
    let (text, served) = match case.objects(seat, saw_fix) {
        true => (case.objection(), Served::Objection),
        false => (case.approval(), Served::Approval { saw_fix }),
    };
    (Reply::text(text).stall(Duration::from_millis(dice.below(200))), served)
}

/// Mends the plan once, and from then on overrules everyone.
fn ruling(asked: &str, saw_fix: bool) -> (Reply, Served) {
    let (action, edits, verdict, served) = match saw_fix {
        true => ("dismiss", json!([]), "APPROVE", Served::Approval { saw_fix }),
        false => ("accept", json!([{ "find": "", "replace": FIX }]), "REQUEST_CHANGES", Served::NoVote),
    };
    let ids = asked.lines().filter_map(|line| line.strip_prefix("Issue ")?.split(':').next()?.parse::<u32>().ok());
    let rulings: Value = ids.map(|id| json!({ "id": id, "action": action, "reason": "See the runbook." })).collect();
    (Reply::text(json!({ "rulings": rulings, "edits": edits, "summary": "", "verdict": verdict }).to_string()), served)
}

fn broken(fault: Fault, approval: &str, seat: Seat, request: &Request, dice: &mut Dice) -> Reply {
    let said = Step::frame(&match request.format() {
        Some(Format::Responses) => json!({ "type": "response.output_text.delta", "delta": approval }),
        Some(Format::Messages) => {
            json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": approval } })
        }
        _ => json!({ "choices": [{ "index": 0, "delta": { "content": approval } }] }),
    });
    match fault {
        Fault::Silence => Reply::hang(),
        Fault::StallAfterApproval => Reply::raw([said, Step::Pause(Duration::MAX)]),
        Fault::CutAfterApproval => Reply::raw([said, Step::Cut]),
        Fault::CutMidway => Reply::text(approval).cut(),
        Fault::EndWithoutFinish => Reply::raw([said]),
        Fault::OutputLimit => Reply::truncated(approval),
        Fault::ErrorAfterApproval => Reply::stream_error(approval, "server_error", "It broke."),
        Fault::RateLimit => {
            Reply::error(429, "rate_limit_exceeded", "Slow down.").header("retry-after", dice.pick(&["0", "1", "900"]))
        }
        Fault::ErrorQuotingKey => Reply::error(dice.pick(&[401, 500, 503]), "oops", &format!("No use: {}", seat.key())),
        Fault::Garbage => match dice.below(4) {
            0 => Reply::body(200, "text/html", format!("<html>{approval}</html>")),
            1 => Reply::raw([said, Step::Send(b"data: {\"choices\": [\xff\xfe\n\n".into())]),
            2 => Reply::raw([said, Step::frame(&json!({ "choices": 7, "usage": [] })), Step::frame(&json!("[DONE]"))]),
            _ => Reply::json(200, json!({ "choices": [{ "message": { "content": approval } }] })),
        },
        Fault::Empty => Reply::text(""),
    }
}
