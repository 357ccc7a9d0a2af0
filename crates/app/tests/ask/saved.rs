//! Keys, configs, experts and attachments in other encodings.

use crate::*;

const KEY: &str = "k-Qw7Zr2Lm9Xc4Vb8Nt5K";

fn home_with_key(api: &ModelApi, setting: &str, value: &str) -> Home {
    let (home, mut record) = (empty_home(), api.model("local", "m"));
    record[setting] = json!(value);
    home.config_models(json!({ "a": record }));
    home
}

#[cfg(unix)]
#[test]
fn a_key_file_saved_on_windows_gives_its_key_and_has_it_masked() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_key(&api, "apiKeyCommand", "cat 'мой ключ.txt'");
    for saved in as_users_save_it(&format!("{KEY}\n")) {
        home.write(home.home.join("мой ключ.txt"), saved);
        home.run(&["ask", KEY]).success();
        let request = api.requests().pop().unwrap();
        assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")));
        assert_eq!(request.user_turns(), ["[REDACTED_1]"]);
    }
    home.write(home.home.join("мой ключ.txt"), b"k\0e\0y\0");
    assert_has(home.run(&["ask", "--json", "Q"]).stdout, &["UTF-16 without a byte order mark"]);
}

#[test]
fn a_variable_filled_from_such_a_file_does_too() {
    let api = ModelApi::answering("Fine.");
    let home = home_with_key(&api, "apiKeyEnv", "MINE").env("MINE", format!("\u{feff}{KEY}\r"));
    home.env("OTHER_TOKEN", "\u{feff}acme4477xyz").run(&["ask", &format!("{KEY} acme4477xyz")]).success();
    assert_eq!(api.only_request().header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(api.only_request().user_turns(), ["[REDACTED_1] [REDACTED_2]"]);
}

#[test]
fn lines_that_end_in_a_carriage_return_are_lines() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    home.run_with_stdin(&["ask"], "user: me\rpassword: correcthorse\rport: 1").success();
    assert_eq!(api.only_request().user_turns(), ["user: me\npassword: [REDACTED_1]\nport: 1"]);
}

#[test]
fn a_config_in_a_code_page_is_named() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    home.write(home.config_file(), [b"// caf\xe9\n", &*std::fs::read(home.config_file()).unwrap()].concat());
    assert_has(home.run(&["ask", "Q"]).success().stderr, &["the config is not valid UTF-8"]);
}

#[test]
fn an_expert_is_found_however_its_name_is_accented() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    home.write(".deliberation/experts/Poe\u{300}te.md", "Rhyme.");
    home.run(&["ask", "-e", "poète", "Q"]).success();
    assert!(api.only_request().system_text().starts_with("Rhyme."));
}
