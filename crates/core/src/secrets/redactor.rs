//! Swaps secrets for numbered placeholders, and back.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{assignments, blocks, looks_random, names, tokens};
use crate::digest::digest;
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
    salt: Option<String>,
}

/// What a redactor knew, in a form that may be stored: the length, digest and number of each value that is too random
/// to be guessed from them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Memory(Vec<(usize, String, usize)>);

impl Redactor {
    /// `keys` are our seats' own. Other credentials in the environment are found by their names.
    pub fn new(environment: &Environment, keys: impl IntoIterator<Item = String>) -> Self {
        let credentials = environment.variables.keys().filter_map(|name| {
            let (name, value) = name.to_str().and_then(|name| Some((name, environment.get(name)?)))?;
            let is_secret = names::holds(name).is_some() && looks_random(value);
            (is_secret && !value.starts_with('/')).then(|| value.to_owned())
        });
        let known_values = credentials.chain(keys).filter(|value| value.len() >= SHORTEST_KNOWN_VALUE).collect();
        Self { known_values, ..Self::default() }
    }

    /// Numbers each secret by its value, so that texts masked at different times can be compared. The salt keeps a
    /// reader from testing guesses against the number.
    pub fn salted(self, salt: &str) -> Self {
        Self { salt: Some(salt.to_owned()), ..self }
    }

    /// Takes over the values that `other` knows.
    pub fn learn(&mut self, other: Self) {
        self.known_values.extend(other.known_values);
    }

    /// How many different secrets stand masked in these texts.
    pub fn count_in<'a>(texts: impl IntoIterator<Item = &'a str>) -> usize {
        texts.into_iter().flat_map(placeholders).map(|(_, number)| number).collect::<HashSet<_>>().len()
    }

    /// The different placeholders in these texts.
    pub fn placeholders_in<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let all = texts.into_iter().flat_map(|text| placeholders(text).map(move |(range, _)| &text[range]));
        all.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }

    /// Whether this could be a part of what stands between a placeholder's brackets.
    pub fn may_be_in_placeholder(text: &str) -> bool {
        PLACEHOLDER_START.contains(text.trim_end_matches(|c: char| c.is_ascii_digit()))
    }

    /// Keeps the numbers in a text that was masked earlier from being given to other secrets.
    pub fn reserve(&mut self, text: &str) {
        self.taken.extend(placeholders(text).map(|(_, number)| number));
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
        let mut masked = self.mask_all(texts).into_iter();
        texts.map(|_| masked.next().unwrap_or_default())
    }

    /// As `mask_together`, for any number of texts.
    pub fn mask_all<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Vec<Cow<'a, str>> {
        let found: Vec<_> = texts.into_iter().map(|text| (text, self.scan(text))).collect();
        // The fastest kind of searcher takes quadratic time to build for a value that repeats itself.
        let kind = self.known_values.iter().any(|value| value.len() > 256).then_some(AhoCorasickKind::ContiguousNFA);
        let search_for =
            |values| AhoCorasick::builder().kind(kind).match_kind(MatchKind::LeftmostLongest).build(values).ok();
        let known = Some(&self.known_values).filter(|values| !values.is_empty()).and_then(search_for);
        let mask = |(text, mut pieces): (&'a str, Vec<Piece>)| {
            let by_value = known.iter().flat_map(|known| known.find_iter(text));
            pieces.extend(by_value.map(|hit| Piece { range: hit.range(), counts: true }));
            self.replace(text, pieces)
        };
        found.into_iter().map(mask).collect()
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

    /// For work that goes on in a later process.
    pub fn remember(&self, memory: &mut Memory) {
        let distinctive = self.numbers.iter().filter(|(secret, _)| secret.len() >= 12 && !names::is_wordy(secret));
        memory.0.extend(distinctive.map(|(secret, number)| (secret.len(), digest(secret), *number)));
        memory.0.sort();
        memory.0.dedup();
    }

    /// Recognises remembered secrets in text that is about to be masked, so that they get their numbers again.
    pub fn recall(&mut self, memory: &Memory, text: &str) {
        self.taken.extend(memory.0.iter().map(|(.., number)| *number));
        let bytes = text.as_bytes();
        let is_boundary = |at: usize| {
            at == 0
                || at == bytes.len()
                || !(bytes[at - 1].is_ascii_alphanumeric() && bytes[at].is_ascii_alphanumeric())
        };
        for alike in memory.0.chunk_by(|one, other| one.0 == other.0) {
            let length = alike[0].0;
            let starts =
                (0..(text.len() + 1).saturating_sub(length)).filter(|at| is_boundary(*at) && is_boundary(at + length));
            for value in starts.filter_map(|at| text.get(at..at + length)).filter(|value| !value.contains('\n')) {
                let digest = digest(value);
                if let Some((.., number)) = alike.iter().find(|(_, known, _)| *known == digest) {
                    self.known_values.insert(value.to_owned());
                    self.numbers.insert(value.to_owned(), *number);
                }
            }
        }
    }

    /// A quotation from the original of `masked`, as it stands there, whatever numbers its secrets were given.
    pub fn requote(&mut self, quotation: &str, masked: &str) -> String {
        let requoted = self.mask(quotation).into_owned();
        if requoted == quotation || masked.contains(quotation) {
            return quotation.to_owned();
        }
        let (mut pattern, mut copied) = (String::new(), 0);
        for (range, _) in placeholders(&requoted) {
            pattern.extend([regex::escape(&requoted[copied..range.start]).as_str(), r"\[REDACTED_[0-9]+\]"]);
            copied = range.end;
        }
        let found = regex::Regex::new(&(pattern + &regex::escape(&requoted[copied..]))).ok();
        let mut places = found.iter().flat_map(|found| found.find_iter(masked));
        match (places.next(), places.next()) {
            (Some(only), None) => only.as_str().to_owned(),
            _ => requoted,
        }
    }

    fn scan(&mut self, text: &str) -> Vec<Piece> {
        self.reserve(text);
        let mut values = Vec::new();
        tokens::find(text, &mut values);
        assignments::find(text, &mut values);
        let distinctive =
            values.iter().map(|range| &text[range.clone()]).filter(|v| v.len() >= 12 && !names::is_wordy(v));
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
            if let Some(salt) = &self.salt {
                let digest = Sha256::digest([salt, secret].concat());
                return digest[..3].iter().fold(0, |number, byte| number << 8 | usize::from(*byte));
            }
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
