//! What the hook costs when it has nothing to do, and what a review adds to its reviewers' time.

use std::cell::LazyCell;
use std::io::Write;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use deliberation_testkit::{Home, ModelApi, Reply, Value, json};

use crate::subject::{Subject, memory, milliseconds, source_code, timed};
use crate::table::{FACTOR, Probe, Row, Table, Target, median};

const LARGE_REPOSITORY: usize = 50_000;
/// Far quicker than a real reviewer, which makes the target harder.
const SLOWEST_REVIEWER: Duration = Duration::from_secs(2);

type Measure = fn(&Change) -> f64;

pub fn tables(ours: &Subject) -> [Table<'_>; 2] {
    fn row<'a>(name: &str, unit: &'static str, first: Probe<'a>, second: Probe<'a>, most: f64) -> Row<'a> {
        Row { name: name.to_owned(), unit, first, second: Some(second), target: Target::AtMost(most) }
    }
    let large = Rc::new(LazyCell::new(|| large_repository(ours)));
    let idle = |event: &'static str| {
        let (home, same) = (Rc::clone(&large), Rc::clone(&large));
        let status = move || median((0..5).map(|_| time(same.program("git").arg("status"), "").0).collect());
        let name = format!("Hook at `{event}`, unchanged 50,000 files, against `git status`");
        row(&name, "ms", Box::new(status), Box::new(move || idle_turn(&home, event)), 1.5)
    };
    let off = |command: fn(&Home) -> Command| Box::new(move || start_up(ours, command));
    let (nothing, hook) = (off(|home| home.program("/bin/true")), off(|home| home.command(&["hook", "claude"])));
    let slowest = Box::new(|| milliseconds(SLOWEST_REVIEWER));
    let clean = Box::new(|| Change::new(ours, 10, 0, SLOWEST_REVIEWER).through_cli());
    let costs = vec![
        row("Hook with the council off, against `true`", "µs", nothing, hook, 2.0),
        idle("UserPromptSubmit"),
        idle("Stop"),
        row("Clean review of 10 files, against its slowest reviewer", "ms", slowest, clean, 1.05),
    ];

    let measures: [(&str, &str, Measure); 3] = [
        ("CLI", "ms", Change::through_cli),
        ("MCP", "ms", |change| change.through_mcp().0),
        ("MCP peak memory", "MB", |change| change.through_mcp().1),
    ];
    let mut growth = Vec::new();
    for (work, files, findings) in [("Review packet, 40 files of 5 KB", 40, 0), ("Merging 2 x 20 findings", 1, 20)] {
        for (way, unit, measure) in measures {
            let probe = |scale: usize| {
                let files = if findings == 0 { files * scale } else { files };
                Box::new(move || measure(&Change::new(ours, files, findings * scale, Duration::ZERO)))
            };
            growth.push(row(&format!("{work}: {way}"), unit, probe(1), probe(FACTOR), FACTOR as f64));
        }
    }
    [
        Table { title: "The council", sides: ["Yardstick", "Ours"], rows: costs },
        Table { title: "Growth of a review", sides: ["Usual", "Ten times"], rows: growth },
    ]
}

/// Milliseconds and the length of stdout. The test kit's threads would cost as much as the quickest commands.
fn time(command: &mut Command, input: &str) -> (f64, usize) {
    let (ms, output) = timed(|| {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the program starts");
        // A process that does nothing does not read.
        let _ = child.stdin.take().expect("stdin is piped").write_all(input.as_bytes());
        child.wait_with_output().expect("the child is ours")
    });
    assert!(output.status.success(), "{output:?}");
    (ms, output.stdout.len())
}

fn silently(home: &Home, command: &mut Command, event: &str) -> f64 {
    let payload = json!({
        "hook_event_name": event, "session_id": "chat", "cwd": home.project,
        "prompt": "Where is the parser?", "last_assistant_message": "It is in src/parse.rs.",
    });
    let (ms, printed) = time(command, &payload.to_string());
    assert_eq!(printed, 0, "the hook had something to say");
    ms
}

/// The mode has been set before, so there is a file to read.
fn start_up(ours: &Subject, command: fn(&Home) -> Command) -> f64 {
    let home = ours.home().with_git();
    home.run(&["council", "off"]).success();
    median((0..101).map(|_| silently(&home, &mut command(&home), "Stop") * 1000.0).collect())
}

fn large_repository(ours: &Subject) -> Home {
    let home = ours.home().with_git();
    for n in 0..LARGE_REPOSITORY {
        home.write(format!("src/part{}/unit{}/file{n}.rs", n / 1000, n / 20), "fn main() {}\n");
    }
    home.git(&["add", "--all"]);
    home.git(&["commit", "--quiet", "--message", "start"]);
    home.run(&["council", "auto"]).success();
    home
}

fn idle_turn(home: &Home, measured: &str) -> f64 {
    let events = ["UserPromptSubmit", "Stop"].repeat(5).into_iter();
    let times = events.map(|event| (event, silently(home, &mut home.command(&["hook", "claude"]), event)));
    median(times.filter(|(event, _)| *event == measured).map(|(_, ms)| ms).collect())
}

/// Uncommitted edits, and two reviewers that each report the same minor findings in their own words.
struct Change {
    home: Home,
    files: usize,
    findings: usize,
    _api: ModelApi,
}

impl Change {
    fn new(ours: &Subject, files: usize, findings: usize, delay: Duration) -> Self {
        let api = ModelApi::start(move |request| {
            let finding = |n: usize| {
                let claim = format!("{} sees that total{n} overflows limit{n} in case{n}", request.model());
                json!({ "severity": "P2", "file": "file0.rs", "quote": "fn step_0(", "claim": claim })
            };
            Reply::text(json!({ "findings": (0..findings).map(finding).collect::<Value>() }).to_string()).delay(delay)
        });
        let home = ours.home().with_git();
        home.config_models(json!({ "a": api.model("openrouter", "a/model"), "b": api.model("openrouter", "b/model") }));
        let code = source_code(5000);
        let write =
            |text: &str| (0..files).for_each(|n| drop(home.write(format!("file{n}.rs"), format!("// {n}\n{text}"))));
        write(&code);
        home.git(&["add", "--all"]);
        home.git(&["commit", "--quiet", "--message", "start"]);
        write(&code.replace("+ 1", "+ 2"));
        Self { home, files, findings, _api: api }
    }

    fn through_cli(&self) -> f64 {
        let output = self.home.run(&["review", "--json"]).success();
        self.check(&output.json());
        milliseconds(output.elapsed)
    }

    /// Milliseconds, and megabytes at the peak.
    fn through_mcp(&self) -> (f64, f64) {
        let mut client = self.home.mcp();
        let (ms, result) = timed(|| client.call("review", json!({})));
        self.check(&result.json);
        (ms, memory(&client, "VmHWM"))
    }

    fn check(&self, result: &Value) {
        let count = |list: &Value| list.as_array().map_or(0, Vec::len);
        let reports: usize =
            result["findings"].as_array().into_iter().flatten().map(|one| count(&one["reports"])).sum();
        assert!(result["outcome"] == "pass" && count(&result["coverage"]["reviewed"]) == self.files, "{result}");
        assert!(reports == 2 * self.findings && count(&result["findings"]) == self.findings, "{result}");
    }
}
