//! What one line says about a verdict. Refusals are read generously, and approval only when nothing else is meant.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::vote::Verdict;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Statement {
    Clear(Verdict),
    /// It offers a verdict, but negated, questioned, conditional or in words that we do not know.
    Unclear,
    /// A label whose value is on the next line.
    Label,
    /// The choices, repeated from the instructions.
    Choices,
}

const LABELS: [&str; 3] = ["verdict", "decision", "recommendation"];

/// Words that keep a label the writer's own and current, unlike "previous" or "expected".
const OWN_QUALIFIERS: &[&str] = &["my", "the", "final", "overall", "review", "revised", "updated", "here", "is", "s"];

const KNOWN_SIGNS: &str = "✅✔✓☑👍🟢\u{fe0f}—–•’“”：。";

/// A line with a label such as `verdict`. `None` if it has none, or only talks about one.
pub(super) fn labelled(line: &str) -> Option<Statement> {
    let lower = line.to_lowercase();
    let found = LABELS.iter().filter_map(|label| Some((lower.rfind(label)?, *label)));
    let (at, label) = found.min_by_key(|(_, label)| *label != "verdict")?;
    let (before, after) = (&lower[..at], &lower[at + label.len()..]);
    let sentence = [". ", ", so "].iter().fold(before, |text, end| text.rsplit(end).next().unwrap_or(text));
    let is_own = words(sentence).iter().all(|word| OWN_QUALIFIERS.contains(word) || word.parse::<u8>().is_ok());
    if !is_own || after.starts_with(char::is_alphanumeric) {
        return None;
    }
    let stated = after.strip_prefix(" is").unwrap_or(after);
    let is_prose = after.trim_start().starts_with(char::is_alphanumeric) && stated.len() == after.len();
    let is_disowned =
        sentence.contains(['"', '“', '«', '„', '~']) || sentence.contains("[ ]") || before.ends_with("e.g. ");
    match value(stated) {
        Statement::Clear(Verdict::Approve) if is_disowned || is_marked_against(sentence) => Some(Statement::Unclear),
        // "The verdict rests on step 2" and "Recommendation: add an index" offer no verdict.
        Statement::Unclear | Statement::Label if is_prose || label != "verdict" => None,
        statement => Some(statement),
    }
}

/// A line that is a verdict and nothing more.
pub(super) fn bare(line: &str) -> Option<Statement> {
    let lower = line.to_lowercase();
    let is_alone = token(&words(&lower))?.1.is_empty();
    is_alone.then(|| if lower.contains("[ ]") { Statement::Unclear } else { value(&lower) })
}

/// What stands where a verdict should.
pub(super) fn value(text: &str) -> Statement {
    let lower = text.to_lowercase();
    let words = words(&lower);
    let named: Vec<Verdict> = (0..words.len()).filter_map(|at| Some(token(&words[at..])?.0)).collect();
    let Some((verdict, rest)) = token(&words) else {
        return if words.is_empty() && !is_marked_against(&lower) { Statement::Label } else { Statement::Unclear };
    };
    let names_all = [Verdict::Approve, Verdict::RequestChanges, Verdict::Reject].iter().all(|v| named.contains(v));
    match verdict {
        _ if names_all => Statement::Choices,
        Verdict::Approve if is_marked_against(&lower) || !is_mere_praise(&rest.join(" ")) => Statement::Unclear,
        _ if lower.trim_end().ends_with('?') => Statement::Unclear,
        verdict => Statement::Clear(verdict),
    }
}

pub(super) fn words(lower: &str) -> Vec<&str> {
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn token<'a, 'b>(words: &'a [&'b str]) -> Option<(Verdict, &'a [&'b str])> {
    match words {
        ["approve" | "approved", rest @ ..] => Some((Verdict::Approve, rest)),
        ["reject" | "rejected", rest @ ..] => Some((Verdict::Reject, rest)),
        ["request" | "requests" | "requesting" | "needs", "changes" | "change", rest @ ..]
        | ["changes", "requested" | "required", rest @ ..]
        | ["requestchanges", rest @ ..] => Some((Verdict::RequestChanges, rest)),
        _ => None,
    }
}

/// Signs that question, strike out or negate what they stand beside.
fn is_marked_against(lower: &str) -> bool {
    lower.contains(['?', '？', '~', '¬', '≠', '❌', '❎', '✗', '✘', '🚫', '⛔', '👎', '🛑', '⚠', '…'])
        || ["!=", "!a", "..."].iter().any(|mark| lower.contains(mark))
}

/// Whether text that follows an approval is, at most, praise.
pub(super) fn adds_nothing(text: &str) -> bool {
    is_mere_praise(&words(&text.to_lowercase()).join(" "))
}

/// A sign that is neither punctuation nor a tick may say anything.
pub(super) fn has_unknown_sign(text: &str) -> bool {
    text.contains(|c: char| !(c.is_ascii() || c.is_alphanumeric() || c.is_whitespace() || KNOWN_SIGNS.contains(c)))
}

/// Any other words after an approval might be a condition, in any language, so the seat is asked again.
fn is_mere_praise(rest: &str) -> bool {
    static PRAISE: LazyLock<Regex> = LazyLock::new(|| {
        let issues = "(critical |blocking |major |remaining |further )?(issues|blockers|concerns|objections)";
        let nothing = format!("no {issues}( found| remain)?|{issues} none");
        let good = "((the |this )?plan )?(is |looks )?(good|sound|solid|ready|fine|complete|clear|feasible|safe|correct|well (scoped|defined))( to (me|go|ship|implement))?|lgtm";
        let sure = "(with )?(high|medium) confidence|confidence (high|medium)|as (is|written)";
        pattern(&format!("^(({nothing}|{good}|{sure}|and)( |$))+$"))
    });
    rest.is_empty() || PRAISE.is_match(rest)
}
