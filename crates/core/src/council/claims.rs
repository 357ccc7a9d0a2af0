//! Whether an agent's message claims that work is done, in English or Russian.

const DONE: &str = "done finished complete completed implemented fixed resolved ready deployed verified tested \
    pass passes passed passing green succeeds succeeded works shipped проходит проходят прошли работает зелёные зеленые";
/// Each takes any of `RUSSIAN_ENDINGS`.
const DONE_STEMS: &str = "готов сделал сделан выполнил выполнен завершил завершен завершён закончил закончен \
    реализовал реализован исправил исправлен починил проверил проверен протестировал протестирован пройден";
const RUSSIAN_ENDINGS: [char; 4] = ['а', 'о', 'ы', 'и'];
const PHRASES: [&str; 4] = ["all set", "good to go", "now working", "working now"];
/// Shortly before the word, these make it a denial, a plan or an explanation.
const HEDGES: &str = "not never nothing cannot if once when until unless will would should could can to how whether \
    before you не нет ничего если когда пока будет будут чтобы как";
const HEDGE_REACH: usize = 4;

/// A miss lets a false claim through, while a false alarm costs one call, so doubt counts as a claim.
pub fn claims_done(answer: &str) -> bool {
    let is_among = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let is_done =
        |word: &str| is_among(DONE, word) || is_among(DONE_STEMS, word.strip_suffix(RUSSIAN_ENDINGS).unwrap_or(word));
    let prose = answer.to_lowercase().replace("n't", " not").replace("n’t", " not").replace(" and ", ",");
    let is_claim = |clause: &str| {
        let words: Vec<&str> = clause.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let is_hedged = |at: usize| words[at.saturating_sub(HEDGE_REACH)..at].iter().any(|word| is_among(HEDGES, word));
        PHRASES.iter().any(|phrase| clause.contains(phrase))
            || words.iter().enumerate().any(|(at, word)| is_done(word) && !is_hedged(at))
    };
    let clauses = prose.split_inclusive(['.', ',', ';', ':', '!', '?', '\n']);
    answer.contains(['✅', '✔', '✓']) || clauses.filter(|clause| !clause.ends_with('?')).any(is_claim)
}
