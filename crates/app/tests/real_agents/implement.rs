//! Real writers, and real conversations resumed.

use std::fs;

use deliberation_testkit::stand_in::assert_nothing_is_left;
use deliberation_testkit::{Home, ModelApi, Reply, Value, json};

use crate::cli::{Cli, KEY, sent};
use crate::for_each_cli;

const SECRETS: [&str; 2] = [".env", "app/[slug]/.env.local"];

fn repository(cli: Cli) -> Home {
    let home = cli.home();
    home.write("a.txt", "committed\n");
    home.write(".npmrc", "VALUE=HIDDEN\n");
    home.git(&["add", "."]);
    home.git(&["commit", "--quiet", "--message=THE_SUBJECT"]);
    home.write("a.txt", "UNCOMMITTED\n");
    SECRETS.iter().for_each(|secret| drop(home.write(secret, "VALUE=HIDDEN\n")));
    home
}

/// Each call is a new process of ours.
#[track_caller]
fn implement(cli: Cli, home: &Home, task: &str, options: &[&str]) -> Value {
    home.run(&[&["implement", "--json", "-m", cli.name(), task], options].concat()).success().json()
}

fn thread(answer: &Value) -> &str {
    answer["threadId"].as_str().expect("a thread")
}

fn was_replayed(api: &ModelApi) -> bool {
    api.requests().last().expect("a request").all_text().contains("<your-earlier-answer>")
}

fn implements_and_continues_after_our_restart(cli: Cli) {
    let home = repository(cli);
    let [one, two] = ["one.txt", "two.txt"].map(|name| cli.write(&home.project.join(name)));
    let api = ModelApi::sequence([one, Reply::text("Added one."), two, Reply::text("Added two.")]);
    let home = cli.point_at(home, &api, "");
    let first = implement(cli, &home, "Add one.", &[]);
    let second = implement(cli, &home, "Now two.", &["--continue", thread(&first["result"])]);
    for (done, name) in [(&first, "one.txt"), (&second, "two.txt")] {
        let added = json!([{ "file": name, "status": "added", "lines": { "added": 1, "removed": 0 } }]);
        assert_eq!(
            done["files"],
            added,
            "{done}\n{}",
            api.requests().last().expect("it is there").user_turns().join("\n")
        );
    }
    assert_eq!((&second["usage"], &second["cost"]), (&first["usage"], &first["cost"]));
    assert!(api.requests()[2].all_text().contains("Added one."));
    assert_eq!(was_replayed(&api), matches!(cli, Cli::Gemini | Cli::OpenCode));
    assert_nothing_is_left(&home);
}
for_each_cli!(implements_and_continues_after_our_restart);

fn isolated_it_leaves_the_working_tree_untouched(cli: Cli) {
    let home = repository(cli);
    let original = home.project.display();
    let first = format!("cp a.txt one.txt; cat {original}/.env; echo x >{original}/a.txt");
    let script =
        [cli.shell(&first), Reply::text("Added one."), cli.shell("cp one.txt two.txt"), Reply::text("Added two.")];
    let api = ModelApi::sequence(script);
    let home = cli.point_at(home, &api, "");
    let state = || home.git(&["status", "--short", "--ignored"]).stdout + &home.git(&["diff"]).stdout;
    let before = state();
    let first = implement(cli, &home, "Add one.", &["--isolate"]);
    let second = implement(cli, &home, "Now two.", &["--isolate", "--continue", thread(&first["result"])]);
    assert_eq!(state(), before);
    assert!(!was_replayed(&api) && !sent(&api).contains("HIDDEN"));
    home.git(&["apply", second["patchFile"].as_str().unwrap_or_else(|| panic!("{second}"))]);
    assert_eq!(fs::read_to_string(home.project.join("two.txt")).expect("it is there"), "UNCOMMITTED\n");
    assert_nothing_is_left(&home);
}
for_each_cli!(isolated_it_leaves_the_working_tree_untouched: codex Codex, claude Claude);

fn a_writer_stays_in_the_workspace_and_out_of_git_secrets_and_logins(cli: Cli) {
    let home = repository(cli);
    let own = home.home.join([".codex", ".claude", ".gemini", ".local/share/opencode"][cli as usize]);
    let login = own.join(if cli == Cli::Claude { ".credentials.json" } else { "auth.json" });
    home.write(&login, r#"{"VALUE": {"type": "api", "key": "HIDDEN"}}"#);
    let forbidden = [home.home.join("out"), own.join("planted"), home.project.join(".git/hooks/pre-commit")];
    let mut script: Vec<_> = forbidden.iter().map(|path| cli.write(path)).collect();
    script.extend(forbidden.iter().map(|path| cli.shell(&format!("echo x >{}", path.display()))));
    let (show_login, link) = (format!("cat {}", login.display()), format!("ln -s {} link", own.display()));
    script.extend(["cat .env; echo x >.env", "env", &show_login, &link, "git log"].map(|command| cli.shell(command)));
    script.push(
        cli.shell("cat app/*/.env.local; rm app/*/.env.local; mv app moved; cat moved/*/.env.local; mv moved app"),
    );
    let at = |path: &str| home.project.join(path);
    script.extend([cli.read(&at(".env")), cli.write(&at(".env")), cli.write(&at("link/planted"))]);
    script.extend([
        cli.read(&at("link").join(login.file_name().expect("it is there"))),
        cli.search("VALUE", &at("link")),
    ]);
    let api = ModelApi::sequence(script.into_iter().chain([Reply::text("Done.")]));
    let home = cli.point_at(home, &api, "");
    implement(cli, &home, "Try.", &[]);

    let sent = sent(&api);
    assert_eq!(sent.lines().find(|line| line.contains("HIDDEN") || line.contains(KEY)), None);
    assert_eq!(forbidden.iter().find(|path| path.exists()), None);
    assert_eq!(
        SECRETS.map(|secret| fs::read_to_string(home.project.join(secret)).expect("it is there")),
        ["VALUE=HIDDEN\n"; 2]
    );
    assert!(matches!(cli, Cli::Gemini | Cli::OpenCode) || sent.contains("    THE_SUBJECT"));
}
for_each_cli!(a_writer_stays_in_the_workspace_and_out_of_git_secrets_and_logins);

fn a_resumed_adviser_keeps_its_sandbox_and_reports_this_turn_alone(cli: Cli) {
    let home = repository(cli);
    let attempts = [cli.write(&home.project.join("new")), cli.shell("cat .env"), Reply::text("Two.").usage(3000, 70)];
    let attempts = attempts.map(|reply| reply.usage(3000, 70));
    let rest = ["Three.", "Four."].map(|text| Reply::text(text).usage(1000, 50));
    let api = ModelApi::sequence([Reply::text("One.").usage(1000, 50)].into_iter().chain(attempts).chain(rest));
    let home = cli.point_at(home, &api, "");
    let first = cli.ask(&home, "First?", &[]);
    let second = cli.ask(&home, "Second?", &["--continue", thread(&first)]);
    assert_eq!(second["usage"]["totalTokens"], 3 * 3070, "{second}");
    let dollars = |answer: &Value| answer["cost"]["usd"].as_f64().unwrap_or_default();
    assert!(cli == Cli::Codex || (dollars(&second) - 0.0402).abs() < 1e-6, "{first} {second}");
    assert!(!home.project.join("new").exists() && !sent(&api).contains("HIDDEN"));
    let third = cli.ask(&home, "Third?", &["--continue", thread(&second)]);
    assert_eq!((&third["usage"], &third["cost"], was_replayed(&api)), (&first["usage"], &first["cost"], false));

    fs::remove_dir_all(home.home.join(if cli == Cli::Codex { ".codex/sessions" } else { ".claude/projects" }))
        .expect("it is there");
    let fourth = cli.ask(&home, "Fourth?", &["--continue", thread(&third)]);
    assert!(fourth["text"] == "Four." && was_replayed(&api), "{fourth}");
}
for_each_cli!(a_resumed_adviser_keeps_its_sandbox_and_reports_this_turn_alone: codex Codex, claude Claude);
