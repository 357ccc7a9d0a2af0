//! What a user can tell an agent to do with us. Each host gets these as its commands, skills or MCP prompts.

use crate::experts::Expert;

macro_rules! asset {
    ($path:literal) => {
        include_str!(concat!("../../../../assets/hosts/", $path, ".md"))
    };
}

const SEATS: [(&str, &str); 4] = [
    ("ask-gpt", "GPT"),
    ("ask-gemini", "Gemini"),
    ("ask-grok", "Grok"),
    ("ask-openrouter", "the default OpenRouter model"),
];

pub struct Command {
    pub name: String,
    pub description: String,
    pub steps: String,
}

impl Command {
    pub fn all() -> impl Iterator<Item = Self> {
        let seats = SEATS.iter().map(|(tool, model)| {
            Self::parse(tool, &asset!("commands/ask-seat").replace("{tool}", tool).replace("{model}", model))
        });
        Self::for_the_panel().chain(seats)
    }

    /// Those that name no one seat.
    pub fn for_the_panel() -> impl Iterator<Item = Self> {
        let assets = [
            ("ask-all", asset!("commands/ask-all")),
            ("consensus", asset!("commands/consensus")),
            // Several hosts have a `/review` of their own.
            ("second-review", asset!("commands/second-review")),
            ("fresh-eyes", asset!("commands/fresh-eyes")),
        ];
        assets.into_iter().map(|(name, markdown)| Self::parse(name, markdown))
    }

    pub fn experts() -> impl Iterator<Item = Self> {
        Expert::built_in().map(|Expert { name, description, .. }| {
            let steps = with_weighing(&asset!("expert").replace("{expert}", &name));
            Self { name, description, steps }
        })
    }

    /// When to use the tools at all, and which.
    pub fn guidance() -> Self {
        let description = "Second opinions from other models. Use before a decision that is costly to undo, after two \
            failed fixes, for security questions, or when the user asks what another model thinks.";
        Self { name: "deliberation".into(), description: description.into(), steps: with_weighing(asset!("guidance")) }
    }

    /// `request` is the user's words, or the host's placeholder for them.
    pub fn about(&self, request: &str) -> String {
        format!(
            "{}\n\nThe user's request follows. If there is none, take the matter at hand.\n\n{request}\n",
            self.steps
        )
    }

    fn parse(name: &str, markdown: &str) -> Self {
        let Expert { name, description, persona, .. } = Expert::parse(name, markdown);
        Self { name, description, steps: with_weighing(&persona) }
    }
}

fn with_weighing(steps: &str) -> String {
    format!("{}\n\n{}", steps.trim_end(), asset!("weighing").trim_end())
}
