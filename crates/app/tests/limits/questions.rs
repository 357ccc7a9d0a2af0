//! What a user types, pipes, attaches and configures.

use crate::*;

#[track_caller]
fn assert_refused(home: &Home, line: &str, cause: &str) {
    let output = shell(home, line);
    assert_eq!(output.code, Some(2), "{line}: {output:#?}");
    assert_has(output.stderr + &output.stdout, &[cause]);
}

#[test]
fn endless_input_is_refused_by_every_command_that_reads_it() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a", "b"]).with_git();
    for command in ["ask", "consensus", "consensus --plan-file /dev/stdin", "implement task"] {
        assert_refused(&home, &format!("yes | deliberation {command}"), "limit of 12.0 MiB");
    }
    assert_refused(&home, "yes '' | deliberation band", "limit of 16.0 MiB");
    assert!(api.all_requests().is_empty());
}

#[test]
fn files_and_folders_past_their_limits_are_refused() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    lengthen(&home.write("huge.txt", "word\n".repeat(3 * MIB)), 4096 * MIB);
    assert_refused(&home, "deliberation ask Q -f huge.txt", "12.0 MiB");
    assert_refused(&home, "deliberation review --accept huge.txt", "limit of 195.3 KiB");
    for name in ["halves/a.txt", "halves/b.txt"] {
        home.write(name, "x".repeat(7 * MIB));
    }
    assert_refused(&home, "deliberation ask Q -f halves", "12.0 MiB");
    lengthen(&home.write("huge.png", b"\x89PNG\r\n\x1a\n"), 4096 * MIB);
    assert_refused(&home, "deliberation ask Q -f huge.png", "5.0 MiB");
    lengthen(&home.write("huge.pdf", "%PDF-1.7"), 4096 * MIB);
    assert_refused(&home, "deliberation ask Q -f huge.pdf", "48.0 MiB");
    (0..51).for_each(|number| drop(home.write(format!("many/{number}.txt"), "x")));
    assert_refused(&home, "deliberation ask Q -f many", "50 files");
    home.write(format!("deep/{}file.txt", "d/".repeat(100)), "x");
    assert_refused(&home, "deliberation ask Q -f deep", "more than 100 folders deep");
    assert!(api.all_requests().is_empty());
    shell(&home, "deliberation ask Q -f deep/d").success();
}

#[test]
fn a_config_or_an_expert_past_its_limit_is_refused() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    home.write(".deliberation/experts/wordy.md", "x".repeat(MIB + 1));
    assert_refused(&home, "deliberation ask Q -e wordy", "limit of 1.0 MiB");
    let usual = std::fs::read_to_string(home.config_file()).unwrap();
    let with_note = |note: &str| home.config(format!("{{\"_note\": {note}, {}", &usual[1..]));
    with_note(&format!("\"{}\"", "x".repeat(4 * MIB)));
    assert_refused(&home, "deliberation ask Q", "limit of 4.0 MiB");
    with_note(&nested(MIB));
    assert_refused(&home, "deliberation ask Q", "nesting depth");
    assert!(api.all_requests().is_empty());
    with_note(&nested(511));
    shell(&home, "deliberation ask Q").success();
}
