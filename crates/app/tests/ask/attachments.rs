use deliberation_testkit::{ModelApi, json};

use crate::*;

#[cfg(unix)]
fn link(home: &Home, name: &str, target: impl AsRef<std::path::Path>) {
    std::os::unix::fs::symlink(target, home.project.join(name)).unwrap();
}

#[cfg(unix)]
#[test]
fn f24_a_folder_leaves_its_secret_ignored_and_binary_files_behind() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]).with_git();
    let secrets =
        [".aws/credentials", ".env", ".env.production", ".npmrc", "deep/id_rsa", "prod.tfvars", "secrets.yml"];
    for name in secrets.iter().chain(&["notes.private", "logs/today", "local-only", "node_modules/x.js"]) {
        home.write(name, "WITHHELD");
    }
    home.write(".gitignore", "\u{feff}*.private\r\nlogs/\r\n");
    home.write(".git/info/exclude", "local-only\n");
    home.write("logo.png", b"\x89PNG\0WITHHELD");
    home.write(".env.example", "template");
    home.write("src/main.py", "print('sent')");
    link(&home, "innocent.txt", ".env");
    link(&home, "to-ignored.txt", "notes.private");
    link(&home, "to-outside.txt", home.write(home.home.join("diary"), "WITHHELD"));

    let result = home.mcp().call("ask-all", json!({ "prompt": "Q", "files": [{ "dir": "." }] })).json;
    assert_eq!(result["attached"], json!([".env.example", ".gitignore", "src/main.py"]));
    let skipped = result["skipped"].as_array().unwrap().iter().filter(|skipped| skipped["why"] == "secret");
    let expected =
        [".aws", ".env", ".env.production", ".npmrc", "deep/id_rsa", "innocent.txt", "prod.tfvars", "secrets.yml"];
    assert_eq!(column(&skipped.cloned().collect(), "file"), expected);
    let sent = api.only_request().all_text();
    assert_has(&sent, &["print('sent')", "logo.png (binary)"]);
    assert_lacks(&sent, &["WITHHELD", home.project.to_str().unwrap()]);
}

#[cfg(unix)]
#[test]
fn f25_f26_a_bad_entry_fails_before_any_money_is_spent() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]).with_git();
    for name in [".env", "fine.py", "out/report.txt", "../outside/a.txt"] {
        home.write(name, "text");
    }
    (0..51).for_each(|n| drop(home.write(format!("many/{n}.txt"), "text")));
    home.write(".gitignore", "out\n");
    home.write("only/a.bin", b"\0");
    link(&home, "alias", ".env");
    link(&home, "exit", "../outside");
    let mut mcp = home.mcp();
    for (entry, cause) in [
        (json!({ "path": ".env" }), "secret"),
        (json!({ "path": "alias" }), "secret"),
        (json!({ "path": ".git/config" }), "secret"),
        (json!({ "path": "out/report.txt" }), "ignores"),
        (json!({ "dir": "out" }), "ignores"),
        (json!({ "dir": "../outside" }), "outside"),
        (json!({ "path": "exit/a.txt" }), "outside"),
        (json!({ "path": "nope.py" }), "does not exist"),
        (json!("nope.py"), "does not exist"),
        (json!({ "dir": "many" }), "more than 50"),
        (json!({ "dir": "many", "maxFiles": 99, "maxBytes": 10 }), "limit of 10 B"),
        (json!({ "dir": "many", "include": ["*.rs"] }), "no text file"),
        (json!({ "path": "only/a.bin" }), "binary"),
        (json!({}), "exactly one"),
    ] {
        let result = mcp.call("ask-all", json!({ "prompt": "Q", "files": ["fine.py", entry] }));
        assert!(result.is_error, "{entry}");
        assert_has(&result.json["error"], &[cause]);
    }
    assert!(api.all_requests().is_empty());

    let from_above = mcp.call("ask-all", json!({ "prompt": "Q", "cwd": "..", "files": ["outside/a.txt"] }));
    assert_has(&from_above.json["warnings"], &["above the folder"]);
    assert_eq!(
        home.run(&["ask", "--json", "-f", "many", "--max-files", "51", "Q"]).json()["attached"][50],
        "many/9.txt"
    );
}

#[test]
fn ignore_rules_hold_from_a_subfolder_and_outside_git() {
    let api = ModelApi::answering("Fine.");
    for home in [home_with(&api, &["a"]).with_git(), home_with(&api, &["a"])] {
        home.write(".gitignore", "*.log\n");
        home.write("app/run.log", "WITHHELD");
        home.write("app/main.py", "sent");
        assert_eq!(home.run(&["ask", "--json", "-f", "app", "Q"]).json()["attached"], json!(["app/main.py"]));
        assert_eq!(home.run(&["ask", "--json", "-C", "app", "-f", ".", "Q"]).json()["attached"], json!(["main.py"]));
    }
}

#[test]
fn f27_files_go_once_each_under_their_relative_paths() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let absolute = home.write("web/index.js", "web code");
    home.write("мой api/index.js", "api code");
    home.write("web/deep/a.test.js", "a test");
    home.write("web/style.css", "a style");
    let folder = json!({ "dir": ".", "include": ["**/*.js"], "exclude": ["*.test.js"] });
    home.mcp().call("ask-all", json!({ "prompt": "The question", "files": [{ "path": absolute }, folder] }));
    let sent = &api.only_request().user_turns()[0];
    let expected =
        "=== web/index.js ===\n```\nweb code\n```\n\n=== мой api/index.js ===\n```\napi code\n```\n\nThe question";
    assert!(sent.ends_with(expected), "{sent}");
}

#[test]
fn a_file_or_a_pipe_saved_on_windows_reads_as_the_clean_one() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    for saved in as_users_save_it("первая\npassword = 'hunter22'\n") {
        home.write("notes.txt", &saved);
        home.run_with_stdin(&["ask", "-f", "notes.txt"], saved).success();
    }
    let sent: Vec<_> = api.requests().iter().map(|request| request.user_turns().concat()).collect();
    assert!(sent.iter().all(|text| *text == sent[0]), "{sent:#?}");
    assert_has(&sent[0], &["первая\npassword = '[REDACTED_1]'\n"]);

    home.run_with_stdin(&["ask"], "\x1b[1mDB_PASSWORD\x1b[m=\x1b[1;32mswordfish").success();
    assert_eq!(api.requests()[4].user_turns(), ["DB_PASSWORD=[REDACTED_1]"]);

    home.write("latin.txt", b"caf\xe9");
    assert_has(home.run(&["ask", "-f", "latin.txt", "Q"]).stderr, &["latin.txt is not valid UTF-8"]);
}

#[test]
fn f29_u23_secrets_reach_neither_a_provider_nor_the_store() {
    let secrets = ["sk-", "xai-", "ghp_", "github_pat_", "AIza", "sk_live_", "xoxb-", "npm_"]
        .map(|prefix| format!("{prefix}{}", "a7Kq2Zx9Lm4T".repeat(3)));
    let quoted = secrets[0].clone();
    let api = ModelApi::start(move |_| deliberation_testkit::Reply::text(format!("I found {quoted} in a file.")));
    let home = home_with(&api, &["a"]).env("ACME_API_KEY", "own4key4value");
    home.write("app.py", format!("{}\n{}", secrets[0], secrets[1]));
    home.write(".env", "UNTRACKED=nevermind");
    let arguments = json!({
        "prompt": format!("{} own4key4value DB_PASSWORD=swordfish", secrets[..7].join(" ")),
        "developerInstructions": format!("Use {}", secrets[7]),
        "files": [{ "dir": "." }],
    });
    let result = home.mcp().call("ask-all", arguments).json;
    assert_eq!(result["redactions"], 10);

    let sent = api.only_request().all_text();
    assert_has(&sent, &["[REDACTED_1]", "[REDACTED_10]"]);
    assert_has(stored_bytes(&home), &["I found [REDACTED_"]);
    for text in [sent, stored_bytes(&home)] {
        assert_lacks(text, &["a7Kq2Zx9", "own4key4value", "swordfish", "nevermind"]);
    }
}

#[test]
fn a_limit_on_what_openrouter_is_sent_holds() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]).env("OPENROUTER_INLINE_MAX_BYTES", "10");
    home.write("a.txt", "more than ten bytes");
    assert_has(home.run(&["ask", "-f", "a.txt", "Q"]).stdout, &["too-large", "OPENROUTER_INLINE_MAX_BYTES"]);
    assert!(api.all_requests().is_empty());
}

#[test]
fn what_git_itself_ignores_or_stores_encrypted_is_not_attached() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]).with_git();
    let own_rules = home.write(home.home.join("rules"), "local.txt\n");
    for (key, value) in [
        ("core.excludesFile", own_rules.to_str().unwrap()),
        ("core.ignoreCase", "true"),
        ("filter.git-crypt.clean", "cat"),
    ] {
        home.git(&["config", key, value]);
    }
    home.write(".gitignore", "private/\n");
    home.write(".gitattributes", "prod.yml filter=git-crypt\n");
    for name in ["local.txt", "Private/a.txt", "prod.yml"] {
        home.write(name, "WITHHELD");
        assert_eq!(home.run(&["ask", "-f", name, "Q"]).code, Some(2), "{name}");
    }
    let result = home.run(&["ask", "--json", "-f", ".", "Q"]).success().json();
    assert_eq!(result["skipped"], json!([{ "file": "prod.yml", "why": "secret" }]));
    assert_lacks(api.only_request().all_text(), &["WITHHELD"]);
}

#[test]
fn logins_and_our_own_files_are_not_attached_from_a_workspace_that_holds_them() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    for path in [".codex/auth.json", ".bashrc", ".config/gh/hosts.yml"] {
        home.write(home.home.join(path), "WITHHELD");
        assert_has(home.run(&["ask", "-C", "~", "-f", path, "Q"]).stderr, &["it is a secret file"]);
    }
    home.write(home.home.join("notes.txt"), "Ordinary");
    home.run(&["ask", "-C", "~", "-f", ".", "Q"]).success();
    assert_has(api.requests()[0].all_text(), &["Ordinary"]);
    assert_lacks(api.requests()[0].all_text(), &["WITHHELD", "maxFanout"]);
}
