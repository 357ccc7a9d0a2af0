//! Long inputs that once took quadratic time. Each now takes seconds without optimisation, and took many minutes.

use std::time::{Duration, Instant};

use deliberation_fuzz::Parser;

#[test]
fn a_megabyte_of_one_thing_takes_no_quadratic_time() {
    for (parser, before, repeated, after) in [
        ("redaction", "diff a", ".1", "\n@@ -1 +1 @@"),
        ("cli", r#"{"type": "text", "part": {"text": "https://a.test/"#, ")", r#""}}"#),
    ] {
        let (input, start) = ([before, &repeated.repeat((1 << 20) / repeated.len()), after].concat(), Instant::now());
        (Parser::named(parser).check)(&input);
        assert!(start.elapsed() < Duration::from_secs(180), "{parser}: {repeated}");
    }
}
