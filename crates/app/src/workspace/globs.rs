//! The `include` and `exclude` patterns of an attached folder.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

pub struct Globs(GlobSet);

impl Globs {
    /// A plain name matches at any depth, and a wildcard without a slash only at the top.
    pub fn including(patterns: &[String]) -> Result<Self, globset::Error> {
        Self::new(patterns, |pattern| !pattern.contains(['/', '*', '?', '[']))
    }

    /// Any pattern without a slash matches at any depth: when in doubt, less is sent.
    pub fn excluding(patterns: &[String]) -> Result<Self, globset::Error> {
        Self::new(patterns, |pattern| !pattern.contains('/'))
    }

    fn new(patterns: &[String], is_at_any_depth: fn(&str) -> bool) -> Result<Self, globset::Error> {
        let glob = |pattern: &String| {
            let pattern = pattern.trim_end_matches('/');
            let start = if is_at_any_depth(pattern) { "**/" } else { "" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            GlobBuilder::new(&format!("{start}{pattern}")).literal_separator(true).build()
        };
        GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?).map(Self)
    }

    /// A pattern that names a folder covers all that is in it.
    pub fn cover(&self, relative: &Path) -> bool {
        relative.ancestors().any(|path| !path.as_os_str().is_empty() && self.0.is_match(path))
    }
}
