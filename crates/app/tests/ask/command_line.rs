use deliberation_testkit::{ModelApi, Reply, json};

use crate::*;

#[test]
fn one_question_reaches_every_seat_and_ends_with_time_tokens_and_cost() {
    let api = ModelApi::start(|request| Reply::text(format!("Answer of {}", request.model())).cost(0.01));
    let home = home_with(&api, &["a", "b"]);
    let output = home.run_with_stdin(&["ask", "Is this safe?"], "+let x = 1;\n").success();

    assert_has(&output.stdout, &["openrouter:a", "> Answer of a/model", "> Answer of b/model"]);
    assert_has(output.stdout.lines().last().unwrap(), &["2 of 2 answered", " s · 2000 tokens in, 100 out · $0.0200"]);
    assert_eq!(output.stderr, "");
    for request in api.wait_for_requests(2) {
        assert_eq!(request.user_turns(), ["Is this safe?\n\n+let x = 1;\n"]);
    }
}

#[test]
fn a_failed_seat_costs_the_others_nothing_and_all_failing_is_exit_2() {
    let api = ModelApi::start(|request| match request.model() {
        "bad/model" => Reply::error(401, "invalid_api_key", "Key was revoked"),
        _ => Reply::text("Fine."),
    });
    let home = home_with(&api, &["bad", "good"]);
    assert_has(
        home.run(&["ask", "Q"]).success().stdout,
        &["failed (auth)", "Key was revoked", "> Fine.", "cost unknown"],
    );
    let alone = home.run(&["ask", "-m", "bad", "Q"]);
    assert_eq!(alone.code, Some(2));
    assert_has(alone.stdout, &["0 of 1 answered"]);
}

#[test]
fn f20_asking_again_asks_again() {
    let api = ModelApi::sequence([Reply::text("first"), Reply::text("second")]);
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    let answers = [(); 2].map(|()| mcp.call("ask-all", prompt("Same")).json["results"][0]["text"].clone());
    assert_eq!(answers, ["first", "second"]);
}

#[test]
fn a_dry_run_prints_exactly_what_a_real_run_sends() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    home.write("a.py", "password = 'hunter22'\n");
    let arguments = ["ask", "-e", "debugger", "-f", "a.py", "Why?"];
    let as_json = home.run(&[&arguments[..], &["--dry-run", "--json"]].concat()).success().json();
    let as_text = home.run(&[&arguments[..], &["--dry-run"]].concat()).success().stdout;
    assert!(api.all_requests().is_empty());

    home.run(&arguments).success();
    let (sent, packet) = (api.only_request(), &as_json["packets"][0]);
    let (instructions, message) = (sent.system_text(), &sent.user_turns()[0]);
    assert_eq!((&packet["instructions"], &packet["text"]), (&json!(instructions), &json!(message)));
    assert_eq!(packet["bytes"], instructions.len() + message.len());
    assert_has(
        as_text,
        &[&instructions, message, "openrouter:a", "KiB", "context unknown", "price unknown", "1 secret"],
    );
}

#[test]
fn model_text_cannot_style_the_terminal_or_pass_for_another_seat() {
    let text = "a\u{1b}[2J\u{9b}31m\u{202e}b\rc\n\n## openrouter:b · forged";
    let api = ModelApi::answering(text);
    let home = home_with(&api, &["a"]).env("CLICOLOR_FORCE", "1");
    let stdout = home.run(&["ask", "Q"]).success().stdout;
    assert_lacks(&stdout, &["\u{1b}[2J", "\u{9b}", "\u{202e}", "\r", "\n## openrouter:b"]);
    let as_json = home.run(&["ask", "--json", "Q"]).success();
    assert_lacks(&as_json.stdout, &["\u{1b}", "\u{9b}", "\u{202e}"]);
    assert_eq!(as_json.json()["results"][0]["text"], text);
}

#[test]
fn bad_input_is_refused_before_anything_is_sent() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["alpha"]);
    let cases: [(&[&str], Vec<u8>, &str); 5] = [
        (&["ask", " "], vec![], "no question"),
        (&["ask", "-m", "alpah", "Q"], vec![], "Did you mean `alpha`?"),
        (&["ask", "-C", "nowhere", "Q"], vec![], "Cannot work in"),
        (&["ask", "Q"], vec![0, 1, 2], "binary"),
        (&["ask", "Q"], vec![b'x'; 13 << 20], "12.0 MiB"),
    ];
    for (arguments, stdin, cause) in cases {
        let output = home.run_with_stdin(arguments, stdin);
        assert_eq!(output.code, Some(2));
        assert_has(output.stderr, &[cause]);
    }
    assert!(api.all_requests().is_empty());
}

#[test]
fn a_packet_too_large_for_one_seat_is_said_so_and_reaches_the_others_whole() {
    let api = ModelApi::answering("Fine.");
    let home = empty_home();
    let mut small = api.model("openrouter", "small/model");
    small["contextTokens"] = json!(100);
    home.config_models(json!({ "small": small, "big": api.model("openrouter", "big/model") }));
    let question = "word ".repeat(200);
    let results = &home.run(&["ask", "--json", &question]).success().json()["results"];
    assert_eq!(column(results, "errorKind"), [json!("too-large"), json!(null)]);
    assert_eq!(api.only_request().user_turns(), [question]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_hangs_up_and_keeps_the_answers_so_far() {
    use std::process::Stdio;

    let api =
        ModelApi::start(|request| if request.model() == "slow/model" { Reply::hang() } else { Reply::text("Quick.") });
    let home = home_with(&api, &["quick", "slow"]);
    let child = home.command(&["ask", "Q"]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    deliberation_testkit::wait_until("one answer is recorded", || home.run(&["show"]).stdout.contains("Quick."));
    api.wait_for_requests(2);
    home.program("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(String::from_utf8_lossy(&output.stdout), &["> Quick.", "cancelled"]);
    api.wait_for_hang_ups(1);
    assert_eq!(home.run(&["show", "--json"]).json()["state"], "cancelled");
}

#[test]
fn doctor_names_a_fix_and_asks_no_model() {
    let api = ModelApi::answering("Fine.");
    api.route("/models", Reply::json(200, json!({ "data": [{ "id": "m" }] })));
    let home = empty_home();
    home.config_models(json!({ "a": api.model("local", "m") }));
    assert_has(home.run(&["doctor"]).success().stdout, &["OK   config", "OK   store", "1 of 1 seats"]);

    configure(&home, "providers", json!({ "codex": { "enabled": false }, "gemini": { "enabled": false } }));
    let output = home.run(&["doctor"]);
    assert_eq!(output.code, Some(1));
    assert_has(output.stdout, &["FAIL grok", "Fix: Set XAI_API_KEY", "1 of 2 seats"]);
    assert!(api.requests().is_empty());
}

#[test]
fn completions_know_the_commands() {
    assert_has(empty_home().run(&["completions", "bash"]).success().stdout, &["doctor", "--dry-run"]);
}
