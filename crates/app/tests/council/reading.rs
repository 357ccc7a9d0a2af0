//! Reviewers read the files as the change leaves them, and see the pictures that the chat names.

use super::*;

/// Reports whatever `rate.py` says, which is in no diff.
fn reader() -> ModelApi {
    ModelApi::start(|request| match request.tool_results().first() {
        None => Reply::tools([
            ("read_file", json!({ "path": "rate.py" })),
            ("search", json!({ "pattern": "RATE =" })),
            ("list_files", json!({})),
            ("git_log", json!({})),
        ]),
        Some(file) => {
            let quote = file.trim().trim_start_matches("1\t");
            findings([json!({ "severity": "P1", "file": "rate.py", "line": 1, "quote": quote, "claim": CLAIM })])
        }
    })
}

#[test]
fn reads_agree_with_what_is_reviewed_so_that_quotations_hold() {
    let api = reader();
    let home = repository(&api, &["a"]);
    shell(
        &home,
        "echo 'RATE = committed' > rate.py; git add -A; git commit -m rate; echo 1 >> pay.py; git commit -am one",
    );
    shell(&home, "echo 'RATE = later' > rate.py; git commit -am later; echo 2 >> pay.py; git add -A");
    shell(&home, "echo 'RATE = unsaved' > rate.py; echo 'RATE = new' > new.py");
    for (scope, version) in [(&["--commit", "HEAD~1"][..], "committed"), (&["--staged"], "later"), (&[], "unsaved")] {
        let review = home.run(&[&["review", "--json"], scope].concat()).json();
        assert_eq!(review["findings"][0]["status"], "confirmed", "{review:#}");
        assert_eq!(review["readings"][0]["opened"][0], "rate.py");
        let results = api.requests().pop().unwrap().tool_results();
        assert_eq!(results[0], format!("1\tRATE = {version}\n"));
        assert_has(&results[1], &[&format!("rate.py:1:RATE = {version}")]);
        assert_eq!(results[1..3].concat().contains("new.py"), scope.is_empty());
        assert_eq!(results[3].contains("later"), version != "committed");
    }
}

#[test]
fn the_council_blocks_on_a_file_that_its_reviewer_opened() {
    let api = reader();
    let home = council(&api, "auto");
    shell(&home, "echo 'RATE = 1 / 0' > rate.py");
    assert_has(Chat::new(&home).turn("echo 'import rate' >> pay.py").blocks(), &["rate.py", CLAIM]);
}

#[test]
fn acceptance_sees_the_mockups_and_screenshots_that_the_chat_names() {
    let api = ModelApi::sequence([clean()]);
    let home = council(&api, "accept");
    home.write("mock.png", b"\x89PNG\0mock");
    home.write("unnamed.png", b"\x89PNG\0other");
    let chat = Chat::new(&home);
    chat.prompt("Make it look like mock.png.");
    shell(&home, "echo page > page.html");
    home.write("shot.png", b"\x89PNG\0shot");
    chat.stop("Done; see shot.png.").says(&["passed"]);
    let sent = api.only_request().all_text();
    assert_has(&sent, &["Image \"mock.png\"", "Image \"shot.png\""]);
    assert_eq!(sent.matches("data:image/png").count(), 2);
}

#[test]
fn the_tools_withhold_what_the_packet_would() {
    let api = ModelApi::start(|request| match request.tool_results().len() {
        0 => {
            Reply::tools([("search", json!({ "pattern": "WITHHEL.|one" })), ("read_file", json!({ "path": "s.enc" }))])
        }
        _ => clean(),
    });
    let home = council(&api, "auto");
    shell(&home, "git config filter.crypt.clean base64 && echo '*.enc filter=crypt' > .gitattributes");
    shell(&home, "echo private.csv > .gitignore && echo WITHHELD > s.enc && git add -A && git commit -qm crypt");
    home.write("private.csv", "WITHHELD");
    Chat::new(&home).turn(": > .gitignore && echo one > a.txt");
    let last = api.requests().pop().unwrap();
    assert_has(last.tool_results().concat(), &["a.txt:1:one", "Refused"]);
    assert_lacks(last.all_text(), &["WITHHELD"]);
}
