//! A hook's event and transcript. Silence or "passed" would both be taken for a pass.

use std::path::PathBuf;

use crate::*;

struct Turn {
    api: ModelApi,
    home: Home,
    transcript: PathBuf,
}

impl Turn {
    /// A turn with one edit, which its reviewer would pass.
    fn new() -> Self {
        let api = ModelApi::sequence([findings(json!([]))]);
        let home = home_with(&api, &["a"]).with_git();
        configure(&home, "council", json!({ "reviewers": { "review": ["a"] } }));
        home.run(&["council", "auto"]).success();
        let turn = Self { transcript: home.write(home.home.join("chat.jsonl"), ""), api, home };
        assert_eq!(turn.send(turn.event("UserPromptSubmit", "0")), "");
        turn.home.write("pay.py", "total = 1\n");
        turn
    }

    fn event(&self, name: &str, extra: &str) -> String {
        let fields = json!({
            "hook_event_name": name, "session_id": "chat", "cwd": self.home.project, "transcript_path": self.transcript,
        });
        format!("{{\"extra\": {extra}, {}", &fields.to_string()[1..])
    }

    #[track_caller]
    fn send(&self, event: String) -> String {
        run(&mut capped(&self.home, "deliberation hook claude"), event).success().stdout
    }

    #[track_caller]
    fn assert_not_reviewed(&self, reply: String, cause: &str) {
        assert_has(&reply, &["not reviewed", cause]);
        assert_lacks(&reply, &["passed"]);
        assert!(self.api.requests().is_empty());
    }

    #[track_caller]
    fn assert_the_edit_is_checked_later(&self) {
        self.home.write(&self.transcript, "");
        self.send(self.event("UserPromptSubmit", "0"));
        assert_has(self.send(self.event("Stop", &nested(126))), &["passed (1 file"]);
    }
}

#[test]
fn an_event_too_large_or_too_deep_is_not_reviewed() {
    let turn = Turn::new();
    let huge = format!("\"{}\"", "x".repeat(16 * MIB));
    turn.assert_not_reviewed(turn.send(turn.event("Stop", &huge)), "limit of 16.0 MiB");
    turn.assert_not_reviewed(turn.send(turn.event("Stop", &nested(127))), "limit of 127 levels");
    turn.assert_not_reviewed(turn.send(turn.event("Stop", &nested(MIB))), "limit of 127 levels");
    turn.assert_not_reviewed(shell(&turn.home, "yes '' | deliberation hook gemini").success().stdout, "16.0 MiB");
    turn.assert_the_edit_is_checked_later();
}

#[test]
fn where_the_council_is_off_such_an_event_ends_in_silence() {
    let output = run(&mut capped(&empty_home(), "deliberation hook claude"), nested(MIB)).success();
    assert_eq!(output.stdout + &output.stderr, "");
}

#[test]
fn a_transcript_past_its_limits_is_not_reviewed() {
    for (bytes, cause) in [(1000 * MIB, "row larger than the limit of 64.0 MiB"), (8192 * MIB, "limit of 1024.0 MiB")] {
        let turn = Turn::new();
        lengthen(&turn.transcript, bytes);
        turn.assert_not_reviewed(turn.send(turn.event("Stop", "0")), cause);
        turn.assert_the_edit_is_checked_later();
    }
}

#[test]
fn a_request_too_large_for_a_packet_is_not_reviewed() {
    let turn = Turn::new();
    let row = json!({ "type": "user", "origin": { "kind": "human" }, "message": { "content": "·".repeat(7 * MIB) } });
    turn.home.write(&turn.transcript, format!("{row}\n"));
    turn.assert_not_reviewed(turn.send(turn.event("Stop", "0")), "the limit is 12.0 MiB");
}
