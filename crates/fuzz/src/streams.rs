//! What servers and agent CLIs send, and what hosts record.

use std::sync::{Arc, LazyLock};

use deliberation_core::config::Config;
use deliberation_core::council::transcript::Transcript;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::Outcome;
use deliberation_core::reply::json_line;
use deliberation_core::seat::Seat;
use deliberation_providers::Providers;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::may_say;

/// A seat whose replies are recordings. Its URL is never opened, nor its program started.
struct Recorded {
    providers: Providers,
    seat: Seat,
    runtime: Runtime,
}

impl Recorded {
    fn new(provider: &str, program_variable: &str) -> Self {
        let program = std::env::current_exe().expect("this program has a path");
        let environment = Arc::new(Environment {
            home: program.join("no home"),
            variables: [(program_variable.into(), program.into())].into(),
            ..Environment::default()
        });
        let base = program_variable.is_empty().then_some("http://127.0.0.1:1/v1");
        let config = json!({ "models": { "a": { "provider": provider, "model": "a/b", "apiBase": base } } });
        let config = Config::parse(&config.to_string(), &environment).expect("the config is sound");
        Self {
            seat: config.roster.find(&format!("{provider}:a")).expect("the config has this seat"),
            providers: Providers::new(&environment),
            runtime: Builder::new_current_thread().enable_time().build().expect("a runtime needs no resources"),
        }
    }

    fn read(&self, bytes: &[u8], chunk_size: usize) -> Outcome {
        let chunks = bytes.chunks(chunk_size).map(<[u8]>::to_vec).collect();
        self.runtime.block_on(self.providers.replay(&self.seat, chunks)).expect("the seat is set up")
    }
}

/// Each line that is an object is sent as an event, and the others as they are.
pub fn http(input: &str) {
    static FORMATS: LazyLock<[(Recorded, &str); 3]> = LazyLock::new(|| {
        [("local", "finish_reason"), ("xai", "completed"), ("anthropic", "stop_reason")]
            .map(|(provider, ending)| (Recorded::new(provider, ""), ending))
    });
    let as_event = |line: &str| if line.starts_with('{') { format!("data: {line}\n") } else { line.to_owned() };
    let body: String = input.split_inclusive('\n').map(as_event).collect();
    let bytes = body.as_bytes();
    for (seat, ending) in &*FORMATS {
        let whole = seat.read(bytes, usize::MAX);
        assert_eq!(seat.read(bytes, 1 + bytes.len() % 23), whole, "the size of the chunks matters");
        if whole.failure.is_none() {
            assert!(!whole.text.trim().is_empty() && may_say(input, ending), "complete without its ending");
            let unfinished = &bytes[..body.find(ending).unwrap_or_default()];
            assert!(input.contains("\\u") || seat.read(unfinished, usize::MAX).failure.is_some(), "cut, and complete");
        }
    }
}

pub fn cli(input: &str) {
    static AGENTS: LazyLock<[(Recorded, &str); 5]> = LazyLock::new(|| {
        [
            ("codex", "CODEX_BIN", "turn.completed"),
            ("claude", "CLAUDE_BIN", "result"),
            ("gemini", "AGY_BIN", "success"),
            ("gemini", "GEMINI_BIN", "success"),
            ("opencode", "OPENCODE_BIN", "step_finish"),
        ]
        .map(|(provider, variable, ending)| (Recorded::new(provider, variable), ending))
    });
    /// More of an answer, in each CLI's words, and no end to it.
    const UNFINISHED: &str = r#"
{"type": "item.completed", "item": {"type": "agent_message", "text": "But"}}
{"type": "stream_event", "event": {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "But"}}}
{"event": "step_update", "step_type": "agent_response", "text_delta": "But"}
{"type": "message", "role": "assistant", "content": "But"}
{"type": "text", "part": {"text": "But"}}"#;
    for (seat, ending) in &*AGENTS {
        let whole = seat.read(input.as_bytes(), usize::MAX);
        if whole.failure.is_none() {
            assert!(!whole.text.trim().is_empty() && may_say(input, ending), "complete without its ending");
            let cut = seat.read([input, UNFINISHED].concat().as_bytes(), usize::MAX);
            assert!(cut.failure.is_some(), "cut, and complete");
        }
    }
}

pub fn transcript(input: &str) {
    let rows: Vec<Value> = input.lines().filter_map(json_line).collect();
    for take in [Transcript::take_claude, Transcript::take_codex, Transcript::take_gemini] {
        let mut transcript = Transcript::default();
        rows.iter().for_each(|row| take(&mut transcript, row));
        let Transcript { messages, commands, .. } = transcript;
        assert!(messages.iter().all(|message| !message.trim().is_empty()), "a blank message");
        assert!(messages.is_empty() || may_say(input, "user") || may_say(input, "queued"), "a message from nobody");
        assert!(commands.iter().all(|command| command.after_message <= messages.len()), "a command after no message");
        assert!(commands.is_empty() || may_say(input, "command"), "a command from nowhere");
    }
}
