//! What users save: changed files, text with secrets in it, the config and hosts' settings.

use deliberation_core::config::{Config, edit};
use deliberation_core::environment::Environment;
use deliberation_core::install::document::{Document, Edit, Format};
use deliberation_core::review::diff::{FileChange, replay};
use deliberation_core::review::ground::Ground;
use deliberation_core::review::packet::Subject;
use deliberation_core::secrets::Redactor;
use deliberation_core::vendors::Vendor;
use serde_json::json;

use crate::parts;

pub fn diff(input: &str) {
    let [old, new, quote] = parts(input);
    let change = FileChange { path: "a".into(), old: Some(old.into()), new: Some(new.into()), made_executable: None };
    let lines = |text| str::split_terminator(text, '\n').collect::<Vec<_>>();
    let (pieces, before) = (change.pieces(128), lines(old));
    let (mut patched, mut copied) = (Vec::new(), 0);
    for line in pieces.iter().flat_map(|piece| piece.split_terminator('\n').skip(2)) {
        match line.split_at(1) {
            ("@", header) => {
                let mut numbers = header.split(['-', ',', ' ']).filter_map(|number| number.parse::<usize>().ok());
                let (start, count) = numbers.next().zip(numbers.next()).expect("a hunk says where it is");
                let start = start - usize::from(count > 0);
                patched.extend(&before[std::mem::replace(&mut copied, start)..start]);
            }
            ("+", text) => patched.push(text),
            (mark, text) => {
                assert_eq!(text, before[copied], "the diff misquotes the old side");
                patched.extend((mark == " ").then_some(text));
                copied += 1;
            }
        }
    }
    patched.extend(&before[copied..]);
    assert_eq!(patched, lines(new), "the diff does not lead to the new side");
    assert_eq!([replay(old, new, old), replay(old, old, new), replay(old, new, new)], [new; 3]);

    let subject = Subject { files: vec![change], ..Subject::default() };
    let ground = Ground::new(&subject, &[], "/project");
    if let Some(evidence) = ground.find(Some("a"), None, quote) {
        assert!(evidence.text.split('\n').all(|line| old.contains(line) || new.contains(line)), "made-up evidence");
    }
    for line in new.lines().filter(|line| line.contains("return")).take(3) {
        assert!(ground.find(Some("a"), None, line).is_some(), "`{line}` is in the file and is not found");
    }
}

pub fn redaction(text: &str) {
    let mask = |text: &str| Redactor::default().mask(text).into_owned();
    let mut redactor = Redactor::default();
    let masked = redactor.mask(text).into_owned();
    assert_eq!(redactor.restore(&masked, &masked), text);
    assert_eq!(masked.matches('\n').count(), text.matches('\n').count(), "line numbers no longer hold");
    if !text.contains('\r') {
        let windows = mask(&text.replace('\n', "\r\n"));
        assert_eq!(Redactor::count_in([&*windows]), Redactor::count_in([&*masked]), "CRLF matters");
    }
    let [before, after] = parts(text);
    for (name, secret) in [("ghp_", "a7Kq2Zx9Lm4Tb8Vc3Nw6"), ("DB_PASSWORD=", "Vb8Nt5Kswordfish")] {
        let planted = mask(&format!("{before}\n{name}{secret}\n{after}"));
        assert!(text.contains(secret) || !planted.contains(secret), "the text around `{name}` hides it");
    }
}

pub fn config(text: &str) {
    let seats = |text: &str| {
        let members = Config::parse(text, &Environment::default()).ok()?.roster.members;
        Some(members.into_iter().map(|member| member.seat.name).collect::<Vec<_>>())
    };
    let before = seats(text);
    if !text.contains(['\r', '\\']) {
        assert_eq!(seats(&text.replace('\n', "\r\n")), before, "CRLF matters");
    }
    if let (Some(before), Ok(edited)) = (before, edit::add_model(text, "added", Vendor::Ollama, "m", true)) {
        let after = seats(&edited).expect("adding a model breaks the config");
        assert!(before.iter().all(|seat| after.contains(seat)), "adding a model loses a seat");
    }
}

pub fn settings(text: &str) {
    let path = |first: &str, second: &str| vec![first.to_owned(), second.to_owned()];
    let server = json!({ "command": "deliberation", "args": ["mcp"] });
    let edits = [Edit::Set(path("servers", "ours"), server.clone()), Edit::Remove(path("servers", "old"))];
    for mut document in [Format::Json, Format::Toml].into_iter().flat_map(|it| Document::parse(it, text.to_owned())) {
        if let Ok(steps) = document.apply(&edits) {
            assert_eq!(document.value()["servers"]["ours"], server);
            document.undo(&steps).expect("setup cannot be taken back");
        }
        assert_eq!(document.text(), text);
    }
}
