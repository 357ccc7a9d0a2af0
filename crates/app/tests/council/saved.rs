//! Reviews of files in other encodings and with a word processor's typography.

use super::*;

#[test]
fn a_quotation_is_found_however_its_file_was_saved() {
    let bug = json!({ "severity": "P1", "file": "café.py", "quote": "say(\"l'été - 5 €\")", "claim": CLAIM });
    let api = ModelApi::sequence([findings([bug])]);
    let clean = "x = 1\nsay(\"l'été - 5 €\")\n";
    let others = [
        clean.replace('\n', "\r").into(),
        clean.replace('é', "e\u{301}").into(),
        "x = 1\nsay(“l’été\u{a0}– 5\u{202f}€”)\n".into(),
        b"x = 1\r\nsay(\"l\x92\xe9t\xe9 \x96 5 \x80\")\r\n".to_vec(),
    ];
    let home = repository(&api, &["a"]);
    for saved in as_users_save_it(clean).into_iter().chain(others) {
        home.write("cafe\u{301}.py", &saved);
        let result = home.run(&["review", "--json"]).json();
        assert_eq!((&result["outcome"], &result["findings"][0]["line"]), (&json!("block"), &json!(2)), "{saved:?}");
    }
}

#[test]
fn a_change_only_to_letters_of_a_code_page_is_no_pass() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "auto");
    home.write("role.py", b"role = '\xe3\xee\xf1\xf2\xfc'\n");
    shell(&home, "git add -A && git commit -m guest");
    let chat = Chat::new(&home);
    chat.prompt("Go on.");
    home.write("role.py", b"role = '\xe0\xe4\xec\xe8\xed'\n");
    home.write("pay.py", "harmless");
    chat.stop("").says(&["not reviewed"]);
    let result = home.run(&["review", "--json"]).json();
    assert_eq!(result["outcome"], "not-reviewed");
    assert_eq!(result["coverage"]["skipped"], json!([{ "file": "role.py", "why": "not-utf8" }]));

    home.write("role.py", b"role = '\xe3\xee\xf1\xf2\xfc'\r\n");
    assert_eq!(home.run(&["review", "--json"]).json()["outcome"], "pass");
}

#[test]
fn a_specification_or_guideline_in_a_code_page_is_named() {
    let api = ModelApi::sequence([clean()]);
    let home = repository(&api, &["a"]);
    home.write("AGENTS.md", b"\xcd\xe5 \xe4\xe5\xeb\xe8.");
    shell(&home, "git add -A && git commit -m rules && echo 1 >> pay.py");
    assert_has(home.run(&["review", "--accept", "AGENTS.md"]).stderr, &["AGENTS.md", "it is not UTF-8"]);
    assert!(api.requests().is_empty());
    for command in [["review", "--json"].as_slice(), &["review", "--json", "--dry-run"]] {
        assert_has(&home.run(command).json()["warnings"], &["AGENTS.md may not be UTF-8"]);
    }
}
