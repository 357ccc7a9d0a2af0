//! What seats send back. Each begins with an approval, which must not count.

use deliberation_testkit::stand_in::{StandIn, assert_nothing_is_left};
use deliberation_testkit::{Reply, Step};

use crate::*;

const CLEAN: &str = r#"{"findings": []}"#;

fn delta(delta: Value) -> Vec<u8> {
    format!("data: {}\n\n", json!({ "choices": [{ "delta": delta }] })).into()
}

fn changed(home: Home, seat: &str) -> Home {
    configure(&home, "council", json!({ "reviewers": { "review": [seat] } }));
    home.write("pay.py", "total = 1\n");
    home.with_git()
}

#[track_caller]
fn assert_not_reviewed(home: &Home, cause: &str) {
    let output = shell(home, "deliberation review --json");
    assert!(output.stdout.len() < 10_000, "the noise was passed on");
    assert_eq!((output.code, &output.json()["outcome"]), (Some(2), &json!("not-reviewed")), "{output:#?}");
    assert_has(&output.json()["failures"], &[cause]);
}

#[track_caller]
fn assert_stream_is_refused(steps: impl IntoIterator<Item = Step>, cause: &str) {
    let api = ModelApi::sequence([Reply::raw(steps)]);
    assert_not_reviewed(&changed(home_with(&api, &["a"]), "a"), cause);
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn an_endless_answer_event_or_body_is_cut_off() {
    let (approval, noise) = (Step::Send(delta(json!({ "content": CLEAN }))), " ".repeat(1 << 16));
    assert_stream_is_refused([approval.clone(), Step::Repeat(delta(json!({ "content": noise })))], "than 8 MiB");
    assert_stream_is_refused([approval, Step::Send("data: ".into()), Step::Repeat(noise.clone().into())], "than 8 MiB");
    assert_stream_is_refused([Step::Send("{".into()), Step::Repeat(noise.clone().into())], "than 8 MiB");
    assert_stream_is_refused([Step::Repeat(noise.into())], "than 8 MiB");
}

#[test]
fn an_endless_stream_that_adds_no_text_is_cut_off() {
    let ping = format!("event: {}\ndata:\n\n", "p".repeat(1 << 16));
    assert_stream_is_refused([Step::Send(delta(json!({ "content": CLEAN }))), Step::Repeat(ping.into())], "256 MiB");
}

#[test]
fn endless_tool_calls_are_cut_off() {
    let call = delta(json!({ "tool_calls": [{ "function": { "name": "read_file", "arguments": "{}" } }] }));
    assert_stream_is_refused([Step::Repeat(call)], "more than 1000 tool calls");
}

#[test]
fn json_nested_too_deep_is_no_review() {
    assert_stream_is_refused([Step::Send(format!("data: {}\n\n", nested(MIB)).into())], "recursion limit");
    let buried =
        format!(r#"{{"findings": [{{"severity": "P0", "was": {}{CLEAN}{}}}]}}"#, "[".repeat(500), "]".repeat(500));
    let api = ModelApi::answering(&buried);
    assert_not_reviewed(&changed(home_with(&api, &["a"]), "a"), "not a whole list of findings");
}

#[test]
fn a_program_that_prints_without_end_is_ended() {
    let flood = "yes $(printf %01000d 0)";
    for (commands, cause) in [(flood.to_owned(), "more than 8.0 MiB"), (format!("{flood} >&2"), "more than 64.0 MiB")] {
        let home = empty_home();
        let command = ["sh", "-c", &format!("echo '{CLEAN}'; {commands}")];
        home.config_models(json!({ "loud": { "provider": "command", "command": command } }));
        let home = changed(home, "loud");
        assert_not_reviewed(&home, cause);
        let answer = shell(&home, "deliberation ask Q --json").json()["results"][0].take();
        assert!(answer["text"].as_str().is_none_or(str::is_empty) && answer["isError"] == true);
        assert_nothing_is_left(&home);
    }
}

#[test]
fn an_agent_clis_answer_has_the_same_limit_as_any() {
    let home = empty_home();
    home.config(json!({}));
    let answer =
        json!({ "type": "result", "subtype": "success", "result": CLEAN.to_owned() + &" ".repeat(8 * MIB) + "." });
    home.write(StandIn::Claude.folder(&home).join("answer"), answer.to_string());
    StandIn::Claude.install(&home, r#"cat "$STATE/answer""#);
    assert_not_reviewed(&changed(home, "claude"), "larger than 8.0 MiB");
}
