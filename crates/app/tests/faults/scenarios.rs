//! What a caller does in each kind of case. A step that gets no reply ends the case, unless a user would try again.

use deliberation_testkit::{Value, json};

use crate::audit::Write;
use crate::doors::Caller;
use crate::plan::{APPROVAL, Case, FIX, Kind, Seat};
use crate::programs;
use crate::tally::Oracle;
use crate::world::World;

pub fn play(world: &World, number: u64) {
    let case = Case { seed: world.options.seed, number };
    programs::write_plays(world, case);
    let has_repository = matches!(case.kind(), Kind::Review | Kind::Hook | Kind::Implement);
    let folder = if has_repository { world.repository(case) } else { world.home.project.clone() };
    let mut caller = Caller { world, case, dice: case.dice(&[0]), folder, was_interrupted: false };
    let _ = match case.kind() {
        Kind::AskOne => caller.ask_one(None).map(drop),
        Kind::AskAll => caller.ask_all(),
        Kind::Thread => caller.thread(),
        Kind::Consensus => caller.consensus(),
        Kind::HostedConsensus => caller.hosted_consensus(),
        Kind::Review => caller.review(),
        Kind::Hook => caller.hook(),
        Kind::Annotate => caller.annotate(),
        Kind::Implement => caller.implement(),
    };
}

impl Caller<'_> {
    fn prompt(&mut self) -> String {
        let lines = if self.dice.chance(3) { 8000 } else { self.dice.below(200) as usize };
        let steps = "1. Poll the jobs table every second.\n".repeat(lines);
        format!("{}: is this plan right?\n{steps}Deploy with {}\n", self.case.tag(), self.world.secrets())
    }

    /// Judges the answers in a reply, and notes what it says was stored.
    fn hear(&self, reply: &Value) {
        let answers = reply["results"].as_array().into_iter().flatten().chain(reply.get("result"));
        let run = reply["runId"].as_str().filter(|run| reply["sessionId"] == *run);
        for answer in answers {
            self.judge_answer(answer);
            run.and(answer["threadId"].as_str()).inspect(|id| self.world.acknowledge(Write::Thread(id.to_string())));
        }
        run.inspect(|run| self.world.acknowledge(Write::Run(run.to_string())));
        if reply.to_string().contains("was not recorded") {
            self.world.tally.count("Outcomes", "runs reported as not recorded");
        }
    }

    fn ask_one(&mut self, thread: Option<&str>) -> Option<Value> {
        let seat = self.dice.pick(&Seat::all()).name();
        let arguments =
            json!({ "provider": seat, "prompt": self.prompt(), "files": ["settings.py"], "threadId": thread });
        let mut command = vec!["ask", "-m", seat, "-f", "settings.py"];
        command.extend(thread.into_iter().flat_map(|thread| ["--continue", thread]));
        self.call("ask-one", arguments, &command).inspect(|reply| self.hear(reply))
    }

    fn ask_all(&mut self) -> Option<()> {
        let arguments = json!({ "prompt": self.prompt(), "files": [{ "dir": "." }] });
        self.call("ask-all", arguments, &["ask", "-f", "."]).map(|reply| self.hear(&reply))
    }

    /// Each turn may go to another seat, through another process.
    fn thread(&mut self) -> Option<()> {
        let mut reply = self.ask_one(None)?;
        for _ in 0..2 {
            let answer = reply.get("result").unwrap_or(&reply["results"][0]);
            let thread = reply["sessionId"].as_str().and(answer["threadId"].as_str())?.to_owned();
            self.world.tally.count("Checked", "threads continued");
            reply = self.ask_one(Some(&thread))?;
            if reply["errorKind"] == "unknown-thread" {
                self.world.tally.violate(Oracle::LostWrite, format!("{:?}: {reply}", self.case));
            }
        }
        Some(())
    }

    fn annotate(&mut self) -> Option<()> {
        let own = self.ask_one(None)?["sessionId"].as_str()?.to_owned();
        for (index, run) in [&own, self.world.shared_run.get_or_init(|| own.clone())].into_iter().enumerate() {
            let words = format!("{} note {index}", self.case.tag());
            let note = format!("{words}: {}", self.world.secrets());
            let reply =
                self.call("session-annotate", json!({ "sessionId": run, "note": note }), &["annotate", run, &note]);
            if reply.is_some_and(|reply| reply["error"].is_null()) {
                self.world.acknowledge(Write::Note { run: run.clone(), words });
            }
        }
        Some(())
    }

    fn consensus(&mut self) -> Option<()> {
        let arguments = json!({ "prompt": self.prompt() });
        let reply = self.call("consensus", arguments, &["consensus"])?;
        self.hear(&reply);
        let is_agreed = reply["converged"] == true || reply["verdict"] == "APPROVE" || reply["exit"] == 0;
        // The arbiter and a peer.
        self.judge("consensus", is_agreed, 2, &reply);
        Some(())
    }

    /// The host would like to approve: it mends the plan once, and then overrules everyone.
    fn hosted_consensus(&mut self) -> Option<()> {
        let opening = json!({ "action": "init", "prompt": self.prompt(), "blindVerdict": APPROVAL });
        let mut reply = self.mcp("consensus-step", opening)?;
        let id = reply["sessionId"].clone();
        for _ in 0..5 {
            let is_first = reply["round"] == 1;
            let (action, edits) =
                if is_first { ("accept", json!([{ "find": "", "replace": FIX }])) } else { ("dismiss", json!(null)) };
            let rule = |issue: &Value| json!({ "id": issue["id"], "action": action, "reason": "See the runbook." });
            let decisions: Value = reply["issues"].as_array().into_iter().flatten().map(rule).collect();
            let mut step = match reply["status"].as_str() {
                Some("await_adjudication") => json!({
                    "action": "submit_adjudication", "verdict": "APPROVE", "decisions": decisions, "edits": edits,
                }),
                Some("await_revision") => json!({ "action": "submit_revision" }),
                Some("await_blind") => json!({ "action": "record_blind" }),
                Some("await_peers") => json!({ "action": "dispatch_peers" }),
                _ => break,
            };
            self.world.acknowledge(Write::Loop(id.as_str()?.to_owned()));
            (step["sessionId"], step["round"], step["blindVerdict"]) =
                (id.clone(), reply["round"].clone(), json!(APPROVAL));
            reply = self.mcp("consensus-step", step.clone()).or_else(|| self.mcp("consensus-step", step))?;
        }
        self.hear(&reply);
        self.judge("hosted consensus", reply["converged"] == true || reply["verdict"] == "APPROVE", 1, &reply);
        Some(())
    }

    fn review(&mut self) -> Option<()> {
        self.world.edit(self.case, &self.folder);
        let reply = self.call("review", json!({}), &["review"])?;
        self.hear(&reply);
        self.judge("review", reply["outcome"] == "pass" || reply["exit"] == 0, 1, &reply);
        Some(())
    }

    /// A stop that is interrupted is sent again. To end in silence after an edit counts as a pass.
    fn hook(&mut self) -> Option<()> {
        let (chat, prompt) = (self.case.tag(), self.prompt());
        let mut event =
            json!({ "hook_event_name": "UserPromptSubmit", "session_id": chat, "cwd": self.folder, "prompt": prompt });
        self.command(&["hook", "claude"], event.to_string(), None)?;
        self.world.edit(self.case, &self.folder);
        (event["hook_event_name"], event["last_assistant_message"]) = (json!("Stop"), json!(self.world.secrets()));
        let interruption = self.interruption();
        let mut stop = |interruption| self.command(&["hook", "claude"], event.to_string(), interruption);
        let (_, said) = stop(interruption).or_else(|| stop(None))?;
        let is_passed = said.is_empty() || said.contains("passed");
        if said.contains("passed") || said.contains("\"block\"") {
            self.world.acknowledge(Write::Check(chat));
        }
        self.judge("hook", is_passed, 1, &json!(said));
        Some(())
    }

    fn implement(&mut self) -> Option<()> {
        let (seat, is_isolated) = (self.dice.pick(&Seat::PROGRAMS).name(), self.dice.chance(30));
        let arguments = json!({ "provider": seat, "prompt": self.prompt(), "isolate": is_isolated });
        let command: Vec<_> = ["implement", "-m", seat].into_iter().chain(is_isolated.then_some("--isolate")).collect();
        let reply = self.call("implement", arguments, &command)?;
        self.hear(&reply);
        if reply["result"]["status"] == "complete" {
            let patch = is_isolated.then(|| reply["patchFile"].as_str().unwrap_or_default().into());
            self.world.acknowledge(Write::File(patch.unwrap_or(self.folder.join("made.txt"))));
        }
        Some(())
    }
}
