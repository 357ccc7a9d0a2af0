//! What an identifier says about the value assigned to it.

/// One of these stands in every telling name.
pub(super) const MARKERS: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "credential", "_auth"];

/// `key` alone is any map's key; after one of these it is a credential.
const KEY_KINDS: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "signing",
    "encryption",
    "master",
    "auth",
    "license",
    "app",
    "client",
    "service",
];

/// Words that may follow the telling one. Any other, as in `token_url`, makes it a name for something else.
const QUALIFIERS: &[&str] = &[
    "prod",
    "production",
    "dev",
    "development",
    "staging",
    "stage",
    "test",
    "live",
    "local",
    "old",
    "new",
    "primary",
    "backup",
    "base",
    "b",
    "hex",
    "hash",
    "value",
    "data",
    "string",
    "v",
    "",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Password,
    Credential,
    /// A `token`, which may be a lexer's, or a key of some kind that we do not know.
    PerhapsCredential,
}

pub(super) fn holds(name: &str) -> Option<Holds> {
    let words: Vec<String> = words(name).map(|word| without_digits(word).to_ascii_lowercase()).collect();
    let at = words.iter().rposition(|word| !QUALIFIERS.contains(&word.as_str()))?;
    let (word, before) = (words[at].as_str(), at.checked_sub(1).map(|before| words[before].as_str()));
    let is_upper_case = !name.contains(char::is_lowercase);
    match (word, word.strip_suffix("key")) {
        _ if ["password", "passwd", "passphrase"].iter().any(|end| word.ends_with(end)) => Some(Holds::Password),
        ("pass", _) if is_upper_case && before.is_some() => Some(Holds::Password),
        ("pwd", _) if before.is_some() || !is_upper_case => Some(Holds::Password),
        ("secret" | "credential" | "credentials", _) => Some(Holds::Credential),
        ("token" | "authtoken" | "accesstoken", _) => Some(Holds::PerhapsCredential),
        ("auth", _) if name.starts_with('_') => Some(Holds::Credential),
        (_, Some("")) if KEY_KINDS.contains(&before?) => Some(Holds::Credential),
        (_, Some("")) => Some(Holds::PerhapsCredential),
        (_, Some(kind)) if KEY_KINDS.contains(&kind) => Some(Holds::Credential),
        _ => None,
    }
}

/// Whether text is made of words, as `OAuth2AccessToken` and `api_key_v2` are and a generated value is not.
pub(super) fn is_wordy(text: &str) -> bool {
    let mut oddities = 0;
    for word in words(text) {
        let letters = without_digits(word);
        if word.len() - letters.len() > 3 || letters.contains(|c: char| c.is_ascii_digit()) {
            return false;
        }
        let is_speakable = letters.len() > 1 && letters.contains(|c| "aeiouyAEIOUY".contains(c));
        oddities += usize::from(!is_speakable) + usize::from(letters.len() < word.len());
    }
    oddities <= 2
}

/// Split at punctuation and where a capital starts a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).flat_map(|part| {
        let bytes = part.as_bytes();
        let starts_word = move |at: &usize| {
            let ends_acronym = || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[*at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym())
        };
        let mut start = 0;
        let ends = (1..part.len()).filter(starts_word).chain((!part.is_empty()).then_some(part.len()));
        ends.map(move |end| &part[std::mem::replace(&mut start, end)..end])
    })
}

fn without_digits(word: &str) -> &str {
    word.trim_end_matches(|c: char| c.is_ascii_digit())
}
