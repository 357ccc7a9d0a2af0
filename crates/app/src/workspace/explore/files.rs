//! `list_files` and `read_file`.

use std::collections::BTreeMap;
use std::fmt::Write;

use deliberation_core::repository::Arguments;

use super::view::View;
use super::{Found, MOST_BYTES, Problem, clipped, shown};

const MOST_NAMES: usize = 300;
const LINE_BYTES: usize = 2000;

pub(super) fn list(view: &mut View<'_>, arguments: &Arguments) -> Found {
    let folder = view.admit(&arguments.path)?;
    let files = view.files(&folder, arguments.glob.as_deref(), || |_: &_| true)?;
    let text = match files.len() {
        0 => "No files.".to_owned(),
        1..=MOST_NAMES => files.join("\n"),
        count => format!("{count} files, so folders are summed up:\n{}", by_child(&files, &folder)),
    };
    Ok((text, format!("list {}", shown(&folder))))
}

fn by_child(files: &[String], folder: &str) -> String {
    let start = if folder.is_empty() { 0 } else { folder.len() + 1 };
    let mut children: BTreeMap<&str, usize> = BTreeMap::new();
    for file in files {
        *children.entry(file[start..].find('/').map_or(file, |slash| &file[..=start + slash])).or_default() += 1;
    }
    let line = |(child, count): (&str, usize)| {
        if child.ends_with('/') { format!("{child} ({count} files)\n") } else { format!("{child}\n") }
    };
    children.into_iter().map(line).collect()
}

pub(super) fn read(view: &mut View<'_>, arguments: &Arguments) -> Found {
    let label = view.admit(&arguments.path)?;
    let (text, range) = numbered(&view.text(&label)?, arguments, |_| "")?;
    Ok((text, label + &range))
}

/// The lines asked for, as many as fit, each after its number and its `margin`; and their range, unless it is all.
pub(super) fn numbered<'a>(
    file: &str,
    arguments: &Arguments,
    margin: impl Fn(usize) -> &'a str,
) -> Result<(String, String), Problem> {
    let (total, first) = (file.lines().count(), arguments.start_line.unwrap_or(1).max(1));
    let wanted = arguments.end_line.filter(|end| *end > 0).unwrap_or(total).min(total);
    if total == 0 {
        return Ok(("The file is empty.".into(), String::new()));
    }
    if first > wanted {
        return Err(Problem::Other("the file has no such lines"));
    }
    let (mut text, mut last) = (String::new(), first);
    for (number, line) in (1..=wanted).zip(file.lines()).skip(first - 1) {
        let _ = writeln!(text, "{}{number}\t{}", margin(number), clipped(line, LINE_BYTES));
        last = number;
        if text.len() + 2 * LINE_BYTES > MOST_BYTES {
            break;
        }
    }
    if (first, last) == (1, total) {
        return Ok((text, String::new()));
    }
    Ok((format!("{text}[lines {first}-{last} of {total}]"), format!(":{first}-{last}")))
}
