//! Turns a claim's text into terms, and says how alike two texts are.
//!
//! Terms are not weighted by rarity: among a few findings, the words that recur are those of the shared bug.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};

/// Names from the code say where a problem is. It takes shared prose to say that it is the same problem.
const MIN_SHARED_PROSE: usize = 2;

/// Grammar only: nothing about code or bugs belongs here.
const FUNCTION_WORDS: &str = "\
    a all also an and any are as at be because been being both but by can could did do does e each else for from g \
    had has have i if in instead into is it its may might must no not now of on only or s should since so still \
    such t than that the their them then there these they this those to via was were when where which while who \
    will with without would \
    а без бы был была были было быть в вместо во все где да даже для до его ее если есть еще же за здесь и из или \
    их к как когда ко которая которое которые который ли может на над не нет ни но о об он она они оно от по под \
    поэтому при с со так также то только у уже чем что чтобы эта эти это этого этой этом этот";

/// The words within `parseHTTPHeader2` or `max_size`.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\p{Lu}+)(\p{Lu}\p{Ll}{2,})|(\p{Lu}*[\p{Ll}\p{Lo}\p{M}]+|\p{Lu}+|\p{N}+)")
        .expect("the pattern is valid")
});

/// Numbers the terms of the texts that will be compared.
#[derive(Default)]
pub(super) struct Vocabulary {
    numbers: HashMap<String, usize>,
}

impl Vocabulary {
    pub(super) fn read(&mut self, text: &str) -> Wording {
        let mut terms = BTreeMap::<usize, bool>::new();
        for token in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
            let words = words(token);
            let prose = words.len() == 1;
            if words.len() > 1 {
                terms.entry(self.number(words.concat())).or_default();
            }
            for word in words.iter().filter(|word| !is_function_word(word)) {
                *terms.entry(self.number(stem(word))).or_default() |= prose;
            }
        }
        Wording(terms.into_iter().map(|(number, prose)| Term { number, prose }).collect())
    }

    fn number(&mut self, term: String) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(term).or_insert(next)
    }
}

fn words(token: &str) -> Vec<String> {
    let mut words = Vec::new();
    for found in WORD.captures_iter(token) {
        let parts = found.iter().skip(1).flatten();
        words.extend(parts.map(|part| part.as_str().to_lowercase().replace('ё', "е")));
    }
    words
}

fn is_function_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FUNCTION_WORDS.split(' ').collect());
    WORDS.contains(word)
}

fn stem(word: &str) -> String {
    // The Russian rules leave words in other scripts as they are.
    let language = if word.is_ascii() { Algorithm::English } else { Algorithm::Russian };
    Stemmer::create(language).stem(word).into_owned()
}

struct Term {
    number: usize,
    /// It stood as a word of its own, not only inside a longer name.
    prose: bool,
}

/// A text's distinct terms, by ascending number.
pub(super) struct Wording(Vec<Term>);

impl Wording {
    pub(super) fn terms(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|term| term.number)
    }

    /// The cosine of the two sets of terms, from 0 to 1.
    pub(super) fn likeness(&self, other: &Self) -> f64 {
        let (mut i, mut j, mut shared, mut shared_prose) = (0, 0, 0, 0);
        while let (Some(a), Some(b)) = (self.0.get(i), other.0.get(j)) {
            match a.number.cmp(&b.number) {
                Ordering::Less => i += 1,
                Ordering::Greater => j += 1,
                Ordering::Equal => {
                    shared += 1;
                    shared_prose += usize::from(a.prose && b.prose);
                    (i, j) = (i + 1, j + 1);
                }
            }
        }
        if shared_prose < MIN_SHARED_PROSE {
            return 0.0;
        }
        f64::from(shared) / (self.0.len() as f64 * other.0.len() as f64).sqrt()
    }
}
