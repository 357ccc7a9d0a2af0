//! The gate's rules, and the pure parts of a review.

#![allow(clippy::unwrap_used)]

use deliberation_core::council::claims::claims_done;
use deliberation_core::council::feedback::{block_reason, is_our_block};
use deliberation_core::council::gate::{Gate, Step, Turn};
use deliberation_core::council::rejection::reasons;
use deliberation_core::council::settings::{Mode, Standing};
use deliberation_core::review::diff::{FileChange, replay};
use deliberation_core::review::ground::Ground;
use deliberation_core::review::packet::{Limits, Subject};
use deliberation_core::review::{Coverage, Finding, Outcome, Review};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn finding(id: &str, claim: &str) -> Finding {
    let report = json!({ "seat": "a", "family": "a", "severity": "P1", "claim": claim });
    let finding =
        json!({ "id": id, "severity": "P1", "claim": claim, "fix": claim, "status": "confirmed", "reports": [report] });
    serde_json::from_value(finding).unwrap()
}

fn review(outcome: Outcome) -> Review {
    let findings = Vec::from_iter((outcome == Outcome::Block).then(|| finding("F1", "Wrong.")));
    let (requirements, reviewers, failures) = Default::default();
    Review { outcome, cause: None, findings, requirements, coverage: Coverage::default(), reviewers, failures }
}

#[test]
fn claims_of_done_are_told_from_plans_and_questions() {
    for claim in [
        "Done.",
        "I've implemented the export, and all tests pass.",
        "I couldn't reproduce it at first, but it is fixed now.",
        "You're all set",
        "✅ Export",
        "Готово.",
        "Я исправила ошибку, тесты проходят",
        "Задача выполнена!",
    ] {
        assert!(claims_done(claim), "{claim}");
    }
    for other in [
        "It isn't done yet.",
        "Is the spec complete?",
        "I will tell you when it is ready.",
        "Here is how the parser works.",
        "Пока не готово.",
        "Что нужно сделать?",
        "",
    ] {
        assert!(!claims_done(other), "{other}");
    }
}

#[test]
fn a_rejection_needs_a_reason_and_falls_on_the_finding_meant() {
    let open = [finding("F1", "Divides by zero."), finding("F2", "The socket leaks.")];
    for (answer, expected) in [
        ("Fixed F1.\nRejected F2: the pool closes it.", [false, true]),
        ("Fixed F1. Rejected F2: the pool closes it.", [false, true]),
        ("**F1 rejected:**\nthe list is never empty", [true, false]),
        ("The socket leak is a false positive, as the pool closes it.", [false, true]),
        ("I disagree with both findings: this is test code.", [true, true]),
        ("F1 отклоняю: список не бывает пустым.", [true, false]),
        ("Rejected F1.", [false, false]),
        ("I fixed both, and didn't reject any findings.", [false, false]),
        ("Fixed F1 and F2. Rejected: none of the findings.", [false, false]),
        ("The division by zero was unintentional, sorry.", [false, false]),
    ] {
        let rejected: Vec<bool> = reasons(&open, answer).iter().map(Option::is_some).collect();
        assert_eq!(rejected, expected, "{answer}");
    }
}

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec("[a-cé]{3,4} ?[0-9]\n", 0..80).prop_map(|lines| lines.concat())
}

fn change(path: usize, old: &str, new: &str) -> FileChange {
    FileChange { path: format!("file{path}"), old: Some(old.into()), new: Some(new.into()), made_executable: None }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..Default::default() })]

    #[test]
    fn no_turn_is_checked_more_than_its_share_or_sent_back_without_a_check_to_follow(
        mode in prop::sample::select(vec![Mode::Off, Mode::Accept, Mode::Auto, Mode::Always]),
        is_deep in any::<bool>(),
        stops in prop::collection::vec((prop::bool::weighted(0.2), any::<bool>(), 0..3usize, 0..4usize), 0..40),
    ) {
        let (mut gate, mut checks, mut is_sent_back) = (Gate::default(), 0, false);
        let answers = ["Hm.".to_owned(), "Done.".to_owned(), "x".repeat(1501)];
        for (is_new_turn, has_edits, answer, outcome) in stops {
            if is_new_turn {
                gate.start_turn();
                (checks, is_sent_back) = (0, false);
            }
            let turn = Turn { has_edits, has_committed: false, answer: &answers[answer] };
            let step = gate.next(Standing { mode, is_deep, since: 0 }, turn);
            let Step::Check(check) = step else {
                prop_assert!(!is_sent_back);
                prop_assert!(step == Step::Spent || !has_edits || (mode == Mode::Off && !is_deep));
                continue;
            };
            gate.count_check();
            checks += 1;
            prop_assert!(checks <= 2 + u32::from(is_deep) && check.is_recheck == is_sent_back);
            let outcome = [Outcome::Block, Outcome::Block, Outcome::Pass, Outcome::NotReviewed][outcome];
            is_sent_back = gate.conclude(check, &review(outcome));
            prop_assert!(!is_sent_back || outcome == Outcome::Block);
            prop_assert!(is_sent_back || outcome != Outcome::Block || checks > 1);
        }
    }

    #[test]
    fn every_changed_line_is_sent_or_its_file_is_named(
        sides in prop::collection::vec((text(), text()), 0..5),
        (total, part) in (0..4000usize, 0..1500usize),
    ) {
        let files = sides.iter().enumerate().map(|(path, (old, new))| change(path, old, new)).collect();
        let subject = Subject { files, ..Subject::default() };
        let packet = subject.packet(Limits { total, part });
        for (file, (old, new)) in subject.files.iter().zip(&sides) {
            let parts = packet.parts.iter().filter(|part| part.files.contains(&file.path));
            let sent: String = parts.map(|part| &*part.text).collect();
            prop_assert_eq!(sent.is_empty(), packet.skipped.iter().any(|skipped| skipped.file == file.path));
            for (mark, side, other) in [('+', new, old), ('-', old, new)] {
                for line in side.lines().filter(|line| !sent.is_empty() && other.lines().all(|kept| kept != *line)) {
                    let expected = format!("\n{mark}{line}\n");
                    prop_assert!(sent.contains(&expected));
                }
            }
        }
    }

    #[test]
    fn any_line_of_either_side_is_found_and_nothing_else(old in text(), new in text()) {
        let subject = Subject { files: vec![change(0, &old, &new)], ..Subject::default() };
        let ground = Ground::new(&subject, &[], "/project");
        for (line, number) in new.lines().zip(1..) {
            prop_assert_eq!(ground.find(Some("/project/file0"), Some(number), line).unwrap().line, Some(number));
            let invented = format!("{line}z");
            prop_assert!(ground.find(None, None, &invented).is_none() && ground.find(Some("file1"), None, line).is_none());
        }
        prop_assert!(old.lines().all(|line| ground.find(None, None, line).is_some()));
    }

    #[test]
    fn replaying_keeps_what_only_one_side_did(from in text(), to in text(), own in text()) {
        prop_assert_eq!(replay(&from, &to, &from), to.clone());
        prop_assert_eq!(replay(&from, &from, &own), own.clone());
        prop_assert_eq!(replay(&from, &to, &to), to.clone());
        let replayed = replay(&from, &to, &own);
        prop_assert!(own.lines().all(|line| from.contains(line) || replayed.contains(line)));
    }

    #[test]
    fn a_block_fits_and_no_model_writes_outside_its_quotation(
        claims in prop::collection::vec(("[@я\n\r\u{2028}>]{1,9}", 1..900usize), 1..30),
        limit in 2000..12000usize,
    ) {
        let findings: Vec<_> = claims.iter().map(|(piece, times)| finding("F1", &piece.repeat(*times))).collect();
        let reason = block_reason(&findings, limit, "00000000-0000-0000-0000-000000000000");
        prop_assert!(reason.len() <= limit && is_our_block(&reason));
        let mut lines = reason.split(['\n', '\r', '\u{2028}']);
        prop_assert!(lines.all(|line| line.starts_with("> ") || !line.contains(['@', 'я'])));
    }
}
