//! A copy of a repository's objects in which the secret files are empty, so that the real ones can be hidden.

use std::fs;
use std::path::{Path, PathBuf};

use deliberation_core::secrets::files::is_secret;

use super::Git;
use crate::process::Job;

/// The copy is made for each call.
const MOST_KIBIBYTES: u64 = 100 << 10;
const MOST_INNER_REPOSITORIES: usize = 50;
/// `blob 0` and a NUL, compressed. Git stops a whole log at a missing object, but takes this under any id.
const EMPTY_BLOB: &[u8] = b"\x78\x01\x4b\xca\xc9\x4f\x52\x30\x60\x00\x00\x09\xb0\x01\xf0";

/// Each of `names` ends with a NUL.
pub(super) fn has_secrets(names: &[u8]) -> bool {
    String::from_utf8_lossy(names).split('\0').any(|name| is_secret(Path::new(name)))
}

pub(super) struct History {
    /// The folder that the copy stands in for.
    pub store: PathBuf,
    /// The ids that may be read, one to a line.
    open: String,
    secret: Vec<String>,
    /// The object folders of other repositories, in which the variable that names the copy holds too.
    others: Vec<PathBuf>,
}

impl Git<'_> {
    /// As when a `.env` was committed by mistake and is ignored now, with its values still in use.
    pub(super) async fn once_tracked_a_secret(&self, hidden: &[PathBuf]) -> bool {
        let mut secrets = self.inside(hidden);
        secrets.retain(|path| is_secret(Path::new(path)));
        let search = self.job("--literal-pathspecs rev-list --max-count=1 --all --reflog --full-history --", &secrets);
        !secrets.is_empty() && self.is_small().await && self.run(search).await.is_some_and(|commit| !commit.is_empty())
    }

    async fn is_small(&self) -> bool {
        let counts = self.text(self.job("count-objects -v", &[])).await.unwrap_or_default();
        let sizes = counts.lines().filter_map(|line| line.strip_prefix("size: ").or(line.strip_prefix("size-pack: ")));
        sizes.flat_map(str::parse::<u64>).sum::<u64>() <= MOST_KIBIBYTES
    }

    /// `repositories` are the `.git` of all that the adviser may enter.
    pub(super) async fn history(&self, repositories: &[PathBuf]) -> Option<History> {
        if !self.is_small().await {
            return None;
        }
        let store = self.place("--git-path objects").await?;
        let mut others = Vec::new();
        for folder in repositories.iter().filter_map(|own| own.parent()).take(MOST_INNER_REPOSITORIES) {
            let inner = Git { folder: folder.to_owned(), ..*self };
            others.extend(inner.place("--git-path objects").await.filter(|other| *other != store));
        }
        let (open, secret) = self.objects().await?;
        Some(History { store, open, secret, others })
    }

    pub(super) async fn copy_history(
        &self,
        History { store, open, secret, others }: &History,
        copy: &Path,
    ) -> Option<()> {
        ["info", "pack"].iter().try_for_each(|name| fs::create_dir_all(copy.join(name))).ok()?;
        // Git packs inside its object folder, and nothing may be written to the user's.
        borrow(copy, std::slice::from_ref(store))?;
        let base = copy.join("pack/pack");
        let pack = self.job("pack-objects --quiet --window=0 --compression=1 --delta-base-offset", &[base.as_ref()]);
        let mut pack = Job { input: open.as_str().into(), ..pack };
        pack.variables.insert("GIT_OBJECT_DIRECTORY".into(), copy.into());
        self.run(pack).await?;
        for (folder, name) in secret.iter().filter_map(|id| id.split_at_checked(2)) {
            fs::create_dir_all(copy.join(folder))
                .and_then(|()| fs::write(copy.join(folder).join(name), EMPTY_BLOB))
                .ok()?;
        }
        borrow(copy, others)
    }

    /// The ids that may be read, one to a line, and those of the files that are secret by name in any commit.
    async fn objects(&self) -> Option<(String, Vec<String>)> {
        let listing = self.job("rev-list --objects --all --reflog --indexed-objects --missing=allow-any", &[]);
        let (mut open, mut named) = (String::new(), String::new());
        for line in self.text(listing).await?.lines() {
            let (id, name) = line.split_once(' ').unwrap_or((line, ""));
            if is_secret(Path::new(name)) { &mut named } else { &mut open }.extend([id, "\n"]);
        }
        let kinds = Job { input: named.into(), ..self.job("cat-file --batch-check", &[]) };
        let mut secret = Vec::new();
        for line in self.text(kinds).await?.lines() {
            match line.split_once(' ')? {
                (id, kind) if kind.starts_with("blob") => secret.push(id.to_owned()),
                (id, _) => open.extend([id, "\n"]),
            }
        }
        Some((open, secret))
    }
}

fn borrow(objects: &Path, lenders: &[PathBuf]) -> Option<()> {
    let lines: Vec<_> = lenders.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
    fs::write(objects.join("info/alternates"), lines.join(&b'\n')).ok()
}
