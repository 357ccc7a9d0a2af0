//! The only place that reads the process's environment.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use deliberation_core::environment::Environment;
use deliberation_core::install::RELAY_PREFIX;
use etcetera::BaseStrategy;

pub fn capture() -> io::Result<Environment> {
    let folders = etcetera::choose_base_strategy().map_err(io::Error::other)?;
    let variables =
        env::vars_os().map(|(name, value)| (if cfg!(windows) { name.to_ascii_uppercase() } else { name }, value));
    let variables = variables.map(|(name, value)| {
        let own_name = name.to_str().and_then(|name| name.strip_prefix(RELAY_PREFIX)).map(OsString::from);
        (own_name.unwrap_or(name), value)
    });
    // Some hosts hand over the reference itself when the variable that it names is not set.
    let variables = variables.filter(|(name, value)| {
        let name = name.display();
        !value.as_encoded_bytes().starts_with(b"${")
            || *value != *format!("${{{name}}}") && *value != *format!("${{env:{name}}}")
    });
    let mut environment = Environment {
        variables: variables.collect(),
        home: folders.home_dir().to_owned(),
        working_dir: env::current_dir()?,
        executable: env::current_exe()?,
        config_file: folders.config_dir().join("deliberation").join("config.json"),
        // Windows has no state folder; there the cache folder is the local, non-roaming one.
        state_dir: folders.state_dir().unwrap_or_else(|| folders.cache_dir()).join("deliberation"),
        cache_dir: folders.cache_dir().join("deliberation"),
        data_dir: folders.data_dir().join("deliberation"),
    };
    if let Some(path) = environment.get_os("DELIBERATION_CONFIG").map(PathBuf::from) {
        environment.config_file = environment.absolute(&path);
    }
    Ok(environment)
}
