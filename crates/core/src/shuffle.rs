//! An order of its own for each reader, since models favour what they read first.

use sha2::{Digest, Sha256};

/// The same for one seed, and unrelated between seeds.
pub fn shuffled<T>(items: impl IntoIterator<Item = T>, seed: &str) -> Vec<T> {
    let mut items: Vec<(usize, T)> = items.into_iter().enumerate().collect();
    items.sort_by_cached_key(|(index, _)| Sha256::digest(format!("{seed}/{index}")));
    items.into_iter().map(|(_, item)| item).collect()
}
