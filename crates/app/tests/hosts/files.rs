//! Hosts' files are the user's.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::*;

const GEMINI: &str = ".gemini/settings.json";
const JSON: [&str; 6] = [
    "",
    "{}",
    "// mine\n",
    "{\"z\":1,\"SERVERS\":{\"other\":{\"command\":\"x\"}},\"a\":1.50}",
    "// mine\n{\n\t\"SERVERS\": {\n\t\t\"other\": { \"command\": \"é\" }, // mine\n\t},\n}\n\n",
    "{\n    \"hooks\": { \"Stop\": [ /* mine */ ], \"AfterAgent\": [{ \"hooks\": [] }] },\n    \"SERVERS\": {}\n}",
];
const TOML: [&str; 3] =
    ["", "model = 'é' # mine", "# mine\n[mcp_servers.other]\ncommand = \"x\"\n\n[tui]\nb.x = 1\n\n"];

#[derive(Debug, Clone, Copy)]
enum Kept {
    Absent,
    InPlace,
    Linked,
    HardLinked,
}

fn saved_file() -> impl Strategy<Value = (usize, usize, u32, Kept)> {
    let kept = select(vec![Kept::Absent, Kept::InPlace, Kept::InPlace, Kept::Linked, Kept::HardLinked]);
    (0..JSON.len(), 0..4_usize, select(vec![0o600, 0o640, 0o664]), kept)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn the_home_comes_back_byte_for_byte(files in prop::collection::vec(saved_file(), HOSTS.len())) {
        let home = user();
        for ((name, file, servers), (content, encoding, mode, kept)) in HOSTS.into_iter().zip(files) {
            let content = if name == "codex" { TOML[content % 3].into() } else { JSON[content].replace("SERVERS", servers) };
            let (path, elsewhere) = (home.home.join(file), home.home.join("dotfiles").join(name));
            if matches!(kept, Kept::Absent) {
                continue;
            }
            home.write(&elsewhere, &as_users_save_it(&content)[encoding]);
            fs::set_permissions(&elsewhere, PermissionsExt::from_mode(mode)).unwrap();
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match kept {
                Kept::Linked => symlink(&elsewhere, &path).unwrap(),
                Kept::HardLinked => fs::hard_link(&elsewhere, &path).unwrap(),
                _ => fs::rename(&elsewhere, &path).unwrap(),
            }
        }
        let before = snapshot(&home);
        run(&home, &format!("setup --yes {}", HOSTS.map(|(name, ..)| name).join(" ")));
        let set_up = snapshot(&home);
        for (path, old) in &before {
            let (old, new) = (old.replace("\\x00", ""), set_up[path].replace("\\x00", ""));
            let mode_and_link = |file: &str| file.split(' ').take(2).collect::<String>();
            assert_eq!(mode_and_link(&new), mode_and_link(&old));
            assert_eq!(new.matches("mine").count(), old.matches("mine").count(), "{new}");
            let is_edited = path.parent().is_some_and(|it| it.ends_with("dotfiles")) && !path.ends_with("claude");
            assert!(new.contains("deliberation") || !is_edited, "{new}");
        }
        assert_has(run(&home, "setup --yes"), &["Nothing was changed"]);
        run(&home, "uninstall --yes");
        assert_eq!(snapshot(&home), before);
    }
}

#[test]
fn a_file_that_cannot_be_used_is_left_alone_and_named() {
    let content =
        |bytes: &'static [u8]| Box::new(move |path: &PathBuf| fs::write(path, bytes).unwrap()) as Box<dyn Fn(&_)>;
    let cases = [
        (GEMINI, content(b"{ \"a\": 1 \"key\": \"SECRET\" }"), "line 1"),
        (GEMINI, content(b"[]"), "object"),
        (GEMINI, content(b"{ \"mcpServers\": [] }"), "mcpServers"),
        (GEMINI, content(b"{ \"caf\xe9\": 1 }"), "UTF-8"),
        (GEMINI, Box::new(|path| symlink("nowhere", path).unwrap()), "link to nothing"),
        (GEMINI, Box::new(|path| fs::create_dir(path).unwrap()), "not a file"),
        (".codex/config.toml", content(b"a = 1\nkey = SECRET"), "line 2"),
        (".codex/hooks.json", content(b"{"), "parsed"),
    ];
    for (file, make, why) in cases {
        let home = user();
        let path = home.home.join(file);
        fs::create_dir(path.parent().unwrap()).unwrap();
        make(&path);
        let before = snapshot(&home);
        let output = home.run(&["setup", "--yes"]);
        assert_eq!((output.code, snapshot(&home)), (Some(2), before));
        assert_has(&output.stdout, &[path.to_str().unwrap(), "left alone", why]);
        assert_lacks(&output.stdout, &["SECRET"]);

        put(&home, ".config/zed/settings.json", "{}");
        assert_eq!(home.run(&["setup", "--yes"]).code, Some(2));
        assert_has(text(&home, ".config/zed/settings.json"), &[PROGRAM]);
    }
}

#[test]
fn a_read_only_file_is_not_written() {
    let home = user();
    fs::set_permissions(put(&home, GEMINI, "{}"), PermissionsExt::from_mode(0o444)).unwrap();
    let before = snapshot(&home);
    let output = home.run(&["setup", "--yes"]);
    assert_has(output.stdout, &["read-only"]);
    assert_eq!((output.code, snapshot(&home)), (Some(2), before));
}

#[test]
fn an_edit_made_while_we_ask_is_not_overwritten() {
    let home = user();
    put(&home, GEMINI, "{}");
    let mut command = home.command(&["setup"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_until(b'?', &mut Vec::new()).unwrap();
    put(&home, GEMINI, "{ \"mine\": 1 }");
    child.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert_has(String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout), &["changed meanwhile"]);
    assert_eq!(text(&home, GEMINI), "{ \"mine\": 1 }");
}

#[test]
fn the_users_edits_in_between_survive() {
    let home = user();
    let original = "{\r\n  \"theme\": \"dark\" // mine\r\n}";
    put(&home, GEMINI, original);
    let own_command = put(&home, ".config/opencode/commands/ask-all.md", "mine");
    assert_has(run(&home, "setup --yes gemini codex opencode"), &["ask-all.md was left alone"]);
    let edit = |file: &str, from: &str, to: &str| put(&home, file, text(&home, file).replace(from, to));
    edit(GEMINI, "dark", "light");
    edit(".codex/config.toml", "tool_timeout_sec = 1800", "tool_timeout_sec = 5000");
    edit(".codex/hooks.json", "330", "100");
    let skill = edit(".codex/skills/architect/SKILL.md", "Call", "Always call");
    let edited = snapshot(&home);
    run(&home, "setup --yes");
    assert_eq!(snapshot(&home), edited);

    assert_has(
        run(&home, "uninstall --yes"),
        &["`mcp_servers.deliberation` has been edited", "hooks.json", "SKILL.md"],
    );
    assert_eq!(text(&home, GEMINI), original.replace("dark", "light"));
    let left = snapshot(&home);
    for path in [own_command, skill, home.home.join(".codex/config.toml"), home.home.join(".codex/hooks.json")] {
        assert_eq!(left[&path], edited[&path]);
    }
    assert!(!home.home.join(".codex/skills/debugger").exists());
}

#[test]
fn a_file_that_its_host_saved_anew_loses_only_our_part() {
    let home = user();
    run(&home, "setup --yes gemini");
    let mut all = settings(&home, GEMINI);
    let own = json!({ "hooks": [{ "type": "command", "command": "mine" }] });
    all["mcpServers"]["other"] = json!({ "command": "x" });
    all["hooks"]["AfterAgent"].as_array_mut().unwrap().push(own.clone());
    all.sort_all_objects();
    put(&home, GEMINI, all.to_string());
    assert_has(run(&home, "setup --yes"), &["Nothing was changed"]);
    run(&home, "uninstall --yes");
    assert_eq!(
        settings(&home, GEMINI),
        json!({ "hooks": { "AfterAgent": [own] }, "mcpServers": { "other": { "command": "x" } } })
    );
}

#[test]
fn an_entry_that_the_user_wrote_is_neither_changed_nor_removed() {
    let home = user();
    let own = r#"{ "context_servers": { "deliberation": { "command": "deliberation", "args": ["mcp"] } } }"#;
    put(&home, ".config/zed/settings.json", own);
    let before = snapshot(&home);
    assert_has(run(&home, "setup --yes"), &["is your own"]);
    run(&home, "uninstall --yes");
    assert_eq!(snapshot(&home), before);
}
