//! Calls that take longer than the host waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use deliberation_core::install::Target;
use deliberation_testkit::{Handshake, McpClient, Reply, wait_until};

use crate::*;

/// The seat `slow` answers once the switch is set, and `quick` at once.
fn held(answer: &'static str) -> (ModelApi, Home, Arc<AtomicBool>) {
    let switch = Arc::new(AtomicBool::new(false));
    let is_set = Arc::clone(&switch);
    let api = ModelApi::start(move |request| {
        wait_until("the answer is let go", || request.model() != "slow/model" || is_set.load(Ordering::SeqCst));
        Reply::text(answer)
    });
    let home = home_with(&api, &["quick", "slow"]);
    (api, home, switch)
}

fn impatient(home: &Home, seconds: &str) -> McpClient {
    let mut client = McpClient::spawn(&mut home.command(&["mcp", "--time-limit", seconds]));
    client.handshake(Handshake::Initialize, "testkit");
    client
}

/// Calls `wait` until a result is as wanted.
fn wait(client: &mut McpClient, mut result: Value, is_wanted: impl Fn(&Value) -> bool) -> Value {
    wait_until("the result is as wanted", || {
        is_wanted(&result) || {
            assert_eq!(result["status"], "running", "{result}");
            result = client.call("wait", json!({ "runId": result["runId"] })).json;
            false
        }
    });
    result
}

fn only_slow_is_left(result: &Value) -> bool {
    result["waitingFor"] == json!(["openrouter:slow"]) && result["results"][0].is_object()
}

fn has_ended(result: &Value) -> bool {
    result["status"] != "running"
}

#[test]
fn u13_a_run_id_comes_first_and_asking_again_pays_once() {
    let (api, home, switch) = held("An answer.");
    let mut client = impatient(&home, "2");
    let first = client.call("ask-all", json!({ "prompt": "Is it?", "expert": "architect" }));
    assert!(!first.is_error);
    let running = wait(&mut client, first.json, only_slow_is_left);
    assert_eq!(column(&running["results"], "text"), ["An answer."]);

    let repeat =
        client.call("ask-all", json!({ "wait_for_previous": true, "expert": "architect", "prompt": "Is it?" }));
    assert_eq!((&repeat.json["status"], &repeat.json["runId"]), (&json!("running"), &running["runId"]));
    switch.store(true, Ordering::SeqCst);
    let ended = wait(&mut client, repeat.json, has_ended);
    assert_eq!((column(&ended["results"], "text").len(), &ended["runId"]), (2, &running["runId"]));
    assert_eq!(client.call("wait", json!({ "runId": ended["runId"] })).json, ended);
    assert_eq!(api.requests().len(), 2);

    // A result that was delivered is no cache.
    client.start_call("ask-all", json!({ "prompt": "Is it?", "expert": "architect" }));
    api.wait_for_requests(4);
    assert!(client.call("wait", json!({ "runId": "other" })).is_error && client.call("wait", json!({})).is_error);
}

#[test]
fn u13_a_result_that_came_meanwhile_goes_to_the_repeated_call() {
    let (api, home, switch) = held("An answer.");
    let mut client = impatient(&home, "3");
    let first = client.call("ask-all", prompt("Is it?")).json;
    let id = wait(&mut client, first, only_slow_is_left)["runId"].clone();
    switch.store(true, Ordering::SeqCst);
    wait_until("the run has ended", || home.run(&["show", "--json"]).stdout.contains("\"answered\""));
    assert_eq!((&client.call("ask-all", prompt("Is it?")).json["runId"], api.requests().len()), (&id, 2));
}

#[test]
fn a_running_consensus_shows_no_vote() {
    let (_api, home, switch) = held("Fine by me.\nVERDICT: APPROVE");
    let mut config: Value = serde_json::from_slice(&fs::read(home.config_file()).unwrap()).unwrap();
    ["quick", "slow"].iter().for_each(|id| config["models"][id]["consensus"] = json!(true));
    home.config(config);
    let mut client = impatient(&home, "2");
    let step = json!({ "action": "init", "prompt": "The plan.", "blindVerdict": "VERDICT: APPROVE" });
    let first = client.call("consensus-step", step).json;
    let running = wait(&mut client, first, only_slow_is_left);
    assert_lacks(&running, &["APPROVE", "Fine by me", "converged", "\"verdict\""]);
    switch.store(true, Ordering::SeqCst);
    assert_eq!(wait(&mut client, running, has_ended)["converged"], true);
}

#[test]
fn a_call_whose_files_have_changed_is_not_the_same_call() {
    let with_file = json!({ "prompt": "Is it?", "files": [{ "path": "pay.py" }] });
    for (tool, arguments) in [("review", json!({})), ("ask-all", with_file)] {
        let api = ModelApi::sequence([Reply::hang()]);
        let home = home_with(&api, &["a"]).with_git();
        home.write("pay.py", "first = 1\n");
        let mut client = impatient(&home, "2");
        let first = client.call(tool, arguments.clone()).json;
        let id = wait(&mut client, first, |result| result["waitingFor"][0].is_string())["runId"].clone();
        assert_eq!(client.call(tool, arguments.clone()).json["runId"], id);
        home.write("pay.py", "later = 2\n");
        assert_ne!(client.call(tool, arguments).json["runId"], id);
        assert_has(api.wait_for_requests(2)[1].all_text(), &["later = 2"]);
    }
}

#[test]
fn work_that_was_left_running_still_ends() {
    let cancel = |client: &mut McpClient, id: &Value| {
        let request = client.start_call("wait", json!({ "runId": id }));
        client.request("ping", json!({}));
        client.cancel(request);
    };
    // With 6, work is given up after 30 s: far later than it ends here by itself.
    type Leave = fn(&mut McpClient, &Value);
    let ways: [(&str, Leave, u64); 3] =
        [("6", cancel, 20), ("6", |client, _| client.close_stdin(), 20), ("1", |_, _| {}, 100)];
    for (limit, leave, seconds) in ways {
        let api = ModelApi::sequence([Reply::hang()]);
        let home = home_with(&api, &["a"]);
        let mut client = impatient(&home, limit);
        let running = client.call("ask-all", prompt("Is it?")).json;
        api.wait_for_requests(1);
        let left = std::time::Instant::now();
        leave(&mut client, &running["runId"]);
        api.wait_for_hang_ups(1);
        assert!(left.elapsed() < Duration::from_secs(seconds));
        wait_until("it is recorded", || home.run(&["show", "--json"]).json()["state"] == "cancelled");
    }
}

#[test]
fn one_cancelled_request_does_not_end_anothers_work() {
    let (api, home, switch) = held("An answer.");
    let mut client = home.mcp();
    let first = client.start_call("ask-all", prompt("Is it?"));
    api.wait_for_requests(2);
    // Any sooner, and it would be a question of its own.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let second = client.start_call_with_progress("ask-all", prompt("Is it?"));
    // Only a request that has joined hears of the run.
    client.progress(second);
    client.cancel(first);
    client.request("ping", json!({}));
    switch.store(true, Ordering::SeqCst);
    assert_eq!(column(&client.finish_call(second).json["results"], "status"), ["complete"; 2]);
    assert_eq!(api.requests().len(), 2);
}

#[test]
fn equal_calls_in_one_write_are_separate_questions() {
    let api = ModelApi::start(|_| Reply::hang());
    let home = home_with(&api, &["a"]);
    let mut client = home.mcp();
    client.start_calls([(); 3].map(|()| ("ask-all", prompt("Is it?"))));
    assert_eq!(api.wait_for_requests(3).len(), 3);
}

#[test]
fn each_host_has_its_limit() {
    for (client, takes_progress, seconds) in [
        ("claude-code", false, None),
        ("claude-ai", true, Some(60)),
        ("codex-mcp-client", true, Some(300)),
        ("gemini-cli-mcp-client", true, Some(600)),
        ("opencode", true, None),
        ("opencode", false, Some(60)),
        ("", true, Some(60)),
    ] {
        assert_eq!(Target::call_limit(client, takes_progress), seconds.map(Duration::from_secs), "{client}");
    }
}
