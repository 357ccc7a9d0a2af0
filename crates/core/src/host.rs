//! The agent that is calling us. A seat of its own family is no second opinion.

use crate::environment::Environment;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    pub name: String,
    /// `None` for a host that runs any maker's models.
    pub family: Option<String>,
}

/// A word in the MCP client's name, a variable set for its shell commands, and its family.
const KNOWN: [(&str, &str, &str); 3] =
    [("claude", "CLAUDECODE", "anthropic"), ("codex", "CODEX_THREAD_ID", "openai"), ("gemini", "GEMINI_CLI", "google")];

impl Host {
    /// `None` when the host's own family is not known.
    pub fn is_independent(&self, family: &str) -> Option<bool> {
        self.family.as_ref().map(|own| own != family)
    }

    /// The client's own name decides, since variables are inherited by whatever a host starts.
    pub fn identify(client_name: Option<&str>, environment: &Environment) -> Option<Self> {
        let lower_name = client_name.unwrap_or_default().to_lowercase();
        let by_name = KNOWN.iter().find(|(word, ..)| lower_name.contains(word));
        match by_name.or(KNOWN.iter().find(|(_, variable, _)| environment.get(variable).is_some())) {
            Some((name, _, family)) => Some(Self { name: (*name).to_owned(), family: Some((*family).to_owned()) }),
            None => client_name.map(|_| Self { name: lower_name, family: None }),
        }
    }
}
