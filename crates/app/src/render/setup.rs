//! What `setup` and `uninstall` will do, and what is then left to the user.

use std::path::Path;

use super::{BAD, BOLD, CAUTION, counted, inert_line, paint};
use crate::service::setup::{Action, Change, Plan, Section};

/// More files than this under one heading are counted, not listed. `--json` has them all.
const MOST_LISTED: usize = 4;

pub fn changes(plan: &Plan) -> String {
    plan.sections.iter().map(section).collect()
}

fn section(section: &Section) -> String {
    let line =
        |action: Action, what: String| format!("  {:6} {}\n", format!("{action:?}").to_lowercase(), inert_line(&what));
    let (described, plain): (Vec<&Change>, Vec<&Change>) =
        section.changes.iter().partition(|it| !it.details.is_empty());
    let mut text = String::new();
    for Change { action, path, details, .. } in described {
        text += &line(*action, path.display().to_string());
        text.extend(details.iter().map(|detail| format!("           {}\n", inert_line(detail))));
    }
    for action in [Action::Create, Action::Edit, Action::Delete] {
        let paths: Vec<&Path> = plain.iter().filter(|it| it.action == action).map(|it| it.path.as_path()).collect();
        let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
        match paths.get(MOST_LISTED).and_then(|path| path.ancestors().find(holds_all)) {
            Some(folder) => text += &line(action, format!("{} in {}", counted(paths.len(), "file"), folder.display())),
            None => text.extend(paths.iter().map(|path| line(action, path.display().to_string()))),
        }
    }
    let node = section.node_entries.iter().map(|name| format!("The Node tool's `{name}` stays."));
    let notes = section.notes.iter().cloned().chain(node);
    text.extend(notes.map(|note| format!("  {}   {}\n", paint(CAUTION, "note"), inert_line(&note))));
    if text.is_empty() {
        text = if section.problems.is_empty() { "  nothing to change\n" } else { "  cannot be changed\n" }.into();
    }
    format!("{}\n{text}\n", paint(BOLD, inert_line(&section.title)))
}

pub fn outcome(plan: &Plan) -> String {
    let list = |heading: &str, item: fn(&Section) -> Option<&str>| {
        let row = |section: &Section| Some(format!("  {}: {}\n", section.title, item(section)?));
        let rows: String = plan.sections.iter().filter_map(row).collect();
        if rows.is_empty() { rows } else { format!("{}\n{rows}\n", paint(BOLD, heading)) }
    };
    let mut text = list("Left for you to do", |section| section.last_step);
    text += &list("One-click links, for another profile", |section| section.install_link.as_deref());
    text += &format!("{}\n", inert_line(&plan.stored));
    let problems = plan.sections.iter().flat_map(|section| &section.problems);
    text.extend(problems.map(|problem| format!("{} {}\n", paint(BAD, "error:"), inert_line(problem))));
    let count = plan.sections.iter().map(|section| section.changes.len()).sum();
    text + &match (plan.applied, count) {
        (false, _) => "Dry run: nothing was changed.\n".into(),
        (true, 0) => "Nothing was changed.\n".into(),
        (true, _) => format!("Changed {}.\n", counted(count, "file")),
    }
}
