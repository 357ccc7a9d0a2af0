//! Going on from an answer.

use deliberation_testkit::Reply;

use crate::support::*;

const TOKENS: [&str; 2] = ["ghp_0123456789abcdefghijklmnopqrstuvwxyzAB", "ghp_9876543210zyxwvutsrqponmlkjihgfedcbaCD"];

/// Its answers are `Answer 1.`, `Answer 2.` and so on.
fn counting_api() -> ModelApi {
    ModelApi::sequence((1..9).map(|number| Reply::text(format!("Answer {number}."))))
}

#[track_caller]
fn thread_of(home: &Home, arguments: &[&str]) -> String {
    let asked = home.run(&[&["ask", "--json"], arguments].concat()).success().json();
    asked["results"][0]["threadId"].as_str().expect("a thread").to_owned()
}

#[test]
fn a_thread_goes_on_in_a_new_process_and_only_appends() {
    let api = counting_api();
    let home = home_with(&api, &["a", "b"]);
    home.write("pay.rs", "fn pay() {}\n");
    let first = thread_of(&home, &["-m", "b", "-e", "architect", "-f", "pay.rs", "Why?"]);
    home.write("pay.rs", "changed since\n");
    let second = thread_of(&home, &["--continue", &first, "And then?"]);
    assert_has(home.run(&["ask", "--continue", &second, "Sure?"]).success().stdout, &["Answer 3.", "thread "]);

    let requests = api.requests();
    assert_eq!(requests.iter().map(|request| request.model()).collect::<Vec<_>>(), ["b/model"; 3]);
    let [before, after] = [0, 2].map(|number| requests[number].body["messages"].as_array().unwrap().clone());
    assert_eq!(after[..before.len()], before);
    assert_eq!(column(&json!(after[before.len()..]), "content"), ["Answer 1.", "And then?", "Answer 2.", "Sure?"]);
}

#[test]
fn one_thread_continued_twice_makes_two_branches_on_any_seat_or_model() {
    let api = counting_api();
    let home = home_with(&api, &["a", "b"]);
    let first = thread_of(&home, &["-m", "a", "Why?"]);
    thread_of(&home, &["--continue", &first, "-m", "b", "Left?"]);
    let mut server = home.mcp();
    let right = json!({ "provider": "a", "threadId": first, "model": "other/model", "prompt": "Right?" });
    let right = server.call("ask-one", right).json["result"].take();
    assert_eq!(right["family"], "other");
    server.call("ask-one", json!({ "threadId": right["threadId"], "prompt": "More?" }));

    let requests = api.requests();
    let models: Vec<_> = requests.iter().map(|request| request.model()).collect();
    assert_eq!(models, ["a/model", "b/model", "other/model", "other/model"]);
    assert_eq!(requests[1].user_turns(), ["Why?", "Left?"]);
    assert_eq!(requests[3].user_turns(), ["Why?", "Right?", "More?"]);
}

#[test]
fn an_unknown_or_expired_thread_is_an_error_and_nothing_is_sent() {
    let api = counting_api();
    let home = home_with(&api, &["a"]);
    let thread = thread_of(&home, &["Why?"]);
    let run = home.run(&["show", "--json"]).json()["runId"].take();
    for id in ["", "latest", &thread[..8], run.as_str().unwrap(), "00000000-0000-4000-8000-000000000000"] {
        let output = home.run(&["ask", "--continue", id, "And?"]);
        assert_eq!(output.code, Some(2));
        assert_has(output.stderr, &["There is no thread"]);
    }
    assert!(home.mcp().call("ask-all", json!({ "threadId": "gone", "prompt": "And?" })).is_error);
    rusqlite::Connection::open(home.store_file()).unwrap().execute("UPDATE texts SET expires_at = 1", []).unwrap();
    let expired = home.mcp().call("ask-one", json!({ "provider": "a", "threadId": thread, "prompt": "And?" }));
    assert!(expired.is_error);
    assert_has(expired.json, &["has expired", "unknown-thread"]);
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn with_sessions_off_a_thread_lives_in_the_server_alone() {
    let api = counting_api();
    let home = home_with(&api, &["a"]);
    configure(&home, "sessions", json!({ "persist": false }));
    let mut server = home.mcp();
    let thread = server.call("ask-all", prompt("A private question")).json["results"][0]["threadId"].take();
    let again = json!({ "provider": "a", "threadId": thread, "prompt": "And?" });
    assert_eq!(server.call("ask-one", again.clone()).json["result"]["text"], "Answer 2.");
    assert_eq!(api.requests()[1].user_turns(), ["A private question", "And?"]);
    assert_has(home.mcp().call("ask-one", again).json, &["sessions.persist"]);
    assert_lacks(stored_bytes(&home), &["A private question", "Answer 1."]);
}

#[test]
fn a_placeholder_never_means_two_secrets_in_one_thread() {
    let api = counting_api();
    let home = home_with(&api, &["a"]);
    let thread = thread_of(&home, &[&format!("Old: {}", TOKENS[0])]);
    thread_of(&home, &["--continue", &thread, &format!("New: {}", TOKENS[1])]);
    assert_eq!(api.requests()[1].user_turns(), ["Old: [REDACTED_1]", "New: [REDACTED_2]"]);
    assert_lacks(stored_bytes(&home), &TOKENS);
}

#[test]
fn a_history_too_long_for_the_model_is_said_so() {
    let api = counting_api();
    let home = empty_home();
    let mut small = api.model("openrouter", "small/model");
    small["contextTokens"] = json!(100);
    home.config_models(json!({ "large": api.model("openrouter", "large/model"), "small": small }));
    let thread = thread_of(&home, &["-m", "large", &"Why? ".repeat(200)]);
    let result = home.run(&["ask", "--json", "--continue", &thread, "-m", "small", "And?"]).json()["results"][0].take();
    assert_eq!(result["errorKind"], "too-large");
    assert_has(&result["message"], &["history"]);
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn a_dry_run_shows_the_whole_thread() {
    let api = counting_api();
    let home = home_with(&api, &["a"]);
    let thread = thread_of(&home, &["First question"]);
    let shown = home.run(&["ask", "--dry-run", "--continue", &thread, "Second question"]).success();
    assert_has(shown.stdout, &["First question", "Answer 1.", "Second question"]);
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn a_vote_in_a_consensus_can_be_asked_about() {
    let api = ModelApi::answering("VERDICT: APPROVE");
    let voter = |id| {
        let mut record = api.model("openrouter", &format!("{id}/model"));
        record["consensus"] = json!(true);
        (id, record)
    };
    let home = empty_home();
    home.config_models(["a", "b", "c"].map(voter).into_iter().collect());
    home.run(&["consensus", "Cache the prices."]).success();
    let vote = home.run(&["show", "--json"]).json()["results"][0].take();
    thread_of(&home, &["--continue", vote["threadId"].as_str().unwrap(), "Why that vote?"]);
    assert_has(api.requests().last().unwrap().all_text(), &["Cache the prices.", "Why that vote?"]);
}

#[test]
fn an_earlier_image_goes_again_only_while_it_is_unchanged() {
    let api = counting_api();
    let home = home_with(&api, &["a"]);
    home.write("shot.png", b"\x89PNG first");
    let thread = thread_of(&home, &["-f", "shot.png", "What is it?"]);
    thread_of(&home, &["--continue", &thread, "Sure?"]);
    home.write("shot.png", b"\x89PNG second");
    assert_has(home.run(&["ask", "--continue", &thread, "Now?"]).stderr, &["shot.png has changed"]);
    let images =
        api.requests().iter().map(|sent| sent.all_text().matches("data:image/png").count()).collect::<Vec<_>>();
    assert_eq!(images, [1, 1, 0]);
}
