//! Files that git stores encrypted, as with git-crypt, and that lie on disk in clear.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::secrets::files::is_encrypting_driver;

use super::Git;
use crate::cli::confinement::Hidden;

const ATTRIBUTES_BYTES: u64 = 1 << 20;

/// With git-crypt's keys. Git is asked only where some file of attributes names such a filter.
pub async fn encrypted_files(environment: &Environment, hidden: &Hidden) -> Vec<PathBuf> {
    let patterns: Vec<_> = hidden.ciphers.iter().map(|name| format!(":(attr:filter={name})")).collect();
    let patterns: Vec<&OsStr> = patterns.iter().map(OsStr::new).collect();
    let mut found = Vec::new();
    for folder in hidden.repositories.iter().filter(|_| !patterns.is_empty()).filter_map(|own| own.parent()) {
        let git = Git { environment, folder: folder.to_owned() };
        for pattern in &patterns {
            let names = git.text(git.job("ls-files -z --cached --others --exclude-standard --", &[pattern])).await;
            found.extend(names.iter().flat_map(|names| names.split_terminator('\0')).map(|name| folder.join(name)));
        }
        for own in ["--git-dir", "--git-common-dir"] {
            found.extend(git.place(own).await.map(|own| own.join("git-crypt")));
        }
    }
    found
}

/// The encrypting filters and diff drivers that these files of attributes name.
pub fn ciphers_in(files: impl Iterator<Item = PathBuf>) -> BTreeSet<String> {
    let mut bytes = Vec::new();
    for file in files.filter(|file| Path::is_file(file)).flat_map(File::open) {
        let _ = file.take(ATTRIBUTES_BYTES).read_to_end(&mut bytes);
        bytes.push(b'\n');
    }
    let text = String::from_utf8_lossy(&bytes);
    let drivers =
        text.split_whitespace().filter_map(|word| word.strip_prefix("filter=").or(word.strip_prefix("diff=")));
    drivers.filter(|name| is_encrypting_driver(name)).map(str::to_owned).collect()
}

/// Else `git log -p` would decrypt them, or stop for want of the key.
pub(super) fn settings(hidden: &Hidden) -> Vec<String> {
    let off = |name| {
        let filter = ["clean=", "smudge=", "process=", "required=false"].map(|off| format!("filter.{name}.{off}"));
        filter.into_iter().chain(["textconv=true", "cachetextconv=false"].map(|off| format!("diff.{name}.{off}")))
    };
    hidden.ciphers.iter().flat_map(off).collect()
}
