//! `setup`, `uninstall`, `doctor` on hosts, prompts and long calls, through the real binary.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod doctor;
mod files;
mod long_calls;
mod node;
mod setup;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use support::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_deliberation");

/// Each host, the file that lists its servers, and the key that they are under.
const HOSTS: [(&str, &str, &str); 11] = [
    ("claude", ".claude.json", "mcpServers"),
    ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"),
    ("codex", ".codex/config.toml", "mcp_servers"),
    ("gemini", ".gemini/settings.json", "mcpServers"),
    ("opencode", ".config/opencode/opencode.json", "mcp"),
    ("cursor", ".cursor/mcp.json", "mcpServers"),
    ("vscode", ".config/Code/User/mcp.json", "servers"),
    ("windsurf", ".config/devin/mcp_config.json", "mcpServers"),
    ("zed", ".config/zed/settings.json", "context_servers"),
    ("cline", ".cline/data/settings/cline_mcp_settings.json", "mcpServers"),
    ("kiro", ".kiro/settings/mcp.json", "mcpServers"),
];

/// A user with one keyless seat, so that `setup` does not look for model servers.
fn user() -> Home {
    let home = empty_home();
    home.config_models(json!({ "a": { "provider": "openrouter", "model": "acme/one" } }));
    home
}

fn put(home: &Home, file: &str, content: impl AsRef<[u8]>) -> PathBuf {
    home.write(home.home.join(file), content)
}

fn text(home: &Home, file: &str) -> String {
    fs::read_to_string(home.home.join(file)).unwrap()
}

fn settings(home: &Home, file: &str) -> Value {
    use deliberation_core::install::document::{Document, Format};
    Document::parse(Format::of(file.as_ref()), text(home, file)).unwrap().value().clone()
}

#[track_caller]
fn run(home: &Home, line: &str) -> String {
    home.run(&line.split(' ').collect::<Vec<_>>()).success().stdout
}

/// Every folder, link and file in the home, with its mode and content.
fn snapshot(home: &Home) -> BTreeMap<PathBuf, String> {
    let describe = |entry: walkdir::DirEntry| {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        let content = fs::read(path).unwrap_or_default().escape_ascii().to_string();
        (path.to_owned(), format!("{:o} {:?} {content}", metadata.mode(), fs::read_link(path).ok()))
    };
    walkdir::WalkDir::new(&home.home).into_iter().map(|entry| describe(entry.unwrap())).collect()
}
