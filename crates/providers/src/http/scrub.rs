//! Makes a server's words fit to show: one short line, with no part of our key.

const MESSAGE_CHARS: usize = 600;
const HIDDEN: &str = "[key]";

/// A run this long that a word shares with the key is no coincidence.
const SHARED_RUN: usize = 8;

pub fn message(text: &str, key: Option<&str>) -> String {
    let text = key.map_or_else(|| text.to_owned(), |key| hide_key(text, key));
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    let mut line = words.join(" ");
    if let Some((end, _)) = line.char_indices().nth(MESSAGE_CHARS) {
        line.replace_range(end.., "…");
    }
    line
}

fn hide_key(text: &str, key: &str) -> String {
    let separates = |c: char| !(c.is_ascii_alphanumeric() || "-_.*…".contains(c) || key.contains(c));
    let mut hidden = String::new();
    for piece in text.split_inclusive(separates) {
        let word = piece.trim_end_matches(separates).trim_end_matches('.');
        hidden += if shows_key(word, key) { HIDDEN } else { word };
        hidden += &piece[word.len()..];
    }
    hidden
}

/// Vendors quote a key whole, or its ends around a mask, as in `sk-ab***yz`, or one end alone.
fn shows_key(word: &str, key: &str) -> bool {
    let is_an_end = |part: &str, shortest| part.len() >= shortest && (key.starts_with(part) || key.ends_with(part));
    let is_masked = word.contains(['*', '…']) || word.contains("..");
    word == key
        || is_an_end(word, 4)
        || (is_masked && word.split(['*', '…', '.']).any(|part| is_an_end(part, 2)))
        || word.as_bytes().windows(SHARED_RUN).any(|run| key.as_bytes().windows(SHARED_RUN).any(|part| part == run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_the_key_is_left() {
        let key = Some("sk-Qw7Zr2Lm9Xc4/Vb8+Nt5K");
        for quoted in
            ["sk-Qw7Zr2Lm9Xc4/Vb8+Nt5K", "sk-Qw7*****Nt5K", "sk***5K", "sk-Q...t5K", "…Nt5K", "Nt5K", "r2Lm9Xc4"]
        {
            assert_eq!(message(&format!("Wrong key: \"{quoted}\"."), key), "Wrong key: \"[key]\".");
            assert_eq!(message(&format!("Wrong key {quoted}. Sorry"), key), "Wrong key [key]. Sorry");
        }
    }

    #[test]
    fn a_dummy_key_leaves_other_words_alone() {
        assert_eq!(message("max exceeded for key x", Some("x")), "max exceeded for key [key]");
    }

    #[test]
    fn a_message_is_one_short_line() {
        assert_eq!(message("a\r\n\u{1b}[2J b", None), "a [2J b");
        assert_eq!(message(&"я".repeat(5000), None).chars().count(), MESSAGE_CHARS + 1);
    }
}
