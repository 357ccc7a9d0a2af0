//! The one list of secret files, shared by attachments and by the sandboxes around agent CLIs.

use std::path::Path;

/// Lower-case file names, with at most one `*`.
pub const SECRET_NAMES: &[&str] = &[
    ".env",
    ".env.*",
    ".env-*",
    ".env_*",
    "*.env",
    ".envrc",
    ".dev.vars",
    "*.pem",
    "*.key",
    "*.p8",
    "*.p12",
    "*.pfx",
    "*.ppk",
    "*.jks",
    "*.keystore",
    "*.kdbx",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    ".npmrc",
    ".pypirc",
    ".netrc",
    "_netrc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".s3cfg",
    ".dockercfg",
    ".git-credentials",
    ".vault-token",
    "kubeconfig",
    "*.kubeconfig",
    "*.tfstate",
    "*.tfstate.backup",
    "*.tfvars",
    "*.tfvars.json",
    "credentials.json",
    "credentials.toml",
    ".credentials.json",
    "oauth_creds.json",
    "client_secret*.json",
    "service-account*.json",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
];

/// Folders in which everything is secret.
pub const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store"];

/// Endings of templates and public halves, such as `.env.example`, which exist to be shared.
pub const SHAREABLE_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".dist", ".pub"];

/// Judges by name alone, so pass both the path as given and the path with symlinks resolved.
pub fn is_secret(path: &Path) -> bool {
    let mut names = path.iter().map(|name| name.to_string_lossy().to_ascii_lowercase());
    let is_secret_file = names.next_back().is_some_and(|name| is_secret_name(&name));
    is_secret_file || names.any(|folder| SECRET_FOLDERS.contains(&folder.as_str()))
}

fn is_secret_name(name: &str) -> bool {
    let matches = |pattern: &&str| match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == *pattern,
    };
    SECRET_FOLDERS.contains(&name)
        || SECRET_NAMES.iter().any(matches) && !SHAREABLE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_secret_files_from_their_lookalikes() {
        for path in [".env", "app/.ENV.production", "id_rsa", ".aws/credentials", ".ssh", "x/prod.tfvars", ".npmrc"] {
            assert!(is_secret(Path::new(path)), "{path}");
        }
        for path in [".env.example", "id_rsa.pub", "src/env.rs", "src/secrets/mod.rs", "key.rs", "environment"] {
            assert!(!is_secret(Path::new(path)), "{path}");
        }
    }
}
