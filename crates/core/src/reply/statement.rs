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

/// Words that keep a label the writer's own and current, unlike "previous" or "expected".
const OWN_QUALIFIERS: &[&str] = &["my", "the", "final", "overall", "review", "revised", "updated", "here", "is", "s"];

/// A line with the label `verdict`. `None` if it has none, or only talks about one.
pub(super) fn labelled(line: &str) -> Option<Statement> {
    let lower = line.to_lowercase();
    let at = lower.rfind("verdict").filter(|at| !lower[at + "verdict".len()..].starts_with(char::is_alphanumeric))?;
    let (before, after) = (&lower[..at], &lower[at + "verdict".len()..]);
    let sentence = before.rsplit_once(". ").map_or(before, |(_, sentence)| sentence);
    let is_own = words(sentence).iter().all(|word| OWN_QUALIFIERS.contains(word) || word.parse::<u8>().is_ok());
    if !is_own {
        return None;
    }
    let is_disowned = sentence.contains(['"', '“', '«', '„', '~']) || sentence.contains("[ ]");
    match value(after.strip_prefix(" is").unwrap_or(after)) {
        Statement::Clear(Verdict::Approve) if is_disowned || is_marked_against(sentence) => Some(Statement::Unclear),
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

fn words(lower: &str) -> Vec<&str> {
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

/// Any other words after an approval might be a condition, in any language, so the seat is asked again.
fn is_mere_praise(rest: &str) -> bool {
    static PRAISE: LazyLock<Regex> = LazyLock::new(|| {
        let nothing = "no (critical |blocking |major |remaining |further )?(issues|blockers|concerns|objections)( found| remain)?";
        let good = "((the |this )?plan )?(is |looks )?(good|sound|solid|ready|fine)( to (me|go|ship|implement))?|lgtm";
        let sure = "(with )?(high|medium) confidence|confidence (high|medium)|as (is|written)";
        pattern(&format!("^(({nothing}|{good}|{sure}|and)( |$))+$"))
    });
    rest.is_empty() || PRAISE.is_match(rest)
}
