//! The files that must not be sent though their names do not show it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use deliberation_providers::known_secrets;

use super::common_folder;
use super::snapshot::{Project, submodules};

/// Only [`Project::withheld`] makes one, so no gate can lack a part of it.
#[derive(Debug)]
pub struct Withheld {
    /// Git has more sources of ignore rules, and more settings for them, than the gate reads by itself.
    pub ignored: HashSet<PathBuf>,
    /// Stored encrypted, and lying on disk in clear.
    pub encrypted: HashSet<PathBuf>,
    /// Logins, keys and our own files, with symlinks resolved.
    private: Vec<PathBuf>,
}

impl Withheld {
    /// Secret by their place. One that holds the workspace is not among them: a project may lie in a CLI's folder.
    pub fn secrets_in(&self, root: &Path) -> HashSet<PathBuf> {
        self.private.iter().filter(|path| path.starts_with(root)).chain(&self.encrypted).cloned().collect()
    }
}

impl Project<'_> {
    /// Absolute paths, in the project and its submodules. Where git does not run, it has decrypted nothing, and the
    /// gate's own reading of the ignore files is all there is.
    pub async fn withheld(self) -> Withheld {
        let private = known_secrets(self.environment).filter_map(|path| dunce::canonicalize(path).ok()).collect();
        let mut withheld = Withheld { ignored: HashSet::new(), encrypted: HashSet::new(), private };
        let mut prefixes = Vec::from_iter(common_folder(self.top).map(|_| String::new()));
        while let Some(prefix) = prefixes.pop() {
            let (git, folder) = (self.git(&prefix), self.top.join(&prefix));
            let ignored = git.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
            let (ignored, encrypted) = tokio::join!(ignored, self.git(&prefix).encrypted_files());
            let absolute = |path: String| self.top.join(path.trim_end_matches('/'));
            withheld.ignored.extend(ignored.into_iter().flatten().map(absolute));
            withheld.encrypted.extend(encrypted.into_iter().flatten().map(absolute));
            let is_inner = |inner: &String| {
                let real = dunce::canonicalize(self.top.join(inner));
                real.is_ok_and(|real| real != folder && real.starts_with(&folder) && common_folder(&real).is_some())
            };
            prefixes.extend(submodules(&folder, &prefix).into_iter().filter(is_inner));
        }
        withheld
    }
}
