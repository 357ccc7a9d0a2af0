//! What models write: votes, findings, rulings and edits.

use deliberation_core::answer::Answer;
use deliberation_core::consensus::{Consensus, End, Identity, Who};
use deliberation_core::outcome::Status;
use deliberation_core::reply::vote::{self, Verdict};
use deliberation_core::reply::without_thinking;
use deliberation_core::review::reply;
use serde_json::json;

use crate::{may_say, parts};

pub fn vote(text: &str) {
    let approves_outright = |text: &str| {
        let vote = vote::read(text, "");
        vote.verdict == Some(Verdict::Approve) && !vote.needs_confirming
    };
    if vote::read(text, "").verdict != Some(Verdict::Approve) {
        return;
    }
    assert!(may_say(text, "approve"), "an approval that nobody wrote");
    for later in ["VERDICT: REJECT", "Back it up beforehand.", "只有先备份才可以。", r#"{"verdict": "REJ"#] {
        assert!(!approves_outright(&format!("{text}\n{later}")), "an approval outlives `{later}`");
    }
    let answer = without_thinking(text);
    if answer.contains("</") {
        return;
    }
    for earlier in ["VERDICT: REJECT", "Только после резервной копии."] {
        assert!(!approves_outright(&format!("{earlier}\n{answer}")), "an approval outweighs `{earlier}`");
    }
    let quoted: String = answer.lines().map(|line| format!("> {line}\n")).collect();
    assert!(!approves_outright(&quoted), "a quoted approval counts");
    assert_eq!(approves_outright(&answer.replace('\n', "\r\n")), approves_outright(answer), "CRLF matters");
}

pub fn findings(text: &str) {
    let read = |text: &str, status| reply::read(&Answer { status, ..answer("a", text) }, &mut str::to_owned);
    let reply = read(text, Status::Complete);
    if !reply.is_complete {
        return;
    }
    assert!(may_say(text, "findings"), "a review with no list");
    assert!(!read(text, Status::Truncated).is_complete, "a reply that was cut off is complete");
    let broken_off = format!("{text}\n{}", r#"{"findings": [{"severity": "P1", "cl"#);
    assert!(!read(&broken_off, Status::Complete).is_complete, "a list that broke off is overlooked");
    let is_serious = reply.reports.iter().any(|report| report.severity.is_serious());
    assert!(is_serious || !without_thinking(text).contains(r#""severity": "P1""#), "a serious finding is lost");
}

pub fn ruling(text: &str) {
    const PLAN: &str = "1. Add a table.\n2. Poll it.\n";
    let consensus = rule(PLAN, text);
    assert_ne!(consensus.end(), Some(End::Agreed), "the arbiter overrules the only peer");
    if consensus.wanted().contains(&Who::Ruling) {
        assert_eq!(consensus.draft(), PLAN, "a ruling that was refused is applied in part");
        assert!(consensus.report().issues.iter().all(|issue| json!(issue)["action"].is_null()));
    }
    assert!(consensus.draft() == PLAN || may_say(text, "edits"), "an edit from nowhere");
}

pub fn edit(input: &str) {
    let [find, replace, plan] = parts(input);
    let (rulings, edits) = (json!([{ "id": 1, "action": "accept" }]), json!([{ "find": find, "replace": replace }]));
    let ruling = json!({ "rulings": rulings, "edits": edits, "verdict": "REQUEST_CHANGES" });
    let consensus = rule(plan, &ruling.to_string());
    let (draft, mut places) = (consensus.draft(), plan.char_indices().filter(|(at, _)| plan[*at..].starts_with(find)));
    match (places.next(), places.next()) {
        _ if draft == plan => {}
        _ if find.is_empty() => assert!(draft.starts_with(plan) && draft.ends_with(replace), "no mere addition"),
        (Some(_), None) => assert_eq!(draft, plan.replacen(find, replace, 1)),
        (Some(_), Some(_)) => panic!("an edit with two places is made"),
        (None, _) => assert!(plan.contains('\r') || !find.is_ascii(), "an edit with no place is made"),
    }
}

/// One peer objects, and the arbiter gives this ruling.
fn rule(plan: &str, ruling: &str) -> Consensus {
    let seat = |name: &str| Identity { name: name.into(), model: Some(name.into()), family: None, is_hosts_cli: false };
    let mut consensus = Consensus::with_model(plan, seat("judge"), vec![seat("peer")], 3);
    consensus.hear(Who::Blind, &answer("judge", "VERDICT: APPROVE"));
    consensus.hear(Who::Peer(0), &answer("peer", "- [ops] No rollback.\nVERDICT: REJECT"));
    assert_eq!(consensus.wanted(), [Who::Ruling]);
    consensus.hear(Who::Ruling, &answer("judge", ruling));
    consensus
}

fn answer(seat: &str, text: &str) -> Answer {
    Answer {
        provider: seat.into(),
        model: seat.into(),
        text: text.into(),
        thread_id: None,
        is_error: false,
        status: Status::Complete,
        error: None,
        ms: 1,
        reasoning_effort: None,
        usage: None,
        cost: None,
        family: seat.into(),
        route: None,
        independent: None,
        resting_until: None,
        trail: Default::default(),
    }
}
