//! What a writer did: the diff, the files, and how to take the change or undo it.

use anstyle::Style;
use deliberation_core::change::{Change, ChangedFile, Lines};

use super::{BAD, BOLD, DIM, GOOD, inert, inert_line, paint};

pub fn change(change: &Change) -> String {
    let mut text: String = inert(&change.diff).lines().map(|line| paint(style(line), line) + "\n").collect();
    if !text.is_empty() {
        text.push('\n');
    }
    text.extend(change.files.iter().map(file));
    if let Some(patch) = &change.patch_file {
        let patch = inert_line(&patch.to_string_lossy()).replace('\'', r"'\''");
        text += &format!(
            "Your files are untouched. To take the change, at the top of the project:\n  git apply '{patch}'\n"
        );
    }
    if let Some(backup) = &change.backup {
        text += &format!("Your earlier, uncommitted versions are in {}\n", inert_line(&backup.to_string_lossy()));
    }
    text
}

fn style(line: &str) -> Style {
    match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => BOLD,
        [b'+', ..] => GOOD,
        [b'-', ..] => BAD,
        [b'@', ..] => DIM,
        _ => Style::new(),
    }
}

fn file(file: &ChangedFile) -> String {
    let lines = file.lines.map(|Lines { added, removed }| format!("+{added} -{removed}"));
    let detail = lines.or(file.not_shown.map(|why| format!("not shown: {why}"))).unwrap_or_default();
    format!("{:>8} {} {}\n", file.status.to_string(), inert_line(&file.file), paint(DIM, format!("({detail})")))
}
