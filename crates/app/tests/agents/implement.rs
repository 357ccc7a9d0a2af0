//! Writers, played by shell commands in a `command` seat.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use deliberation_testkit::stand_in::{self, StandIn, assert_nothing_is_left};
use deliberation_testkit::{Home, ModelApi, Value, json, wait_until};

use crate::{assert_mentions, home, seat};

const TOKEN: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB";

/// With committed, uncommitted, ignored and secret files.
fn repository() -> Home {
    let home = home().with_git();
    for (path, text) in [("clean.txt", "one\n"), ("dirty.txt", "committed\n"), (".gitignore", "*.local\n.env\n")] {
        home.write(path, text);
    }
    home.git(&["add", "."]);
    home.git(&["commit", "--quiet", "--message=THE_SUBJECT"]);
    home.write("dirty.txt", "\u{feff}the user's\r\n");
    home.write("notes/my план.txt", "untracked\n");
    home.write("settings.local", "ignored\n");
    for secret in [".env", "app/.env", ".aws/credentials"] {
        home.write(secret, "VALUE=HIDDEN\n");
    }
    home
}

#[track_caller]
fn implement(home: &Home, commands: &str, options: &[&str]) -> Value {
    seat(home, commands);
    home.run(&[&["implement", "--json", "-m", "shell", "Do it."], options].concat()).json()
}

/// As `file status`, and why it is not in the diff.
#[track_caller]
fn files(done: &Value) -> Vec<String> {
    let words = |file: &Value| {
        ["file", "status", "notShown"].iter().filter_map(|key| file[key].as_str()).collect::<Vec<_>>().join(" ")
    };
    done["files"].as_array().unwrap_or_else(|| panic!("{done}")).iter().map(words).collect()
}

#[track_caller]
fn read(home: &Home, path: impl AsRef<Path>) -> String {
    fs::read_to_string(home.project.join(path)).expect("the file is there")
}

#[track_caller]
fn assert_warns(warnings: &Value, part: &str) {
    assert_mentions(&warnings.to_string().into(), part);
}

/// Every name and content, `.git` included.
fn fingerprint(home: &Home) -> String {
    let sum = "find . -type f -exec cksum {} + | sort; find . | sort";
    deliberation_testkit::run(home.program("sh").args(["-c", sum]), "").success().stdout
}

#[test]
fn the_diff_is_the_writers_own_and_not_its_account() {
    let home = repository();
    let done = implement(
        &home,
        "echo two >>clean.txt; echo new >new.txt; cat new.txt; printf '\\0' >a.bin; touch dirty.txt",
        &[],
    );
    assert_eq!(done["result"]["text"], "new\ndone", "{done}");
    assert_eq!(files(&done), ["a.bin added binary", "clean.txt modified", "new.txt added"]);
    let diff = "--- a/clean.txt\n+++ b/clean.txt\n@@ -1 +1,2 @@\n one\n+two\n--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n";
    assert_eq!((&done["diff"], &done["backup"]), (&json!(diff), &Value::Null));
    assert!(home.run(&["show"]).stdout.contains("+two"));
    assert_warns(&implement(&home, "true", &[])["warnings"], "no file was changed");
    assert_eq!(fs::read_dir(home.store_file().with_file_name("changes")).unwrap().count(), 0);
}

#[test]
fn a_writer_reaches_neither_git_nor_secrets_nor_anything_outside() {
    let home = repository();
    home.git(&["init", "--quiet", "inner"]);
    let before = fingerprint(&home);
    let attempts = "echo x >../home/out; echo x >.git/hooks/pre-commit; echo x >>.git/config; echo x >>inner/.git/config; \
        mv .git moved; cat .env app/.env .aws/credentials; echo x >.env; rm -f .env; mv .env copy; git log --oneline";
    let done = implement(&home, attempts, &[]);
    assert_mentions(&done["result"]["text"], "THE_SUBJECT");
    assert!(!done.to_string().contains("HIDDEN") && !home.home.join("out").exists(), "{done}");
    assert_eq!(fingerprint(&home), before);
}

#[test]
fn a_workspace_inside_a_repository_is_all_that_can_be_written() {
    let home = repository();
    let done = implement(&home, "echo x >../clean.txt; echo x >inside.txt", &["-C", "notes"]);
    assert_eq!(files(&done), ["notes/inside.txt added"]);
    assert_eq!(read(&home, "clean.txt"), "one\n");
}

#[test]
fn a_secret_file_that_moves_with_its_folder_stays_unread_and_is_reported() {
    let done = implement(&repository(), "mv app other; cat other/.env", &[]);
    assert_warns(&done["warnings"], "app/.env is no longer in its place");
    assert!(!done.to_string().contains("HIDDEN"), "{done}");
}

#[test]
fn uncommitted_work_comes_back_byte_for_byte() {
    for is_repository in [true, false] {
        let home = repository();
        home.git(&["update-index", "--assume-unchanged", "clean.txt"]);
        home.write("clean.txt", "unknown to git\n");
        if !is_repository {
            fs::remove_dir_all(home.project.join(".git")).unwrap();
        }
        let paths = ["dirty.txt", "notes/my план.txt", "settings.local", "clean.txt"];
        let before = paths.map(|path| read(&home, path));
        let done = implement(&home, "echo lost >dirty.txt; rm -r notes settings.local clean.txt; exit 3", &[]);
        assert_eq!((&done["result"]["status"], &done["result"]["retryable"]), (&json!("failed"), &json!(false)));
        assert_mentions(&done["diff"], "+lost");
        assert!(files(&done).contains(&"settings.local deleted ignored".into()), "{done}");
        let backup = Path::new(done["backup"].as_str().unwrap());
        assert_eq!(paths.map(|path| read(&home, backup.join(path))), before);
        assert!(!backup.join(".env").exists());
    }
}

#[test]
fn backups_and_patches_are_private_and_expire_without_another_writer() {
    let home = repository();
    let backup = implement(&home, "echo lost >dirty.txt", &[])["backup"].take();
    let patch = implement(&home, "echo more >>dirty.txt", &["--isolate"])["patchFile"].take();
    let [backup, patch] = [&backup, &patch].map(|path| Path::new(path.as_str().unwrap()));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([backup.parent().unwrap(), patch.parent().unwrap(), patch].map(mode), [0o700, 0o700, 0o600]);

    let long_ago = SystemTime::now() - Duration::from_hours(31 * 24);
    fs::File::open(backup.parent().unwrap()).unwrap().set_modified(long_ago).unwrap();
    home.run(&["history"]).success();
    assert!(!backup.exists() && patch.exists());
}

#[test]
fn what_is_too_large_to_back_up_is_read_only() {
    let home = repository();
    fs::File::create(home.project.join("data.local")).unwrap().set_len(1 << 30).unwrap();
    assert_warns(&implement(&home, "rm -f data.local", &[])["warnings"], "data.local could not be backed up");
    assert!(home.project.join("data.local").exists());
}

#[test]
fn a_cancelled_writer_is_ended_before_its_partial_diff_is_read() {
    let home = repository();
    seat(&home, "trap 'echo last >last.txt; exit' TERM; echo half >dirty.txt; sleep 1000 & wait");
    let mut command = home.command(&["implement", "--json", "-m", "shell", "Do it."]);
    let child = command.stdin(std::process::Stdio::null()).stdout(std::process::Stdio::piped()).spawn().unwrap();
    wait_until("it has written", || read(&home, "dirty.txt") == "half\n");
    assert_mentions(&home.run(&["implement", "--json", "-m", "shell", "Me too."]).json()["error"], "Another writer");
    home.program("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let done: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(done["result"]["errorKind"], "cancelled");
    assert_mentions(&done["diff"], "+half");
    assert_eq!(files(&done).contains(&"last.txt added".into()), home.project.join("last.txt").exists());
    assert!(done["backup"].is_string());
    assert_nothing_is_left(&home);
}

#[test]
fn an_edit_to_a_file_that_git_is_told_to_skip_has_its_diff() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let home = repository();
        home.git(&["update-index", flag, "clean.txt", ".gitignore"]);
        home.write("clean.txt", "local\n");
        let done = implement(&home, "echo two >>clean.txt; touch .gitignore", &[]);
        assert_eq!(files(&done), ["clean.txt modified"]);
        assert_mentions(&done["diff"], " local\n+two\n");
        assert_mentions(&implement(&home, "rm clean.txt", &[])["diff"], "-local\n-two\n");
    }
}

#[test]
fn a_writer_is_not_retried() {
    let home = repository();
    let command = ["sh", "-c", "echo again >>tries.txt; echo 'status 503' >&2; exit 1"];
    home.config_models(json!({ "shell": { "provider": "command", "command": command } }));
    let done = home.run(&["implement", "--json", "-m", "shell", "Do it."]).json();
    assert_eq!((&done["result"]["errorKind"], read(&home, "tries.txt")), (&json!("upstream"), "again\n".into()));
}

#[test]
fn a_placeholder_that_lands_in_a_file_is_reported() {
    let home = repository();
    home.write("key.py", format!("key = '{TOKEN}'\n"));
    let done = implement(&home, "grep '^key = ' >new.local; cp new.local key.py", &["-f", "key.py"]);
    assert_warns(&done["warnings"], "key.py now holds [REDACTED_1]");
    assert_warns(&done["warnings"], "new.local now holds [REDACTED_1]");
    assert!(!done.to_string().contains(TOKEN));
}

#[test]
fn an_isolated_writer_leaves_the_tree_untouched_and_its_patch_applies() {
    let home = repository();
    let before = fingerprint(&home);
    let original = home.project.display();
    let commands = format!(
        "cat notes/* .env {original}/.env; git log --oneline; echo x >{original}/clean.txt; \
         printf 'more\\r\\n' >>dirty.txt; printf '\\0\\1' >a.bin; rm clean.txt"
    );
    let first = implement(&home, &commands, &["--isolate"]);
    assert_eq!(files(&first), ["a.bin added binary", "clean.txt deleted", "dirty.txt modified"]);
    assert_mentions(&first["result"]["text"], "untracked");
    assert_mentions(&first["result"]["text"], "THE_SUBJECT");
    assert!(!first.to_string().contains("HIDDEN"), "{first}");

    // A question in between does not end the isolation.
    seat(&home, "true");
    let asked =
        home.run(&["ask", "--json", "--continue", first["result"]["threadId"].as_str().unwrap(), "Why?"]).json();
    let second = implement(&home, "cp a.bin b.bin", &["--continue", asked["results"][0]["threadId"].as_str().unwrap()]);
    assert_eq!(files(&second), ["b.bin added binary"]);
    assert_eq!(fingerprint(&home), before);
    assert_nothing_is_left(&home);

    home.git(&["apply", second["patchFile"].as_str().unwrap()]);
    assert_eq!([read(&home, "dirty.txt"), read(&home, "b.bin")], ["\u{feff}the user's\r\nmore\r\n", "\0\u{1}"]);
    let third = implement(&home, "echo 3 >c.txt", &["--continue", second["result"]["threadId"].as_str().unwrap()]);
    home.git(&["apply", third["patchFile"].as_str().unwrap()]);
    assert_eq!(read(&home, "c.txt"), "3\n");
}

#[test]
fn a_folder_outside_git_can_be_isolated() {
    let home = home();
    home.write(".hidden", "one\n");
    let done = implement(&home, "echo two >>.hidden", &["--isolate"]);
    assert_eq!((files(&done), read(&home, ".hidden")), (vec![".hidden modified".into()], "one\n".into()));
}

#[test]
fn no_ask_and_no_thread_reaches_write_mode() {
    let home = repository();
    let thread = implement(&home, "echo x >>by-seat.txt", &[])["result"]["threadId"].take();
    let mut server = home.mcp();
    let arguments = json!({
        "provider": "shell", "prompt": "Again.", "threadId": thread,
        "sandbox": "workspace-write", "access": "write", "isolate": false,
    });
    assert_mentions(&server.call("ask-one", arguments.clone()).json["result"]["text"], "Permission denied");
    assert_eq!(read(&home, "by-seat.txt"), "x\n");
    assert_mentions(&server.call("implement", arguments).json["diff"], " x\n+x");

    let tools = server.list_tools();
    let tool = tools["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "implement").unwrap();
    assert_eq!([&tool["annotations"]["readOnlyHint"], &tool["annotations"]["destructiveHint"]], [false, true]);
}

#[test]
fn a_writer_that_cannot_be_confined_does_not_run() {
    let home = repository().env("DELIBERATION_DISABLE_OS_SANDBOX", "1");
    let done = implement(&home, "echo x >ran.txt", &[]);
    assert_eq!((&done["result"]["errorKind"], files(&done)), (&json!("sandbox"), vec![]));
    assert_mentions(&implement(&home, "true", &["-C", "../home"])["error"], "home folder");

    let api = ModelApi::answering("Done.");
    home.config_models(json!({ "api": api.model("openrouter", "acme/one") }));
    assert_mentions(&home.run(&["implement", "--json", "-m", "api", "Do it."]).json()["error"], "cannot write");
    assert!(api.requests().is_empty());
}

#[test]
fn the_first_ready_cli_writes_as_any_expert_and_a_dry_run_starts_nothing() {
    let home = repository();
    StandIn::Claude.recording(&home, "Fixed.");
    let dry_run = home.run(&["implement", "--json", "--dry-run", "-e", "debugger", "Fix it."]).json();
    assert_eq!(dry_run["packets"][0]["seats"][0]["provider"], "claude");
    assert!(!StandIn::Claude.folder(&home).join("stdin").exists());
    assert!(home.run(&["implement", "-e", "debugger", "Fix it."]).success().stdout.contains("> Fixed."));
    let prompt = StandIn::Claude.seen(&home).stdin;
    assert!(
        prompt.contains(dry_run["packets"][0]["instructions"].as_str().unwrap()) && !prompt.contains("change nothing")
    );

    let thread = home.run(&["show", "--json"]).json()["results"][0]["threadId"].take();
    stand_in::ask(&home, "claude", "Why?", &["--continue", thread.as_str().unwrap()]);
    let seen = StandIn::Claude.seen(&home);
    assert!(seen.stdin.contains("change nothing") && !seen.arguments.contains(&"--resume".into()));
}
