//! Consensus, synthesis and debate, through the real binary.

#![allow(clippy::unwrap_used)]

mod command_line;
mod debate;
mod guards;
mod hosted;
mod rounds;
#[path = "../support/mod.rs"]
mod support;
mod synthesis;

use std::sync::Arc;

use deliberation_testkit::{Reply, Request};
use support::*;

const PLAN: &str = "# Queue\n\n1. Add a jobs table.\n2. Poll it every second.\n3. Ship it on a weekday.\n";
const FIX: &str = "Roll back by dropping the table.";
const APPROVE: &str = "It holds.\nVERDICT: APPROVE";
const OBJECT: &str = "Needs work.\n- [ops] No rollback step.\nVERDICT: REQUEST_CHANGES";

/// What a scripted model is being asked.
struct Turn<'a> {
    request: &'a Request,
    /// The seat's id. A ruling has `ruling` instead, and the arbiter's blind review `judge`.
    who: &'a str,
    /// How many messages the conversation has had, this one included.
    nth: usize,
}

impl<'a> Turn<'a> {
    fn of(request: &'a Request) -> Self {
        let is_ruling = request.system_text().starts_with("You are the arbiter");
        let who = if is_ruling { "ruling" } else { request.model().split('/').next().unwrap() };
        Self { request, who, nth: request.user_turns().len() }
    }

    fn sees(&self, text: &str) -> bool {
        self.request.user_turns().concat().contains(text)
    }

    /// Rules alike on every issue shown so far, and fixes the plan if it accepts them.
    fn rule(&self, action: &str) -> Reply {
        let shown = self.request.user_turns().concat();
        let ids = shown.lines().filter_map(|line| line.strip_prefix("Issue ")?.split(':').next()?.parse::<u32>().ok());
        let rulings: Vec<_> =
            ids.map(|id| json!({ "id": id, "action": action, "reason": "Because of the runbook." })).collect();
        let (edits, verdict) = match action {
            "accept" => {
                (json!([{ "find": "every second.", "replace": format!("every second. {FIX}") }]), "REQUEST_CHANGES")
            }
            _ => (json!([]), "APPROVE"),
        };
        Reply::text(json!({ "rulings": rulings, "edits": edits, "summary": "", "verdict": verdict }).to_string())
    }
}

/// Three peers of three families, `a`, `b` and `c`, and the arbiter `judge`. Whoever the script passes over approves.
struct Chamber {
    api: ModelApi,
    home: Home,
}

impl Chamber {
    fn new(script: impl Fn(&Turn) -> Option<Reply> + Send + Sync + 'static) -> Self {
        Self::of(&[("a", "a/model"), ("b", "b/model"), ("c", "c/model")], script)
    }

    fn of(peers: &[(&str, &str)], script: impl Fn(&Turn) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let api = ModelApi::start(move |request| script(&Turn::of(request)).unwrap_or_else(|| Reply::text(APPROVE)));
        let record = |model: &str, votes: bool| {
            let mut record = api.model("openrouter", model);
            (record["consensus"], record["askAll"]) = (json!(votes), json!(votes));
            record
        };
        let home = empty_home();
        let peers = peers.iter().map(|(id, model)| (*id, record(model, true)));
        home.config_models(peers.chain([("judge", record("judge/model", false))]).collect());
        let chamber = Self { api, home };
        chamber.set(json!({}));
        chamber
    }

    /// Seat `a` objects until the plan has the fix, and the arbiter accepts.
    fn needing_one_fix() -> Self {
        Self::new(|turn| match turn.who {
            "a" if !turn.sees(FIX) => Some(Reply::text(OBJECT)),
            "ruling" => Some(turn.rule("accept")),
            _ => None,
        })
    }

    fn set(&self, mut consensus: Value) {
        consensus.as_object_mut().unwrap().entry("arbiter").or_insert(json!({ "model": "judge" }));
        configure(&self.home, "consensus", consensus);
    }

    fn set_timeout(&self, id: &str, ms: u32) {
        let mut config: Value = serde_json::from_slice(&std::fs::read(self.home.config_file()).unwrap()).unwrap();
        config["models"][id]["timeout"] = json!(ms);
        self.home.config(config);
    }

    fn argue(&self) -> Value {
        self.home.mcp().call("consensus", prompt(PLAN)).json
    }

    fn asked(&self, who: &str) -> Vec<Arc<Request>> {
        self.api.requests().into_iter().filter(|request| Turn::of(request).who == who).collect()
    }
}

fn text(reply: &str) -> Option<Reply> {
    Some(Reply::text(reply))
}

fn unavailable() -> Option<Reply> {
    Some(Reply::error(503, "overloaded", "Try later").header("Retry-After", "0"))
}

/// Asserts the named fields, and no others.
#[track_caller]
fn assert_fields(actual: &Value, expected: Value) {
    let picked: Value = expected.as_object().unwrap().keys().map(|key| (key.clone(), actual[key].clone())).collect();
    assert_eq!(picked, expected, "in {actual:#}");
}
