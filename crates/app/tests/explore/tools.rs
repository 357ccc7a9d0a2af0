//! What the tools show, and what they never do.

use super::*;

const TOKEN: &str = "ghp_Zq7Kx2Vn9Lm4Rt8Wb3Hd6Fs1Jp5Cy0Aa1Bb2";

#[test]
fn in_each_format_a_model_finds_a_bug_in_a_file_it_was_not_given_and_is_refused_the_rest() {
    for vendor in FORMATS {
        let api = ModelApi::start(|request| match request.tool_results().as_slice() {
            [] => Reply::tools([
                ("search", json!({ "pattern": "def total" })),
                read(".env"),
                read("notes.log"),
                read("../outside.txt"),
            ]),
            [found, _, _, _] => Reply::tool("read_file", json!({ "path": found.split(':').next() })),
            [.., file] => Reply::text(format!("Bug: {}", file.lines().find(|line| line.contains("/ 0")).unwrap())),
        });
        let home = seated(&api, vendor);
        home.write("src/pay.py", "def total(items):\n    return sum(items) / 0\n");
        home.write(".gitignore", "*.log\n");
        for withheld in [".env", "notes.log", "../outside.txt"] {
            home.write(withheld, "def total WITHHELD");
        }
        let result = ask(&home, &["--explore"]);
        assert_eq!(result["text"], "Bug: 2\t    return sum(items) / 0", "{vendor}: {result:#}");
        assert_eq!(result["opened"], json!(["search \"def total\" in .", "src/pay.py"]));
        assert_eq!(result["usage"]["promptTokens"], 3000);
        let last = api.requests().pop().unwrap();
        for (result, why) in last.tool_results()[1..].iter().zip(["secret file", "git ignores", "outside"]) {
            assert_has(result, &["Refused", why]);
        }
        assert_lacks(last.all_text(), &["WITHHELD"]);
        assert_has(home.run(&["show"]).stdout, &["Opened: search", "src/pay.py"]);
    }
}

#[test]
fn a_plain_ask_has_no_tools_unless_an_argument_or_the_config_says_so() {
    let api = ModelApi::answering("Fine.");
    let home = seated(&api, "openrouter");
    let has_tools = |arguments: Value| {
        home.mcp().call("ask-all", arguments);
        api.requests().pop().unwrap().body["tools"].is_array()
    };
    assert!(!has_tools(prompt("?")));
    assert!(has_tools(json!({ "prompt": "?", "explore": true })));
    configure(&home, "explore", json!({ "enabled": true }));
    assert!(has_tools(prompt("?")));
    assert!(!has_tools(json!({ "prompt": "?", "explore": false })));
}

#[test]
fn listing_and_searching_pass_over_what_may_not_be_read() {
    let home = empty_home().with_git();
    home.write(".gitignore", "out/\n");
    home.write(".ignore", "!out/\n");
    for path in ["a.rs", ".github/ci.yml", "src/b.py", "src/out/c.py", "src/id_rsa", ".aws/config", ".git/note"] {
        home.write(path, "needle\n");
    }
    home.write("data.bin", "\0needle");
    let search =
        |more: Value| ("search", json!({ "pattern": "(?i)NEEDLE", "path": more["path"], "glob": more["glob"] }));
    let calls = [
        ("list_files", json!({})),
        search(json!({})),
        search(json!({ "path": "src" })),
        search(json!({ "glob": "*.rs" })),
        search(json!({ "path": "src/out" })),
        read(".git/note"),
    ];
    let [listed, all, in_folder, by_glob, ignored, git] = results_of(&home, &[], calls);
    assert_eq!(listed, ".github/ci.yml\n.gitignore\n.ignore\na.rs\ndata.bin\nsrc/b.py");
    assert_eq!(all, ".github/ci.yml:1:needle\na.rs:1:needle\nsrc/b.py:1:needle");
    assert_eq!([in_folder, by_glob], ["src/b.py:1:needle", "a.rs:1:needle"]);
    assert_has(ignored + &git, &["git ignores", "secret file"]);
}

#[cfg(unix)]
#[test]
fn a_symlink_is_judged_by_where_it_leads() {
    let home = empty_home().with_git();
    let link =
        |target: std::path::PathBuf, name: &str| std::os::unix::fs::symlink(target, home.project.join(name)).unwrap();
    link(home.write("../elsewhere/x.txt", "WITHHELD").parent().unwrap().into(), "folder");
    link(home.write(".env", "WITHHELD"), "settings.txt");
    link(home.write("real.txt", "shown"), "alias.txt");
    let calls =
        [read("folder/x.txt"), read("settings.txt"), ("search", json!({ "pattern": "WITHHEL." })), read("alias.txt")];
    let [outside, secret, found, alias] = results_of(&home, &[], calls);
    assert_has(outside + &secret, &["outside", "secret file"]);
    assert_eq!([found, alias], ["No line matches.", "1\tshown\n"]);
}

#[test]
fn logins_stay_closed_when_the_workspace_is_the_home_folder() {
    let home = empty_home();
    home.write(home.home.join(".codex/auth.json"), "WITHHELD");
    home.write(home.home.join("notes.txt"), "shown");
    let calls = [read(".codex/auth.json"), ("list_files", json!({}))];
    let [login, listed] = results_of(&home, &["-C", home.home.to_str().unwrap()], calls);
    assert_has(login + &listed, &["Refused", "notes.txt"]);
    assert_lacks(listed, &["auth.json", "config.json"]);
}

#[test]
fn a_login_folder_that_was_moved_into_the_project_stays_closed() {
    let home = empty_home();
    let moved = home.project.join("state");
    let home = home.env("CODEX_HOME", moved);
    home.write("state/auth.json", "WITHHELD");
    home.write("notes.txt", "shown");
    let [login, listed] = results_of(&home, &[], [read("state/auth.json"), ("list_files", json!({}))]);
    assert_has(login + &listed, &["Refused", "notes.txt"]);
    assert_lacks(listed, &["auth.json"]);
}

#[test]
fn a_secret_is_masked_in_any_range_and_a_search_cannot_probe_it() {
    let home = empty_home().with_git();
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let key = format!("{0}BEGIN PRIVATE KEY{0}\n{body}\n{0}END PRIVATE KEY{0}", "-----");
    home.write("app.py", format!("token = '{TOKEN}'\n{key}\n"));
    let search = |pattern: &str| ("search", json!({ "pattern": pattern }));
    let middle = ("read_file", json!({ "path": "app.py", "start_line": "3", "end_line": 3 }));
    let [line, right, wrong, named] =
        results_of(&home, &[], [middle, search("ghp_Zq"), search("ghp_Zz"), search("^token")]);
    assert_has(line + &named, &["3\t[REDACTED_", "[lines 3-3 of 4]", "app.py:1:token = '[REDACTED_"]);
    assert_eq!(right, wrong);
}

#[test]
fn a_file_reads_and_matches_the_same_however_it_was_saved() {
    let home = empty_home().with_git();
    for saved in as_users_save_it("один\nдва\n") {
        home.write("мой файл.txt", saved);
        let results = results_of(&home, &[], [read("мой файл.txt"), ("search", json!({ "pattern": "^один$" }))]);
        assert_eq!(results, ["1\tодин\n2\tдва\n", "мой файл.txt:1:один"]);
    }
}

#[test]
fn a_wrong_call_is_answered_with_its_cause() {
    let calls = [
        ("cat", json!({})),
        ("search", json!({ "pattern": "(" })),
        read("none.txt"),
        read("."),
        ("read_file", json!({ "path": 1 })),
        ("git_log", json!({})),
    ];
    let causes =
        ["no such tool", "unclosed group", "does not exist", "folder", "arguments are wrong", "not a git repository"];
    for (result, cause) in results_of(&empty_home(), &[], calls).iter().zip(causes) {
        assert_has(result, &["Refused", cause]);
    }
}

#[test]
fn history_shows_no_secret_ignored_or_outside_file() {
    let home = empty_home().with_git();
    home.write(".gitignore", "*.log\n");
    for (version, message) in [("one", "Start".to_owned()), ("two", format!("Use {TOKEN}"))] {
        home.write("app/a.txt", format!("same\n{version}\n"));
        for path in ["app/.env", "app/x.log", "beside.txt"] {
            home.write(path, format!("WITHHELD {version}"));
        }
        commit(&home, &message);
    }
    home.write("app/a.txt", "same\nthree\n");
    let blame = |path: &str| ("git_blame", json!({ "path": path }));
    let diff = |commit: &str| ("git_diff", json!({ "commit": commit }));
    let calls = [
        ("git_log", json!({})),
        diff("HEAD"),
        diff(""),
        blame("a.txt"),
        blame(".env"),
        blame("x.log"),
        diff("HEAD:app/.env"),
        diff("--output=made"),
    ];
    let results = results_of(&home, &["-C", "app"], calls);
    assert_lacks(results.concat(), &["WITHHELD", TOKEN, "beside"]);
    let [log, committed, uncommitted, blamed, refused @ ..] = results;
    assert_has(log, &["Ada: Use [REDACTED_", "Ada: Start"]);
    assert_has(committed + &uncommitted, &["+++ b/a.txt", "-one\n+two", "-two\n+three"]);
    assert_has(&blamed, &["(Ada) 1\tsame", "(Ada) 2\ttwo"]);
    assert_ne!(blamed.lines().next().unwrap()[..8], blamed.lines().nth(1).unwrap()[..8]);
    refused.iter().for_each(|result| assert_has(result, &["Refused"]));
    assert!(!home.project.join("made").exists());
}

#[cfg(unix)]
#[test]
fn history_runs_nothing_that_the_repository_names() {
    let home = empty_home().with_git();
    home.write("a.txt", "one\n");
    home.write(".gitattributes", "*.txt filter=own diff=own\n");
    commit(&home, "Start");
    for key in [
        "filter.own.clean",
        "filter.own.smudge",
        "diff.own.textconv",
        "diff.own.command",
        "core.fsmonitor",
        "core.pager",
    ] {
        home.git(&["config", key, "echo >> ran; cat"]);
    }
    home.write("a.txt", "two\n");
    let calls = [
        ("git_diff", json!({})),
        ("git_diff", json!({ "commit": "HEAD" })),
        ("git_blame", json!({ "path": "a.txt" })),
        ("git_log", json!({ "path": "a.txt" })),
    ];
    assert_has(results_of(&home, &[], calls).concat(), &["+two", "+one", "1\tone", "Start"]);
    assert!(!home.project.join("ran").exists());
}

#[test]
fn voters_may_read_too_and_their_opinions_say_what_they_opened() {
    let api = ModelApi::start(|request| match request.tool_results().len() {
        0 => Reply::tools([read("a.txt")]),
        _ => Reply::text("VERDICT: APPROVE"),
    });
    let home = empty_home();
    let mut record = api.model("openrouter", "maker/model");
    record["consensus"] = json!(true);
    home.config_models(json!({ "seat": record }));
    home.write("a.txt", "one");
    let step = json!({ "action": "init", "prompt": "Ship it.", "blindVerdict": "VERDICT: APPROVE", "explore": true });
    assert_has(home.mcp().call("consensus-step", step).json, &[r#""opened":["a.txt"]"#]);
}

#[test]
fn a_search_cannot_tell_a_right_guess_at_a_secret_from_a_wrong_one() {
    let home = empty_home().with_git();
    home.write("a.py", format!("token = '{TOKEN}'\n"));
    home.write("b.py", "password = 'Xk4mZ9qLw2Rt7v'\n");
    for form in ["GUESS", "GUESS|REDACTED", r"GUESS|'\[", r"GUESS|= '\B", "GUESS|'.{12}'$"] {
        let [right, wrong] = ["ghp_Zq7", "ghp_Zq8"].map(|guess| {
            let search = ("search", json!({ "pattern": form.replace("GUESS", guess) }));
            // The number that a later secret gets must not tell either.
            let api = ModelApi::sequence([Reply::tools([search]), Reply::tools([read("b.py")]), Reply::text("Done.")]);
            seat(&home, &api, "openrouter");
            ask(&home, &["--explore"]);
            api.requests()[2].tool_results()
        });
        assert_eq!(right, wrong, "{form}");
    }
    let [found] = results_of(&home, &[], [("search", json!({ "pattern": r"token = '\[RED.*" }))]);
    assert_eq!(found, "a.py:1:token = '[REDACTED_1]'");
}
