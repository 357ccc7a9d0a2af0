//! Long inputs that once took many minutes without optimisation, and now take seconds.

use std::time::{Duration, Instant};

use deliberation_fuzz::Parser;

#[test]
fn a_megabyte_of_one_thing_takes_no_quadratic_time() {
    for (parser, before, repeated, after) in [
        ("redaction", "diff a", ".1", "\n@@ -1 +1 @@"),
        ("config", "{", r#""a": 1,"#, "}"),
        ("vote", "- [ops] a\n", " b\n", ""),
        ("cli", r#"{"type": "text", "part": {"text": "https://a.test/"#, ")", r#""}}"#),
    ] {
        let (input, start) = ([before, &repeated.repeat((1 << 20) / repeated.len()), after].concat(), Instant::now());
        (Parser::named(parser).check)(&input);
        assert!(start.elapsed() < Duration::from_secs(180), "{parser}: {repeated}");
    }
}
