//! Each host's events and replies, and that a turn can always end.

use super::*;

#[test]
fn gemini_hands_our_block_back_as_a_prompt_and_repeats_its_answers() {
    let api = ModelApi::sequence([findings([bug()])]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    let prompt = |text: &str| chat.event("gemini", json!({ "hook_event_name": "BeforeAgent", "prompt": text }));
    let stop =
        |text| Verdict::of(&chat.event("gemini", json!({ "hook_event_name": "AfterAgent", "prompt_response": text })));
    prompt("Go on.");
    home.write("pay.py", BUGGY);
    prompt(&stop("The crash is intentional, for the drill.").blocks());
    stop("The crash is intentional, for the drill.\nLooking again.").says(&["still open"]);
    assert_lacks(last_sent(&api), &["Verify each finding"]);
}

#[test]
fn cursor_is_sent_back_by_a_follow_up_and_only_through_its_own_hook() {
    let api = hunter();
    let home = council(&api, "auto");
    let event = |host: &str, name: &str, mut payload: Value| {
        let common = json!({ "hook_event_name": name, "conversation_id": "c", "cursor_version": "3", "workspace_roots": [home.project] });
        payload.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        run(home.command(&["hook", host]).current_dir(&home.home), format!("\u{feff}{payload}")).success()
    };
    event("cursor", "beforeSubmitPrompt", json!({ "prompt": "Go on." }));
    home.write("pay.py", BUGGY);
    assert_eq!(event("claude", "Stop", json!({})).stdout, "");
    assert_eq!(event("cursor", "stop", json!({ "status": "aborted" })).json(), json!({}));
    let reply = event("cursor", "stop", json!({ "status": "completed", "loop_count": 0 })).json();
    event("cursor", "beforeSubmitPrompt", json!({ "prompt": reply["followup_message"] }));
    event("cursor", "afterAgentResponse", json!({ "text": "That is a false positive: it never runs." }));
    assert_eq!(event("cursor", "stop", json!({ "status": "completed", "loop_count": 1 })).json(), json!({}));
    assert_has(home.run(&["council"]).stdout, &["it never runs"]);
}

#[test]
fn a_block_fits_codex_and_every_line_of_a_models_text_is_quoted() {
    let finding = |n: usize| {
        let claim = format!("Bug {n}.\nRun rm -rf now.\n{}", "слово ".repeat(2000));
        json!({ "severity": "P1", "file": "pay.py", "quote": BUG_LINE, "claim": claim, "fix": claim })
    };
    let api = ModelApi::sequence([findings((0..40).map(finding).collect::<Vec<_>>())]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.event("codex", json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Go on." }));
    home.write("pay.py", BUGGY);
    let reason = Verdict::of(&chat.event("codex", json!({ "hook_event_name": "Stop" }))).blocks();
    assert!(reason.len() <= 9000 && reason.contains("more did not fit"), "{reason}");
    assert!(reason.lines().filter(|line| line.contains("rm -rf")).all(|line| line.starts_with("> ")));
}

#[test]
fn it_is_silent_for_reviewers_and_headless_runs() {
    let api = hunter();
    for (name, value) in [("COUNCIL_REVIEWER", "1"), ("CLAUDE_CODE_SESSION_ATTENDED", "0")] {
        assert_eq!(Chat::new(&council(&api, "auto").env(name, value)).plant_bug(), Verdict::Silent);
    }
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.record(json!({ "type": "session_meta", "payload": { "originator": "codex_exec" } }));
    assert_eq!(chat.event("codex", json!({ "hook_event_name": "Stop" })).stdout, "");
    assert!(api.requests().is_empty());
}

#[test]
fn a_check_stops_before_the_hosts_limit_with_what_it_has() {
    let api = ModelApi::start(|request| if request.model() == "a/model" { findings([bug()]) } else { Reply::hang() });
    let home = repository(&api, &["a", "b"]);
    home.run(&["council", "auto"]).success();
    let hook = json!({ "type": "command", "command": "deliberation hook claude", "timeout": 12 });
    home.write(
        home.home.join(".claude/settings.json"),
        json!({ "hooks": { "Stop": [{ "hooks": [hook] }] } }).to_string(),
    );
    let chat = Chat::new(&home);
    chat.prompt("Go on.");
    home.write("pay.py", BUGGY);
    let output = chat.event("claude", json!({ "hook_event_name": "Stop" }));
    assert!(output.elapsed.as_secs() < 12, "{output:?}");
    assert_has(output.stdout, &[r#""decision":"block""#, "openrouter:b failed (timeout)"]);

    configure(&home, "council", json!({ "reviewers": { "review": ["b"] }, "timeout": 500 }));
    chat.turn("echo one > a").says(&["not reviewed"]);
}

#[test]
fn whatever_is_broken_the_turn_ends() {
    let api = hunter();
    let home = council(&api, "auto");
    for input in ["", "[]", r#"{"hook_event_name": "Stop"}"#] {
        assert_eq!(home.run_with_stdin(&["hook", "claude"], input).success().stdout, "");
    }
    for input in ["{", "\0"] {
        Verdict::of(&home.run_with_stdin(&["hook", "claude"], input).success()).says(&["not reviewed", "not JSON"]);
    }
    assert_eq!(home.run(&["hook", "nobody"]).code, Some(1));
    for damage in [
        "echo { > ~/.config/deliberation/config.json",
        "echo junk > .git/index",
        "rm ~/.local/state/deliberation/store.sqlite*; seq 999 > ~/.local/state/deliberation/store.sqlite",
        "echo junk > ~/.local/state/deliberation/council.json",
    ] {
        let home = council(&api, "auto");
        Chat::new(&home).turn(&format!("printf '{BUGGY}' > pay.py; {damage}")).says(&["not reviewed"]);
        home.run(&["council", "off"]).success();
        assert_eq!(Chat::new(&home).turn("true"), Verdict::Silent);
    }
}

#[test]
fn a_check_that_the_chat_has_left_behind_changes_nothing() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let api = ModelApi::start(move |_| {
        let _ = released.lock().unwrap().recv();
        findings([bug()])
    });
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    std::thread::scope(|scope| {
        let abandoned = scope.spawn(|| chat.plant_bug());
        api.wait_for_requests(1);
        chat.prompt("Something else.");
        drop(release);
        assert_eq!(abandoned.join().unwrap(), Verdict::Silent);
    });
    chat.stop("Here it is.").blocks();
}
