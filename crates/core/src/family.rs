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

/// Parts of a model's name that say how it is served, not which model it is.
const ROUTE_TAGS: &[&str] = &["latest", "free", "beta", "nitro", "floor", "online", "thinking", "instruct", "gguf"];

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

/// Routes differ in a model's prefix, punctuation, date and tag: `qwen3:8b` is `Qwen/Qwen3-8B`, and `opus` may be any
/// `claude-opus`. Equal names under different prefixes are one model only if the name itself shows a maker.
pub fn may_be_one_model(one: &str, other: &str, is_same_family: bool) -> bool {
    let parts = |model: &str| -> Vec<String> {
        let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let is_date =
            |part: &&str| part.len() >= 4 && part.starts_with("20") && part.bytes().all(|b| b.is_ascii_digit());
        let parts = name.split(['-', '.', '_', ':']).take_while(|part| !is_date(part));
        parts.filter(|part| !ROUTE_TAGS.contains(part)).map(str::to_owned).collect()
    };
    let mut names = [parts(one), parts(other)];
    names.sort_by_key(Vec::len);
    let [short, long] = names;
    let shows_maker =
        long.first().is_some_and(|word| maker(word.trim_end_matches(|c: char| c.is_ascii_digit())).is_some());
    let is_size = |part: &String| part.strip_suffix('b').is_some_and(|size| size.parse::<u32>().is_ok());
    let is_alias = matches!(&short[..], [word] if maker(word).is_some() && long.contains(word));
    let is_alike = is_alias || (long.starts_with(&short) && long[short.len()..].iter().all(is_size));
    one == other || (is_alike && (is_same_family || shows_maker))
}

fn maker(word: &str) -> Option<&'static str> {
    MAKERS.iter().find(|(maker, names)| *maker == word || names.contains(&word)).map(|(maker, _)| *maker)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_model_is_known_under_its_other_names() {
        for (one, other, is_one) in [
            ("qwen3", "qwen3:latest", true),
            ("qwen3:8b", "Qwen/Qwen3-8B", true),
            ("unsloth/Qwen3-8B", "Qwen/Qwen3-8B", true),
            ("opus", "anthropic/claude-opus-5", true),
            ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5-20250929", true),
            ("qwen3:8b", "qwen3:32b", false),
            ("gpt-5", "gpt-5-mini", false),
            ("acme/model", "other/model", false),
        ] {
            assert_eq!(may_be_one_model(one, other, false), is_one, "{one} and {other}");
        }
    }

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
