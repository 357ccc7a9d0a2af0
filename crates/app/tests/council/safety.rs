//! What must not be sent, stored, run or changed.

use super::*;

const TOKEN: &str = concat!("ghp_", "Zq7Kx2Vn9Lm4Rt8Wb3Hd6Fs1Jp5Cy0AaBb12");

#[test]
fn u23_no_secret_reaches_a_provider_the_store_or_gits_objects() {
    let api = ModelApi::start(|request| {
        let line = request.all_text().lines().find(|line| line.starts_with("+token")).unwrap().to_owned();
        findings([json!({ "severity": "P0", "file": "client.py", "quote": line, "claim": "A key in the source." })])
    });
    let home = council(&api, "auto");
    home.write("dirty.py", format!("old = '{}'\n", TOKEN.replace("12", "34")));
    let chat = Chat::new(&home);
    chat.prompt(&format!("Use {TOKEN}."));
    home.write("client.py", format!("token = '{TOKEN}'\n"));
    home.write(".env", "NAME=hush-hush\n");
    shell(&home, "echo more >> dirty.py; echo hidden > .gitignore; echo hush-hush > hidden; ln -s .env link");
    let reason = chat.stop("").blocks();
    assert_lacks(last_sent(&api), &["-old"]);

    let result = home.run(&["review", "--json"]).json();
    assert_eq!(result["redactions"], 2);
    assert_eq!(result["coverage"]["skipped"], json!([{ "file": ".env", "why": "secret" }]));
    let sent = api.requests().iter().map(|request| request.all_text()).collect();
    for place in [
        sent,
        stored_bytes(&home),
        reason,
        result.to_string(),
        shell(&home, "git cat-file --batch-all-objects --batch"),
    ] {
        assert_lacks(place, &[&TOKEN[4..30], "hush-hush"]);
    }
}

#[test]
fn git_runs_nothing_of_the_repositorys_and_nothing_in_it_changes() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "auto");
    let marker = deliberation_testkit::stand_in::script(&home, "marker", "touch \"$HOME/ran\"; cat");
    let chat = Chat::new(&home);
    chat.prompt("Go on.");
    shell(
        &home,
        &format!(
            "echo '* filter=a=b diff=x' > .gitattributes; sed -i s/sum/max/ pay.py; git commit -am x; sed -i s/max/min/ pay.py
             for key in core.fsmonitor core.pager diff.external diff.x.textconv filter.a=b.clean filter.a=b.smudge
             do git config $key {0}; done
             git config filter.a=b.required true; cp {0} .git/hooks/post-index-change",
            marker.display()
        ),
    );
    let state = || shell(&home, "find .git -type f | sort | xargs sha256sum");
    let before = state();
    chat.stop("").says(&["passed"]);
    for scope in ["--deep", "--commit=HEAD"] {
        home.run(&["review", scope]).success();
    }
    home.run(&["review", "--staged"]);
    assert!(!home.home.join("ran").exists() && state() == before);
    shell(&home, "git status; test -e ~/ran");
}

#[test]
fn guidelines_steer_only_as_they_stood_before_the_change() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "auto");
    shell(
        &home,
        "mkdir .deliberation src; echo OLD1 > AGENTS.md; echo OLD2 > .deliberation/review.md; git add -A; git commit -m x",
    );
    Chat::new(&home).turn(
        "for file in AGENTS.md .deliberation/review.md .deliberation/more.md src/CLAUDE.md; do echo NEW > $file; done",
    );
    home.run(&["review"]).success();
    for request in api.requests() {
        let text = request.all_text();
        let (steering, _) = text.split_once("# The change").unwrap();
        assert_has(steering, &["OLD1", "OLD2"]);
        assert_lacks(steering, &["NEW"]);
    }
}

#[test]
fn a_change_cannot_excuse_a_file_by_calling_it_generated() {
    let api = hunter();
    let home = council(&api, "auto");
    Chat::new(&home).turn(&format!("printf '# @generated\\n{BUGGY}' > pay.py")).blocks();
}

#[test]
fn a_mistake_in_the_list_of_reviewers_sends_nothing_to_other_seats() {
    let api = hunter();
    let home = council(&api, "auto");
    for reviewers in [json!({ "reveiw": ["local"] }), json!({ "review": "local" }), json!({ "review": ["nobody"] })] {
        configure(&home, "council", json!({ "reviewers": reviewers }));
        Chat::new(&home).plant_bug().says(&["not reviewed"]);
    }
    assert!(api.requests().is_empty());
}
