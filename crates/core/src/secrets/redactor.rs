//! Swaps secrets for numbered placeholders, and back.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use super::{assignments, blocks, looks_random, tokens};
use crate::environment::Environment;

const PLACEHOLDER_START: &str = "[REDACTED_";
/// Shorter values, such as a local server's dummy key, are ordinary words too often to be masked everywhere.
const SHORTEST_KNOWN_VALUE: usize = 8;

/// One per run, so that a secret has the same placeholder in every text of it. Has no `Debug`, since it holds them.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Masked wherever they stand, with no name or shape to go on.
    known_values: HashSet<String>,
    numbers: HashMap<String, usize>,
    last_number: usize,
    /// Numbers that the input already used, which must not be given a second meaning.
    taken: HashSet<usize>,
    /// A block counts once, by its first piece.
    counted: HashSet<usize>,
}

impl Redactor {
    /// `keys` are our seats' own. Other credentials in the environment are found by their names.
    pub fn new(environment: &Environment, keys: impl IntoIterator<Item = String>) -> Self {
        let credentials = environment.variables.iter().filter_map(|(name, value)| {
            let value = value.to_str()?.trim();
            let is_secret = assignments::is_secret_variable(name.to_str()?) && looks_random(value);
            (is_secret && !value.starts_with('/')).then(|| value.to_owned())
        });
        let known_values = credentials.chain(keys).filter(|value| value.len() >= SHORTEST_KNOWN_VALUE).collect();
        Self { known_values, ..Self::default() }
    }

    /// How many different secrets have been masked.
    pub fn count(&self) -> usize {
        self.counted.len()
    }

    pub fn mask<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let [masked] = self.mask_together([text]);
        masked
    }

    /// A value found in any of the texts is masked in all of them.
    pub fn mask_together<'a, const N: usize>(&mut self, texts: [&'a str; N]) -> [Cow<'a, str>; N] {
        let found = texts.map(|text| (text, self.scan(text)));
        let known = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.known_values).ok();
        found.map(|(text, mut pieces)| {
            let by_value =
                known.iter().filter(|known| known.patterns_len() > 0).flat_map(|known| known.find_iter(text));
            pieces.extend(by_value.map(|hit| Piece { range: hit.range(), counts: true }));
            self.replace(text, pieces)
        })
    }

    /// Puts back the secrets that were masked in `original`, of which `text` is a revision. Any other placeholder
    /// stays, so that a model cannot copy a secret from elsewhere into the text.
    pub fn restore(&self, text: &str, original: &str) -> String {
        let own: HashSet<usize> = placeholders(original).map(|(_, number)| number).collect();
        let known = self.numbers.iter().filter(|(_, number)| own.contains(number));
        let secrets: HashMap<usize, &str> = known.map(|(secret, number)| (*number, secret.as_str())).collect();
        let (mut restored, mut copied) = (String::new(), 0);
        for (range, number) in placeholders(text) {
            if let Some(secret) = secrets.get(&number) {
                restored.extend([&text[copied..range.start], secret]);
                copied = range.end;
            }
        }
        restored + &text[copied..]
    }

    fn scan(&mut self, text: &str) -> Vec<Piece> {
        self.taken.extend(placeholders(text).map(|(_, number)| number));
        let mut values = Vec::new();
        tokens::find(text, &mut values);
        assignments::find(text, &mut values);
        let distinctive = values.iter().map(|range| &text[range.clone()]).filter(|v| v.len() >= 12 && looks_random(v));
        self.known_values.extend(distinctive.map(str::to_owned));

        let in_blocks = blocks::find(text).into_iter().flat_map(|block| block.into_iter().enumerate());
        let pieces = in_blocks.map(|(index, range)| Piece { range, counts: index == 0 });
        pieces.chain(values.into_iter().map(|range| Piece { range, counts: true })).collect()
    }

    fn replace<'a>(&mut self, text: &'a str, mut pieces: Vec<Piece>) -> Cow<'a, str> {
        if pieces.is_empty() {
            return Cow::Borrowed(text);
        }
        pieces.sort_by_key(|piece| piece.range.start);
        pieces.dedup_by(|later, earlier| {
            let overlaps = later.range.start < earlier.range.end;
            if overlaps {
                earlier.range.end = earlier.range.end.max(later.range.end);
                earlier.counts |= later.counts;
            }
            overlaps
        });
        let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
        for Piece { range, counts } in pieces {
            let number = self.number(&text[range.clone()]);
            self.counted.extend(counts.then_some(number));
            masked.extend([&text[copied..range.start], PLACEHOLDER_START, &number.to_string(), "]"]);
            copied = range.end;
        }
        Cow::Owned(masked + &text[copied..])
    }

    fn number(&mut self, secret: &str) -> usize {
        *self.numbers.entry(secret.to_owned()).or_insert_with(|| {
            self.last_number += 1;
            while self.taken.contains(&self.last_number) {
                self.last_number += 1;
            }
            self.last_number
        })
    }
}

struct Piece {
    range: Range<usize>,
    counts: bool,
}

fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    text.match_indices(PLACEHOLDER_START).filter_map(|(start, _)| {
        let rest = &text[start + PLACEHOLDER_START.len()..];
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let number = rest[..digits].parse().ok().filter(|_| rest[digits..].starts_with(']'))?;
        Some((start..start + PLACEHOLDER_START.len() + digits + 1, number))
    })
}
