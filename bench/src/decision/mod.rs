//! Time to a decision: whole consensus loops against simulated models.
#![allow(clippy::print_stdout, reason = "the table is this program's result")]

mod models;

use std::sync::Arc;

use deliberation_testkit::{Handshake, McpClient, ModelApi, Request, Value, json};

use self::models::{ARBITER, CHARACTERS_A_SECOND, PEERS, REVIEW, SPEED_UP, Scenario, TIMEOUT_SECONDS};
use crate::subject::{Subject, timed};
use crate::table::median;

const HOST_TURN_SECONDS: f64 = 6.0;

#[derive(Clone, Copy)]
enum Target {
    None,
    /// Within 5% of the slowest seat's one reply.
    OneReply,
    TwiceThePeer,
    ThreeToolCalls,
}

const ONE_FIX: Scenario = Scenario { name: "One fix", fixes: 1, objector: "quick", hangs: None };

const ROWS: [(Scenario, Target); 9] = [
    (Scenario { name: "Clean plan", fixes: 0, ..ONE_FIX }, Target::OneReply),
    (ONE_FIX, Target::TwiceThePeer),
    (Scenario { name: "Two fixes", fixes: 2, ..ONE_FIX }, Target::TwiceThePeer),
    (Scenario { name: "One fix, slowest seat hangs", hangs: Some("slow"), ..ONE_FIX }, Target::TwiceThePeer),
    (Scenario { name: "Host as arbiter, one fix", ..ONE_FIX }, Target::ThreeToolCalls),
    (Scenario { name: "One fix, slowest objects", objector: "slow", ..ONE_FIX }, Target::None),
    (Scenario { name: "Two fixes, slowest objects", fixes: 2, objector: "slow", hangs: None }, Target::None),
    (
        Scenario { name: "One fix, slowest objects, another hangs", fixes: 1, objector: "slow", hangs: Some("middle") },
        Target::None,
    ),
    (Scenario { name: "Host as arbiter, one fix, slowest objects", objector: "slow", ..ONE_FIX }, Target::None),
];

struct Sample {
    seconds: f64,
    tool_calls: usize,
    model_calls: usize,
    sent: usize,
    /// Of `sent`, what repeats the start of an earlier request to the same seat.
    repeated: usize,
    generated: usize,
}

pub fn measure_and_print(ours: &Subject, peer: Option<&Subject>, wanted: &str, samples: usize) {
    let rows: Vec<_> =
        ROWS.iter().filter(|(row, _)| format!("decision {}", row.name.to_lowercase()).contains(wanted)).collect();
    if rows.is_empty() {
        return;
    }
    println!("\nTime to a decision, in simulated seconds (medians of {samples})\n");
    println!("| Scenario | Side | Time | Tool calls | Model calls | Sent | Repeated prefix | Generated | Result |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|---|");
    for (scenario, target) in rows {
        let pairs = (0..samples).map(|_| (run(ours, *scenario, true), peer.map(|peer| run(peer, *scenario, false))));
        let (our_samples, peer_samples): (Vec<_>, Vec<_>) = pairs.unzip();
        let (ours, peer) = (typical(our_samples), peer_samples.into_iter().collect::<Option<_>>().map(typical));
        let verdict = |is_met: bool| if is_met { "met" } else { "MISSED" };
        let ratio = peer.as_ref().map(|peer| peer.seconds / ours.seconds);
        let mut result = Vec::from_iter(ratio.map(|ratio| format!("{ratio:.2}x")));
        result.extend(match target {
            Target::None => None,
            Target::OneReply => {
                let over = ours.seconds / (PEERS[2].1 + REVIEW as f64 / CHARACTERS_A_SECOND) * 100.0 - 100.0;
                Some(format!("{over:.1}% over one reply, at most 5%: {}", verdict(over <= 5.0)))
            }
            Target::TwiceThePeer => Some(format!("at least 2x: {}", ratio.map_or("no peer", |r| verdict(r >= 2.0)))),
            Target::ThreeToolCalls => Some(format!("at most 3 tool calls: {}", verdict(ours.tool_calls <= 3))),
        });
        println!("| {} | ours | {} | {} |", scenario.name, ours.cells(), result.join("; "));
        peer.inspect(|peer| println!("| | peer | {} | |", peer.cells()));
    }
}

impl Sample {
    fn cells(&self) -> String {
        let Self { seconds, tool_calls, model_calls, sent, repeated, generated } = self;
        format!("{seconds:.1} s | {tool_calls} | {model_calls} | {sent} | {}% | {generated}", repeated * 100 / sent)
    }
}

/// The counts are the same in every sample.
fn typical(mut samples: Vec<Sample>) -> Sample {
    let seconds = median(samples.iter().map(|sample| sample.seconds).collect());
    Sample { seconds, ..samples.swap_remove(0) }
}

fn run(subject: &Subject, scenario: Scenario, has_shortcuts: bool) -> Sample {
    let api = ModelApi::start(move |request| scenario.reply(request));
    let home = subject.home().env("OPENROUTER_API_KEY", "benchmark-key");
    let record = |(id, _): &(&str, f64)| {
        let record = json!({ "provider": "openrouter", "model": format!("{id}/model"), "consensus": *id != ARBITER.0 });
        ((*id).to_owned(), record)
    };
    let (off, timeout) =
        (json!({ "enabled": false }), json!({ "timeout": (TIMEOUT_SECONDS * 1000.0 / SPEED_UP) as u32 }));
    home.config(json!({
        "version": 1,
        "providers": { "defaults": timeout, "codex": off, "gemini": off, "grok": off, "openrouter": { "apiBase": api.base() } },
        "models": PEERS.iter().chain([&ARBITER]).map(record).collect::<Value>(),
        "consensus": { "arbiter": { "model": ARBITER.0 } },
    }));
    let mut host = Host { client: McpClient::spawn(&mut subject.command(&home)), calls: 0, written: 0 };
    host.client.handshake(Handshake::Initialize, "benchmark");
    // At this speed-up, a server's one-time costs would count a hundredfold.
    host.client.call("ask-one", json!({ "provider": "openrouter:quick", "prompt": "Warm up." }));

    let is_hosted = scenario.name.starts_with("Host");
    let (ms, result) = timed(|| match (is_hosted, has_shortcuts) {
        (false, _) => host.client.call("consensus", json!({ "prompt": models::plan(0) })).json,
        (true, true) => host.with_shortcuts(),
        (true, false) => host.by_single_steps(),
    });
    assert_eq!(result["converged"], true, "{}: {result:#}", scenario.name);

    let requests = &api.requests()[1..];
    let texts: Vec<String> = requests.iter().map(conversation).collect();
    let repeated = |(index, text): (usize, &String)| {
        let earlier =
            requests.iter().zip(&texts).take(index).filter(|(other, _)| other.model() == requests[index].model());
        earlier.map(|(_, other)| other.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count()).max().unwrap_or(0)
    };
    let generated: usize = requests.iter().filter_map(|request| scenario.answer(request)).map(|text| text.len()).sum();
    Sample {
        seconds: ms / 1000.0 * SPEED_UP
            + host.calls as f64 * HOST_TURN_SECONDS
            + host.written as f64 / CHARACTERS_A_SECOND,
        tool_calls: host.calls.max(1),
        model_calls: requests.len(),
        sent: texts.iter().map(String::len).sum(),
        repeated: texts.iter().enumerate().map(repeated).sum(),
        generated: generated + host.written,
    }
}

fn conversation(request: &Arc<Request>) -> String {
    request.body["messages"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|message| message["content"].as_str())
        .collect()
}

/// A host that arbitrates one fix. Its turns are not waited out, but counted and added.
struct Host {
    client: McpClient,
    calls: usize,
    written: usize,
}

impl Host {
    fn step(&mut self, action: &str, id: &Value, mut arguments: Value) -> Value {
        (arguments["action"], arguments["sessionId"]) = (json!(action), id.clone());
        self.calls += 1;
        self.written += arguments.to_string().len();
        self.client.call("consensus-step", arguments).json
    }

    fn with_shortcuts(&mut self) -> Value {
        let blind = models::review(false, false);
        let id =
            self.step("init", &Value::Null, json!({ "prompt": models::plan(0), "blindVerdict": blind }))["sessionId"]
                .take();
        let decisions = json!([{ "id": 1, "action": "accept" }]);
        let ruling = json!({ "verdict": "REQUEST_CHANGES", "decisions": decisions, "edits": [models::edit(1)], "blindVerdict": blind });
        self.step("submit_adjudication", &id, ruling)
    }

    fn by_single_steps(&mut self) -> Value {
        let id = &self.step("init", &Value::Null, json!({ "prompt": models::plan(0) }))["sessionId"].take();
        let round = |host: &mut Self, ruling: Value| {
            host.step("record_blind", id, json!({ "blindVerdict": models::review(false, false) }));
            host.step("dispatch_peers", id, json!({}));
            host.step("submit_adjudication", id, ruling)
        };
        let decision = json!({ "source": "a peer", "category": "ops", "description": "A step has no way back.", "action": "accept" });
        round(self, json!({ "verdict": "REQUEST_CHANGES", "decisions": [decision] }));
        self.step("submit_revision", id, json!({ "revisedPlan": models::plan(1) }));
        round(self, json!({ "verdict": "APPROVE", "decisions": [] }))
    }
}
