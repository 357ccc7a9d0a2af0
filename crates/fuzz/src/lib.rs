//! What must hold of each parser for any input. `scripts/fuzz` searches for exceptions, and `tests/` tries a few.

mod files;
mod replies;
mod streams;

pub struct Parser {
    pub name: &'static str,
    /// Panics if a property fails.
    pub check: fn(&str),
    seeds: &'static str,
}

macro_rules! parsers {
    ($($module:ident::$name:ident),*) => {
        [$(Parser {
            name: stringify!($name),
            check: $module::$name,
            seeds: include_str!(concat!("../seeds/", stringify!($name), ".txt")),
        }),*]
    };
}

pub const PARSERS: &[Parser] = &parsers![
    replies::vote,
    replies::findings,
    replies::ruling,
    replies::edit,
    streams::http,
    streams::cli,
    streams::transcript,
    files::diff,
    files::redaction,
    files::config,
    files::settings
];

impl Parser {
    pub fn named(name: &str) -> &'static Self {
        PARSERS.iter().find(|parser| parser.name == name).unwrap_or_else(|| panic!("no parser is named `{name}`"))
    }

    pub fn seeds(&self) -> impl Iterator<Item = &'static str> {
        self.seeds.split("\n====\n")
    }
}

/// For a property that takes several texts, which `|` divides.
fn parts<const N: usize>(input: &str) -> [&str; N] {
    let mut parts = input.splitn(N, '|');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

/// Whether the input spells a word out, or could by JSON's escapes.
fn may_say(input: &str, word: &str) -> bool {
    input.to_lowercase().contains(word) || input.contains("\\u")
}
