//! The catalogue of models. It is fetched only on request, and calls read the copy on disk.
//!
//! The copy has a line of JSON about itself, then `key<tab>JSON` for each model, so that a call parses only its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use deliberation_core::catalogue::{self, Listing};
use deliberation_core::environment::Environment;
use deliberation_core::outcome::Failure;
use deliberation_core::seat::Seat;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Http;
use super::endpoint::Address;
use super::formats::items;
use crate::disk;

const FETCH_LIMIT: Duration = Duration::from_secs(15);

pub struct Catalogue {
    pub fetched_at: Timestamp,
    pub models: Vec<Listing>,
    origin: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Heading {
    origin: String,
    fetched_at: Timestamp,
}

pub struct Cache {
    path: PathBuf,
    last: Mutex<Option<(SystemTime, Arc<str>)>>,
}

impl Cache {
    pub(super) fn new(environment: &Environment) -> Self {
        Self { path: environment.cache_dir.join("models.tsv"), last: Mutex::default() }
    }

    pub fn save(&self, Catalogue { fetched_at, models, origin }: &Catalogue) -> io::Result<()> {
        let heading = json!(Heading { origin: origin.clone(), fetched_at: *fetched_at });
        let lines = models.iter().map(|listing| format!("{}\t{}\n", catalogue::key(&listing.id), json!(listing)));
        disk::replace(&self.path, format!("{heading}\n{}", lines.collect::<String>()).as_bytes())
    }

    pub fn load(&self) -> Option<Catalogue> {
        let text = self.text()?;
        let Heading { origin, fetched_at } = heading(&text)?;
        let models = text.lines().filter_map(|line| serde_json::from_str(line.split_once('\t')?.1).ok()).collect();
        Some(Catalogue { fetched_at, models, origin })
    }

    /// A model of the same name on some other server has neither this price nor this context.
    pub fn listing(&self, seat: &Seat) -> Option<Listing> {
        let text = self.text()?;
        let base = Address::of(seat).ok()?.base;
        let is_listed_route = Some(base.as_str()) == seat.vendor.api()?.base
            || heading(&text)?.origin == base.origin().ascii_serialization();
        let keys = catalogue::keys(seat.vendor, seat.model.as_deref().filter(|_| is_listed_route)?);
        let entry = |key: &String| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('\t'));
        serde_json::from_str(keys.iter().find_map(entry)?).ok()
    }

    fn text(&self) -> Option<Arc<str>> {
        let modified = self.path.metadata().and_then(|file| file.modified()).ok()?;
        let mut last = self.last.lock();
        if last.as_ref().is_none_or(|(then, _)| *then != modified) {
            *last = Some((modified, fs::read_to_string(&self.path).ok()?.into()));
        }
        last.as_ref().map(|(_, text)| Arc::clone(text))
    }
}

fn heading(text: &str) -> Option<Heading> {
    serde_json::from_str(text.lines().next()?).ok()
}

impl Http {
    pub async fn fetch_catalogue(&self, source: &Seat) -> Result<Catalogue, Failure> {
        let endpoint = self.endpoint(source).await?;
        let list = endpoint.within(FETCH_LIMIT, endpoint.get_json("/models")).await?;
        let models: Vec<Listing> = items(&list["data"]).iter().filter_map(Listing::read).collect();
        if models.is_empty() {
            return Err(endpoint.unreadable("lists no models"));
        }
        Ok(Catalogue {
            fetched_at: Timestamp::now(),
            models,
            origin: endpoint.address.base.origin().ascii_serialization(),
        })
    }
}
