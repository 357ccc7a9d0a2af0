//! `doctor` checks a seat without calling its model.

use deliberation_testkit::{ModelApi, Reply, json};

use crate::{home, seat};

#[test]
fn doctor_checks_the_key_and_the_address_for_free() {
    let list = |id| Reply::json(200, json!({ "object": "list", "data": [{ "id": id }] }));
    let key = |left| Reply::json(200, json!({ "data": { "limit_remaining": left } }));
    for (vendor, path, reply, level, words) in [
        ("openrouter", "/v1/key", key(json!(null)), "ok", "answers"),
        ("openrouter", "/v1/key", key(json!(0)), "fail", "spending limit"),
        ("openrouter", "/v1/key", Reply::error(401, "401", "No such user"), "fail", "No such user"),
        ("openrouter", "/v1/models", list("other"), "ok", "answers"),
        ("anthropic", "/v1/models", Reply::error(401, "authentication_error", "Wrong key"), "fail", "Wrong key"),
        ("ollama", "/v1/models", list("maker/model:latest"), "ok", "answers"),
        ("ollama", "/v1/models", list("other"), "fail", "ollama pull maker/model"),
        ("local", "/elsewhere", list("other"), "warn", "no model list"),
    ] {
        let (api, home) = (ModelApi::answering("Yes."), home());
        api.route(path, reply);
        seat(&home, &api, vendor, json!({}));
        let checks = home.run(&["doctor", "--json"]).json()["checks"].take();
        let check =
            checks.as_array().unwrap().iter().find(|check| check["subject"] == format!("{vendor}:seat")).unwrap();
        assert!(check["level"] == level && check.to_string().contains(words), "{vendor} {path}: {check}");
        assert!(api.all_requests().iter().all(|request| request.method == "GET"));
    }
}
