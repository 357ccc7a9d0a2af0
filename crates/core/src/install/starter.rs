//! A first config file. With a file nothing joins the panel unasked, so it names all that was found without one.

use serde_json::{Map, Value, json};

use crate::config::ON_BY_DEFAULT;
use crate::config::edit::id_for;
use crate::panel::{Member, Roster};
use crate::seat::{Route, Seat};
use crate::vendors::Vendor;

/// `found` is the roster without a file. The text is strict JSON, so that the Node tool can read it too.
/// Unless the file will have a panel, the built-in seats stay on, for whichever the user installs first.
pub fn starter_config(found: &Roster, has_panel: bool, is_usable: impl Fn(&Seat) -> bool) -> String {
    let (mut providers, mut models) = (Map::new(), Map::new());
    for Member { seat, ask_all, .. } in &found.members {
        let (name, vendor) = (seat.name.clone(), seat.vendor.to_string());
        let record = json!({ "provider": vendor, "model": seat.model, "consensus": true });
        match (&seat.route, seat.vendor) {
            _ if ON_BY_DEFAULT.contains(&name.as_str()) => {
                providers.insert(name, json!({ "enabled": *ask_all || !has_panel }));
            }
            (Route::Http { base, .. }, Vendor::Ollama | Vendor::Local) => {
                let mut record = record;
                record["apiBase"] = json!(base);
                if let Some(tokens) = seat.context_tokens {
                    record["contextTokens"] = json!(tokens);
                }
                models.insert(unused_id(&models, seat), record);
                if seat.vendor == Vendor::Ollama {
                    providers.insert(vendor, json!({ "allowRawModel": true }));
                }
            }
            _ if !ask_all && !is_usable(seat) => {}
            (Route::Http { .. }, _) => {
                let joins_as_record = *ask_all && seat.vendor == Vendor::OpenRouter;
                let key = if *ask_all && !joins_as_record { "model" } else { "defaultModel" };
                providers.insert(name, json!({ key: seat.model, "allowRawModel": true }));
                models.extend(joins_as_record.then(|| (unused_id(&models, seat), record)));
            }
            _ if *ask_all => drop(providers.insert(name, json!({ "enabled": true }))),
            // A block would seat it on the panel; a record can be asked by its id alone.
            _ => drop(models.insert(name, json!({ "provider": vendor, "askAll": false }))),
        }
    }
    let fanout = models.len().max(3);
    format!(
        "{:#}\n",
        json!({ "version": 1, "providers": providers, "models": models, "routing": { "maxFanout": fanout } })
    )
}

fn unused_id(models: &Map<String, Value>, seat: &Seat) -> String {
    let id = id_for(seat.model.as_deref().unwrap_or_default());
    if id.is_empty() || models.contains_key(&id) { format!("model-{}", models.len() + 1) } else { id }
}
