//! Where a real CLI's requests go, with which key, and what comes back.

use deliberation_testkit::{Home, ModelApi, Reply, Request, json};

use crate::cli::{Cli, KEY};
use crate::for_each_cli;

fn credentials(request: &Request) -> String {
    ["authorization", "x-api-key", "x-goog-api-key"].iter().filter_map(|name| request.header(name)).collect()
}

fn sign_in(home: &Home) {
    let token = json!({ "accessToken": "sk-ant-oat01-STORED", "expiresAt": 4_000_000_000_000_u64, "scopes": ["user:inference"] });
    for (file, login) in [
        (".codex/auth.json", json!({ "OPENAI_API_KEY": "STORED" })),
        (".claude/.credentials.json", json!({ "claudeAiOauth": token })),
        (".gemini/oauth_creds.json", json!({ "access_token": "STORED" })),
        (".local/share/opencode/auth.json", json!({ "anthropic": { "type": "api", "key": "STORED" } })),
    ] {
        home.write(home.home.join(file), login.to_string());
    }
}

fn the_users_model_effort_and_provider_are_passed_on(cli: Cli) {
    let api = ModelApi::answering("Yes: 漢字.");
    let (setting, options, pointer, wanted): (_, &[&str], _, _) = match cli {
        Cli::Codex => ("model_reasoning_effort = 'xhigh'", &[], "/reasoning/effort", json!("xhigh")),
        Cli::Claude => (r#""effortLevel": "low","#, &[], "/output_config/effort", json!("low")),
        Cli::Gemini => ("", &["--effort", "low"], "/generationConfig/thinkingConfig/thinkingBudget", json!(1024)),
        Cli::OpenCode => ("", &["--effort", "high"], "/thinking/type", json!("enabled")),
    };
    let home = cli.point_at(cli.home(), &api, setting);
    let prompt = format!("/cost\n{}", (0..20_000).map(|line| format!("+ line {line}\n")).collect::<String>());
    let result = cli.ask(&home, &prompt, options);
    assert_eq!((&result["status"], &result["text"]), (&json!("complete"), &json!("Yes: 漢字.")), "{result}");
    assert_eq!(result["usage"]["totalTokens"], 1050);
    assert!(result["model"].to_string().contains(cli.model()));
    let request = api.only_request();
    assert_eq!((request.model(), request.body.pointer(pointer)), (cli.model(), Some(&wanted)));
    assert!(credentials(&request).contains(KEY) && request.all_text().contains(prompt.trim()));

    let report = home.run(&["doctor", "--json"]).json();
    let checks = report["checks"].as_array().into_iter().flatten();
    let own = checks.filter(|check| check["subject"].as_str().is_some_and(|subject| subject.starts_with(cli.name())));
    assert_eq!(own.map(|check| &check["level"]).collect::<Vec<_>>(), ["ok"; 3], "{report:#}");
    assert_eq!(api.requests().len(), 1);
}
for_each_cli!(the_users_model_effort_and_provider_are_passed_on);

fn a_seats_own_url_gets_neither_the_login_nor_the_default_key(cli: Cli) {
    let (usual, own) = (ModelApi::answering("No."), ModelApi::answering("Yes."));
    let home = cli.point_at(cli.home(), &usual, "").env("OPENAI_API_KEY", KEY);
    sign_in(&home);
    home.config(json!({ "providers": { cli.name(): { "apiBase": own.base() } } }));
    let result = cli.ask(&home, "Is it?", &[]);
    assert_eq!(result["text"], "Yes.", "{result}");
    let headers: String = own.all_requests().iter().map(|request| format!("{:?}", request.headers)).collect();
    assert!(!headers.contains("STORED") && !headers.contains(KEY) && usual.all_requests().is_empty(), "{headers}");
}
for_each_cli!(a_seats_own_url_gets_neither_the_login_nor_the_default_key);

fn u18_the_stored_login_is_used_though_a_key_is_exported(cli: Cli) {
    let api = ModelApi::answering("Yes.");
    let home = cli.point_at(cli.home(), &api, "").env("CODEX_API_KEY", KEY);
    home.write(home.home.join(".codex/config.toml"), format!("openai_base_url = '{}'", api.base()));
    sign_in(&home);
    assert_eq!(cli.ask(&home, "Is it?", &[])["text"], "Yes.");
    let credentials = credentials(&api.only_request());
    assert!(credentials.contains("STORED") && !credentials.contains(KEY), "{credentials}");
}
for_each_cli!(u18_the_stored_login_is_used_though_a_key_is_exported: codex Codex, claude Claude, opencode OpenCode);

fn u19_a_bad_key_is_named_with_the_providers_reason(cli: Cli) {
    let api = ModelApi::sequence([Reply::error(401, "authentication_error", "That one was revoked")]);
    let result = cli.ask(&cli.point_at(cli.home(), &api, ""), "Is it?", &[]);
    assert_eq!((&result["errorKind"], &result["httpStatus"]), (&json!("auth"), &json!(401)), "{result}");
    assert!(result["message"].to_string().contains("revoked") && api.requests().len() <= 2, "{result}");
}
for_each_cli!(u19_a_bad_key_is_named_with_the_providers_reason);

fn f18_an_answer_that_is_cut_off_or_refused_is_not_complete(cli: Cli) {
    for (reply, status) in
        [(Reply::truncated("VERDICT: APPROVE if"), "truncated"), (Reply::refused("VERDICT: APPROVE"), "refused")]
    {
        let api = ModelApi::sequence([reply]);
        let result = cli.ask(&cli.point_at(cli.home(), &api, ""), "Is it?", &[]);
        assert_eq!(result["status"], status, "{result}");
    }
}
for_each_cli!(f18_an_answer_that_is_cut_off_or_refused_is_not_complete);

fn an_answer_that_the_cli_continues_comes_back_whole(cli: Cli) {
    let api = ModelApi::sequence([Reply::truncated("It loses data, "), Reply::text("but the rest is fine.")]);
    let result = cli.ask(&cli.point_at(cli.home(), &api, ""), "Is it?", &[]);
    assert_eq!(result["text"], "It loses data, but the rest is fine.", "{result}");
}
for_each_cli!(an_answer_that_the_cli_continues_comes_back_whole: claude Claude);
