//! Whether the Claude Code plugin, this program and Claude Code can work together.

use super::messages::Message;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The release that the mod is tested on. Its interface to mods still changes.
pub const OLDEST_CLAUDE_CODE: &str = "2.1.358";

/// The line that tells the user what to mend. `claude_code` is any text that holds its version, if that is known.
pub fn misfit<'a>(plugin: &'a str, claude_code: Option<&str>) -> Option<Message<'a>> {
    let (theirs, ours) = (numbers(plugin), numbers(VERSION));
    match theirs.iter().take(2).cmp(ours.iter().take(2)) {
        std::cmp::Ordering::Less => Some(Message::OldPlugin(plugin)),
        std::cmp::Ordering::Greater => Some(Message::OldProgram(plugin)),
        std::cmp::Ordering::Equal => {
            (numbers(claude_code?) < numbers(OLDEST_CLAUDE_CODE)).then_some(Message::OldClaudeCode)
        }
    }
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
