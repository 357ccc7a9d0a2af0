//! `doctor` on each host's registration.

use deliberation_testkit::Reply;

use crate::*;

/// The checks of hosts, one a line.
fn hosts(home: &Home) -> String {
    let report = home.run(&["doctor", "--json"]).json();
    let checks = report["checks"].as_array().unwrap().iter().filter(|it| it["subject"].to_string().contains("host "));
    let line = |check: &Value| {
        assert_eq!(check["level"] == "ok", check["fix"].is_null(), "{check}");
        ["level", "subject", "detail", "fix"].map(|key| check[key].as_str().unwrap_or_default()).join("|") + "\n"
    };
    checks.map(line).collect()
}

#[test]
fn each_problem_of_a_registration_is_named_with_its_fix() {
    let api = ModelApi::start(|_| Reply::text("No token may be spent."));
    let home = home_with(&api, &["a"]).env("XAI_API_KEY", "dummy");
    assert_eq!(hosts(&home), "");
    put(&home, ".gemini/settings.json", "{}");
    assert_has(hosts(&home), &["warn|host gemini|Gemini CLI is here", "`deliberation setup gemini`"]);
    run(&home, "setup --yes claude gemini codex opencode claude-desktop");
    assert_has(
        hosts(&home),
        &[
            "ok|host claude",
            "ok|host gemini",
            "ok|host opencode",
            "host codex|the hooks are not trusted",
            "not given XAI_API_KEY|Give those",
        ],
    );

    let set_up = text(&home, ".gemini/settings.json");
    let (server, hook) = (format!("\"{PROGRAM}\""), format!("{PROGRAM} hook"));
    for (from, to, wanted) in [
        (server.as_str(), "\"/gone/deliberation\"", "fail|host gemini|the program /gone/deliberation is not found"),
        (&server, "\"true\"", "fail|host gemini|true does not answer"),
        (&hook, "/gone/deliberation hook", "fail|host gemini|for the hook"),
        ("\"XAI_API_KEY\"", "\"OTHER\"", "not given XAI_API_KEY|If you have edited"),
        ("1800000", "60000", "gives up on a call sooner"),
        ("AfterAgent", "Other", "hooks are missing"),
        ("\"AfterAgent\": [", "\"AfterAgent\": [{ \"command\": \"deliberation hook gemini\" },", "checked twice"),
        ("\"mcp\"", "\"@antonbabenko/deliberation-mcp\"", "the Node tool is still registered"),
        ("\"mcpServers\"", "mcpServers", "cannot be parsed"),
    ] {
        put(&home, ".gemini/settings.json", set_up.replace(from, to));
        let report = hosts(&home);
        assert_has(&report, &[wanted]);
        assert_lacks(&report, &["ok|host gemini"]);
    }
    assert!(api.requests().is_empty());
}
