//! A model's family is its maker. Independence is counted by family, whatever the route.

use crate::vendors::Vendor;

/// Each maker with the slug prefixes and first words of model names that mean it.
const MAKERS: &[(&str, &[&str])] = &[
    ("openai", &["gpt", "chatgpt", "codex", "o"]),
    ("anthropic", &["claude", "opus", "sonnet", "haiku"]),
    ("google", &["gemini", "gemma"]),
    ("xai", &["x-ai", "grok"]),
    ("meta", &["meta-llama", "llama", "codellama"]),
    ("mistral", &["mistralai", "mixtral", "codestral", "devstral", "magistral", "ministral"]),
    ("qwen", &["qwq", "alibaba"]),
    ("deepseek", &["deepseek-ai"]),
    ("moonshot", &["moonshotai", "kimi"]),
    ("zai", &["z-ai", "zai-org", "glm"]),
    ("microsoft", &["phi"]),
];

/// Slug prefixes that name a reseller, as OpenCode's do. The maker follows them.
const RESELLERS: &[&str] = &[
    "amazon-bedrock",
    "azure",
    "github-copilot",
    "google-vertex",
    "groq",
    "hf.co",
    "lmstudio",
    "models",
    "ollama",
    "opencode",
    "openrouter",
];

/// The slug's prefix, else what the model's name or the route shows, else the model itself.
pub fn infer(vendor: Vendor, model: Option<&str>) -> String {
    let Some(model) = model else {
        return vendor.home_family().map_or_else(|| vendor.to_string(), str::to_owned);
    };
    let model = model.to_lowercase();
    let mut slug = model.trim_start_matches('~');
    while let Some((prefix, rest)) = slug.split_once('/') {
        if !RESELLERS.contains(&prefix) {
            return canonical(prefix);
        }
        slug = rest;
    }
    let first_word = slug.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    maker(first_word).or(vendor.home_family()).unwrap_or(slug).to_owned()
}

/// One spelling for each maker, so that `x-ai` and `xai` do not count twice.
pub fn canonical(name: &str) -> String {
    let name = name.to_lowercase();
    maker(&name).map_or(name, str::to_owned)
}

fn maker(word: &str) -> Option<&'static str> {
    MAKERS.iter().find(|(maker, names)| *maker == word || names.contains(&word)).map(|(maker, _)| *maker)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_maker_has_one_family_by_every_route() {
        for (vendor, model, family) in [
            (Vendor::Codex, None, "openai"),
            (Vendor::OpenRouter, Some("openai/gpt-5.5"), "openai"),
            (Vendor::Ollama, Some("gpt-oss:20b"), "openai"),
            (Vendor::OpenRouter, Some("x-ai/grok-4.5"), "xai"),
            (Vendor::Xai, Some("grok-4.5"), "xai"),
            (Vendor::Gemini, Some("claude-opus-5"), "anthropic"),
            (Vendor::OpenCode, Some("github-copilot/claude-sonnet-5"), "anthropic"),
            (Vendor::OpenCode, Some("openrouter/google/gemini-3"), "google"),
            (Vendor::OpenRouter, Some("acme/gpt-tuned"), "acme"),
            (Vendor::Ollama, Some("Qwen3:8b"), "qwen"),
            (Vendor::Ollama, Some("olmo2"), "olmo2"),
        ] {
            assert_eq!(infer(vendor, model), family, "{vendor} {model:?}");
        }
    }
}
