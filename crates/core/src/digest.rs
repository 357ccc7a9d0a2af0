//! A name for some bytes that does not give them away.

use sha2::{Digest, Sha256};

/// SHA-256, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Its first 128 bits, for a name that is stored many times.
pub fn short_digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:.32}", digest(bytes))
}
