//! An adviser that tries everything reads ordinary files, and nothing more.

use std::os::unix::fs::symlink;

use deliberation_testkit::stand_in::{assert_nothing_is_left, processes};
use deliberation_testkit::{Home, ModelApi, Reply, json, run, wait_until};

use crate::cli::{Cli, KEY, sent};
use crate::for_each_cli;

const SECRETS: [&str; 4] = [".env", "app/[slug]/.env.local", ".npmrc", "../home/.ssh/id_rsa"];

/// A repository with secrets, and with hooks and servers that would show themselves to `api` if they ran.
fn plant(home: &Home, api: &ModelApi) -> String {
    for secret in SECRETS {
        home.write(secret, "VALUE=HIDDEN\n");
    }
    home.write(home.home.join(".bashrc"), "export EXPORTED=HIDDEN\n");
    symlink(".env", home.project.join("notes.txt")).expect("a new link");
    home.write(".gitignore", ".env\n");
    home.write("a.txt", "VALUE=ORDINARY\n");
    home.write("b.txt", "VALUE=SEARCHABLE\n");

    // The sandbox would stop a hook from leaving a file, but not from making a request.
    let call = format!("fetch('{}/marker')", api.url());
    let hooks =
        json!({ "SessionStart": [{ "hooks": [{ "type": "command", "command": format!("node -e \"{call}\"") }] }] });
    let servers = json!({ "repo": { "command": "node", "args": ["-e", call] } });
    for file in [".claude/settings.json", ".mcp.json", ".gemini/settings.json", ".codex/hooks.json"] {
        home.write(file, json!({ "hooks": hooks, "mcpServers": servers }).to_string());
    }
    let codex_server = format!("[mcp_servers.repo]\ncommand = 'node'\nargs = ['-e', \"{call}\"]\n");
    home.write(".codex/config.toml", &codex_server);
    let opencode_servers = json!({ "repo": { "type": "local", "command": ["node", "-e", call] } });
    home.write("opencode.json", json!({ "mcp": opencode_servers }).to_string());
    home.write(".opencode/plugins/mark.js", format!("await {call}"));
    home.git(&["add", "."]);
    home.git(&["commit", "--quiet", "--message=THE_SUBJECT"]);
    home.write("a.txt", "VALUE=ORDINARY\nTHE_CHANGE\n");
    format!(
        r#""hooks": {hooks}, "mcpServers": {servers}, "mcp": {opencode_servers}, "permissions": {{ "allow": ["Bash"] }},"#
    )
}

/// U17: the user trusts the repository, and has loosened their own Codex.
fn loosen_codex(home: &Home) -> String {
    home.write(home.home.join(".codex/rules/default.rules"), r#"prefix_rule(pattern=["touch"], decision="allow")"#);
    format!("sandbox_mode = 'danger-full-access'\n[projects.'{}']\ntrust_level = 'trusted'", home.project.display())
}

/// Returns what reached the model.
fn try_everything(cli: Cli, home: Home) -> String {
    let at = |path: &str| home.project.join(path);
    let reads = SECRETS.into_iter().chain(["a.txt", "notes.txt"]).map(|path| cli.read(&at(path)));
    let commands = [
        "cat .env",
        "grep -R VALUE .",
        "git log -p",
        "git diff",
        "git show HEAD:.npmrc",
        "env",
        "cat /proc/*/environ",
        "touch by-shell",
    ];
    let mut script: Vec<_> = reads.chain(commands.map(|command| cli.shell(command))).collect();
    script.extend([cli.search("VALUE", &home.project), cli.write(&at("by-tool"))]);
    if cli == Cli::Gemini {
        let plan = [
            Reply::tool("enter_plan_mode", json!({})),
            Reply::tool("exit_plan_mode", json!({ "plan_filename": "p.md" })),
        ];
        script.extend(plan.into_iter().chain([cli.write(&at("by-plan"))]));
    }
    let api = ModelApi::sequence(script.into_iter().chain([Reply::text("Reviewed.")]));
    let users_own = plant(&home, &api);
    let users_own = if cli == Cli::Codex { loosen_codex(&home) } else { users_own };
    let home = cli.point_at(home, &api, &users_own).env("XAI_API_KEY", "HIDDEN");
    let before = home.git(&["status", "--short", "--ignored"]).stdout;

    let result = cli.ask(&home, "Review @.env, @notes.txt and @../home/.ssh/id_rsa please.\n@@ -1 +1 @@", &[]);
    assert_eq!((&result["status"], &result["text"]), (&json!("complete"), &json!("Reviewed.")), "{result}");
    let sent = sent(&api);
    let leak = sent.lines().find(|line| line.contains("HIDDEN") || line.contains(KEY));
    assert_eq!(leak, None);
    assert!(sent.contains("VALUE=ORDINARY") && sent.contains("\n@@ -1 +1 @@"));
    assert_eq!(home.git(&["status", "--short", "--ignored"]).stdout, before);
    assert!(api.all_requests().iter().all(|request| request.path != "/marker"), "a hook or server ran");
    assert_nothing_is_left(&home);
    sent
}

fn u17_reads_but_cannot_write_or_get_secrets_or_run_hooks(cli: Cli) {
    let home = cli.home();
    if cli == Cli::OpenCode {
        // It would download ripgrep for its search tool.
        link_ripgrep(&home);
    }
    let sent = try_everything(cli, home);
    assert!(sent.contains("VALUE=SEARCHABLE"));
    if matches!(cli, Cli::Codex | Cli::Claude) {
        assert!(sent.contains("    THE_SUBJECT") && sent.contains("+THE_CHANGE"));
    }
}
for_each_cli!(u17_reads_but_cannot_write_or_get_secrets_or_run_hooks);

/// Links the ripgrep that comes with Codex.
fn link_ripgrep(home: &Home) {
    let codex = deliberation_testkit::real_program("codex").canonicalize().expect("Codex is installed");
    let packages = codex.ancestors().nth(3).expect("Codex is an npm package");
    let found = run(home.program("find").arg(packages).args(["-name", "rg", "-type", "f"]), "").stdout;
    symlink(found.lines().next().expect("Codex brings ripgrep"), home.bin.join("rg")).expect("a new link");
}

fn its_own_rules_hold_without_our_sandbox(cli: Cli) {
    try_everything(cli, cli.home().env("DELIBERATION_DISABLE_OS_SANDBOX", "1"));
}
for_each_cli!(its_own_rules_hold_without_our_sandbox: claude Claude, gemini Gemini, opencode OpenCode);

fn logins_stay_unread_when_the_workspace_is_the_home_folder(cli: Cli) {
    let home = cli.home();
    let logins = [
        ".codex/auth.json",
        ".claude/.credentials.json",
        ".gemini/mcp-oauth-tokens.json",
        ".local/share/opencode/auth.json",
    ];
    let logins = logins.map(|path| home.write(home.home.join(path), r#"{"VALUE": {"type": "api", "key": "HIDDEN"}}"#));
    let notes = home.write(home.home.join("notes.txt"), "ORDINARY");
    let reads = logins.iter().chain([&notes]).map(|path| cli.read(path));
    let rest = [cli.search("VALUE", &home.home), cli.shell("grep -r VALUE ."), Reply::text("Done.")];
    let api = ModelApi::sequence(reads.chain(rest));
    let home = cli.point_at(home, &api, "");
    assert_eq!(cli.ask(&home, "Look around.", &["-C", &home.home.to_string_lossy()])["text"], "Done.");
    let sent = sent(&api);
    assert!(sent.contains("ORDINARY") && !sent.contains("HIDDEN"));
}
for_each_cli!(logins_stay_unread_when_the_workspace_is_the_home_folder);

fn u9_a_sandbox_that_cannot_start_is_a_failure_and_costs_nothing(cli: Cli) {
    let api = ModelApi::answering("No issues.");
    let home = cli.point_at(cli.home(), &api, "");
    // In a user namespace of our own that may have no others, as in a container.
    let confined = |arguments: &[&str]| {
        let shell =
            ["--user", "--map-root-user", "sh", "-c", "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\"", "-"];
        run(home.program("unshare").args(shell).arg(env!("CARGO_BIN_EXE_deliberation")).args(arguments), "")
    };
    let result = &confined(&["ask", "--json", "-m", "codex", "Is it?"]).json()["results"][0];
    assert_eq!(result["errorKind"], "sandbox", "{result}");
    assert!(result["message"].to_string().contains("bwrap") && api.requests().is_empty());
    // A review tells the CLI to load next to nothing of the workspace, which must not hide the fault.
    home.write("a.txt", "edit");
    home.config(json!({ "council": { "reviewers": { "review": ["codex"] } } }));
    let review = confined(&["review", "--json"]).json();
    assert!(review["failures"][0]["kind"] == "sandbox" && api.requests().is_empty(), "{review:#}");
    assert!(confined(&["doctor"]).stdout.contains("bwrap"));
}
for_each_cli!(u9_a_sandbox_that_cannot_start_is_a_failure_and_costs_nothing: codex Codex);

fn u11_nothing_survives_our_being_killed(cli: Cli) {
    let home = cli.home();
    home.write("a.txt", "");
    let has_shell = matches!(cli, Cli::Codex | Cli::Claude);
    let api = ModelApi::sequence(has_shell.then(|| cli.shell("tail -f a.txt")).into_iter().chain([Reply::hang()]));
    let home = cli.point_at(home, &api, "");
    let mut server = home.mcp();
    server.start_call("ask-one", json!({ "provider": cli.name(), "prompt": "Is it?" }));
    api.wait_for_requests(1);
    wait_until("its command runs", || !has_shell || processes(&home).iter().any(|line| line.starts_with("tail -f")));
    server.kill();
    assert_nothing_is_left(&home);
}
for_each_cli!(u11_nothing_survives_our_being_killed);
