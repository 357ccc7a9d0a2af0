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
        let given = client_name.map(str::to_lowercase).filter(|name| !name.is_empty());
        let known = KNOWN.iter().find(|(word, variable, _)| match &given {
            Some(name) => name.contains(word),
            None => environment.get(variable).is_some(),
        });
        match known {
            Some((name, _, family)) => Some(Self { name: (*name).to_owned(), family: Some((*family).to_owned()) }),
            None => given.map(|name| Self { name, family: None }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn u24_inherited_variables_count_only_for_a_caller_without_a_name() {
        let environment = Environment { variables: [("CLAUDECODE".into(), "1".into())].into(), ..Default::default() };
        for (client, name, family) in [
            (None, "claude", Some("anthropic")),
            (Some("codex-mcp-client"), "codex", Some("openai")),
            (Some("OpenCode"), "opencode", None),
        ] {
            let host = Host { name: name.into(), family: family.map(Into::into) };
            assert_eq!(Host::identify(client, &environment), Some(host));
        }
    }
}
