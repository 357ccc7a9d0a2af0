//! The environment that every adviser gets. Keys are not in it: each adapter adds its own vendor's.

use std::ffi::OsString;
use std::path::Path;

use deliberation_core::environment::Environment;

use crate::process::Variables;

const BASIC: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
];
const PROXIES: &[&str] =
    &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"];
/// Version managers' shims find the real program through these.
const SHIMS: &[&str] = &["ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "NVM_DIR", "VOLTA_HOME", "BUN_INSTALL"];
const WINDOWS: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMDATA",
    "PROGRAMFILES*",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

/// They name files that end in `.pem` and yet must stay readable.
pub const CERTIFICATES: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
];
/// For a CLI that may keep its login in the desktop's keyring.
pub const KEYRING: &[&str] = &["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];
pub const AWS: &[&str] = &["AWS_*"];
pub const GOOGLE_CLOUD: &[&str] = &[
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_*",
    "GCLOUD_PROJECT",
    "CLOUDSDK_CONFIG",
    "CLOUD_ML_REGION",
    "VERTEX_*",
];

pub fn basic(environment: &Environment, scratch: &Path) -> Variables {
    let mut variables: Variables =
        matching(environment, &[BASIC, PROXIES, SHIMS, WINDOWS, CERTIFICATES].concat()).collect();
    variables.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), scratch.into())));
    // Our own hooks and server read COUNCIL_REVIEWER, so that an adviser never starts a council of its own.
    variables.extend(["COUNCIL_REVIEWER", "NO_COLOR"].map(|name| (name.into(), "1".into())));
    if cfg!(windows) {
        // Else cmd, which runs npm's `.cmd` shims, would take their `node` from the repository under review.
        variables.insert("NoDefaultCurrentDirectoryInExePath".into(), "1".into());
    }
    variables
}

/// The user's variables with these names, of which a final `*` stands for any ending.
pub fn matching(environment: &Environment, names: &[&str]) -> impl Iterator<Item = (OsString, OsString)> {
    let variables = environment.variables.iter();
    let chosen =
        variables.filter(|(name, value)| !value.is_empty() && name.to_str().is_some_and(|name| is_among(name, names)));
    chosen.map(|(name, value)| (name.clone(), value.clone()))
}

/// The names of the user's variables that advisers may need and that a host may withhold, and of those among `more`.
pub fn variables_in_use(environment: &Environment, more: &[&str]) -> Vec<String> {
    let folders = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"];
    let names = [more, &folders, PROXIES, SHIMS, CERTIFICATES, KEYRING, AWS, GOOGLE_CLOUD].concat();
    matching(environment, &names).filter_map(|(name, _)| name.into_string().ok()).collect()
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|pattern| pattern.strip_suffix('*').map_or(name == *pattern, |start| name.starts_with(start)))
}
