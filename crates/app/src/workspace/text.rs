//! Reading what users save or pipe as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use deliberation_core::limits::describe_bytes;

#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is larger than the limit of {}", describe_bytes(*.0))]
    TooLarge(usize),
    #[error("it holds NUL bytes, so it is binary, UTF-32, or UTF-16 without a byte order mark")]
    Binary,
    #[error("it is not UTF-8; save it in that encoding")]
    NotUtf8,
}

pub struct Decoded {
    pub text: String,
    /// Some bytes were not valid in the encoding, and stand as U+FFFD.
    pub is_lossy: bool,
}

impl Decoded {
    /// For text that is obeyed or written back, where a lost letter would do harm.
    pub fn whole(self) -> Result<String, TextError> {
        if self.is_lossy { Err(TextError::NotUtf8) } else { Ok(self.text) }
    }

    pub fn warning(&self, name: &str) -> Option<String> {
        self.is_lossy.then(|| format!("{name} is not valid UTF-8: the bytes that are not were replaced with U+FFFD"))
    }
}

pub fn read_file(path: &Path, limit: usize) -> Result<Decoded, TextError> {
    read(File::open(path)?, limit)
}

/// UTF-8, or what a byte order mark names, with Unix line endings and no colour codes.
pub fn read(source: impl Read, limit: usize) -> Result<Decoded, TextError> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(TextError::Binary);
    }
    if bytes.len() > limit {
        return Err(TextError::TooLarge(limit));
    }
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
    Ok(Decoded { text: without_colours(text), is_lossy })
}

/// In `git diff --color` or a CI log, they come between a secret and the name that gives it away.
fn without_colours(text: String) -> String {
    let Some((first, rest)) = text.split_once("\x1b[") else { return text };
    let pieces = rest.split("\x1b[").flat_map(|piece| {
        let after_code = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m');
        after_code.map_or(["\x1b[", piece], |after_code| ["", after_code])
    });
    [first].into_iter().chain(pieces).collect()
}
