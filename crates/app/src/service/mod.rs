//! Every feature, once. The command line and MCP only translate to and from this.

pub mod ask;
pub mod brief;
pub mod consensus;
pub mod council;
mod debug_log;
mod doctor;
pub mod dry_run;
mod error;
pub mod grok_files;
pub mod history;
pub mod implement;
pub mod models;
pub mod panel;
mod purse;
mod recorder;
pub mod review;
pub mod run;
mod settings;
pub mod setup;
pub mod show;
pub mod threads;

use std::path::Path;
use std::sync::Arc;

use deliberation_core::environment::Environment;
use deliberation_providers::Providers;
use serde_json::Value;

pub use self::error::Error;
use self::recorder::Recorder;
use self::settings::Settings;
use crate::workspace::Workspace;

/// Cheap to make: the config, the store and the network are each touched on first use.
pub struct Service {
    pub environment: Arc<Environment>,
    providers: Providers,
    recorder: Recorder,
    settings: Settings,
    loops: consensus::Loops,
    threads: threads::InMemory,
}

impl Service {
    pub fn new(environment: Environment) -> Self {
        let environment = Arc::new(environment);
        Self {
            providers: Providers::new(&environment),
            recorder: Recorder::new(environment.state_dir.clone()),
            settings: Settings::default(),
            loops: consensus::Loops::default(),
            threads: threads::InMemory::default(),
            environment,
        }
    }

    /// Waits for what is still being written to the store.
    pub fn close(&self) {
        self.recorder.close();
    }

    fn workspace(&self, cwd: Option<&Path>) -> Result<Workspace, Error> {
        let folder = self.environment.absolute(cwd.unwrap_or(Path::new("")));
        Workspace::open(&folder, &self.environment.home).map_err(|cause| Error::Workspace { folder, cause })
    }
}

/// The members of both objects; those of `over` win.
fn merged(mut base: Value, over: Value) -> Value {
    if let (Some(base), Value::Object(over)) = (base.as_object_mut(), over) {
        base.extend(over);
    }
    base
}
