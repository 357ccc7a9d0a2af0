//! `analyze`: the store's figures, put through the statistics of `core`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use deliberation_core::analysis::{self, Analysis, Basis, Options, scope};
use deliberation_core::config::Retention;
use deliberation_providers::disk::off_thread;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::upkeep::sessions_folder;
use crate::service::{Error, Service, debug_log};

const MOST_SESSIONS: usize = 500;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inquiry {
    pub sessions: Option<NonZeroUsize>,
    pub since: Option<String>,
    pub configured_only: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct Analyzed {
    #[serde(flatten)]
    pub analysis: Analysis,
    pub meta: Meta,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    log_path: PathBuf,
    debug_enabled: bool,
    sessions_persist: bool,
    sessions_dir: PathBuf,
    pub config_path: PathBuf,
    pub window: Option<Window>,
    truncated: Truncated,
    pub config_error: Option<String>,
    #[serde(flatten)]
    pub basis: Basis,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    pub since: String,
    from_ms: i64,
    to_ms: i64,
    /// When the first call in the window started.
    coverage_from_ms: Option<i64>,
}

#[derive(Debug, Serialize)]
struct Truncated {
    log: bool,
    sessions: bool,
}

impl Service {
    pub async fn analyze(&self, Inquiry { sessions, since, configured_only }: Inquiry) -> Result<Analyzed, Error> {
        let to_ms = Timestamp::now().as_millisecond();
        let length = since.as_deref().map(|since| scope::window(since).ok_or(Error::Since)).transpose()?;
        let from_ms = length.map_or(i64::MIN, |length| to_ms - length.as_millis() as i64);
        self.tidy();
        let history = self.recorder.submit(move |store| store.figures(from_ms));
        let config = self.config().await;
        let (config_error, config) = (config.as_ref().err().map(Error::to_string), config.ok());
        let history = history.done().await?;

        let coverage_from_ms = history.calls().map(|(_, call)| call.started_at).min();
        let (runs, most_runs) = (history.runs.len(), sessions.map(|count| count.get().min(MOST_SESSIONS)));
        let (in_force, configured_only) = (config.clone(), configured_only != Some(false));
        let work =
            move || analysis::analyze(history, Options { config: in_force.as_deref(), configured_only, most_runs });
        let (analysis, mut basis) = off_thread(work).await;
        basis.warnings.extend(config.iter().flat_map(|config| config.warnings.clone()).chain(self.recorder.notices()));
        let meta = Meta {
            log_path: debug_log::path(config.as_deref(), &self.environment),
            debug_enabled: config.as_ref().is_some_and(|config| config.debug.enabled == Some(true)),
            sessions_persist: config.is_some_and(|config| matches!(config.retention, Retention::Kept { .. })),
            sessions_dir: sessions_folder(&self.environment),
            config_path: self.environment.config_file.clone(),
            window: since.map(|since| Window { since, from_ms, to_ms, coverage_from_ms }),
            truncated: Truncated { log: false, sessions: basis.sessions_read < runs },
            config_error,
            basis,
        };
        Ok(Analyzed { analysis, meta })
    }
}
