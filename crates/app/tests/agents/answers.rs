//! What a CLI prints, and the outcome that it becomes.

use deliberation_testkit::json;
use deliberation_testkit::stand_in::StandIn::{self, Agy, Claude, Codex};
use deliberation_testkit::stand_in::{self, print};

use crate::{ask, assert_mentions, check, home};

#[test]
fn an_answer_comes_with_its_usage_and_who_pays() {
    for cli in StandIn::ALL {
        let home = home();
        cli.answering(&home, "Yes, it's right.");
        let result = ask(&home, cli.seat());
        assert_eq!(result["text"], "Yes, it's right.", "{result}");
        assert_eq!(result["usage"]["totalTokens"], 1050);
        assert_eq!(result["cost"]["kind"], "subscription");
    }
}

#[test]
fn f18_u21_silence_is_a_failure_and_stdin_is_closed() {
    for cli in StandIn::ALL {
        for commands in ["cat >/dev/null".to_owned(), cli.answer(" ")] {
            let home = home();
            cli.install(&home, &commands);
            assert_eq!(ask(&home, cli.seat())["errorKind"], "empty", "{cli:?}: {commands}");
        }
    }
}

#[test]
fn f18_an_answer_without_a_good_finish_is_not_complete() {
    let message = json!({ "type": "item.completed", "item": { "type": "agent_message", "text": "APPROVE" } });
    let claude = |reason| json!({ "type": "result", "is_error": false, "result": "APPROVE", "stop_reason": reason });
    let agy = json!({ "status": "SUCCESS", "response": "APPROVE", "finished_reason": "MAX_TOKENS" });
    for (cli, commands, status) in [
        (Codex, Codex.answer("I will look.") + "; " + &print(std::slice::from_ref(&message)), "truncated"),
        (Codex, print(&[message]), "truncated"),
        (Claude, print(&[claude("max_tokens")]), "truncated"),
        (Claude, print(&[claude("refusal")]), "refused"),
        (Agy, print(&[agy]), "truncated"),
        (Agy, Agy.answer("APPROVE") + "; exit 3", "failed"),
    ] {
        let home = home();
        cli.install(&home, &commands);
        let result = ask(&home, cli.seat());
        assert_eq!((&result["status"], &result["text"]), (&json!(status), &json!("APPROVE")), "{commands}");
    }
}

#[test]
fn f21_short_answers_and_ones_that_quote_an_error_are_kept() {
    for text in ["VERDICT: APPROVE", "It prints\nError: 401 Unauthorized\nbecause the key is missing."] {
        let home = home();
        Agy.answering(&home, text);
        let result = ask(&home, "gemini");
        assert_eq!((&result["status"], &result["text"]), (&json!("complete"), &json!(text)));
    }
}

#[test]
fn f22_a_failure_names_its_true_cause_and_is_not_rerun() {
    let failed = |message| print(&[json!({ "type": "turn.failed", "error": { "message": message } })]);
    for (commands, kind, mention) in [
        ("echo 'cannot parse the AUTHORS file' >&2".to_owned(), "unknown", "AUTHORS"),
        ("echo 'failed to generate a patch' >&2".to_owned(), "unknown", "generate"),
        (failed("unexpected status 401 Unauthorized: revoked"), "auth", "revoked"),
        (failed("unexpected status 503: busy"), "upstream", "busy"),
        (failed("Codex ran out of room in the model's context window."), "too-large", "room"),
    ] {
        let home = home();
        Codex.install(&home, &format!("echo run >>\"$STATE/runs\"; {commands}; exit 1"));
        let result = ask(&home, "codex");
        assert_eq!(result["errorKind"], kind, "{result}");
        assert_mentions(&result["message"], mention);
        assert_eq!(std::fs::read_to_string(Codex.folder(&home).join("runs")).unwrap(), "run\n");
    }
}

#[test]
fn f22_a_missing_program_is_told_from_a_missing_folder() {
    let home = home().env("CODEX_BIN", "/nowhere/codex").env("AGY_BIN", "/nowhere/agy");
    assert_eq!(ask(&home, "codex")["errorKind"], "not-found");
    assert_eq!(ask(&home, "gemini")["errorKind"], "missing-cli");
    Claude.answering(&home, "Yes.");
    let output = home.run(&["ask", "-m", "claude", "-C", "gone", "Is it?"]);
    assert!(output.code == Some(2) && output.stderr.contains("gone"), "{output:?}");
}

#[test]
fn u3_a_usage_limit_is_found_behind_a_warning_with_its_reset_time() {
    let home = home();
    let stderr = "(node:7) DeprecationWarning: punycode\nERROR: You have hit your usage limit. Try again in 2 hours.";
    Codex.install(&home, &format!("echo '{stderr}' >&2; exit 1"));
    let result = ask(&home, "codex");
    assert_eq!((&result["errorKind"], &result["retryAfterMs"]), (&json!("quota"), &json!(7_200_000)));
    assert!(!result["message"].to_string().contains("punycode"));
}

#[test]
fn f43_f44_u8_a_large_prompt_and_a_large_answer_arrive_whole() {
    let (prompt, answer) = ("漢字かな ".repeat(400_000) + "end", "答".repeat(200_000));
    for cli in StandIn::ALL {
        let home = home();
        cli.recording(&home, &answer);
        assert!(stand_in::ask(&home, cli.seat(), &prompt, &[])["text"] == *answer, "{cli:?}");
        let seen = cli.seen(&home);
        assert!(seen.stdin.contains(&prompt) && !seen.arguments.concat().contains('漢'), "{cli:?}");
    }
}

#[test]
fn f45_a_cli_that_leaves_before_reading_costs_only_its_own_answer() {
    let home = home();
    Codex.install(&home, "echo null; echo 'Input exceeds the maximum length of 1048576 characters.' >&2; exit 1");
    Agy.recording(&home, "Fine.");
    let output = home.run_with_stdin(&["ask", "--json", "-m", "codex,gemini"], "word ".repeat(60_000)).json();
    assert_eq!(output["results"][0]["errorKind"], "too-large");
    assert_eq!(output["results"][1]["text"], "Fine.");
}

#[test]
fn endless_output_is_cut_off() {
    let home = home();
    Codex.install(&home, "cat /dev/zero");
    assert_mentions(&ask(&home, "codex")["message"], "printed more than");
    stand_in::assert_nothing_is_left(&home);
}

#[test]
fn u16_a_program_in_a_folder_with_spaces_starts_and_doctor_takes_the_same_route() {
    let home = home();
    let folder = home.home.join("Program Files/ноды");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::rename(Claude.answering(&home, "Yes."), folder.join("claude")).unwrap();
    // A relative entry must not let the project supply the program.
    std::fs::rename(stand_in::script(&home, "claude", "exit 9"), home.project.join("claude")).unwrap();
    let home = home.env("PATH", format!(".:{}:/usr/bin:/bin", folder.display()));
    assert_eq!(ask(&home, "claude")["text"], "Yes.");
    assert_mentions(&check(&home, "claude program")["detail"], "Program Files/ноды/claude 1.2.3");
    assert_mentions(&check(&home, "claude sandbox")["detail"], "Landlock");
}

#[test]
fn a_seat_that_cannot_see_images_or_search_says_so() {
    let home = home();
    home.write("shot.png", b"\x89PNG");
    home.config_models(json!({ "plain": { "provider": "command", "command": ["cat"] } }));
    let notes = stand_in::ask(&home, "plain", "What is it?", &["-f", "shot.png", "-e", "researcher"])["notes"].take();
    assert_mentions(&notes[0], "cannot see images");
    assert_mentions(&notes[1], "no web search");
}

#[test]
fn f19_every_clis_failure_carries_its_own_words() {
    for cli in StandIn::ALL {
        let home = home();
        cli.install(&home, "cat >/dev/null; echo 'Error: the workspace is locked' >&2; exit 1");
        assert_mentions(&ask(&home, cli.seat())["message"], "the workspace is locked");
    }
}

#[test]
fn a_cli_that_goes_on_after_a_finish_is_heard_out() {
    let home = home();
    let more = print(&[json!({ "type": "item.completed", "item": { "type": "agent_message", "text": "But" } })]);
    // The pause is longer than a CLI may linger after its last word.
    Codex.install(&home, &format!("{}; {more}; sleep 4; {}", Codex.answer("Yes."), Codex.answer("But no.")));
    let result = ask(&home, Codex.seat());
    assert_eq!((&result["status"], &result["text"]), (&json!("complete"), &json!("But no.")));
}
