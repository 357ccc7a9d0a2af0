//! Which edits a turn is held to.

use super::*;

/// The lines that a turn's packet adds and removes.
#[track_caller]
fn diff_of(before: &str, turn: &str) -> Vec<String> {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "auto");
    shell(&home, before);
    Chat::new(&home).turn(turn);
    api.requests().iter().flat_map(|request| changed_lines(&request.user_turns().concat())).collect()
}

fn changed_lines(packet: &str) -> Vec<String> {
    let is_changed =
        |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++ ") && !line.starts_with("--- ");
    packet.lines().filter(is_changed).map(str::to_owned).collect()
}

const LONG_FILE: &str = "seq 100 > list; git add -A; git commit -m list";
const UPSTREAM: &str = "git clone . ../upstream; git remote add origin ../upstream
    (cd ../upstream; sed -i 's/^90$/theirs/' list; echo theirs > other; git add -A; git commit -m theirs)";
const MINE: &str = "sed -i 's/^5$/mine/' list";

#[test]
fn u5_commits_and_shell_edits_count() {
    assert_eq!(diff_of("", "echo one > a; git add a; git commit -m a; echo two > 'b é'"), ["+one", "+two"]);
    assert_eq!(diff_of("", "echo one > a; git add a; git commit --amend -m a"), ["+one"]);
    assert_eq!(diff_of("", "git rm pay.py; git commit -m gone").len(), 2);
    assert_eq!(diff_of("rm -rf .git; git init", "echo one > a; git add -A; git commit -m first"), ["+one"]);
    assert_eq!(diff_of("rm -rf .git", "git init; echo one > a; git add -A; git commit -m first"), ["+one"]);
    let no_log = "git config core.logAllRefUpdates false; rm -r .git/logs";
    assert_eq!(diff_of(no_log, "echo one > a; git add a; git commit -m a"), ["+one"]);
}

#[test]
fn what_was_dirty_beforehand_does_not_count() {
    let dirty = "echo users >> pay.py; echo users > notes";
    assert_eq!(diff_of(dirty, "echo mine >> pay.py"), ["+mine"]);
    assert_eq!(diff_of(dirty, "echo mine >> notes; git add -A; git commit -m all"), ["+mine"]);
    assert!(diff_of(dirty, "git add -A; git commit -m all").is_empty());
    assert!(diff_of(dirty, "touch notes; git stash -u; git stash pop").is_empty());
}

#[test]
fn what_came_by_checkout_pull_or_rebase_does_not_count() {
    let setup = format!("{LONG_FILE}; {UPSTREAM}");
    assert!(diff_of(&setup, "git pull origin main").is_empty());
    for turn in [
        format!("git pull origin main; {MINE}"),
        format!("{MINE}; git commit -am mine; git pull --no-rebase --no-edit origin main"),
        format!("{MINE}; git commit -am mine; git pull --rebase origin main"),
        format!("{MINE}; git commit -am mine; git fetch; git rebase origin/main"),
        format!("{MINE}; git pull --rebase --autostash origin main"),
        format!("git fetch; git checkout -b theirs origin/main; {MINE}; git commit -am mine"),
    ] {
        assert_eq!(diff_of(&setup, &turn), ["-5", "+mine"], "{turn}");
    }
    let branch = "git checkout -b old; echo theirs > other; git add -A; git commit -m theirs; git checkout main";
    assert!(diff_of(branch, "git checkout old").is_empty());
    assert!(diff_of(branch, "git merge old").is_empty());
    assert!(diff_of(LONG_FILE, "git reset --soft HEAD~").is_empty());
}

#[test]
fn own_commits_count_wherever_head_goes_afterwards() {
    let on_branch = format!("git checkout -b work; {MINE}; git commit -am mine; git checkout main");
    let by_subagent =
        format!("sleep 1; git worktree add ../sub; (cd ../sub; {MINE}; git commit -am mine); git merge sub");
    let undone = format!("{MINE}; git commit -am mine; git reset HEAD~");
    for turn in [format!("{on_branch}; git merge work"), on_branch, by_subagent, undone] {
        assert_eq!(diff_of(LONG_FILE, &turn), ["-5", "+mine"], "{turn}");
    }
}

#[test]
fn edits_in_submodules_and_inner_repositories_count() {
    let submodule = "git clone . ../lib; git -c protocol.file.allow=always submodule add ../lib; git commit -m lib";
    assert_eq!(diff_of(submodule, "echo mine >> lib/pay.py"), ["+mine"]);
    assert_eq!(diff_of(submodule, "cd lib; echo mine >> pay.py; git commit -am mine"), ["+mine"]);
    assert_eq!(diff_of("", "git init app; cd app; echo mine > a; git add a; git commit -m a"), ["+mine"]);
    assert!(diff_of("git clone . ../lib", "git clone ../lib").is_empty());
}

#[test]
fn a_file_saved_another_way_is_the_same_file() {
    for saved in as_users_save_it(BUGGY) {
        let api = hunter();
        let home = council(&api, "auto");
        let chat = Chat::new(&home);
        chat.prompt("Go on.");
        home.write("pay.py", saved);
        chat.stop("").blocks();
        assert_eq!(changed_lines(&last_sent(&api)).len(), 2);
    }
}

#[test]
fn interrupted_and_unreviewed_edits_carry_over_and_the_users_own_do_not() {
    let api = ModelApi::sequence([Reply::text("Sorry."), clean()]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.prompt("Start.");
    shell(&home, "echo interrupted >> pay.py");
    chat.turn("echo unreviewed > a").says(&["not reviewed"]);
    shell(&home, "sed -i '1i users' pay.py; echo users > b");
    chat.turn("true").says(&["passed (2 files"]);
    assert_eq!(changed_lines(&last_sent(&api)), ["+unreviewed", "+interrupted"]);
    assert_eq!(chat.turn("true"), Verdict::Silent);
}

#[test]
fn fixes_that_were_interrupted_are_reviewed_with_the_turn_they_belong_to() {
    let api = hunter();
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.plant_bug().blocks();
    shell(&home, "echo half > fix");
    chat.turn("true").blocks();
    assert!(changed_lines(&last_sent(&api)).contains(&"+half".to_owned()));
}

#[test]
fn a_plugins_prompt_resets_nothing() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.turn("echo one > a").says(&["passed"]);
    shell(&home, "echo background > b");
    chat.prompt_from("plugin", "PLUGIN TEXT");
    chat.stop("Seen.").says(&["passed"]);
    assert_eq!(changed_lines(&last_sent(&api)), ["+background"]);
    assert_lacks(last_sent(&api), &["PLUGIN TEXT"]);

    chat.prompt_from("plugin", "Again.");
    shell(&home, "echo third > c");
    chat.stop("Seen.").says(&["not reviewed", "wait for the next"]);
    chat.turn("true").says(&["passed"]);
    assert_eq!(changed_lines(&last_sent(&api)), ["+third"]);
}

#[test]
fn chats_side_by_side_share_no_state() {
    let api = hunter();
    let home = council(&api, "auto");
    let (first, second) = (Chat::new(&home), Chat { home: &home, id: "other" });
    first.prompt("Go on.");
    home.write("pay.py", BUGGY);
    assert_eq!(second.turn("true"), Verdict::Silent);
    first.stop("").blocks();
    assert_eq!(second.turn("true"), Verdict::Silent);
}

#[test]
fn edits_made_while_the_council_was_off_do_not_count() {
    let api = hunter();
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.prompt("Start.");
    home.run(&["council", "off"]).success();
    home.write("pay.py", BUGGY);
    home.run(&["council", "auto"]).success();
    chat.stop("").says(&["start of this turn was not seen"]);
    assert_eq!(chat.turn("true"), Verdict::Silent);
}

#[test]
fn outside_git_it_says_what_it_covered() {
    let api = hunter();
    let home = council(&api, "auto");
    shell(&home, "rm -rf .git");
    let chat = Chat::new(&home);
    chat.turn("mkdir src; echo one > src/a").says(&["passed (1 file", "Outside git"]);
    chat.plant_bug().blocks();
}

#[test]
fn the_hook_sends_no_more_than_its_limit_and_never_passes_the_rest() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    let three_files = "for name in a b c; do seq -f \"$name line %030g\" 4000 > $name; done; echo x > Cargo.lock";
    chat.turn(three_files).says(&["not reviewed in full", "c (over-limit)", "Cargo.lock (generated)"]);
    let sent: Vec<_> =
        api.requests().iter().flat_map(|request| changed_lines(&request.user_turns().concat())).collect();
    assert!(api.requests().len() >= 4 && sent.len() == 8000);
    chat.turn("true").says(&["passed (1 file"]);

    chat.turn("seq -f 'line %030g' 20000 > huge; echo one > small").says(&["not reviewed in full", "huge (too-large)"]);
    assert_eq!(chat.turn("true"), Verdict::Silent);
}

#[test]
fn committing_what_was_already_checked_is_no_new_work() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.turn("echo one > a; echo one > Cargo.lock; head -c 9 /dev/zero > logo.png").says(&["passed (1 file"]);
    assert_eq!(chat.turn("git add -A; git commit -m all"), Verdict::Silent);
}

#[test]
fn a_change_of_mode_alone_is_checked_and_can_block() {
    let lost = json!({ "severity": "P1", "file": "run", "quote": "new mode 100644", "claim": "It no longer starts." });
    let api = ModelApi::start(move |request| match request.all_text().contains("old mode 100755") {
        true => findings([lost.clone()]),
        false => clean(),
    });
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.turn("echo true > run; chmod +x run").says(&["passed"]);
    assert_eq!(chat.turn("git add -A; git commit -m run"), Verdict::Silent);
    assert_has(chat.turn("chmod -x run").blocks(), &["It no longer starts."]);
    shell(&home, "chmod +x run");
    chat.stop("Fixed.").says(&["passed"]);

    // Where the file system has no modes, git's own record counts.
    shell(&home, "git config core.fileMode false");
    chat.turn("echo true > other; chmod +x other pay.py").says(&["passed (1 file"]);
    assert_eq!(chat.turn("git add -A; git commit -m other"), Verdict::Silent);
    chat.turn("git update-index --chmod=-x run; git commit -m mode").blocks();
}
