//! The one list of secret files, shared by attachments and by the sandboxes around agent CLIs.

use std::path::Path;
use std::sync::LazyLock;

/// Lower-case file names, with at most one `*`.
pub const SECRET_NAMES: &[&str] = &[
    ".env",
    ".env.*",
    ".env-*",
    ".env_*",
    "*.env",
    ".envrc",
    ".envrc.*",
    ".env *",
    ".secrets",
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
    "*.tfvars",
    "*.tfvars.json",
    "credentials.json",
    "credentials.toml",
    "credentials.yaml",
    "credentials.yml",
    ".credentials.json",
    "oauth_creds.json",
    "client_secret*.json",
    "service-account*.json",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "secrets.*.json",
    "secrets.*.yaml",
    "secrets.*.yml",
];

/// Folders in which everything is secret.
pub const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store"];

/// Endings of templates and public halves, such as `.env.example`, which exist to be shared.
pub const SHAREABLE_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".dist", ".pub"];

/// Logins, keys and histories under the home folder that no name above gives away. Shell start-up files are here
/// because they export API keys.
pub const HOME_SECRETS: &[&str] = &[
    ".bash_history",
    ".bash_profile",
    ".bashrc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".claude",
    ".claude.json",
    ".claude.json.backup",
    ".codex",
    ".config/chromium",
    ".config/fish",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/op",
    ".config/opencode",
    ".config/rclone",
    ".config/sops",
    ".cursor/mcp.json",
    ".docker/config.json",
    ".gem/credentials",
    ".gemini",
    ".gradle/gradle.properties",
    ".local/share/fish/fish_history",
    ".local/share/keyrings",
    ".local/share/opencode",
    ".m2/settings.xml",
    ".mozilla",
    ".profile",
    ".terraform.d/credentials.tfrc.json",
    ".zprofile",
    ".zsh_history",
    ".zshenv",
    ".zshrc",
];

/// In bytes: 255 characters of up to four.
const LONGEST_NAME: usize = 1020;
const BACKUP_ENDINGS: &[&str] = &["bak", "backup", "old", "orig", "save", "swp", "tmp"];

/// Judges by name alone, so pass both the path as given and the path with symlinks resolved.
pub fn is_secret(path: &Path) -> bool {
    let mut names = path.iter().map(|name| name.to_string_lossy());
    names.next_back().is_some_and(|name| is_secret_name(&name)) || names.any(|folder| is_secret_folder(&folder))
}

/// Whether git's filter or diff driver of this name is one that encrypts, as those of git-crypt and transcrypt do.
pub fn is_encrypting_driver(name: &str) -> bool {
    ["crypt", "sops", "agenix", "gpg", "secret", "vault", "strongbox", "openssl"].iter().any(|word| name.contains(word))
}

pub fn is_secret_folder(name: &str) -> bool {
    SECRET_FOLDERS.iter().any(|folder| folder.eq_ignore_ascii_case(name))
}

pub fn is_secret_name(name: &str) -> bool {
    // A copy is as secret as its original.
    let is_backup =
        |end: &str| BACKUP_ENDINGS.contains(&end) || (!end.is_empty() && end.bytes().all(|b| b.is_ascii_digit()));
    let originals = std::iter::successors(Some(name), |name| {
        name.strip_suffix('~').or_else(|| Some(name.rsplit_once('.').filter(|(_, end)| is_backup(end))?.0))
    });
    // A "name" may be any word of a diff's header, so only endings that a file system could hold are taken off.
    originals.take(if name.len() > LONGEST_NAME { 1 } else { LONGEST_NAME }).any(is_listed)
}

fn is_listed(name: &str) -> bool {
    // Split once: a sandbox asks this of every file in a repository.
    static PATTERNS: LazyLock<Vec<(&str, Option<&str>)>> = LazyLock::new(|| {
        let split = |pattern: &'static str| pattern.split_once('*').map_or((pattern, None), |(a, b)| (a, Some(b)));
        SECRET_NAMES.iter().copied().map(split).collect()
    });
    let name = name.to_ascii_lowercase();
    let matches = |(start, end): &(&str, Option<&str>)| match end {
        Some(end) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == *start,
    };
    is_secret_folder(&name)
        || PATTERNS.iter().any(matches) && !SHAREABLE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_secret_files_from_their_lookalikes() {
        for path in [
            ".env",
            "app/.ENV.production",
            "id_rsa",
            ".aws/credentials",
            ".ssh",
            "x/prod.tfvars",
            ".env~",
            "server.key.bak",
            "a.tfstate.17.backup",
            "secrets.prod.yaml",
            ".npmrc",
        ] {
            assert!(is_secret(Path::new(path)), "{path}");
        }
        for path in [".env.example", "id_rsa.pub", "src/env.rs", "src/secrets/mod.rs", "key.rs", "environment"] {
            assert!(!is_secret(Path::new(path)), "{path}");
        }
    }
}
