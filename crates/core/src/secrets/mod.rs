//! Keeping secrets in: which files are never read for a model, and what is masked in any text.

pub mod files;
