//! The files of a release, each installed and run as its users would. They are left in `target/tmp/packages`.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod npm;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use deliberation_testkit::{Handshake, McpClient, real_program, require_isolation, run};
use support::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const ANSWER: &str = "It is sound.";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// A text stands in for Windows' binary, so that npm has a platform to choose.
static RELEASE: LazyLock<PathBuf> = LazyLock::new(|| {
    require_isolation();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages");
    let _ = fs::remove_dir_all(&folder);
    let mut pack = Command::new(root.join("packaging/pack.py"));
    pack.args(["--repository", "Example/deliberation", "--out"]).arg(&folder);
    pack.arg(format!("{}={}", own_target(), env!("CARGO_BIN_EXE_deliberation")));
    pack.arg(format!("{WINDOWS}={}", root.join("LICENSE").display()));
    assert!(pack.env("CARGO_NET_OFFLINE", "true").status().unwrap().success(), "has `cargo fetch` been run?");
    folder
});

fn own_target() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

fn stem(target: &str) -> String {
    format!("deliberation-{VERSION}-{target}")
}

fn user(api: &ModelApi) -> Home {
    let home = home_with(api, &["a"]);
    home.link_real_program("node");
    home
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[track_caller]
fn assert_serves(command: &mut Command) {
    let mut server = McpClient::spawn(command);
    server.handshake(Handshake::Initialize, "host");
    assert_eq!(server.call("ask-all", prompt("Is it?")).json["results"][0]["text"], ANSWER);
    server.close_stdin();
    assert!(server.wait_for_exit().success());
}

/// The command of a host's entry, or of a bundle's.
fn command_of(home: &Home, entry: &Value) -> Command {
    let mut command = home.program(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str));
    command.envs(entry["env"].as_object().into_iter().flatten().map(|(name, value)| (name, value.as_str().unwrap())));
    command
}

#[test]
#[ignore = "needs scripts/isolated"]
fn the_archive_answers_and_holds_its_manual_and_licences() {
    let api = ModelApi::answering(ANSWER);
    let home = user(&api);
    run(home.program("sha256sum").args(["--check", "SHA256SUMS"]).current_dir(&*RELEASE), "").success();
    let archive = RELEASE.join(format!("{}.tar.gz", stem(&own_target())));
    run(home.program("tar").arg("-xf").arg(archive).current_dir(&home.tmp), "").success();
    let folder = home.tmp.join(stem(&own_target()));

    assert_has(run(home.program(folder.join("deliberation")).args(["ask", "Is it?"]), "").success().stdout, &[ANSWER]);
    let text = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
    assert_has(text("man/man1/deliberation.1"), &[r"deliberation\-ask(1)"]);
    assert_has(text("man/man1/deliberation-ask.1"), &[r"\-\-debate"]);
    assert_has(text("THIRD-PARTY.txt"), &["\nring ", "\nlandlock ", "Apache License", "Permission is hereby granted"]);
    assert_lacks(text("THIRD-PARTY.txt"), &["\nproptest ", "\nwin32job "]);
    let complete = "source completions/deliberation.bash; COMP_WORDS=(deliberation doc) COMP_CWORD=1; \
        _deliberation deliberation doc deliberation; echo $COMPREPLY";
    assert_eq!(run(home.program("bash").args(["-c", complete]).current_dir(&folder), "").stdout, "doctor\n");
}

/// What a host would start for the bundle in the first argument, by the library that its makers publish for hosts.
const RESOLVE_BUNDLE: &str = r#"
    const [folder, library, keys] = process.argv.slice(1);
    import(library).then(({ getMcpConfigForManifest: resolve }) => resolve({
        manifest: require(`${folder}/manifest.json`), extensionPath: folder,
        systemDirs: {}, userConfig: JSON.parse(keys), pathSeparator: "/",
    })).then((entry) => console.log(JSON.stringify(entry)));
"#;

#[test]
#[ignore = "needs scripts/isolated and mcpb"]
fn the_bundles_are_valid_and_serve_with_the_one_key_that_was_given() {
    let api = ModelApi::answering(ANSWER);
    let (home, mcpb) = (user(&api), real_program("mcpb"));
    let folder = home.home.join("Claude Extensions");
    for target in [WINDOWS, &own_target()] {
        let bundle = RELEASE.join(format!("{}.mcpb", stem(target)));
        run(home.program(&mcpb).arg("unpack").args([&bundle, &folder]), "").success();
        run(home.program(&mcpb).arg("validate").arg(folder.join("manifest.json")), "").success();
    }
    run(home.program("chmod").arg("600").arg(folder.join("deliberation")), "").success();

    let library = mcpb.canonicalize().unwrap().with_file_name("../index.js");
    let keys = json!({ "openai_api_key": "dummy-key" }).to_string();
    let entry = run(home.program("node").args(["-e", RESOLVE_BUNDLE]).args([&folder, &library]).arg(keys), "").json();
    assert_eq!(entry["env"]["OPENROUTER_API_KEY"], "");
    fs::remove_file(home.config_file()).unwrap();
    assert_serves(command_of(&home, &entry).env("OPENAI_BASE_URL", api.base()));
    assert_eq!(api.only_request().header("authorization"), Some("Bearer dummy-key"));
}

#[test]
#[ignore = "needs scripts/isolated and actionlint"]
fn the_workflows_are_valid() {
    let mut lint = Command::new(real_program("actionlint"));
    lint.args([".github/workflows/release.yml", "examples/github-review.yml"]);
    run(lint.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")), "").success();
}
