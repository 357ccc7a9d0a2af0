use crate::*;

#[test]
fn f28_a_revisit_sends_the_same_request_and_says_what_changed() {
    let api = ModelApi::sequence([Reply::text("Use a table."), Reply::text("Use a broker.")]);
    let home = home_with(&api, &["a", "b"]);
    home.write("app/src/queue.py", "jobs = []");
    home.write("app/private.md", "not for seats");
    let question = format!("token = \"ghp_{}\" {} the end", "a7Kq2Zx9Lm4T".repeat(3), "long ".repeat(30_000));
    let mut mcp = home.mcp();
    let arguments = json!({
        "provider": "b", "prompt": question, "developerInstructions": "Be terse.", "reasoningEffort": "low",
        "cwd": "app", "files": [{ "dir": ".", "include": ["src/**"] }],
    });
    let parent = mcp.call("ask-one", arguments).json["sessionId"].clone();
    let revisited = mcp.call("session-revisit", session(&parent)).json;
    let requests = api.requests();
    assert!(requests.len() == 2 && requests[0].body == requests[1].body);
    assert_lacks(requests[1].all_text(), &["not for seats", "ghp_"]);
    assert_has(&revisited["warnings"], &["sent masked again"]);
    assert_eq!(
        (column(&revisited["changes"], "what"), &revisited["parentId"]),
        (vec![json!("openrouter:b: answer")], &parent)
    );
    assert_eq!(mcp.call("session-get", session(&revisited["sessionId"])).json["session"]["parentId"], parent);

    home.write("app/src/queue.py", "jobs = {}");
    configure(&home, "models", json!({ "b": api.model("openrouter", "b/newer") }));
    let printed = home.run(&["revisit", revisited["sessionId"].as_str().unwrap()]).success().stdout;
    assert_has(printed, &["openrouter:b: model: b/model → b/newer", "attachments:", "+jobs = {}"]);
}

#[test]
fn every_manner_of_asking_is_repeated() {
    let api = needing_a_fix("No rollback.", "Roll back.");
    let home = chamber(&api);
    let ways: [&[&str]; 3] =
        [&["ask", "--debate", "-m", "a,judge"], &["consensus", "--max-rounds", "1"], &["consensus", "--synthesize"]];
    for way in ways {
        // How often the arbiter rules depends on how the objections happen to arrive.
        let asked = |from: usize| {
            let requests = api.requests().into_iter().skip(from).filter(|request| !is_ruling(request));
            let mut asked: Vec<_> =
                requests.map(|request| (request.model().to_owned(), request.system_text())).collect();
            asked.sort();
            asked
        };
        let start = api.requests().len();
        let first = home.run(&[way, &["--json", "Add a table."]].concat());
        let (expected, middle) = (asked(start), api.requests().len());
        let again = home.run(&["revisit", "--json", first.json()["runId"].as_str().unwrap()]);
        assert_eq!((asked(middle), again.code), (expected, first.code), "{way:?}");
    }
}

#[test]
fn a_review_is_repeated_on_the_code_as_it_is_now() {
    let bug = json!({ "severity": "P1", "file": "pay.py", "quote": "total = price / 0", "claim": "Divides by zero." });
    let api = ModelApi::sequence([findings([bug]), findings(json!([]))]);
    let home = reviewing(&api, &["a"], "total = price / 0\n");
    home.git(&["add", "."]);
    let parent = home.run(&["review", "--staged", "--json"]).json()["runId"].clone();
    assert_has(home.run(&["show"]).stdout, &["F1 P1", "> Divides by zero."]);
    home.write("pay.py", "total = price / 2\n");
    home.git(&["add", "."]);
    home.write("unstaged.py", "draft = True\n");
    let printed = home.run(&["revisit", parent.as_str().unwrap()]).success().stdout;
    assert_has(printed, &["outcome: block → pass", "finding gone: pay.py:1 Divides by zero."]);
    assert_lacks(api.requests()[1].all_text(), &["draft"]);
}

#[test]
fn without_its_text_a_run_is_not_repeated() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let expired = ask(&home, &["Q"])["runId"].clone();
    sql(&home, "UPDATE texts SET expires_at = 1");
    configure(&home, "sessions", json!({ "persist": false }));
    for id in [expired, ask(&home, &["Q"])["runId"].clone()] {
        let mut mcp = home.mcp();
        assert_has(&mcp.call("session-revisit", session(&id)).json["error"], &["not kept", "Nothing was sent"]);
        assert!(mcp.call("session-annotate", json!({ "sessionId": id, "note": "private" })).is_error);
    }
    assert_eq!(api.requests().len(), 2);
    assert_lacks(stored_bytes(&home), &["private"]);
}

#[test]
fn a_turn_of_a_thread_is_repeated_with_its_history_and_its_model() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    let thread = mcp.call("ask-all", prompt("First")).json["results"][0]["threadId"].clone();
    let turn =
        mcp.call("ask-one", json!({ "prompt": "Second", "provider": "a", "threadId": thread, "model": "a/other" }));
    mcp.call("session-revisit", session(&turn.json["sessionId"]));
    let again = &api.requests()[2];
    assert_eq!((again.model(), again.user_turns()), ("a/other", vec!["First".to_owned(), "Second".to_owned()]));
}
