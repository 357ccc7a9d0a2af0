//! Copies of the files that git could not give back, made before a writer starts.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use deliberation_core::secrets::files::is_secret;
use walkdir::WalkDir;

use super::Workspace;
use super::inventory::copy_file;

const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES: usize = 20_000;

pub struct Backup {
    folder: PathBuf,
    top: PathBuf,
    copies: Vec<PathBuf>,
    /// What could not be copied, and so must not be changed.
    pub left_out: Vec<PathBuf>,
}

/// A file, or a whole folder in which git tracks nothing.
#[derive(Default)]
struct Part {
    files: Vec<PathBuf>,
    bytes: u64,
}

impl Backup {
    /// Paths are from the top of the project. `tracked` says of each file whether git holds its present content.
    /// Secret files are never copied: a writer cannot change them.
    pub fn make(
        workspace: &Workspace,
        files: BTreeSet<PathBuf>,
        tracked: &HashMap<PathBuf, bool>,
        folder: PathBuf,
    ) -> Self {
        let Workspace { root, top } = workspace;
        let with_tracked: HashSet<&Path> = tracked.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        let mut parts = BTreeMap::<PathBuf, Part>::new();
        for path in files.into_iter().filter(|path| tracked.get(path) != Some(&true)) {
            let Some(file) = top.join(&path).symlink_metadata().ok().filter(|file| !file.is_dir()) else { continue };
            if is_secret(&path) && !file.is_symlink() {
                continue;
            }
            let is_part = |folder: &&Path| {
                !with_tracked.contains(folder) && top.join(folder).parent().is_some_and(|above| above.starts_with(root))
            };
            let Some(name) =
                path.ancestors().take_while(is_part).last().or(top.join(&path).starts_with(root).then_some(&path))
            else {
                continue;
            };
            let part = parts.entry(top.join(name)).or_default();
            part.bytes += file.len();
            part.files.push(path);
        }
        let mut parts: Vec<_> = parts.into_iter().collect();
        parts.sort_by_key(|(_, part)| part.bytes);

        let mut backup = Self { folder, top: top.clone(), copies: Vec::new(), left_out: Vec::new() };
        let mut spent = 0;
        for (name, Part { files, bytes }) in parts {
            if spent + bytes > MOST_BYTES || backup.copies.len() + files.len() > MOST_FILES {
                backup.left_out.push(name);
                continue;
            }
            spent += bytes;
            for path in files {
                match copy_file(&top.join(&path), &backup.folder.join(&path)) {
                    Ok(()) => backup.copies.push(path),
                    Err(_) => backup.left_out.push(top.join(path)),
                }
            }
        }
        backup
    }

    /// Keeps only the copies of files that have changed, and returns their paths.
    pub fn settle(self) -> BTreeSet<PathBuf> {
        let content = |path: &Path| match fs::read_link(path) {
            Ok(target) => Some((true, target.into_os_string().into_encoded_bytes())),
            Err(_) => path.is_file().then(|| Some((false, fs::read(path).ok()?))).flatten(),
        };
        let size = |path: &Path| path.symlink_metadata().ok().map(|file| file.len());
        let (same, changed): (BTreeSet<_>, _) = self.copies.into_iter().partition(|path| {
            let (copy, file) = (self.folder.join(path), self.top.join(path));
            size(&copy) == size(&file) && content(&copy) == content(&file)
        });
        // What cannot be removed now goes with the whole folder, in time.
        for path in same {
            let _ = fs::remove_file(self.folder.join(path));
        }
        for entry in WalkDir::new(&self.folder).contents_first(true).into_iter().flatten() {
            let _ = fs::remove_dir(entry.path());
        }
        changed
    }
}
