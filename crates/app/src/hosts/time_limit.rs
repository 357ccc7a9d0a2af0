//! How long a host lets our hook run, which only its own settings tell.

use std::path::Path;
use std::time::Duration;

use deliberation_core::environment::Environment;
use deliberation_core::install::Target;
use deliberation_core::limits;
use serde_json::Value;

use super::HostRow;
use super::places::locate;
use crate::workspace::text;

impl HostRow {
    /// The shortest `timeout` that the user's or the project's settings give our hook, else the host's default.
    pub fn time_limit(&self, environment: &Environment, project: &Path) -> Duration {
        let Some(Target { folder, hooks: Some(hooks), .. }) = Target::named(self.name) else {
            return self.default_timeout;
        };
        let folders = [locate(folder, Path::new(""), environment), project.join(format!(".{}", self.name))];
        let unit = Duration::from_secs(1) / hooks.units_per_second;
        let files = folders.iter().flat_map(|folder| self.hook_files.iter().map(|file| folder.join(file)));
        let settings = files.filter(|file| file.is_file()).filter_map(|file| {
            let text = text::read_file(&file, limits::CONFIG_BYTES).ok()?.text;
            jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default()).ok()
        });
        let limits = settings.filter_map(|settings| self.limit_in(&settings["hooks"][self.stop_event], unit));
        limits.min().unwrap_or(self.default_timeout)
    }

    fn limit_in(&self, entries: &Value, unit: Duration) -> Option<Duration> {
        let limit = |entry: &Value| {
            let command = format!("{} {}", entry["command"], entry["args"]);
            let words: Vec<&str> = command.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
            let units = entry["timeout"].as_f64().filter(|units| (1.0..1e9).contains(units));
            let own = units.map_or(self.default_timeout, |units| unit.mul_f64(units));
            words
                .windows(2)
                .any(|pair| pair == ["hook", self.name])
                .then_some(own)
                .or(self.limit_in(&entry["hooks"], unit))
        };
        entries.as_array()?.iter().filter_map(limit).min()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::super::HOSTS;
    use super::*;

    #[test]
    fn the_limit_is_read_where_a_variable_has_moved_the_settings() {
        for (name, variable, file, timeout) in [
            ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json", 330_000),
            ("codex", "CODEX_HOME", "hooks.json", 330),
        ] {
            let (home, host) = (tempfile::tempdir().unwrap(), HOSTS.iter().find(|host| host.name == name).unwrap());
            let hook = json!({ "command": format!("deliberation hook {name}"), "timeout": timeout });
            let settings = json!({ "hooks": { host.stop_event: [{ "hooks": [hook] }] } });
            fs::create_dir_all(home.path().join("moved/.gemini")).unwrap();
            fs::write(home.path().join("moved").join(file), settings.to_string()).unwrap();
            let variables = [(variable.into(), "~/moved".into())].into();
            let environment = Environment { variables, home: home.path().into(), ..Environment::default() };
            assert_eq!(host.time_limit(&environment, home.path()), Duration::from_secs(330), "{name}");
        }
    }
}
