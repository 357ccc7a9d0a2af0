//! Model APIs over HTTP. `formats/` holds what the three wire formats differ in, and `dialect` what vendors do.

mod answer;
mod client;
mod diagnose;
mod dialect;
mod discover;
mod endpoint;
mod error;
mod formats;
mod ollama;
mod options;
mod scrub;
mod stream;
mod thinking;

use std::sync::Arc;

use async_trait::async_trait;
use deliberation_core::check::Check;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, Outcome};
use deliberation_core::seat::{KeySource, Seat, Setup};

use self::answer::Answer;
use self::client::Clients;
use self::dialect::Dialect;
use self::endpoint::{Address, Endpoint};
use self::error::ApiError;
use self::options::Options;
use crate::keys::Keys;
use crate::{Call, Provider};

pub struct Http {
    environment: Arc<Environment>,
    keys: Arc<Keys>,
    clients: Clients,
}

impl Http {
    /// Does no work: clients are built by the first request that needs them.
    pub fn new(environment: Arc<Environment>, keys: Arc<Keys>) -> Self {
        Self { clients: Clients::new(Arc::clone(&environment)), environment, keys }
    }

    /// One seat for each model server that answers on its usual loopback port.
    pub async fn discover_local(&self) -> Vec<Seat> {
        discover::local_seats(&self.environment, &self.clients).await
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
        })
    }

    async fn call(&self, call: &Call<'_>) -> Outcome {
        let endpoint = tokio::select! {
            biased;
            failure = call.stopped() => return failure.into(),
            endpoint = self.endpoint(call.seat) => match endpoint {
                Ok(endpoint) => endpoint,
                Err(failure) => return failure.into(),
            },
        };
        let mut answer = Answer::default();
        let exchanged = tokio::select! {
            biased;
            failure = call.stopped() => Err(failure),
            exchanged = exchange(&endpoint, call, &mut answer) => exchanged,
        };
        let mut outcome = answer.into_outcome(exchanged.err(), &endpoint);
        if outcome.failure.is_none() {
            outcome.failure = tokio::select! {
                biased;
                cut = ollama::check_nothing_was_cut(&endpoint, call.request, outcome.usage) => cut.err(),
                failure = call.stopped() => Some(failure),
            };
        }
        outcome.failure = outcome.failure.map(|failure| endpoint.scrub(failure));
        outcome
    }

    async fn diagnose(&self, seat: &Seat) -> Vec<Check> {
        let checked = async {
            let route = self.setup(seat)?.route;
            let endpoint = self.endpoint(seat).await?;
            diagnose::check(&endpoint, &route).await.map_err(|failure| endpoint.scrub(failure))
        };
        vec![checked.await.unwrap_or_else(|failure| Check::fail(&seat.name, failure.message, failure.fix))]
    }
}

/// Sends the request and reads the reply into `answer`, which keeps what has arrived if this is dropped.
async fn exchange(endpoint: &Endpoint<'_>, call: &Call<'_>, answer: &mut Answer) -> Result<(), Failure> {
    ollama::check_prompt_fits(endpoint, call.request).await?;
    let format = formats::of(endpoint.address.format);
    let mut options = Options::new(endpoint, call.request);
    loop {
        answer.effort = options.effort;
        let response = endpoint.post(format.path, (format.body)(call.request, &options)).await?;
        if response.status().is_success() {
            return stream::read(response, format, answer, endpoint, call.on_phase).await;
        }
        let error = ApiError::from_response(response).await;
        if !options.give_way(&error) {
            return Err(error.into_failure(endpoint));
        }
    }
}
