//! Every way of reaching a model, behind one trait: a request goes in, phases and one outcome come out.

mod cli;
mod delay;
pub mod disk;
mod dispatch;
mod http;
mod keys;
mod local;
pub mod process;
mod provider;

use std::sync::Arc;

use deliberation_core::check::Check;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, Outcome};
use deliberation_core::seat::{KeySource, Route, Seat, Setup};
use futures_util::future::join_all;

pub use self::cli::confinement::known_secrets;
pub use self::cli::variables::variables_in_use;
use self::dispatch::Dispatcher;
pub use self::http::catalogue::Catalogue;
pub use self::http::files::{Files, OWN_PREFIX, RemoteFile};
pub use self::provider::Call;
use self::provider::Provider;

pub struct Providers {
    keys: Arc<keys::Keys>,
    /// Also has the catalogue of models, the search for local servers, and xAI's files.
    pub http: http::Http,
    agents: cli::Agents,
    dispatcher: Dispatcher,
}

impl Providers {
    pub fn new(environment: &Arc<Environment>) -> Self {
        let keys = Arc::new(keys::Keys::new(Arc::clone(environment)));
        Self {
            http: http::Http::new(Arc::clone(environment), Arc::clone(&keys)),
            agents: cli::Agents::new(Arc::clone(environment), Arc::clone(&keys)),
            keys,
            dispatcher: Dispatcher::default(),
        }
    }

    /// How the seat would run, or why it cannot. Starts no process and opens no connection.
    pub fn setup(&self, seat: &Seat) -> Result<Setup, Failure> {
        self.provider(seat).setup(seat)
    }

    /// Queues the call behind others to the same endpoint, and retries transient faults inside its deadline.
    pub async fn call(&self, call: Call<'_>) -> Outcome {
        self.dispatcher.run(self.provider(call.seat), call).await
    }

    pub async fn diagnose(&self, seat: &Seat) -> Vec<Check> {
        self.provider(seat).diagnose(seat).await
    }

    /// The keys that commands have printed, these seats' among them, so that they can be masked.
    pub async fn keys_from_commands(&self, seats: &[Seat]) -> Vec<String> {
        let commands = seats.iter().filter(|seat| matches!(seat.key, KeySource::Command(_)));
        // A command that fails is reported by its seat's call.
        join_all(commands.map(|seat| self.keys.get(&seat.key))).await;
        self.keys.resolved()
    }

    /// The outcome of a call that gets these bytes. Starts no process and opens no connection.
    #[cfg(feature = "replay")]
    pub async fn replay(&self, seat: &Seat, chunks: Vec<Vec<u8>>) -> Result<Outcome, Failure> {
        match seat.route {
            Route::Http { .. } => self.http.replay(seat, chunks).await,
            Route::Agent { .. } | Route::Command(_) => self.agents.replay(seat, &chunks.concat()),
        }
    }

    fn provider(&self, seat: &Seat) -> &dyn Provider {
        match seat.route {
            Route::Http { .. } => &self.http,
            Route::Agent { .. } | Route::Command(_) => &self.agents,
        }
    }
}
