//! `models`: searching the catalogue, and adding a model from it to the config.

use std::path::PathBuf;

use deliberation_core::catalogue::Listing;
use deliberation_core::config::{Config, edit};
use deliberation_core::install::starter_config;
use deliberation_core::outcome::{Cost, Usage};
use deliberation_core::seat::Seat;
use deliberation_core::spelling;
use deliberation_core::vendors::Vendor;
use deliberation_providers::Catalogue;
use jiff::Timestamp;
use serde::Serialize;

use super::setup::disk;
use super::{Error, Service};

pub struct Query {
    /// Each has to be in the id or the name.
    pub words: Vec<String>,
    pub needs_tools: bool,
    pub needs_vision: bool,
    pub least_context: Option<u64>,
    /// Dollars for a million tokens of input.
    pub most_usd: Option<f64>,
    pub is_offline: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Models {
    pub models: Vec<Listing>,
    pub fetched_at: Timestamp,
    pub warnings: Vec<String>,
}

pub struct Addition {
    pub model: String,
    pub provider: Vendor,
    pub id: Option<String>,
    pub consensus: bool,
    pub is_offline: bool,
}

#[derive(Serialize)]
pub struct Added {
    pub seat: String,
    pub model: String,
    pub config: PathBuf,
    pub warnings: Vec<String>,
}

impl Query {
    fn admits(&self, listing: &Listing) -> bool {
        let names = format!("{} {}", listing.id, listing.name).to_lowercase();
        self.words.iter().flat_map(|words| words.split_whitespace()).all(|word| names.contains(&word.to_lowercase()))
            && (!self.needs_tools || listing.tools == Some(true))
            && (!self.needs_vision || listing.vision == Some(true))
            && listing.context_tokens >= self.least_context
            && self.most_usd.is_none_or(|most| listing.price.is_some_and(|price| price.input <= most))
    }
}

impl Service {
    /// The config's own figure, else the cached catalogue's.
    pub(super) fn context_tokens(&self, seat: &Seat) -> Option<u64> {
        seat.context_tokens.or_else(|| self.providers.http.catalogue.listing(seat)?.context_tokens)
    }

    /// In dollars, by the cached catalogue, and without the answer.
    pub(super) fn input_price(&self, seat: &Seat, tokens: u64) -> Option<f64> {
        match self.providers.http.catalogue.listing(seat)?.cost(Usage::new(tokens, 0, None), 0) {
            Cost::Estimated(usd) => Some(usd),
            _ => None,
        }
    }

    pub async fn models(&self, query: &Query) -> Result<Models, Error> {
        let mut warnings = Vec::new();
        let Catalogue { mut models, fetched_at, .. } = self.catalogue(query.is_offline, &mut warnings).await?;
        models.retain(|listing| query.admits(listing));
        models.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Models { models, fetched_at, warnings })
    }

    async fn catalogue(&self, is_offline: bool, warnings: &mut Vec<String>) -> Result<Catalogue, Error> {
        let config = self.config_on_disk()?;
        let http = &self.providers.http;
        let fetched = match &config.catalogue_source {
            _ if is_offline => Err("--offline was given".to_owned()),
            Ok(source) => http.fetch_catalogue(source).await.map_err(|failure| failure.message),
            Err(why) => Err(why.clone()),
        };
        let why = match fetched {
            Ok(catalogue) => {
                warnings.extend(
                    http.catalogue.save(&catalogue).err().map(|why| format!("the catalogue was not saved: {why}")),
                );
                return Ok(catalogue);
            }
            Err(why) => why,
        };
        let none = || Error::Argument(format!("The catalogue was not fetched ({why}), and no copy is saved."));
        let saved = http.catalogue.load().ok_or_else(none)?;
        let day = saved.fetched_at.strftime("%Y-%m-%d");
        warnings
            .extend((!is_offline).then(|| format!("the catalogue was not fetched ({why}); this is the copy of {day}")));
        Ok(saved)
    }

    pub async fn add_model(&self, addition: Addition) -> Result<Added, Error> {
        let Addition { model, provider, id, consensus, is_offline } = addition;
        let (model, mut warnings) = (model.trim().to_owned(), Vec::new());
        if provider == Vendor::OpenRouter {
            self.look_up(&model, is_offline, &mut warnings).await?;
        }
        let path = &self.environment.config_file;
        let broken = |why: String| Error::Config { path: path.clone(), why };
        let before = self.config().await?;
        let saved = disk::read(path).map_err(|error| broken(error.to_string()))?;
        let starter = || starter_config(&before.roster, true, |seat| self.is_usable(seat));
        let text = saved.as_ref().map_or_else(starter, |saved| saved.text.clone());
        let id = id.unwrap_or_else(|| edit::id_for(&model));
        let refused = |why: String| Error::Argument(format!("Cannot add `{id}`: {why}."));
        let text = edit::add_model(&text, &id, provider, &model, consensus).map_err(refused)?;
        let after = Config::parse(&text, &self.environment).map_err(|mistake| refused(mistake.to_string()))?;
        let name = format!("{provider}:{id}");
        let seat = after.roster.find(&name).map_err(|why| refused(why.to_string().trim_end_matches('.').into()))?;
        disk::replace(path, saved.as_ref(), Some(&text))
            .map_err(|error| refused(format!("{}: {error}", path.display())))?;

        if !before.from_file {
            warnings
                .push("the config is new, and from now on it decides the panel; `deliberation panel` shows it".into());
        }
        if after.roster.ask_panel(None).1.iter().any(|member| member.seat.name == name) {
            warnings.push(format!("`routing.maxFanout` keeps it off the panel; ask it with `-m {name}`"));
        }
        warnings.extend(self.providers.setup(&seat).err().map(|why| format!("{}. {}", why.message, why.fix)));
        Ok(Added { seat: name, model, config: path.clone(), warnings })
    }

    async fn look_up(&self, model: &str, is_offline: bool, warnings: &mut Vec<String>) -> Result<(), Error> {
        let models = self.catalogue(is_offline, warnings).await?.models;
        // A suffix such as `:nitro` chooses the route, and is not listed.
        let names = [model, model.split(':').next().unwrap_or(model)];
        let Some(listing) = names.iter().find_map(|name| models.iter().find(|listing| listing.id == *name)) else {
            let ids: Vec<String> = models.into_iter().map(|listing| listing.id).collect();
            let nearest = spelling::suggestion(model, &ids);
            return Err(Error::Argument(format!(
                "The catalogue has no `{model}`.{nearest} Search it with `deliberation models WORD`."
            )));
        };
        warnings.extend(listing.retires.as_ref().map(|day| format!("{model} retires on {day}")));
        Ok(())
    }
}
