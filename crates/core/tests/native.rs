//! The native files in the repository are the ones that the binary makes.

use std::fs;
use std::path::Path;

use deliberation_core::native;

#[test]
fn the_published_files_are_the_generated_ones() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut stale = Vec::new();
    for (path, text) in native::files() {
        let file = root.join(&path);
        if fs::read_to_string(&file).is_ok_and(|published| published == text) {
            continue;
        }
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        } else {
            stale.push(path);
        }
    }
    assert!(stale.is_empty(), "run the tests with UPDATE_GENERATED=1: {stale:#?}");
}

#[test]
fn no_file_outlives_its_row() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let generated: Vec<_> = native::files().into_iter().map(|(path, _)| root.join(path)).collect();
    let mut paths =
        Vec::from(["codex", "cursor", "gemini", "kiro", "opencode"].map(|host| root.join("plugin").join(host)));
    while let Some(path) = paths.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => assert!(generated.contains(&path) || !path.exists(), "nothing generates {}", path.display()),
        }
    }
}

#[test]
fn claude_code_always_holds_under_1500_characters_of_ours() {
    let mut context = include_str!("../../../assets/prompts/host-instructions.md").to_owned();
    for (path, text) in native::files().iter().filter(|(path, _)| path.starts_with("plugin/claude-code/")) {
        let field = |key| text.lines().find_map(|line| line.strip_prefix(key)).map(|value| value.trim_matches('"'));
        if path.ends_with(".md") && field("disable-model-invocation: ").is_none() {
            context += &format!("- deliberation:{}: {}\n", field("name: ").unwrap(), field("description: ").unwrap());
        }
    }
    assert!(context.contains("security-analyst") && context.chars().count() < 1500, "{}: {context}", context.len());
}
