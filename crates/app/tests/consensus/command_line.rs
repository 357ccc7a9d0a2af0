use crate::*;

#[test]
fn out_holds_the_agreed_plan_with_its_own_secrets_put_back() {
    let chamber = Chamber::new(|turn| match turn.who {
        "a" if turn.nth == 1 => text(OBJECT),
        "ruling" => {
            let edits = json!([{ "find": "", "replace": "Post [REDACTED_1] and [REDACTED_2]." }]);
            text(
                &json!({ "rulings": [{ "id": 1, "action": "accept" }], "edits": edits, "verdict": "REQUEST_CHANGES" })
                    .to_string(),
            )
        }
        _ => None,
    });
    let plan = format!("{PLAN}Set DB_PASSWORD=swordfish\n");
    chamber.home.write("settings.py", "password = 'elsewhere1'");
    for saved in as_users_save_it(&plan) {
        chamber.home.write("мой plan.md", saved);
        let output = chamber
            .home
            .run(&["consensus", "--plan-file", "мой plan.md", "-f", "settings.py", "--out", "final.md"])
            .success();
        assert_has(
            &output.stdout,
            &["round 2", "changes", "1. fixed ops from openrouter:a", "Agreed in 2 rounds, with medium confidence."],
        );
        assert_lacks(&output.stdout, &["swordfish"]);
        let written = std::fs::read_to_string(chamber.home.project.join("final.md")).unwrap();
        assert_eq!(written, format!("{plan}Post [REDACTED_1] and swordfish."));
    }
    assert_lacks(
        chamber.api.requests().iter().map(|request| request.all_text()).collect::<String>(),
        &["swordfish", "elsewhere1"],
    );
    assert_lacks(stored_bytes(&chamber.home), &["swordfish"]);
}

#[test]
fn the_exit_status_tells_no_from_could_not() {
    let unresolved = Chamber::needing_one_fix().run(&["--max-rounds", "1"]);
    assert_eq!(unresolved.code, Some(1));
    assert_has(unresolved.stdout, &["No agreement after 1 round", "1. open"]);
    assert_eq!(Chamber::new(|_| unavailable()).run(&[]).code, Some(2));
    assert_has(Chamber::new(|_| None).run(&["--synthesize"]).success().stdout, &["Merged by openrouter:judge"]);
}

#[test]
fn a_dry_run_or_a_bad_path_sends_nothing() {
    let chamber = Chamber::new(|_| None);
    assert_has(
        chamber.run(&["--dry-run"]).success().stdout,
        &["Poll it every second", "openrouter:a", "openrouter:judge"],
    );
    assert_has(chamber.run(&["--out", "nowhere/final.md"]).stderr, &["Cannot write"]);
    chamber.home.write(".env", "A=b");
    assert_has(chamber.run(&["--plan-file", ".env"]).stderr, &["secret file"]);
    assert!(chamber.api.all_requests().is_empty());
}

impl Chamber {
    fn run(&self, flags: &[&str]) -> deliberation_testkit::Output {
        self.home.run_with_stdin(&[&["consensus"], flags].concat(), PLAN)
    }
}
