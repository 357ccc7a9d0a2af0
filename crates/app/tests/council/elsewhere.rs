//! Edits that lie outside the chat's working tree for a while: in a worktree, or in a stash.

use crate::*;

fn plant_in(folder: &str) -> String {
    format!("printf '{BUGGY}' > {folder}/pay.py")
}

#[test]
fn work_in_a_worktree_made_during_the_turn_is_checked_there() {
    for (folder, then) in [("../side", "true"), ("side", "true"), ("../side", "git -C ../side commit -qam x")] {
        let api = hunter();
        let home = council(&api, "auto");
        let chat = Chat::new(&home);
        let reason = chat.turn(&format!("git worktree add -q {folder}; {}; {then}", plant_in(folder))).blocks();
        assert_has(reason, &[CLAIM, "worktree", "/side"]);
        home.write(format!("{folder}/pay.py"), GOOD.to_owned() + "# mended\n");
        chat.stop("Fixed.").says(&["passed", "/side"]);
        assert_eq!(chat.turn("true"), Verdict::Silent);
        chat.turn(&plant_in(folder)).blocks();
    }
}

#[test]
fn a_worktrees_edits_wait_while_the_chats_own_are_checked_and_follow_a_merge() {
    for next in ["true", "git merge -q side", "git merge -q side; git worktree remove ../side"] {
        let api = hunter();
        let home = council(&api, "auto");
        let chat = Chat::new(&home);
        let both =
            format!("git worktree add -q ../side; {}; git -C ../side commit -qam x; echo 1 > a", plant_in("../side"));
        chat.turn(&both).says(&["passed (1 file", "/side are not reviewed yet"]);
        assert_eq!(home.run(&["council", "--json"]).json()["last"]["outcome"], "not-reviewed");
        assert_has(chat.turn(next).blocks(), &[CLAIM]);
    }
}

#[test]
fn a_worktree_of_the_user_or_of_another_chat_is_left_to_them() {
    let api = hunter();
    let home = council(&api, "auto");
    let chat = Chat::new(&home);
    chat.turn("true");
    shell(&home, "git worktree add -q ../users");
    chat.prompt("Go on.");
    shell(&home, "git worktree add -q ../theirs");
    let prompt =
        json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Go.", "cwd": home.project.join("../theirs") });
    Chat { home: &home, id: "other" }.event("claude", prompt);
    shell(&home, &[plant_in("../users"), plant_in("../theirs")].join("; "));
    assert_eq!(chat.stop("Here it is."), Verdict::Silent);
}

#[test]
fn the_users_stash_is_not_the_turns_work_whoever_made_it() {
    let users = format!("{}; echo users > notes", plant_in("."));
    for (before, first, second) in [
        ("git stash -qu", "true", "git stash pop"),
        ("true", "git stash -qu", "git stash pop"),
        ("git stash -qu", "true", "git stash apply"),
    ] {
        let api = hunter();
        let home = council(&api, "auto");
        shell(&home, &format!("{users}; {before}"));
        let chat = Chat::new(&home);
        assert_eq!(chat.turn(first), Verdict::Silent);
        chat.turn(&format!("{second}; echo mine > a")).says(&["passed (1 file"]);
    }
}

#[test]
fn the_agents_own_edits_cannot_pass_unseen_through_a_stash() {
    for stash in ["git stash -q", "git stash push -q pay.py"] {
        let api = hunter();
        let home = council(&api, "auto");
        let chat = Chat::new(&home);
        assert_eq!(chat.turn(&format!("{}; {stash}", plant_in("."))), Verdict::Silent);
        assert_has(chat.turn("git stash pop").blocks(), &[CLAIM]);
    }
}
