//! Experts: the personas that a seat is asked to take on.

use crate::spelling;

macro_rules! asset {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../assets/experts/", $name, ".md")))
    };
}

const BUILT_IN: [(&str, &str); 7] = [
    asset!("architect"),
    asset!("plan-reviewer"),
    asset!("scope-analyst"),
    asset!("code-reviewer"),
    asset!("security-analyst"),
    asset!("researcher"),
    asset!("debugger"),
];

/// Merges other seats' answers. It is not offered as an expert, but users override it the same way.
const ARBITER: (&str, &str) = asset!("arbiter");

const GROUND_RULES: &str = include_str!("../../../assets/prompts/ground-rules.md");
const WRITERS_RULES: &str = include_str!("../../../assets/prompts/implement.md");

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expert {
    pub name: String,
    pub description: String,
    /// Reviews default to high effort on agent CLIs.
    pub is_review: bool,
    pub(crate) persona: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("There is no expert named `{name}`.{} The experts are: {}.", spelling::suggestion(name, known), known.join(", "))]
pub struct UnknownExpert {
    pub name: String,
    pub known: Vec<String>,
}

impl Expert {
    /// Markdown, with optional front matter holding `description` and `review`.
    pub fn parse(name: &str, markdown: &str) -> Self {
        let split = markdown.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
        let is_front_matter = |(head, _): &(&str, &str)| head.trim().lines().next().is_none_or(|l| l.contains(':'));
        let (front_matter, persona) = split.filter(is_front_matter).unwrap_or(("", markdown));
        let field = |key: &str| {
            let mut fields = front_matter.lines().filter_map(|line| line.split_once(':'));
            fields.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().trim_matches(['"', '\'']))
        };
        Self {
            name: name.to_owned(),
            description: field("description").unwrap_or_default().to_owned(),
            is_review: field("review") == Some("true"),
            persona: persona.trim().to_owned(),
        }
    }

    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|(name, markdown)| Self::parse(name, markdown))
    }

    pub fn arbiter() -> Self {
        Self::parse(ARBITER.0, ARBITER.1)
    }

    pub fn searches_the_web(&self) -> bool {
        self.name == "researcher"
    }

    pub fn is_blank(&self) -> bool {
        self.persona.is_empty()
    }

    pub fn instructions_to_implement(expert: Option<&Self>) -> String {
        let persona = expert.map(|expert| format!("{}\n\n", expert.persona));
        persona.unwrap_or_default() + WRITERS_RULES.trim_end()
    }

    pub fn instructions(&self) -> String {
        format!("{}\n\n{}", self.persona, GROUND_RULES.trim_end())
    }
}
