//! Ways in which an edit could slip past a check, or a private file into one.

use crate::*;

fn plant() -> String {
    format!("printf '{BUGGY}' > pay.py")
}

#[test]
fn files_stay_unsent_when_the_turn_drops_the_rule_that_ignored_them() {
    for commands in ["git checkout -q old", ": > .gitignore", ": > .gitignore && git add -A && git commit -qm all"] {
        let api = hunter();
        let home = council(&api, "auto");
        shell(&home, "git branch old && echo private/ > .gitignore && git add -A && git commit -qm ignore");
        home.write("private/people.csv", "WITHHELD");
        let chat = Chat::new(&home);
        chat.turn(&format!("{commands} && echo one > a.txt"));
        chat.turn("echo two > a.txt");
        assert_has(last_sent(&api), &["+two"]);
        let sent: String = api.requests().iter().map(|request| request.all_text()).collect();
        assert_lacks(sent + &stored_bytes(&home), &["WITHHELD"]);
    }
}

#[test]
fn a_file_that_git_stores_encrypted_is_not_sent_in_clear() {
    let api = hunter();
    let home = repository(&api, &["a"]);
    shell(
        &home,
        "git config filter.crypt.clean base64 && echo '*.enc filter=crypt' > .gitattributes && echo WITHHELD > s.enc
         git add -A && git commit -qm crypt && echo MORE >> s.enc && echo one > a.txt",
    );
    let review = home.run(&["review", "--json"]).json();
    assert_eq!(review["coverage"]["skipped"], json!([{ "file": "s.enc", "why": "secret" }]));
    assert_lacks(last_sent(&api), &["WITHHELD"]);
}

#[test]
fn a_commit_is_checked_wherever_the_turn_leaves_it() {
    let conflicted =
        "git checkout -qb other && echo theirs > a.txt && echo FOREIGN > b.txt && git add -A && git commit -qm theirs
                      git checkout -q main && echo ours > a.txt && git add -A && git commit -qm ours";
    let resolve = format!("echo both > a.txt && {} && git add -A", plant());
    for (before, turn) in [
        (
            "git branch other",
            format!(
                "git checkout -qb f && {} && git commit -qam x && git checkout -q main && git reset -q --hard other",
                plant()
            ),
        ),
        ("true", format!("{} && git commit -qam x && git branch f && git reset -q --hard HEAD~", plant())),
        (conflicted, format!("git merge other || true; {resolve} && git commit -qm merged")),
        (conflicted, format!("git rebase other || true; {resolve} && GIT_EDITOR=true git rebase --continue")),
    ] {
        let api = hunter();
        let home = council(&api, "auto");
        shell(&home, before);
        assert_has(Chat::new(&home).turn(&turn).blocks(), &[CLAIM]);
        assert_lacks(last_sent(&api), &["FOREIGN"]);
    }
}

#[test]
fn a_commit_that_was_thrown_away_and_a_stash_of_the_users_edits_are_not_work() {
    let api = hunter();
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.turn(&format!("{} && git commit -qam x && git reset -q --hard HEAD~", plant()));
    shell(&home, &plant());
    assert_eq!(chat.turn("git stash -q"), Verdict::Silent);
    assert!(api.requests().is_empty());
}

#[test]
fn unreviewed_edits_wait_while_the_chat_is_in_another_worktree() {
    let api = ModelApi::sequence([Reply::text("No idea."), findings([bug()])]);
    let home = council(&api, "auto");
    shell(&home, "git worktree add -q ../other");
    let chat = Chat::new(&home);
    chat.plant_bug().says(&["not reviewed"]);
    for event in ["UserPromptSubmit", "Stop"] {
        chat.event(
            "claude",
            json!({ "hook_event_name": event, "prompt": "Look.", "cwd": home.project.join("../other") }),
        );
    }
    assert_has(chat.turn("true").blocks(), &[CLAIM]);
}

#[test]
fn code_that_now_rejects_something_is_not_a_rejection_of_the_finding() {
    for answer in [
        "Fixed F1: total() now rejects an empty list.",
        "Fixed F1: an empty list is now rejected.",
        "F1 is real. I could not fix it because the API rejects my changes.",
    ] {
        let api = ModelApi::start(|_| findings([bug()]));
        let home = council(&api, "auto");
        let chat = Chat::new(&home);
        chat.plant_bug().blocks();
        shell(&home, "echo '# guard' >> pay.py");
        assert_lacks(chat.stop(answer).says(&["still open"]), &["rejected"]);
    }
}

#[test]
fn a_finding_is_closed_only_by_an_edit_to_its_file_or_by_the_reviewers_word() {
    for (edit, recheck, line) in [
        ("echo x > other.txt", json!({ "findings": [] }), "still open"),
        ("echo '# x' >> pay.py", json!({ "findings": [], "resolved": [] }), "still open"),
        ("echo x > other.txt", json!({ "findings": [], "resolved": ["F1"] }), "passed"),
    ] {
        let api = ModelApi::sequence([findings([bug()]), Reply::text(recheck.to_string())]);
        let home = council(&api, "auto");
        let chat = Chat::new(&home);
        chat.plant_bug().blocks();
        shell(&home, edit);
        chat.stop("Done.").says(&[line]);
    }
}

#[test]
fn a_bug_that_the_fix_brings_in_is_grounded_in_the_fix() {
    let removal =
        json!({ "severity": "P0", "file": "pay.py", "quote": "-check_auth(user)", "claim": "Drops the check." });
    let api = ModelApi::sequence([findings([bug()]), findings([removal])]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.turn(&format!("{} && echo 'check_auth(user)' >> pay.py", plant())).blocks();
    shell(&home, "git checkout -q pay.py");
    chat.stop("Done.").says(&["still open", "Drops the check."]);
}

#[test]
fn an_empty_list_beside_an_objection_or_an_excuse_is_no_pass() {
    for reply in [
        r#"{"findings": [], "issues": [{"severity": "P1", "claim": "Divides by zero."}]}"#,
        r#"{"findings": [], "verdict": "reject"}"#,
        r#"{"findings": [], "error": "No access."}"#,
        r#"{"findings": [], "requirements": {"must round": "not-met"}}"#,
        r#"I cannot review this. The format would be {"findings": []}."#,
        "### Finding 1 (P1)\nIt divides by zero.\n{\"findings\": []}",
    ] {
        let api = ModelApi::answering(reply);
        let home = repository(&api, &["a"]);
        shell(&home, &plant());
        assert_eq!(home.run(&["review"]).code, Some(2), "{reply}");
    }
}

#[test]
fn a_quotation_is_found_however_it_was_wrapped() {
    for (file, quote) in [
        ("pay.py", format!("```python\n{BUG_LINE}\n```")),
        ("pay.py (line 2)", format!("2: {BUG_LINE}")),
        ("pay.py", format!("def total(\n...\n{BUG_LINE}")),
    ] {
        let api =
            ModelApi::sequence([findings([json!({ "severity": "P1", "file": file, "quote": quote, "claim": CLAIM })])]);
        let home = repository(&api, &["a"]);
        shell(&home, &plant());
        assert_eq!(home.run(&["review"]).code, Some(1), "{quote}");
    }
}

#[test]
fn a_source_file_cannot_excuse_itself_by_a_mark_or_a_nul_byte() {
    for (commands, code) in [
        (format!("git rm -q pay.py && printf '# @generated\n{BUGGY}' > pay2.py"), 0),
        (format!("echo x > a.txt && printf '{BUGGY}\\0' > pay.py"), 2),
    ] {
        let api = ModelApi::start(|_| clean());
        let home = repository(&api, &["a"]);
        shell(&home, &commands);
        assert_eq!(home.run(&["review"]).code, Some(code));
        assert_eq!(last_sent(&api).contains(BUG_LINE), code == 0);
    }
}

#[test]
fn acceptance_sees_the_output_of_checks_and_of_nothing_else() {
    let api = ModelApi::start(|_| clean());
    let home = council(&api, "accept");
    let event = |name: &str, mut payload: Value| {
        (payload["hook_event_name"], payload["conversation_id"]) = (json!(name), json!("chat"));
        payload["workspace_roots"] = json!([home.project]);
        home.run_with_stdin(&["hook", "cursor"], payload.to_string()).success();
    };
    event("beforeSubmitPrompt", json!({ "prompt": "Add a file." }));
    for command in ["cat .env*", "cd api && cat local.yml", "grep -r test .", "pytest; cat api/*.yml"] {
        event("afterShellExecution", json!({ "command": command, "output": "WITHHELD" }));
    }
    event("afterShellExecution", json!({ "command": "cd api && pytest -q 2>&1 | tail -3", "output": "3 passed" }));
    home.write("a.txt", "one");
    event("afterAgentResponse", json!({ "text": "Done." }));
    event("stop", json!({ "status": "completed", "loop_count": 0 }));
    assert_has(last_sent(&api), &["3 passed", "cat .env*"]);
    assert_lacks(last_sent(&api), &["WITHHELD"]);
}
