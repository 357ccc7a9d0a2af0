use crate::*;

/// Everyone agrees with `a`'s index, `b` disputes `c`'s rewrite, and `c` judges in prose that cannot be read.
fn debating() -> Chamber {
    Chamber::new(|turn| {
        let listed = turn.request.user_turns().pop().unwrap();
        let number = |point: &str| {
            listed.lines().find(|line| line.contains(point)).unwrap().split(':').next().unwrap().to_owned()
        };
        match (turn.who, turn.nth) {
            ("a", 1) => text("Private reasoning.\n\nPOINTS:\n- Add an index.\n- Batch the polls."),
            ("b", 1) => text("**Points**\n1. Cap the retries."),
            ("c", 1) => text("Rewrite it all."),
            ("a", _) => text(&format!("{}: unsure\n{}: agree - cheap", number("Rewrite"), number("Cap"))),
            ("b", _) => {
                let entry = |point, stance| json!({ "point": number(point), "stance": stance, "reason": "No need." });
                text(&json!({ "ranking": [entry("index", "agree"), entry("Rewrite", "dispute")] }).to_string())
            }
            _ => text("They all seem fine."),
        }
    })
}

#[test]
fn a_debate_gives_a_matrix_that_keeps_minority_points() {
    let chamber = debating();
    let result = chamber.home.mcp().call("ask-all", json!({ "prompt": "Q", "debate": true })).json;
    let debate = &result["debate"];
    assert_fields(debate, json!({ "doFirst": "Add an index.", "unheard": ["openrouter:c"] }));
    assert_eq!(
        column(&debate["points"], "text"),
        ["Add an index.", "Cap the retries.", "Batch the polls.", "Rewrite it all."]
    );
    assert_eq!(column(&debate["points"], "minority"), [false, false, true, true]);
    let stances = json!({ "openrouter:a": "silent", "openrouter:b": "disputes", "openrouter:c": "agrees" });
    assert_fields(&debate["points"][3], json!({ "stances": stances, "reasons": { "openrouter:b": "No need." } }));

    let [first, second] = &chamber.asked("b")[..] else { panic!("not two rounds") };
    assert_lacks(first.all_text(), &["index"]);
    assert_lacks(&second.user_turns()[1], &["openrouter", "a/model", "Private reasoning", "Cap the retries"]);
    assert_eq!(result["usage"]["totalTokens"], 6 * 1050);
}

#[test]
fn each_reader_gets_the_points_in_an_order_of_its_own() {
    let chamber = Chamber::new(|turn| match (turn.who, turn.nth) {
        ("a", 1) => text(&format!("POINTS:\n{}", (0..15).map(|n| format!("- claim {n}\n")).collect::<String>())),
        _ => None,
    });
    chamber.home.run(&["ask", "--debate", "Q"]).success();
    let order = |who| {
        let listed = chamber.asked(who)[1].user_turns().remove(1);
        listed.lines().filter_map(|line| Some(line.split_once(": claim ")?.1.to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(order("b").len(), 15);
    assert_ne!(order("b"), order("c"));
}

#[test]
fn the_terminal_shows_the_matrix_and_not_the_raw_critiques() {
    let chamber = debating();
    let stdout = chamber.home.run(&["ask", "--debate", "Q"]).success().stdout;
    assert_has(&stdout, &["Who stands where", "disputes", "a minority point", "Do first\n> Add an index."]);
    assert_lacks(&stdout, &["ranking"]);
    assert_has(chamber.home.run(&["ask", "--debate", "-m", "a", "Q"]).stderr, &["two seats"]);
}
