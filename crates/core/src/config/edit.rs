//! Adds to the text of a config file, leaving its comments and layout as they are.

use jsonc_parser::cst::{CstInputValue, CstRootNode};

use super::SYNTAX;
use crate::vendors::Vendor;

/// From a model's name, such as `gpt-5-5` from `openai/gpt-5.5`.
pub fn id_for(model: &str) -> String {
    let name = model.rsplit('/').next().unwrap_or(model).to_ascii_lowercase();
    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

pub fn add_model(text: &str, id: &str, provider: Vendor, model: &str, consensus: bool) -> Result<String, String> {
    let file = CstRootNode::parse(text, &SYNTAX).map_err(|error| error.to_string())?;
    let root = file.object_value().ok_or("the config is not a JSON object")?;
    let section = |name: &str| root.object_value_or_create(name).ok_or(format!("`{name}` is not an object"));
    // Its records are off without this block.
    if provider == Vendor::OpenRouter {
        section("providers")?.object_value_or_create("openrouter");
    }
    let models = section("models")?;
    if models.get(id).is_some() {
        return Err("the config has a record with this id; choose another with --id".into());
    }
    let mut record = vec![("provider".to_owned(), provider.to_string().into()), ("model".to_owned(), model.into())];
    record.extend(consensus.then(|| ("consensus".to_owned(), true.into())));
    models.append(id, CstInputValue::Object(record));
    Ok(file.to_string())
}
