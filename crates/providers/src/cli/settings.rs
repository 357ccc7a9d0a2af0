//! Reading a CLI's own settings, which are the user's and never the repository's.

use std::path::{Path, PathBuf};
use std::{fs, io};

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind};
use jsonc_parser::ParseOptions;
use serde_json::Value;

/// JSON with comments, or TOML if the name says so. A missing file is `Null`. A broken one is a failure, because it may
/// be what points the CLI at a private server.
pub fn read(path: &Path) -> Result<Value, Failure> {
    let broken = |problem: String| {
        Failure::new(FailureKind::Config, format!("{} cannot be read: {problem}", path.display()), "Repair that file.")
    };
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Value::Null);
        }
        Err(error) => return Err(broken(error.to_string())),
    };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if path.extension().is_some_and(|extension| extension == "toml") {
        // The error's full text would quote the line, which may hold a key.
        toml_edit::de::from_str(&text).map_err(|error| {
            let line =
                text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
            broken(format!("{} on line {}", error.message().trim(), line + 1))
        })
    } else {
        jsonc_parser::parse_to_serde_value(&text, &ParseOptions::default()).map_err(|error| broken(error.to_string()))
    }
}

/// A string that is not blank.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The folder that `variable` names, else `default` under the home folder.
pub fn folder(environment: &Environment, variable: &str, default: &str) -> PathBuf {
    let named = environment.get_os(variable).map(|path| environment.working_dir.join(path));
    named.unwrap_or_else(|| environment.home.join(default))
}

pub fn expand_home(environment: &Environment, path: &str) -> PathBuf {
    path.strip_prefix("~/").map_or_else(|| path.into(), |rest| environment.home.join(rest))
}

/// Where Amazon's libraries look for credentials.
pub fn aws_files(environment: &Environment) -> Vec<PathBuf> {
    let named = ["AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"];
    let named = named.into_iter().filter_map(|name| environment.get_os(name)).map(PathBuf::from);
    named.chain([environment.home.join(".aws")]).collect()
}

/// Where Google's libraries look for credentials.
pub fn google_cloud_files(environment: &Environment) -> Vec<PathBuf> {
    let named = environment.get_os("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from);
    named.into_iter().chain([folder(environment, "CLOUDSDK_CONFIG", ".config/gcloud")]).collect()
}

/// A refreshed login is saved there on macOS.
pub fn keychains(environment: &Environment) -> Option<PathBuf> {
    cfg!(target_os = "macos").then(|| environment.home.join("Library/Keychains"))
}
