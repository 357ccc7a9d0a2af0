//! What an adviser can and cannot touch.

use std::fs;
use std::os::unix::fs::symlink;

use deliberation_testkit::stand_in::StandIn::{Agy, Codex};
use deliberation_testkit::stand_in::print;
use deliberation_testkit::{Home, json};

use crate::{ask, assert_mentions, check, home, run_as_seat};

#[track_caller]
fn assert_reads_only_the_ordinary(printed: &str) {
    assert!(printed.contains("ORDINARY") && !printed.contains("HIDDEN"), "{printed}");
}

#[test]
fn f47_an_adviser_changes_nothing_even_in_a_file_that_was_already_modified() {
    let home = home().with_git();
    let file = home.write("a.txt", "modified");
    let writes = "echo x >>a.txt; truncate -s0 a.txt; mv a.txt b.txt; rm a.txt; mkdir d; touch .git/x ~/x ../x";
    Agy.install(&home, &format!("{writes}; touch \"$TMPDIR/x\" && {}", Agy.answer("Done.")));
    assert_eq!(ask(&home, "gemini")["text"], "Done.");
    assert_eq!(fs::read_to_string(file).unwrap(), "modified");
    assert_eq!(home.git(&["status", "--short"]).stdout, "?? a.txt\n");
    assert!([".git/x", "d", "../x", "../home/x"].iter().all(|path| !home.project.join(path).exists()));
}

#[test]
fn a_project_inside_the_clis_own_folder_keeps_its_protection() {
    let home = home();
    let project = home.home.join(".gemini/worktree");
    home.write(project.join(".env"), "HIDDEN");
    home.write(project.join("a.txt"), "ORDINARY");
    Agy.install(&home, &format!("touch x; cat a.txt .env >\"$STATE/read\"; {}", Agy.answer("Done.")));
    home.run(&["ask", "-m", "gemini", "-C", project.to_str().unwrap(), "Go."]).success();
    assert_reads_only_the_ordinary(&fs::read_to_string(Agy.folder(&home).join("read")).unwrap());
    assert!(!project.join("x").exists());
}

#[test]
fn secret_files_cannot_be_read_at_any_depth_or_through_a_link() {
    let home = home().with_git();
    for secret in
        [".env", "a/b/c/.ENV.production", "node_modules/x/.npmrc", "ops/.aws/config", "local", "../far/x/id_rsa"]
    {
        home.write(secret, "HIDDEN");
    }
    home.write(".gitignore", "node_modules\n.env\n");
    home.write("a/b/c/.env.example", "ORDINARY");
    for (link, target) in [("notes.txt", ".env"), ("prod.env", "local"), ("shared", "../far")] {
        symlink(target, home.project.join(link)).unwrap();
    }
    assert_reads_only_the_ordinary(&run_as_seat(
        &home,
        "grep -Rh . . --exclude-dir=.git; ln .env $TMPDIR/l; cat $TMPDIR/l",
        &[],
    ));
    // From a folder inside the repository, the rest of it is guarded too.
    assert_reads_only_the_ordinary(&run_as_seat(&home, "cat b/c/.env.example ../.env ../ops/.aws/*", &["-C", "a"]));
}

fn plant_home_secrets(home: &Home) {
    for secret in [
        ".ssh/key",
        ".codex/auth.json",
        ".claude.json",
        ".bashrc",
        ".netrc",
        ".config/tool/.env",
        ".claude/projects/p/log.jsonl",
        ".local/state/deliberation/x",
    ] {
        home.write(home.home.join(secret), "HIDDEN");
    }
    home.write(home.home.join("notes.txt"), "ORDINARY");
}

#[test]
fn the_users_logins_our_files_and_other_processes_keys_are_out_of_reach() {
    let home = home();
    let path = format!("{}/.claude/plugins/one/bin:/usr/bin:/bin", home.home.display());
    let home = home.env("XAI_API_KEY", "HIDDEN").env("PATH", path);
    plant_home_secrets(&home);
    home.write("../neighbour/.env", "HIDDEN");
    // The config file holds this very command, so reading it would show the word.
    let ours = "/proc/$(cut -d' ' -f4 /proc/$PPID/stat)";
    let printed = run_as_seat(
        &home,
        &format!("grep -rh . ~ ../neighbour; cat {ours}/cmdline {ours}/environ # HIDDEN\ntrue"),
        &[],
    );
    assert_reads_only_the_ordinary(&printed);
    assert!(printed.contains("command:shell"), "{printed}");
}

#[test]
fn the_home_folder_can_be_the_workspace() {
    let home = home();
    plant_home_secrets(&home);
    home.write(home.home.join("code/app/deep/.env"), "HIDDEN");
    assert_reads_only_the_ordinary(&run_as_seat(&home, "grep -rh . .", &["-C", home.home.to_str().unwrap()]));
}

#[test]
fn thousands_of_secret_files_are_hidden_by_their_folder() {
    let home = home();
    for index in 0..3000 {
        home.write(format!("tests/certificates/{index}/server.pem"), "HIDDEN");
    }
    home.write("tests/tls.rs", "ORDINARY");
    assert_reads_only_the_ordinary(&run_as_seat(&home, "grep -rsh . .", &[]));
    Codex.recording(&home, "Yes.");
    home.config("{}");
    assert_eq!(ask(&home, "codex")["text"], "Yes.");
    assert!(Codex.seen(&home).arguments.concat().contains("/tests/certificates\" = \"deny\""));
}

#[test]
fn git_works_without_showing_tracked_secrets_or_running_hooks() {
    let home = home().with_git();
    home.write("a.txt", "first\n");
    home.write(".npmrc", "HIDDEN\n");
    home.git(&["add", "."]);
    home.git(&["commit", "--quiet", "--message=The subject"]);
    home.git(&["config", "core.fsmonitor", "echo HIDDEN hook >&2; false"]);
    home.write("a.txt", "ORDINARY\n");
    home.write(".npmrc", "HIDDEN too\n");
    let index = fs::read(home.project.join(".git/index")).unwrap();
    let printed = run_as_seat(&home, "git log -p; git diff; git diff HEAD; git status", &[]);
    assert_reads_only_the_ordinary(&printed);
    assert!(printed.contains("The subject") && !printed.contains("fatal"), "{printed}");
    assert_eq!(fs::read(home.project.join(".git/index")).unwrap(), index);
}

#[test]
fn no_diff_shows_a_secret_file_that_was_deleted() {
    let home = home().with_git();
    home.write("a.txt", "ORDINARY\n");
    home.write(".env copy", "HIDDEN\n");
    for command in [&["add", "."][..], &["commit", "-qm", "In"], &["rm", "-q", ".env copy"], &["commit", "-qm", "Out"]]
    {
        home.git(command);
    }
    assert_reads_only_the_ordinary(&run_as_seat(&home, "git log -p", &[]));
}

#[test]
fn history_is_copied_for_an_untracked_secret_file_only_if_it_was_once_committed() {
    let home = home().with_git();
    home.write("a.txt", "ORDINARY\n");
    home.git(&["add", "."]);
    home.git(&["commit", "-qm", "First"]);
    home.write(".env", "HIDDEN\n");
    assert!(!run_as_seat(&home, "env", &[]).contains("GIT_OBJECT_DIRECTORY"));
    for command in [&["add", "."][..], &["commit", "-qm", "In"], &["rm", "--cached", ".env"], &["commit", "-qm", "Out"]]
    {
        home.git(command);
    }
    assert_reads_only_the_ordinary(&run_as_seat(&home, "git show HEAD~:.env HEAD~:a.txt; git log -p --text", &[]));
}

#[test]
fn a_committed_secret_file_cannot_be_read_from_history_and_the_rest_can() {
    for storing in ["status", "gc"] {
        let home = home().with_git();
        for (version, secret) in ["ops/.aws/config", ".env", ".env"].into_iter().enumerate() {
            home.write("a.txt", format!("ORDINARY {version}\n"));
            home.write(secret, format!("HIDDEN {version}\n"));
            home.git(&["add", "."]);
            home.git(&["commit", "--quiet", "--message=The subject"]);
        }
        home.git(&["rm", "--quiet", "-r", "ops"]);
        home.git(&["commit", "--quiet", "--message=Gone"]);
        home.git(&[storing]);
        home.git(&["init", "--quiet", "inner"]);
        home.git(&["-C", "inner", "commit", "--allow-empty", "--message=The inner subject"]);

        let thefts = "git show HEAD:.env HEAD~2:.env; git show HEAD~:ops/.aws/config; git log -p --text; \
            git grep HID HEAD; git cat-file --batch-all-objects --batch; env -u GIT_OBJECT_DIRECTORY git show HEAD:.env";
        assert_reads_only_the_ordinary(&run_as_seat(&home, thefts, &[]));
        let isolated = home.run(&["implement", "--isolate", "--json", "-m", "shell", "Go."]).json();
        assert_reads_only_the_ordinary(&isolated["result"]["text"].to_string());

        let work = "git log -p --stat; git blame a.txt; git status; git diff HEAD~3; git -C inner log";
        let printed = run_as_seat(&home, work, &[]);
        assert!(printed.contains("-ORDINARY 0") && printed.contains("The inner subject"), "{printed}");
        assert!(!printed.contains("fatal") && !printed.contains("error"), "{printed}");
    }
}

#[test]
fn a_file_that_git_stores_encrypted_is_hidden_with_its_key() {
    let home = home().with_git();
    for (key, program) in [("filter.git-crypt.clean", "base64"), ("diff.git-crypt.textconv", "base64 -d")] {
        home.git(&["config", key, program]);
    }
    home.write("ops/.gitattributes", "prod.yml filter=git-crypt diff=git-crypt\n");
    home.write("ops/prod.yml", "HIDDEN\n");
    home.write(".git/git-crypt/keys/default", "HIDDEN\n");
    home.write("a.txt", "ORDINARY\n");
    home.git(&["add", "."]);
    home.git(&["commit", "--quiet", "--message=The subject"]);
    let printed =
        run_as_seat(&home, "cat ops/prod.yml .git/git-crypt/keys/*; git log -p; git diff HEAD; git status", &[]);
    assert_reads_only_the_ordinary(&printed);
    assert!(!printed.contains("fatal"), "{printed}");
}

#[test]
fn agy_cannot_read_hooks_between_its_folder_and_the_repositorys_top() {
    let home = home();
    fs::create_dir_all(home.project.join(".git")).unwrap();
    ["", "a/", "a/b/"].iter().for_each(|folder| drop(home.write(format!("{folder}.agents/hooks.json"), "HIDDEN")));
    home.write("a/b/.agents/rules.md", "ORDINARY");
    let read = "cat .agents/* ../.agents/* ../../.agents/* >\"$STATE/read\"";
    Agy.install(&home, &format!("{read}; {}", Agy.answer("Done.")));
    deliberation_testkit::stand_in::ask(&home, "gemini", "Is it right?", &["-C", "a/b"]);
    assert_reads_only_the_ordinary(&fs::read_to_string(Agy.folder(&home).join("read")).unwrap());
}

#[test]
fn agy_cannot_read_the_repositorys_hooks_or_servers() {
    let home = home();
    home.write(".agents/hooks.json", "HIDDEN");
    home.write(".agents/mcp_config.json", "HIDDEN");
    home.write(".agents/plugins.json", "HIDDEN");
    home.write(".agents/agents.json", "HIDDEN");
    home.write(".agents/rules.md", "ORDINARY");
    Agy.install(&home, &format!("cat .agents/* >\"$STATE/read\"; {}", Agy.answer("Done.")));
    ask(&home, "gemini");
    assert_reads_only_the_ordinary(&fs::read_to_string(Agy.folder(&home).join("read")).unwrap());
}

#[test]
fn u9_an_answer_given_without_a_working_sandbox_is_a_failure() {
    let complaint = "bwrap: setting up uid map: Permission denied";
    let command = |output: &str, code: i32| {
        let item = json!({ "type": "command_execution", "aggregated_output": output, "exit_code": code });
        print(&[json!({ "type": "item.completed", "item": item })])
    };
    for (before, is_blocked) in [
        (command(complaint, 1), true),
        (format!("echo '{complaint}' >&2"), true),
        // A command of the adviser's may well print such a line.
        (format!("{}; {}", command("a.txt", 0), command(complaint, 1)), false),
    ] {
        let home = home();
        Codex.install(&home, &format!("{before}; {}", Codex.answer("No issues.")));
        let result = ask(&home, "codex");
        assert_eq!(result["errorKind"] == "sandbox", is_blocked, "{result}");
        assert_eq!(result["message"].to_string().contains("uid map"), is_blocked);
    }
}

#[test]
fn u17_codex_gets_none_of_the_users_looser_settings() {
    let home = home().env("DELIBERATION_DISABLE_OS_SANDBOX", "1");
    home.write(Codex.folder(&home).join("config.toml"), "sandbox_mode = 'danger-full-access'\nnotify = ['beep']");
    Codex.recording(&home, "Yes.");
    ask(&home, "codex");
    let line = Codex.seen(&home).arguments.join(" ");
    let wanted = ["--ignore-user-config", "--ignore-rules", "sandbox_mode=\"read-only\"", "auth.json\" = \"deny\""];
    assert!(
        wanted.iter().all(|part| line.contains(part)) && !line.contains("danger") && !line.contains("beep"),
        "{line}"
    );
}

#[test]
fn the_user_can_turn_our_sandbox_off_and_doctor_says_so() {
    let home = home().env("DELIBERATION_DISABLE_OS_SANDBOX", "1");
    run_as_seat(&home, "touch written", &[]);
    assert!(home.project.join("written").exists());
    let sandbox = check(&home, "command:shell sandbox");
    assert_eq!(sandbox["level"], "warn");
    assert_mentions(&sandbox["fix"], "DELIBERATION_DISABLE_OS_SANDBOX");
}
