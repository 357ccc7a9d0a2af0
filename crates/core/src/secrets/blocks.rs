//! Secrets that span lines. Each line is masked alone, so that line numbers and diff markers still hold.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{compile, files, is_stand_in};

/// One secret, in one piece or several.
pub(super) type Block = Vec<Range<usize>>;

pub(super) fn find(text: &str) -> Vec<Block> {
    let mut blocks = private_keys(text);
    blocks.extend(secret_file_diffs(text));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn private_keys(text: &str) -> Vec<Block> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| compile("-----BEGIN[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
    // No run starts with `+`, which may be a diff's marker.
    static RUN: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9/][A-Za-z0-9+/=]{2,}"));
    /// Source that merely names the header has no run this long after it.
    const SHORTEST_KEY_LINE: usize = 16;
    const LONGEST_KEY: usize = 16 * 1024;
    if !text.contains("PRIVATE KEY") {
        return Vec::new();
    }
    let body = |header: regex::bytes::Match<'_>| {
        let start = header.end();
        let window = &text[start..text.floor_char_boundary(start + LONGEST_KEY)];
        let end = window.find("-----");
        let runs = RUN.find_iter(&window.as_bytes()[..end.unwrap_or(window.len())]);
        let mut runs: Block = runs.map(|run| start + run.start()..start + run.end()).collect();
        if end.is_none() {
            runs.retain(|run| run.len() >= 2 * SHORTEST_KEY_LINE);
        }
        runs.iter().any(|run| run.len() >= SHORTEST_KEY_LINE).then_some(runs)
    };
    HEADER.find_iter(text.as_bytes()).filter_map(body).collect()
}

/// A tracked `.env` reaches us inside a diff, where every value in it is as secret as in the file.
fn secret_file_diffs(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    if !text.contains("\n@@") {
        return blocks;
    }
    let names_secret =
        |paths: &str| paths.split([' ', '\t']).any(|path| files::is_secret(Path::new(path.trim_matches('"'))));
    let (mut in_secret_file, mut in_hunk, mut offset) = (false, false, 0);
    for whole_line in text.split_inclusive('\n') {
        let (start, line) = (offset, whole_line.trim_end());
        offset += whole_line.len();
        let new_path = text[offset..].strip_prefix("+++ ").and_then(|rest| rest.lines().next());
        let header = match line.strip_prefix("--- ").zip(new_path) {
            Some((old, new)) => Some(names_secret(old) || names_secret(new)),
            None => line.strip_prefix("diff ").map(names_secret),
        };
        let content_from = if let Some(is_secret) = header {
            (in_secret_file, in_hunk) = (is_secret, false);
            blocks.push(Vec::new());
            None
        } else if let Some(header) = line.strip_prefix("@@") {
            in_hunk = true;
            // Git quotes an earlier line of the file after the line numbers.
            header.find("@@ ").map(|at| at + "@@@@ ".len())
        } else {
            // A word diff has no marks at the start of its lines, so a line with a value in it counts too.
            let is_marked = line.starts_with(['+', '-', ' ']);
            let is_content = is_marked || line.contains('=') || line.contains("{+") || line.contains("[-");
            in_hunk &= is_content || line.is_empty() || line.starts_with(['\\', '#']);
            (in_hunk && is_content).then_some(usize::from(is_marked))
        };
        if let (true, Some(from), Some(block)) = (in_secret_file, content_from, blocks.last_mut()) {
            let is_name = |name: &str| name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
            let name = line[from..].split_once('=').filter(|(name, _)| is_name(name));
            let from = from + name.map_or(0, |(name, _)| name.len() + 1);
            if !is_stand_in(&line[from..]) {
                block.push(start + from..start + line.len());
            }
        }
    }
    blocks
}
