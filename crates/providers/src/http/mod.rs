//! Model APIs over HTTP. `formats/` holds what the three wire formats differ in, and `dialect` what vendors do.

mod allowance;
mod answer;
pub mod catalogue;
mod client;
mod conversation;
mod diagnose;
mod dialect;
mod discover;
mod endpoint;
mod error;
pub mod files;
mod formats;
mod ollama;
mod options;
#[cfg(feature = "replay")]
mod replay;
mod scrub;
mod stream;

use std::sync::Arc;

use async_trait::async_trait;
use deliberation_core::check::Check;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, Outcome};
use deliberation_core::seat::{KeySource, Seat, Setup};
use deliberation_core::vendors::Vendor;

use self::client::Clients;
use self::conversation::Conversation;
use self::dialect::Dialect;
use self::endpoint::{Address, Endpoint};
use self::files::Files;
use crate::keys::Keys;
use crate::{Call, Provider};

pub struct Http {
    environment: Arc<Environment>,
    keys: Arc<Keys>,
    clients: Clients,
    pub catalogue: catalogue::Cache,
    upload_turn: tokio::sync::Mutex<()>,
}

impl Http {
    /// Does no work: clients are built by the first request that needs them.
    pub fn new(environment: Arc<Environment>, keys: Arc<Keys>) -> Self {
        let (clients, catalogue) = (Clients::new(Arc::clone(&environment)), catalogue::Cache::new(&environment));
        Self { clients, catalogue, upload_turn: Default::default(), environment, keys }
    }

    /// One seat for each model server that answers on its usual loopback port.
    pub async fn discover_local(&self) -> Vec<Seat> {
        discover::local_seats(&self.environment, &self.clients).await
    }

    pub async fn files<'a>(&'a self, seat: &'a Seat) -> Result<Files<'a>, Failure> {
        Ok(Files { endpoint: self.endpoint(seat).await?, environment: &self.environment })
    }

    async fn endpoint<'a>(&self, seat: &'a Seat) -> Result<Endpoint<'a>, Failure> {
        Endpoint::new(seat, self.keys.get(&seat.key).await?, &self.clients)
    }
}

#[async_trait]
impl Provider for Http {
    fn setup(&self, seat: &Seat) -> Result<Setup, Failure> {
        let address = Address::of(seat)?;
        self.keys.check(&seat.key)?;
        let key = match &seat.key {
            KeySource::Variable { name, .. } if self.environment.get(name).is_some() => name,
            KeySource::Command(_) => "apiKeyCommand",
            KeySource::Variable { .. } | KeySource::None => "no key",
        };
        Ok(Setup {
            model: seat.model.clone(),
            effort: Dialect::of(seat.vendor, &address.base).effort(seat.effort),
            route: format!("{}, {key}", address.host()),
            signed_in: true,
            is_metered: !matches!((seat.vendor, &seat.key), (Vendor::Ollama | Vendor::Local, KeySource::None)),
        })
    }

    async fn call(&self, call: &Call<'_>) -> Outcome {
        let listing = self.catalogue.listing(call.seat);
        match call.until_stopped(self.files(call.seat)).await {
            Ok(files) => Conversation::new(call, &files, &self.upload_turn, listing.as_ref()).hold().await,
            Err(failure) => failure.into(),
        }
    }

    async fn diagnose(&self, seat: &Seat) -> Vec<Check> {
        let checked = async {
            let route = self.setup(seat)?.route;
            let endpoint = self.endpoint(seat).await?;
            diagnose::check(&endpoint, &route).await
        };
        vec![checked.await.unwrap_or_else(|failure| Check::fail(&seat.name, failure.message, failure.fix))]
    }
}
