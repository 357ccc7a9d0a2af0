//! Reads which findings an agent rejected, and why, from its message to the user.

use std::sync::LazyLock;

use regex::Regex;

use crate::reply::pattern;
use crate::review::Finding;
use crate::review::merge::shared_stems;

/// It is the finding that must be rejected: code that "now rejects bad input" is a fix.
const REJECTS: &str = "(^[^a-z]*|[.;] |(i|we)( have| am|.ve|.m)? )(reject|dismiss)(ed|ing)?([^a-z]|$)|\
    (reject|dismiss)(ed|ing)? (f[0-9]|both|(the|this|that|these) ([a-z0-9]+ )?finding)|\
    (f[0-9]+|findings?)[^a-z]*(is |was |are |were )?(rejected|dismissed)|disagree|false (positive|alarm)|not an? (real |actual )?(bug|issue|problem)|\
    intentional|on purpose|by design|deliberate|does not (hold|apply)|not valid|will not fix|wo not fix|\
    (finding|reviewer|claim) is (wrong|incorrect|mistaken|invalid)|\
    отклон(ил|яю|[её]н)|отверг(аю|нут| )|не соглас|ложн[а-я]+ (сраб|трев|замеч)|не баг|не ошибка|намеренн|задуман|не подтвер";
const DENIES: &str = "(not|never|nothing|none|no findings?) ([a-z]+ )?(reject|dismiss|intentional|deliberate)|\
    unintentional|reject[a-z]*[ :*]+(none|nothing)|не (отклон|отверг)|отклон[а-яё]*[ :*]+(нет|ничего)";
const ADMITS: &str = "(^[^a-z]*|[.;] |i |have |is |now )fixed|is (real|valid|right|correct)[.,;:]|исправ(ил|лен)";
/// Words that say only that something is rejected. A reason has others.
const FILLER: &str = "i it is the this that a an as was have has rejected reject rejecting dismissed dismiss finding \
    findings both all of я это отклонил отклонено отклоняю замечание замечания";
const SHORTEST_REASON: usize = 2;

/// The reason given for each of `open`. The agent is asked for `Rejected F1: reason`, and is understood in prose too.
pub fn reasons(open: &[Finding], answer: &str) -> Vec<Option<String>> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| [REJECTS, DENIES, ADMITS, "^f[0-9]+$"].map(pattern));
    let [rejects, denies, admits, is_id] = &*PATTERNS;
    let mut reasons = vec![None; open.len()];
    let lines: Vec<&str> = answer.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    for (index, line) in lines.iter().enumerate() {
        let said = line.to_lowercase().replace("n't", " not").replace("n’t", " not");
        let is_rejection = |sentence: &&str| rejects.is_match(sentence) && !admits.is_match(sentence);
        if !said.split_inclusive(['.', ';']).any(|sentence| is_rejection(&sentence)) || denies.is_match(&said) {
            continue;
        }
        // A line that ends in a colon has its reason on the next.
        let end = index + 1 + usize::from(line.trim_end_matches('*').ends_with(':'));
        let reason = lines[index..end.min(lines.len())].join(" ");
        let lower = reason.to_lowercase();
        let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let is_filler = |word: &&&str| is_id.is_match(word) || FILLER.split(' ').any(|filler| filler == **word);
        if words.iter().filter(|word| !is_filler(word)).count() < SHORTEST_REASON {
            continue;
        }
        let ids = |text: &str| -> Vec<String> {
            text.split(|c: char| !c.is_alphanumeric()).filter(|w| is_id.is_match(w)).map(str::to_uppercase).collect()
        };
        // In "Fixed F1. Rejected F2: ...", only the second sentence rejects.
        let rejecting: Vec<&str> = lower.split_inclusive(['.', ';']).filter(is_rejection).collect();
        let named = Some(ids(&rejecting.concat())).filter(|named| !named.is_empty()).unwrap_or_else(|| ids(&lower));
        let likeness = |finding: &Finding| {
            shared_stems(finding, &reason) + usize::from(finding.file.as_ref().is_some_and(|f| reason.contains(f)))
        };
        let best = open.iter().map(likeness).max().unwrap_or_default();
        let is_about_all = open.len() == 1 || words.iter().any(|w| ["both", "findings", "оба", "обе"].contains(w));
        for (finding, slot) in open.iter().zip(&mut reasons) {
            let is_meant = match named.as_slice() {
                [] => is_about_all || (best > 0 && likeness(finding) == best),
                named => named.contains(&finding.id),
            };
            if is_meant {
                slot.get_or_insert_with(|| reason.clone());
            }
        }
    }
    reasons
}
