//! What the program itself costs, with models that take no time or a fixed one.

use std::process::Command;
use std::time::Duration;

use deliberation_testkit::stand_in::StandIn;
use deliberation_testkit::{Home, json, run};

use crate::subject::{
    ANSWER, SEATS, Stage, Subject, ask_all, assert_answered, memory, milliseconds, source_code, timed,
};
use crate::table::{Probe, Row, Table, Target, median};

/// Short measures are repeated within a sample.
const REPEATS: usize = 21;

pub fn table<'a>(ours: &'a Subject, peer: Option<&'a Subject>, cli_peer: Option<&'a Subject>) -> Table<'a> {
    let row = |name: &str, unit, times_less, measure: fn(&Subject) -> f64| {
        let probe = |subject: &'a Subject| Box::new(move || measure(subject)) as Probe<'a>;
        Row {
            name: name.to_owned(),
            unit,
            first: probe(ours),
            second: peer.map(probe),
            target: Target::AtLeast(times_less),
        }
    };
    let rows = vec![
        row("Start to `tools/list` answered", "ms", 10.0, start),
        row("Idle memory", "MB", 4.0, idle_memory),
        row("`tools/list` size", "KB", 2.0, |subject| tool_list_size(subject, SEATS)),
        row("`tools/list` size, 400 models", "KB", 2.0, |subject| tool_list_size(subject, 400)),
        row("First `ask-all`, 3 instant seats", "ms", 3.0, first_ask),
        row("First `ask-all` ever, in an empty home", "ms", 3.0, |subject| ask_once(&instant(subject))),
        row("Later `ask-all`", "ms", 1.0, later_ask),
        row("16 calls of 100 ms in one write", "ms", 4.0, burst),
        row("Peak memory, 4 MB prompt to 3 seats", "MB", 3.0, peak_memory),
        Row {
            name: "`ask` through a stand-in `codex`, less the stand-in".to_owned(),
            unit: "ms",
            first: Box::new(|| through_codex(ours, |home| home.command(&["ask", "-m", "codex"]))),
            second: cli_peer.map(|peer| Box::new(|| through_codex(peer, |home| peer.command(home))) as Probe<'a>),
            target: Target::AtLeast(2.0),
        },
    ];
    Table { title: "Our own cost", sides: ["Ours", "Peer"], rows }
}

fn instant(subject: &Subject) -> Stage<'_> {
    subject.stage(SEATS, Duration::ZERO)
}

fn start(subject: &Subject) -> f64 {
    let stage = instant(subject);
    timed(|| stage.connect()).0
}

fn idle_memory(subject: &Subject) -> f64 {
    let stage = instant(subject);
    let (client, _) = stage.connect();
    std::thread::sleep(Duration::from_millis(200));
    memory(&client, "VmRSS")
}

fn tool_list_size(subject: &Subject, models: usize) -> f64 {
    let (_, list) = subject.stage(models, Duration::ZERO).connect();
    let tools = list["tools"].as_array().expect("a list of tools");
    assert!(tools.iter().all(|tool| tool["description"].as_str().is_some_and(|text| !text.is_empty())));
    list.to_string().len() as f64 / 1000.0
}

fn ask_once(stage: &Stage<'_>) -> f64 {
    ask_all(&mut stage.connect().0, json!({ "prompt": "Is the plan sound?" }))
}

/// The first call of a new server, for a user who has run it before.
fn first_ask(subject: &Subject) -> f64 {
    let stage = instant(subject);
    ask_once(&stage);
    ask_once(&stage)
}

/// Prompts differ, so that no cache answers.
fn later_ask(subject: &Subject) -> f64 {
    let stage = instant(subject);
    let (mut client, _) = stage.connect();
    let times = (0..=REPEATS).map(|n| ask_all(&mut client, json!({ "prompt": format!("Is plan {n} sound?") })));
    median(times.skip(1).collect())
}

fn burst(subject: &Subject) -> f64 {
    let stage = subject.stage(SEATS, Duration::from_millis(100));
    let (mut client, _) = stage.connect();
    ask_all(&mut client, json!({ "prompt": "Warm up." }));
    let calls = (0..16).map(|n| ("ask-all", json!({ "prompt": format!("Is plan {n} sound?") })));
    let (ms, ()) = timed(|| {
        for id in client.start_calls(calls) {
            assert_answered(&client.finish_call(id).json);
        }
    });
    ms
}

fn peak_memory(subject: &Subject) -> f64 {
    let stage = instant(subject);
    let (mut client, _) = stage.connect();
    let prompt = source_code(4_000_000);
    ask_all(&mut client, json!({ "prompt": prompt }));
    assert!(
        stage.api.requests().iter().all(|request| request.all_text().contains(prompt.trim())),
        "the prompt was cut"
    );
    memory(&client, "VmHWM")
}

fn through_codex(subject: &Subject, command: impl Fn(&Home) -> Command) -> f64 {
    let home = subject.home();
    let codex = StandIn::Codex.answering(&home, ANSWER);
    let time = |mut command: Command| {
        let output = run(&mut command, "Is the plan sound?\n").success();
        assert!(output.stdout.contains(ANSWER), "{output:?}");
        milliseconds(output.elapsed)
    };
    median((0..REPEATS).map(|_| time(command(&home)) - time(home.program(&codex))).collect())
}
