//! Prose that takes away from an approval. Where it stands decides how little it has to say.
//!
//! A match costs one more question to the seat, and a miss could be a false approval, so these lean to matching.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::statement::{self, Statement};
use super::{issues, pattern};

/// In words, or in letters of a script that may have no spaces.
const SHORTEST_SENTENCE: usize = 4;

/// Words that open a condition.
const CONDITION: &str =
    "only|if|once|after|when|unless|until|provided|providing|assuming|pending|subject to|(as|so) long as";

/// "The plan tells me to write:" and "### Once that is fixed" make the next line something other than a vote.
pub(super) fn introduces_something_else(lead_in: &str) -> bool {
    static OWN: LazyLock<Regex> = LazyLock::new(|| {
        let nouns = "verdict|review|assessment|conclusion|answer|decision|vote|summary|issues|therefore|so|json";
        pattern(&format!(r"(^|\. )[^a-z]*(here is |here's )?(my |the )?(final |overall )?({nouns})( is)?[^a-z]*$"))
    });
    static CONDITIONAL_HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^[#*]+ ?({CONDITION}) ")));
    let lower = lead_in.to_lowercase();
    let leads_on = lower.trim_end_matches(['*', '_']).ends_with([':', '：', ',']);
    (leads_on && !OWN.is_match(&lower)) || (lower.starts_with(['#', '*']) && CONDITIONAL_HEADING.is_match(&lower))
}

/// After an approval, it is enough for a sentence to open with a contrast, a condition or a correction.
pub(super) fn is_afterthought(line: &str) -> bool {
    static TURN: LazyLock<Regex> = LazyLock::new(|| {
        let contrast = "but|however|except|although|though|that said|not really|no[,.!]|nope|first";
        let elsewhere = "aber|nur|jedoch|mais|seulement|pero|solo|sólo|mas|ma|si|se|wenn";
        let correction = "wait|hold on|actually|hmm+|oops|sorry|on (reflection|second)|scratch|strike|correction|edit:|\
                          update:|ignore|disregard|just kidding|that (is|was) (wrong|a mistake)";
        pattern(&format!("(^|[.!?] )[^a-z]*({contrast}|{elsewhere}|{CONDITION}|{correction})([^a-z]|$)"))
    });
    let lower = line.to_lowercase();
    let is_courtesy = ["not checked", "if you want", "if you like", "if you'd like", "if you have"]
        .iter()
        .any(|start| lower.trim_start_matches(['*', '_']).starts_with(start));
    // In another script we cannot tell, so we ask.
    let letters = || line.chars().filter(|c| c.is_alphabetic());
    let is_other_script = letters().filter(|c| !c.is_ascii()).count() * 2 > letters().count();
    !is_courtesy && issues::in_line(line).is_none() && (is_other_script || TURN.is_match(&lower))
}

/// Whether the patterns here, which know English, could have missed any condition in this prose.
pub(super) fn is_foreign(prose: &str) -> bool {
    const LAST_LATIN: char = '\u{24f}';
    prose.chars().filter(|c| *c > LAST_LATIN && c.is_alphabetic()).count() >= SHORTEST_SENTENCE || lacks_english(prose)
}

pub(super) fn lacks_english(prose: &str) -> bool {
    /// Common in reviews, and unlike "is", "in" and "to" no words of other languages. One in five is usual.
    static ENGLISH: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        "the and it its this that these they you we my with without are be been not nothing none but from by if when \
         which there have does can would should all each every both any only well before after first looks seems \
         step steps issue issues sound good fine ready clear safe covered found written checked concerns blocking"
            .split(' ')
            .collect()
    });
    let lower = prose.to_lowercase();
    let mut words = statement::words(&lower);
    words.retain(|word| word.chars().all(char::is_alphabetic) && !["verdict", "approve", "approved"].contains(word));
    words.len() >= SHORTEST_SENTENCE && words.iter().filter(|word| ENGLISH.contains(*word)).count() * 12 < words.len()
}

/// Words, anywhere in a reply, that deny approval, put a condition on it, or say that nothing was reviewed.
pub(super) fn withholds_approval(text: &str) -> bool {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        let good = "acceptable|fine|ok|okay|safe|good|sound|ready";
        let forms = [
            "(not|n['’]t|never|unable to|refuse to)( [a-z]+){0,3} (approv|sign off|endors)",
            "(do not|don['’]t) (merge|ship|proceed|implement)|not (ready|safe|acceptable)",
            "(i|we) (must |would |have to )?(reject|request changes)|to reject (the|this) plan|changes are (required|needed)",
            &format!("(approved?|my approval)[^a-z.\n]+([a-z]+ ){{0,4}}({CONDITION}|with [a-z]+) "),
            &format!("({good})[ ,]+(only|provided|assuming|once|if|(as|so) long as) "),
            &format!("(^|[.!?] )({CONDITION}) [^.\n]*(is|be|looks) ({good})"),
            "conditional(ly)? (on|approv)|contingent on|on condition|would (then )?approve",
            "(must|needs? to|ha(s|ve) to) (first )?be (fixed|addressed|resolved|corrected)|needs? fixing",
            "required before|before (merging|merge|approval|i can|this can)",
            "(not|n['’]t|unable to) (read|see|access|find|open|review) (the|any|this) plan|no plan was",
            "i (retract|withdraw) (my|that|the) (approval|verdict)|take (that|it) back|changed my mind",
            "verdict[^a-z]+(is )?(reject|request.changes|changes.requested)",
            "не (могу )?одобр",
        ];
        pattern(&forms.join("|"))
    });
    let names_a_refusal = ["REJECT", "REQUEST_CHANGES", "REQUEST CHANGES"].iter().any(|word| text.contains(word));
    let is_choices = || statement::labelled(text) == Some(Statement::Choices);
    (names_a_refusal && !is_choices()) || DENIAL.is_match(&(text.to_lowercase().replace("no reason not to", "") + " "))
}
