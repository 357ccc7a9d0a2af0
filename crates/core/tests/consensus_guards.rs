//! No order of replies, failures and restarts reaches agreement against a guard.
//!
//! The checks use their own record of what was asked and answered, not the machine's.

use std::collections::{HashMap, HashSet};

use deliberation_core::answer::Answer;
use deliberation_core::consensus::{Consensus, Decision, Edit, End, Identity, Stage, Who, stored};
use deliberation_core::outcome::{Failure, FailureKind, Status};
use deliberation_core::reply::vote::Verdict;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;

const ARBITER: &str = "judge";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Says {
    Approve,
    ApproveWithNote,
    Object,
    ObjectInProse,
    Nonsense,
    CutOffApproval,
    CutOffObjection,
    Fails(FailureKind),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Rules {
    Fix,
    AcceptWithoutEdit,
    Dismiss,
    DismissWithoutReason,
    SkipOne,
    BadEdit,
    Fails,
}

#[derive(Debug, Clone)]
struct Move {
    /// Picks among those who are awaited.
    order: usize,
    says: Says,
    rules: Rules,
    restarts: bool,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use prop::sample::select;
    let says = prop_oneof![
        5 => Just(Says::Approve),
        2 => select(vec![Says::ApproveWithNote, Says::Object, Says::ObjectInProse]),
        1 => select(vec![Says::Nonsense, Says::CutOffApproval, Says::CutOffObjection]),
        1 => select(vec![FailureKind::Upstream, FailureKind::Timeout, FailureKind::Auth]).prop_map(Says::Fails),
    ];
    let faulty =
        vec![Rules::AcceptWithoutEdit, Rules::DismissWithoutReason, Rules::SkipOne, Rules::BadEdit, Rules::Fails];
    let rules = prop_oneof![3 => Just(Rules::Fix), 3 => Just(Rules::Dismiss), 2 => select(faulty)];
    let one = (0..12usize, says, rules, prop::bool::weighted(0.2));
    prop::collection::vec(one.prop_map(|(order, says, rules, restarts)| Move { order, says, rules, restarts }), 120)
}

/// `twin` runs the arbiter's own model.
fn identity(name: &str) -> Identity {
    let model = if name == "twin" { ARBITER } else { name };
    Identity {
        name: format!("seat-{name}"),
        model: Some(model.into()),
        family: Some(model.into()),
        is_hosts_cli: false,
    }
}

fn as_stored(consensus: &Consensus) -> serde_json::Value {
    stored::serialize(consensus, serde_json::value::Serializer).expect("state that can be stored")
}

#[test]
fn more_peers_store_no_more_copies_of_the_plan() {
    let copies = |peers: usize| {
        let peers = (0..peers).map(|n| identity(&format!("peer{n}"))).collect();
        let consensus = Consensus::with_model("A unique plan.", identity(ARBITER), peers, 4);
        as_stored(&consensus).to_string().matches("A unique plan.").count()
    };
    assert_eq!([copies(1), copies(8)], [3, 3]);
}

fn answer(seat: &str, text: String, failure: Option<FailureKind>) -> Answer {
    let Identity { model, family, .. } = identity(seat.trim_start_matches("seat-"));
    Answer {
        provider: seat.into(),
        model: model.unwrap_or_default(),
        text,
        thread_id: None,
        is_error: failure.is_some(),
        status: failure.map_or(Status::Complete, FailureKind::status),
        error: failure.map(|kind| Failure::new(kind, "failed", "retry").into()),
        ms: 1,
        reasoning_effort: None,
        usage: None,
        cost: None,
        family: family.unwrap_or_default(),
        route: None,
        independent: None,
        resting_until: None,
        trail: Default::default(),
    }
}

/// What really happened, kept apart from the machine.
#[derive(Default)]
struct Witness {
    /// Each seat's last reply, and the text that it was about.
    last: HashMap<String, (Says, String)>,
    /// Each objection's marker, its author, the text objected to, and whether the author has voted since.
    raised: Vec<(String, String, String, bool)>,
    /// The text under review in each round.
    texts: HashMap<u32, String>,
    /// Everyone who has held the chair.
    arbiters: HashSet<String>,
    /// Those of them who made a ruling.
    rulers: HashSet<String>,
}

impl Witness {
    fn text(&mut self, consensus: &Consensus) -> String {
        self.arbiters.insert(consensus.arbiter_name().to_owned());
        self.texts.entry(consensus.round()).or_insert_with(|| consensus.draft().to_owned()).clone()
    }

    fn review(&mut self, seat: &str, says: Says, text: String) -> Answer {
        let marker = format!("marker{}x", self.raised.len());
        let (reply, failure) = match says {
            Says::Approve => ("VERDICT: APPROVE".to_owned(), None),
            Says::ApproveWithNote => (format!("- [ops] {marker}\nVERDICT: APPROVE"), None),
            Says::Object => (format!("- [ops] {marker}\nVERDICT: REQUEST_CHANGES"), None),
            Says::ObjectInProse => (format!("It is {marker}.\nVERDICT: REJECT"), None),
            Says::Nonsense => ("Approve of what, exactly".to_owned(), None),
            Says::CutOffApproval => ("VERDICT: APPROVE".to_owned(), Some(FailureKind::Truncated)),
            Says::CutOffObjection => (format!("- [ops] {marker}"), Some(FailureKind::Truncated)),
            Says::Fails(kind) => (String::new(), Some(kind)),
        };
        if failure.is_none() && says != Says::Nonsense {
            self.raised.iter_mut().filter(|(_, author, ..)| author == seat).for_each(|raised| raised.3 = true);
        }
        if reply.contains(&marker) {
            self.raised.push((marker, seat.to_owned(), text.clone(), says == Says::ApproveWithNote));
        }
        // Failing on being asked again does not take back an unreadable answer.
        if failure.is_none() || self.last.get(seat).is_none_or(|(last, _)| *last != Says::Nonsense) {
            self.last.insert(seat.to_owned(), (says, text));
        }
        answer(seat, reply, failure)
    }

    fn check_request(&self, consensus: &Consensus, who: Who) {
        let (seat, turns) = consensus.request(who);
        let sent: String = turns.iter().map(|turn| &*turn.text).collect();
        assert!(!sent.contains("seat-"), "a name was sent to {seat}");
        if who == Who::Blind || (consensus.round() == 1 && who != Who::Ruling) {
            let leaked = self.raised.iter().find(|(marker, author, ..)| author != seat && sent.contains(marker));
            assert!(leaked.is_none() || consensus.arbiter_name() != "seat-judge", "{seat} was shown {leaked:?}");
        }
    }

    fn check_agreement(&self, consensus: &Consensus) {
        let report = consensus.report();
        assert_eq!(report.verdict == Some(Verdict::Approve), report.converged);
        if !report.converged {
            return;
        }
        let arbiter = consensus.arbiter_name();
        let model = |seat: &str| identity(seat.trim_start_matches("seat-")).model;
        let approves = |says: Says| matches!(says, Says::Approve | Says::ApproveWithNote);
        let is_silent = |says: Says| matches!(says, Says::Fails(_) | Says::CutOffApproval | Says::CutOffObjection);
        let peers = || self.last.iter().filter(|(seat, _)| !self.arbiters.contains(*seat));
        assert!(peers().all(|(_, (says, text))| is_silent(*says) || (approves(*says) && *text == report.final_plan)));
        assert!(peers().any(|(seat, (says, _))| approves(*says) && model(seat) != model(arbiter)));
        assert_eq!(self.last[arbiter].1, report.final_plan, "the arbiter has not reviewed the final text");
        for (marker, author, text, has_voted_since) in &self.raised {
            let issue = report.issues.iter().find(|issue| issue.objection.description.contains(marker));
            let Some(issue) = issue else { panic!("{marker} of {author} was lost") };
            let is_fixed = issue.action.is_some_and(|action| action.to_string() == "accept");
            assert!(if is_fixed { *text != report.final_plan } else { issue.reason.is_some() });
            assert!(
                is_fixed || *has_voted_since || author == arbiter || self.rulers.contains(author),
                "{marker} was dismissed behind its author's back"
            );
        }
    }
}

fn ruling(consensus: &Consensus, rules: Rules, serial: usize) -> (Vec<Decision>, Vec<Edit>, serde_json::Value) {
    let action =
        if matches!(rules, Rules::Fix | Rules::AcceptWithoutEdit | Rules::BadEdit) { "accept" } else { "dismiss" };
    let reason = if rules == Rules::DismissWithoutReason { "" } else { "A reason." };
    let shown: String = consensus.request(Who::Ruling).1.iter().map(|turn| &*turn.text).collect();
    let is_shown = |id: usize| consensus.wanted().is_empty() || shown.contains(&format!("Issue {id}:"));
    let issues = consensus.report().issues.into_iter().filter(|issue| issue.action.is_none() && is_shown(issue.id));
    let rulings = issues.skip(usize::from(rules == Rules::SkipOne));
    let rulings: Vec<_> = rulings.map(|issue| json!({ "id": issue.id, "action": action, "reason": reason })).collect();
    let edits = match rules {
        Rules::Fix => vec![Edit { find: String::new(), replace: format!("Fix {serial}.") }],
        Rules::BadEdit => vec![Edit { find: "absent".into(), replace: "stump".into() }],
        _ => Vec::new(),
    };
    // An arbiter that always wants to approve is the one that the guards are for.
    let reply = json!({ "rulings": rulings, "edits": edits, "verdict": "APPROVE" });
    (serde_json::from_value(json!(rulings)).expect("decisions"), edits, reply)
}

fn play(is_hosted: bool, peers: &[&str], moves: &[Move]) -> Consensus {
    let peers = peers.iter().map(|name| identity(name)).collect();
    let mut consensus = Consensus::with_host("The plan.", identity(ARBITER), 4);
    match is_hosted {
        true => consensus.seat(peers),
        false => consensus = Consensus::with_model("The plan.", identity(ARBITER), peers, 4),
    }
    let mut witness = Witness::default();
    for (serial, step) in moves.iter().enumerate() {
        if step.restarts {
            let before = json!(consensus);
            consensus = stored::deserialize(as_stored(&consensus)).expect("stored state");
            assert_eq!(json!(consensus), before);
        }
        let (text, wanted) = (witness.text(&consensus), consensus.wanted());
        match (consensus.stage(), wanted.get(step.order % wanted.len().max(1))) {
            (Stage::Converged | Stage::Unresolved, _) => break,
            (_, Some(&who)) => {
                witness.check_request(&consensus, who);
                let seat = consensus.request(who).0.to_owned();
                let reply = match (who, step.rules) {
                    (Who::Ruling, Rules::Fails) => answer(&seat, String::new(), Some(FailureKind::Upstream)),
                    (Who::Ruling, rules) => {
                        witness.rulers.insert(seat.clone());
                        answer(&seat, ruling(&consensus, rules, serial).2.to_string(), None)
                    }
                    _ => witness.review(&seat, step.says, text),
                };
                consensus.hear(who, &reply);
            }
            (_, None) if !is_hosted => panic!("nobody is awaited, yet it has not ended: {consensus:#?}"),
            (Stage::AwaitBlind, None) => {
                let says = if matches!(step.says, Says::Fails(_)) { Says::Approve } else { step.says };
                consensus.record_blind(&witness.review("seat-judge", says, text).text).expect("its turn");
            }
            (Stage::AwaitAdjudication, None) if step.order == 0 => consensus.end_if_clean(),
            (Stage::AwaitAdjudication, None) => {
                let (decisions, edits, _) = ruling(&consensus, step.rules, serial);
                if consensus.adjudicate(Verdict::Approve, &decisions, !edits.is_empty()).is_ok() {
                    let _ = consensus.revise(None, &edits);
                }
            }
            (_, None) => consensus.revise(None, &[]).expect("its turn"),
        }
    }
    assert!(!consensus.draft().contains("stump"));
    witness.text(&consensus);
    witness.check_agreement(&consensus);
    consensus
}

#[test]
fn agreement_is_never_reached_against_a_guard() {
    let config =
        ProptestConfig { cases: 800, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() };
    let panels = prop::sample::select(vec![vec!["a"], vec!["a", "twin"], vec!["a", "b", "c"], vec!["twin", "a", "b"]]);
    let ends = std::cell::RefCell::new(Vec::new());
    let checked = TestRunner::new(config).run(&(any::<bool>(), panels, moves()), |(is_hosted, peers, moves)| {
        let consensus = play(is_hosted, &peers, &moves);
        prop_assert!(consensus.end().is_some() && consensus.round() <= 4);
        ends.borrow_mut().extend(consensus.end().map(|end| (end, consensus.round())));
        Ok(())
    });
    checked.unwrap();

    // The property would hold of a machine that never agrees, so every kind of end has to occur.
    let ends = ends.into_inner();
    assert!(ends.iter().filter(|(end, round)| *end == End::Agreed && *round > 1).count() > 50);
    use End::*;
    for end in [MaxRounds, DeadPanel, ArbiterFailed, UnreadableVerdict, NoIndependentVote, OpenObjection, NotRevised] {
        assert!(ends.iter().any(|(seen, _)| *seen == end), "no game ended in {end}");
    }
}
