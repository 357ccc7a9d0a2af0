//! Time and memory must grow no faster than the input.

use std::time::Duration;

use deliberation_testkit::{Value, json};

use crate::subject::{SEATS, Stage, Subject, ask_all, assert_answered, memory, milliseconds, source_code};
use crate::table::{FACTOR, Probe, Row, Table, Target};

/// One question, as each front end takes it.
struct Input {
    prompt: String,
    /// Holds this many files.
    folder: Option<(&'static str, usize)>,
    /// Fails unless the text that reached a seat shows that the work was done.
    check: Box<dyn Fn(&str)>,
}

/// Makes an input of `scale` times the usual size.
type Workload = fn(&Stage<'_>, usize) -> Input;
type Measure = fn(&Stage<'_>, &Input) -> f64;

pub fn table(ours: &Subject) -> Table<'_> {
    let workloads: [(&str, Workload); 2] =
        [("Attaching 40 files of 5 KB", folder), ("Redacting 100 secrets in 200 KB", secrets)];
    let measures: [(&str, &str, Measure); 3] = [
        ("CLI", "ms", through_cli),
        ("MCP", "ms", |stage, input| ask_all(&mut stage.connect().0, input.arguments())),
        ("MCP peak memory", "MB", peak_memory),
    ];
    let mut rows = Vec::new();
    for (work, workload) in workloads {
        for (way, unit, measure) in measures {
            let probe = |scale| -> Probe<'_> {
                Box::new(move || {
                    let stage = ours.stage(SEATS, Duration::ZERO);
                    let input = workload(&stage, scale);
                    let figure = measure(&stage, &input);
                    (input.check)(&stage.api.requests()[0].all_text());
                    figure
                })
            };
            let (name, target) = (format!("{work}: {way}"), Target::AtMost(FACTOR as f64));
            rows.push(Row { name, unit, first: probe(1), second: Some(probe(FACTOR)), target });
        }
    }
    Table { title: "Growth", sides: ["Usual", "Ten times"], rows }
}

fn folder(stage: &Stage<'_>, scale: usize) -> Input {
    let (files, code) = (40 * scale, source_code(5000));
    for n in 0..files {
        stage.home.write(format!("src/part{}/file{n}.rs", n / 10), &code);
    }
    let check = Box::new(move |sent: &str| assert_eq!(sent.matches("fn step_0(").count(), files));
    Input { prompt: "Is this sound?".to_owned(), folder: Some(("src", files)), check }
}

fn secrets(_: &Stage<'_>, scale: usize) -> Input {
    const MARK: &str = "Zq7Kx2Vn9Lm4Rt8Wb3Hd6Fs1Jp5Cy0";
    let code = source_code(2000);
    let prompt = (0..100 * scale).map(|n| format!("{code}let token = \"ghp_{MARK}{n:06}\";\n")).collect();
    Input { prompt, folder: None, check: Box::new(|sent| assert!(sent.contains("let token") && !sent.contains(MARK))) }
}

impl Input {
    fn arguments(&self) -> Value {
        let files: Value = self.folder.iter().map(|(path, files)| json!({ "dir": path, "maxFiles": files })).collect();
        json!({ "prompt": self.prompt, "files": files })
    }
}

fn through_cli(stage: &Stage<'_>, input: &Input) -> f64 {
    let mut command = stage.home.command(&["ask", "--json"]);
    if let Some((path, files)) = input.folder {
        command.args(["--file", path, "--max-files", &files.to_string()]);
    }
    let output = deliberation_testkit::run(&mut command, input.prompt.as_str()).success();
    assert_answered(&output.json());
    milliseconds(output.elapsed)
}

fn peak_memory(stage: &Stage<'_>, input: &Input) -> f64 {
    let (mut client, _) = stage.connect();
    ask_all(&mut client, input.arguments());
    memory(&client, "VmHWM")
}
