//! When a CLI resumes its own conversation, and when it is given the history.

use deliberation_testkit::stand_in::StandIn::{self, Agy, Claude, Codex};
use deliberation_testkit::stand_in::{self, print};
use deliberation_testkit::{Home, Value, json};

use crate::{ask, assert_mentions, home};

fn go_on(home: &Home, seat: &str, earlier: &Value, options: &[&str]) -> Value {
    stand_in::ask(
        home,
        seat,
        "And then?",
        &[&["--continue", earlier["threadId"].as_str().expect("a thread")], options].concat(),
    )
}

#[track_caller]
fn was_resumed(cli: StandIn, home: &Home) -> bool {
    let seen = cli.seen(home);
    let is_resumed = seen.arguments.contains(&"stand-in".into());
    assert!(seen.stdin.contains("And then?"));
    assert_eq!(seen.stdin.contains("Is it right?") && seen.stdin.contains("Yes."), !is_resumed, "{seen:?}");
    is_resumed
}

#[test]
fn only_the_end_of_a_conversation_is_resumed() {
    for cli in StandIn::ALL {
        let home = home();
        cli.recording(&home, "Yes.");
        let first = ask(&home, cli.seat());
        home.run(&["ask", "--dry-run", "--continue", first["threadId"].as_str().unwrap(), "Would it?"]).success();
        let second = go_on(&home, cli.seat(), &first, &[]);
        assert!(was_resumed(cli, &home));
        go_on(&home, cli.seat(), &first, &[]);
        assert!(!was_resumed(cli, &home));
        go_on(&home, cli.seat(), &second, &[]);
        assert!(was_resumed(cli, &home));
    }
}

#[test]
fn another_seat_workspace_or_role_gets_the_history() {
    let home = home();
    Codex.recording(&home, "Yes.");
    Claude.recording(&home, "Yes.");
    home.write("other/file", "");
    let first = ask(&home, "codex");
    for (cli, options) in [(Claude, &[][..]), (Codex, &["-C", "other"]), (Codex, &["-e", "debugger"])] {
        go_on(&home, cli.seat(), &first, options);
        assert!(!was_resumed(cli, &home), "{options:?}");
    }
}

#[test]
fn running_totals_become_this_turns_figures() {
    let home = home();
    let mut earlier = Value::Null;
    for (total, own) in [(1000, 1000), (3000, 2000), (3500, 500)] {
        let usage =
            json!({ "type": "turn.completed", "usage": { "input_tokens": total, "output_tokens": total / 10 } });
        let message = json!({ "type": "item.completed", "item": { "type": "agent_message", "text": "Yes." } });
        Codex.install(&home, &print(&[json!({ "type": "thread.started", "thread_id": "one" }), message, usage]));
        earlier = if earlier.is_null() { ask(&home, "codex") } else { go_on(&home, "codex", &earlier, &[]) };
        assert_eq!(earlier["usage"]["totalTokens"], own + own / 10);
    }
}

#[test]
fn agy_counts_cached_input_apart_and_over_the_whole_conversation() {
    let home = home();
    let totals = |turns: u64| {
        let usage =
            json!({ "input_tokens": 300 * turns, "cache_read_tokens": 9000 * turns, "output_tokens": 5 * turns });
        print(&[json!({ "conversation_id": "one", "status": "SUCCESS", "response": "Yes.", "usage": usage })])
    };
    Agy.install(&home, &totals(1));
    let first = ask(&home, "gemini");
    Agy.install(&home, &totals(2));
    let own = json!({ "promptTokens": 9300, "completionTokens": 5, "totalTokens": 9305, "cachedTokens": 9000 });
    assert_eq!([&first["usage"], &go_on(&home, "gemini", &first, &[])["usage"]], [&own, &own]);
}

#[test]
fn a_cli_that_starts_afresh_in_place_of_resuming_is_stopped_and_given_the_history() {
    let home = home();
    Codex.recording(&home, "Yes.");
    let first = ask(&home, "codex");
    let afresh = print(&[json!({ "type": "thread.started", "thread_id": "another" })]);
    let commands = format!(r#"case "$*" in *" resume "*) {afresh}; sleep 1000;; esac; grep -q 'Is it right' && "#);
    Codex.install(&home, &(commands + &Codex.answer("Still yes.")));
    let second = go_on(&home, "codex", &first, &[]);
    assert_eq!(second["text"], "Still yes.", "{second}");
    assert_mentions(&second["notes"][0], "stored history");
}
