//! How long a host lets our hook run, which only its own settings tell.

use std::path::{Path, PathBuf};
use std::time::Duration;

use deliberation_core::environment::Environment;
use deliberation_core::limits;
use serde_json::Value;

use super::HostRow;
use crate::workspace::text;

impl HostRow {
    /// The shortest `timeout` that the user's or the project's settings give our hook, else the host's default.
    pub fn time_limit(&self, environment: &Environment, project: &Path) -> Duration {
        let (name, variable) = self.folder;
        let moved = variable.and_then(|variable| environment.get_os(variable)).map(PathBuf::from);
        let folders = [moved.unwrap_or_else(|| environment.home.join(name)), project.join(name)];
        let files = folders.iter().flat_map(|folder| self.hook_files.iter().map(|file| folder.join(file)));
        let settings = files.filter(|file| file.is_file()).filter_map(|file| {
            let text = text::read_file(&file, limits::CONFIG_BYTES).ok()?.text;
            jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default()).ok()
        });
        let limits = settings.filter_map(|settings| self.limit_in(&settings["hooks"][self.stop_event]));
        limits.min().unwrap_or(self.default_timeout)
    }

    fn limit_in(&self, entries: &Value) -> Option<Duration> {
        let limit = |entry: &Value| {
            let command = format!("{} {}", entry["command"], entry["args"]);
            let words: Vec<&str> = command.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
            let units = entry["timeout"].as_f64().filter(|units| (1.0..1e9).contains(units));
            let own = units.map_or(self.default_timeout, |units| self.timeout_unit.mul_f64(units));
            words.windows(2).any(|pair| pair == ["hook", self.name]).then_some(own).or(self.limit_in(&entry["hooks"]))
        };
        entries.as_array()?.iter().filter_map(limit).min()
    }
}
