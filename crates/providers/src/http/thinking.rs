//! Reasoning that open models write into the answer, between `<think>` tags.

pub const OPEN: &str = "<think>";
pub const CLOSE: &str = "</think>";

/// The answer after a leading block of thinking. An unclosed block leaves none. Later tags are the answer's own.
pub fn remove(text: &str) -> &str {
    let opened = text.trim_start().starts_with(OPEN);
    match text.split_once(CLOSE) {
        Some((before, after)) if opened || was_opened_by_template(before) => after.trim_start(),
        None if opened => "",
        _ => text,
    }
}

/// Some templates put the opening tag in the prompt. An answer that merely mentions the closing one has it in code,
/// in quotes or after a space.
fn was_opened_by_template(before: &str) -> bool {
    let in_code = before.matches('`').count() % 2 == 1;
    !(in_code || before.contains(OPEN) || before.ends_with([' ', '"', '\'']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_thinking_is_removed() {
        assert_eq!(remove("\n<think>APPROVE?</think>\n\nREJECT"), "REJECT");
        assert_eq!(remove("APPROVE? Look at `x`.\n</think>\nREJECT"), "REJECT");
        assert_eq!(remove("<think>APPROVE, or"), "");
        for answer in [
            "Strip <think>a</think> first.",
            "The parser misses `</think>`.",
            "It stops at </think> too early.",
            "Given:\n```\n</think>\n```\nit fails.",
        ] {
            assert_eq!(remove(answer), answer);
        }
    }
}
