//! Which key goes where, and that none comes back.

use deliberation_testkit::{ModelApi, Reply, json};

use crate::{FORMATS, assert_answer, assert_failure, first_result, home, seat};

const KEY: &str = "k-Qw7Zr2Lm9Xc4Vb8Nt5K";

#[test]
fn f31_the_named_variable_is_sent_in_the_formats_header() {
    for vendor in FORMATS {
        let (api, home) = (ModelApi::answering("Yes."), home().env("MY_KEY", format!("{KEY}\r\n")));
        seat(&home, &api, vendor, json!({ "apiKeyEnv": "MY_KEY" }));
        assert_answer(&first_result(&home, "Is it safe?"), "Yes.");
        let (request, bearer) = (api.only_request(), format!("Bearer {KEY}"));
        let expected = if vendor == "anthropic" { (None, Some(KEY)) } else { (Some(bearer.as_str()), None) };
        assert_eq!((request.header("authorization"), request.header("x-api-key")), expected);
    }
}

#[test]
fn f30_a_server_of_its_own_gets_no_key() {
    for (vendor, variable) in FORMATS.into_iter().zip(["OPENROUTER_API_KEY", "XAI_API_KEY", "ANTHROPIC_API_KEY"]) {
        let (api, home) = (ModelApi::answering("Yes."), home().env(variable, KEY));
        seat(&home, &api, vendor, json!({}));
        assert_answer(&first_result(&home, "Is it safe?"), "Yes.");
        let request = api.only_request();
        assert_eq!((request.header("authorization"), request.header("x-api-key")), (None, None));
    }
}

#[test]
#[cfg(unix)]
fn a_command_can_supply_the_key() {
    let (api, home) = (ModelApi::answering("Yes."), home());
    seat(&home, &api, "xai", json!({ "apiKeyCommand": format!("echo {KEY}") }));
    assert_answer(&first_result(&home, "Is it safe?"), "Yes.");
    assert_eq!(api.only_request().header("authorization"), Some(format!("Bearer {KEY}").as_str()));
}

#[test]
fn a_missing_or_broken_key_sends_nothing() {
    for (settings, words) in [
        (json!({ "apiKeyEnv": "UNSET_KEY" }), "UNSET_KEY"),
        (json!({ "apiKeyEnv": "TWO_LINES" }), "line break"),
        (json!({ "apiKeyCommand": "exit 3" }), "code 3"),
    ] {
        let (api, home) = (ModelApi::answering("Yes."), home().env("TWO_LINES", "first\nsecond"));
        seat(&home, &api, "xai", settings);
        assert_failure(&first_result(&home, "Is it safe?"), "missing-auth", words);
        assert_eq!(api.connections(), 0);
    }
}

#[test]
fn no_part_of_a_key_that_the_server_quotes_is_shown() {
    let quote = format!("Bad key {KEY}, that is k-Qw7****Nt5K.");
    for reply in [Reply::error(401, "invalid_api_key", &quote), Reply::stream_error("", "invalid_api_key", &quote)] {
        let (api, home) = (ModelApi::sequence([reply]), home().env("MINE", KEY));
        api.route("/models", Reply::error(401, "invalid_api_key", &quote));
        seat(&home, &api, "xai", json!({ "apiKeyEnv": "MINE" }));
        for command in [["ask", "Is it safe?"].as_slice(), &["show"], &["doctor"]] {
            let output = home.run(command);
            let shown = output.stdout + &output.stderr;
            assert!(shown.contains("Bad key") && !shown.contains("Qw7") && !shown.contains("Nt5K"), "{shown}");
        }
    }
}
