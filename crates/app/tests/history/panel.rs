//! Scripted panels for a review and for a consensus.

use deliberation_testkit::{Reply, Request};

use crate::support::*;

pub const APPROVE: &str = "It holds.\nVERDICT: APPROVE";

pub fn seat_of(request: &Request) -> &str {
    request.model().split('/').next().unwrap()
}

pub fn is_ruling(request: &Request) -> bool {
    request.system_text().starts_with("You are the arbiter")
}

pub fn is_challenge(request: &Request) -> bool {
    request.all_text().contains("# The findings to challenge")
}

/// A repository with this uncommitted `pay.py`, which all the seats review.
pub fn reviewing(api: &ModelApi, seats: &[&str], code: &str) -> Home {
    let home = home_with(api, seats).with_git();
    configure(&home, "council", json!({ "reviewers": { "review": seats } }));
    home.git(&["commit", "--allow-empty", "-m", "start"]);
    home.write("pay.py", code);
    home
}

/// The peers `a` and `b`, and the arbiter `judge`.
pub fn chamber(api: &ModelApi) -> Home {
    let record = |id: &'static str| {
        let mut record = api.model("openrouter", &format!("{id}/model"));
        record["consensus"] = json!(id != "judge");
        (id, record)
    };
    let home = empty_home();
    home.config_models(["a", "b", "judge"].map(record).into_iter().collect());
    configure(&home, "consensus", json!({ "arbiter": { "model": "judge" } }));
    home
}

/// Both peers object with `issue` until the arbiter has added `fix`.
pub fn needing_a_fix(issue: &str, fix: &str) -> ModelApi {
    let (issue, fix) = (issue.to_owned(), fix.to_owned());
    ModelApi::start(move |request| {
        let shown = request.user_turns().pop().unwrap();
        let ids = shown.lines().filter_map(|line| line.strip_prefix("Issue ")?.split(':').next()?.parse::<u32>().ok());
        let rulings: Value = ids.map(|id| json!({ "id": id, "action": "accept", "reason": issue })).collect();
        let edits = json!([{ "find": "", "replace": fix }]);
        let ruling = json!({ "rulings": rulings, "edits": edits, "summary": "", "verdict": "REQUEST_CHANGES" });
        let reply = match seat_of(request) {
            _ if is_ruling(request) => ruling.to_string(),
            "a" | "b" if request.user_turns().len() == 1 => format!("- [ops] {issue}\nVERDICT: REQUEST_CHANGES"),
            _ => APPROVE.to_owned(),
        };
        Reply::text(reply).cost(0.01)
    })
}

/// Twelve reviews. `useful` finds each change's bug, and in every fourth a second one. `copy` finds only the first,
/// at a higher price, and `noisy` quotes code that is not there.
pub fn simulated_history() -> (ModelApi, Home) {
    let api = ModelApi::start(|request| {
        let finding = |line: u32, quote: &str, claim: &str| json!({ "severity": "P1", "file": "pay.py", "line": line, "quote": quote, "claim": claim });
        let first = finding(1, "total = price / 0", "Divides the price by zero.");
        let second = finding(40, "cursor.execute(query + name)", "SQL injection through an unescaped name.");
        match seat_of(request) {
            _ if is_challenge(request) => Reply::text(r#"{"rulings": []}"#).cost(0.0),
            "useful" if request.all_text().contains("cursor.execute") => findings([first, second]).cost(0.02),
            "useful" => findings([first]).cost(0.02),
            "copy" => findings([first]).cost(0.05),
            _ => findings([finding(20, "lock.acquire(forever)", "Deadlocks when two workers start.")]).cost(0.01),
        }
    });
    let home = reviewing(&api, &["useful", "copy", "noisy"], "");
    for turn in 0..12 {
        let injection = if turn % 4 == 0 { "cursor.execute(query + name)\n" } else { "" };
        home.write("pay.py", format!("total = price / 0\n{}{injection}", "pass\n".repeat(38)));
        assert_eq!(home.run(&["review"]).code, Some(1));
    }
    (api, home)
}
