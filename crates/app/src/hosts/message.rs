//! The one JSON value that a host gives a hook or the band on stdin.

use std::io::BufRead;

use deliberation_core::limits::{JSON_DEPTH, MESSAGE_BYTES, describe_bytes};
use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("is missing")]
    Absent,
    #[error("is larger than the limit of {}", describe_bytes(MESSAGE_BYTES))]
    TooLarge,
    #[error("is nested deeper than the limit of {JSON_DEPTH} levels")]
    TooDeep,
    #[error("is not JSON of the expected form: {0}")]
    Malformed(serde_json::Error),
}

/// Does not wait for the host to close the pipe. Cursor on Windows puts a byte order mark first.
pub fn read<T: DeserializeOwned>(mut input: impl BufRead) -> Result<T, Unreadable> {
    match input.fill_buf().unwrap_or_default() {
        [] => return Err(Unreadable::Absent),
        start if start.starts_with("\u{feff}".as_bytes()) => input.consume(3),
        _ => {}
    }
    let mut input = input.take(MESSAGE_BYTES as u64);
    let value = T::deserialize(&mut serde_json::Deserializer::from_reader(&mut input));
    value.map_err(|error| match () {
        () if input.limit() == 0 => Unreadable::TooLarge,
        () if error.to_string().starts_with("recursion limit") => Unreadable::TooDeep,
        () => Unreadable::Malformed(error),
    })
}
