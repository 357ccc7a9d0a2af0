//! Changing a plan by exact edits, and showing what changed.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use crate::spelling::decomposed;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// Must stand exactly once in the plan. Empty appends.
    pub find: String,
    pub replace: String,
}

/// All of the edits, in order, or none.
pub(super) fn apply(plan: &str, edits: &[Edit]) -> Result<String, String> {
    let mut revised = plan.to_owned();
    for (number, Edit { find, replace }) in (1..).zip(edits) {
        if find.is_empty() {
            let joint = if revised.ends_with('\n') || replace.starts_with('\n') { "" } else { "\n" };
            revised.extend([joint, replace]);
            continue;
        }
        // No model sees how a plan's line ends and accents were saved.
        let windows = find.replace('\n', "\r\n");
        let spellings = [find.into(), decomposed(find), decomposed(&windows), windows.as_str().into()];
        let find = spellings.iter().find(|spelling| revised.contains(&***spelling)).map_or(&**find, |found| found);
        match (revised.find(find), revised.rfind(find)) {
            (Some(first), Some(last)) if first == last => revised.replace_range(first..first + find.len(), replace),
            (Some(_), _) => return Err(format!("the `find` of edit {number} stands more than once in the plan")),
            (None, _) => return Err(format!("the `find` of edit {number} is not in the plan, letter for letter")),
        }
    }
    if revised.trim().is_empty() { Err("the edits leave an empty plan".into()) } else { Ok(revised) }
}

/// Moving white space about fixes nothing.
pub(super) fn differs(one: &str, other: &str) -> bool {
    !one.split_whitespace().eq(other.split_whitespace())
}

pub fn diff(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|text| format!("{}\n", text.trim_end_matches('\n')));
    // Past this, the diff is still right, only longer than it need be.
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
    diff.unified_diff().context_radius(2).to_string()
}
