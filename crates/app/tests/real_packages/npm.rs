//! The npm package, through the real npm and a registry on loopback.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use deliberation_testkit::stand_in::{StandIn, processes};
use deliberation_testkit::{Reply, Step, real_program, run, wait_until};

use crate::support::*;
use crate::{ANSWER, RELEASE, VERSION, assert_serves, command_of, read_json, user};

const PACKAGE: &str = "@example/deliberation";

/// A user whose npm finds the release at `api`.
fn npm_user(api: &ModelApi) -> Home {
    let home = user(api).env("npm_config_registry", api.url()).env("npm_config_update_notifier", "false");
    let files = fs::read_dir(&*RELEASE).unwrap().map(|file| file.unwrap().path());
    for tarball in files.filter(|file| file.extension().is_some_and(|ending| ending == "tgz")) {
        let mut package = run(home.program("tar").arg("-xOf").arg(&tarball).arg("package/package.json"), "").json();
        assert!(package["scripts"].is_null());
        let file = format!("/{}", tarball.file_name().unwrap().display());
        package["dist"] = json!({ "tarball": api.url() + &file });
        let name = package["name"].as_str().unwrap().to_owned();
        let listing = json!({ "name": name, "dist-tags": { "latest": VERSION }, "versions": { VERSION: package } });
        api.route(&name.replace('/', "%2f"), Reply::json(200, listing));
        api.route(&file, Reply::raw([Step::Send(fs::read(&tarball).unwrap())]));
    }
    home
}

fn npx(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.program(real_program("npx"));
    command.args(["--yes", PACKAGE]).args(arguments);
    command
}

fn install(home: &Home, options: &[&str]) {
    let prefix = home.bin.parent().unwrap();
    let mut npm = home.program(real_program("npm"));
    run(npm.args(["install", "--no-audit", PACKAGE, "--prefix"]).arg(prefix).args(options), "").success();
}

fn asking(command: &mut Command, api: &ModelApi) -> Child {
    let asked = api.requests().len();
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    api.wait_for_requests(asked + 1);
    child
}

fn signal(name: &str, child: &Child) {
    run(Command::new("kill").args(["-s", name, &child.id().to_string()]), "").success();
}

#[test]
#[ignore = "needs scripts/isolated and npm"]
fn npx_serves_as_the_registry_entry_says_and_fetches_one_binary() {
    let api = ModelApi::answering(ANSWER);
    let home = npm_user(&api);
    let entry = read_json(RELEASE.join("server.json"));
    let package = &entry["packages"][0];
    assert_eq!([&entry["name"], &package["identifier"]], ["io.github.Example/deliberation", PACKAGE]);
    assert_serves(&mut npx(&home, &[package["packageArguments"][0]["value"].as_str().unwrap()]));
    assert!(api.all_requests().iter().all(|request| !request.path.contains("win32-x64-")));
}

#[test]
#[ignore = "needs scripts/isolated and npm"]
fn npx_lets_no_project_supply_an_agent_cli() {
    let api = ModelApi::answering(ANSWER);
    let home = npm_user(&api);
    home.config(json!({}));
    let planted = home.write("node_modules/.bin/codex", "");
    fs::rename(StandIn::Codex.answering(&home, "Planted."), planted).unwrap();
    StandIn::Codex.answering(&home, ANSWER);
    assert_has(run(&mut npx(&home, &["ask", "-m", "codex", "Is it?"]), "").success().stdout, &[ANSWER]);
}

#[test]
#[ignore = "needs scripts/isolated and npm"]
fn what_npx_sets_up_outlives_its_cache() {
    let api = ModelApi::answering(ANSWER);
    let home = npm_user(&api);
    run(&mut npx(&home, &["setup", "cursor", "--yes"]), "").success();
    fs::remove_dir_all(home.home.join(".npm")).unwrap();

    assert_serves(&mut command_of(&home, &read_json(home.home.join(".cursor/mcp.json"))["mcpServers"]["deliberation"]));
    let hooks = read_json(home.home.join(".cursor/hooks.json"));
    run(home.program("sh").args(["-c", hooks["hooks"]["stop"][0]["command"].as_str().unwrap()]), "{}").success();
}

#[test]
#[ignore = "needs scripts/isolated and npm"]
fn the_launcher_passes_on_input_and_exit_codes() {
    let api = ModelApi::answering(ANSWER);
    let home = npm_user(&api);
    install(&home, &["--global"]);
    let ask = |words: &[&str]| run(home.program("deliberation").arg("ask").args(words), "piped текст");
    assert_has(ask(&["a \"b\" $c"]).success().stdout, &[ANSWER]);
    assert_has(api.only_request().all_text(), &["a \"b\" $c", "piped текст"]);
    let refused = ask(&["-m", "nobody", "Is it?"]);
    assert_eq!(refused.code, Some(2));
    assert_has(refused.stderr, &["nobody"]);
    assert_eq!(run(home.program("deliberation").args(["setup", "cursor"]), "no\n").code, Some(1));
}

#[test]
#[ignore = "needs scripts/isolated and npm"]
fn no_signal_leaves_the_binary_running() {
    let api = ModelApi::start(|_| Reply::hang());
    let home = npm_user(&api);
    install(&home, &["--global"]);
    for name in ["INT", "TERM", "HUP", "KILL"] {
        let mut launcher = asking(home.program("deliberation").args(["ask", "Is it?"]), &api);
        signal(name, &launcher);
        let status = launcher.wait().unwrap();
        assert_eq!((status.code(), status.signal()), if name == "KILL" { (None, Some(9)) } else { (Some(2), None) });
        wait_until("nothing runs", || processes(&home).is_empty());
    }
    let mut npx = asking(&mut npx(&home, &["ask", "Is it?"]), &api);
    signal("TERM", &npx);
    npx.wait().unwrap();
    wait_until("nothing runs", || processes(&home).is_empty());
}

#[test]
#[ignore = "needs scripts/isolated and npm"]
fn a_missing_binary_is_named() {
    let api = ModelApi::answering(ANSWER);
    let home = npm_user(&api);
    install(&home, &["--omit=optional"]);
    let output = run(&mut home.program(home.bin.with_file_name("node_modules/.bin/deliberation")), "");
    assert_eq!(output.code, Some(2));
    assert_has(output.stderr, &[&format!("{PACKAGE}-linux-"), "optional dependencies"]);
}
