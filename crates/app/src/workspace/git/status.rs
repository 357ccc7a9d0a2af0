//! What differs between a repository's commit and its working files.

use std::collections::BTreeSet;

use deliberation_core::secrets::files::is_encrypting_driver;

use super::working_file::is_executable;
use super::{EXECUTABLE_MODE, Git, GitError};

#[derive(Default)]
pub(super) struct Status {
    pub head: Option<String>,
    /// Each path that differs from the commit, and whether it exists.
    pub entries: Vec<(String, bool)>,
    pub untracked: Vec<String>,
    /// The entries that git would record as executable.
    pub executable: Vec<String>,
    pub ignored: Vec<String>,
    /// Entries that git stores encrypted, and whose working files are in clear.
    pub encrypted: Vec<String>,
}

impl Git<'_> {
    pub(super) async fn status(mut self) -> Result<Status, GitError> {
        let config = self.config().await?;
        let filters = encrypting(self.turn_filters_off(&config));
        let has_modes = config
            .split('\0')
            .rfind(|row| row.starts_with("core.filemode\n"))
            .is_none_or(|row| !row.ends_with("false"));
        // Submodules are looked into by us, since each has filters of its own to turn off.
        let flags = "status --porcelain=v2 -z --branch --no-ahead-behind -uall --ignored=matching --no-renames \
                     --ignore-submodules=dirty";
        let mut status = Status::default();
        for entry in self.text(&flags.split(' ').collect::<Vec<_>>()).await?.split('\0') {
            let (path_column, mode_column) = match entry.split_once(' ') {
                Some(("1", _)) => (8, Some(5)),
                Some(("u", _)) => (10, Some(6)),
                Some(("?", path)) => {
                    status.untracked.push(format!("{}{path}", self.prefix));
                    (1, None)
                }
                Some(("!", path)) => {
                    status.ignored.push(format!("{}{path}", self.prefix));
                    continue;
                }
                _ => {
                    let head = entry.strip_prefix("# branch.oid ").filter(|head| *head != "(initial)");
                    status.head = status.head.or(head.map(str::to_owned));
                    continue;
                }
            };
            let columns: Vec<&str> = entry.splitn(path_column + 1, ' ').collect();
            let Some(name) = columns.get(path_column) else { continue };
            let (path, mode) = (format!("{}{name}", self.prefix), mode_column.and_then(|column| columns.get(column)));
            let on_disk =
                || has_modes && self.folder.join(name).symlink_metadata().is_ok_and(|file| is_executable(&file));
            if mode.map_or_else(on_disk, |mode| *mode == EXECUTABLE_MODE) {
                status.executable.push(path.clone());
            }
            status.entries.push((path, mode != Some(&"000000")));
        }
        if !filters.is_empty() && !status.entries.is_empty() {
            let paths = status.entries.iter().flat_map(|(path, _)| [&path[self.prefix.len()..], "\0"]).collect();
            status.encrypted = self.filtered_by(&filters, paths).await?;
        }
        Ok(status)
    }

    /// Every file that git stores encrypted, changed or not.
    pub async fn encrypted_files(mut self) -> Result<Vec<String>, GitError> {
        // Where git does not run, it has decrypted nothing.
        let config = self.config().await.unwrap_or_default();
        let filters = encrypting(self.turn_filters_off(&config));
        if filters.is_empty() {
            return Ok(Vec::new());
        }
        let paths = self.text(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await?;
        self.filtered_by(&filters, paths).await
    }

    /// Each of `paths` ends with a NUL.
    async fn filtered_by(&self, filters: &BTreeSet<String>, paths: String) -> Result<Vec<String>, GitError> {
        let listing = self.run(&["check-attr", "-z", "--stdin", "filter"], paths).await?;
        let listing = String::from_utf8_lossy(&listing);
        let fields: Vec<&str> = listing.split('\0').collect();
        let filtered = fields.as_chunks().0.iter().filter(|[_, _, driver]| filters.contains(*driver));
        Ok(filtered.map(|[path, ..]| format!("{}{path}", self.prefix)).collect())
    }

    /// Each setting is its key, a line feed, its value and a NUL.
    async fn config(&self) -> Result<String, GitError> {
        self.text(&["config", "-z", "--list"]).await
    }

    /// Git would pass working files through these programs. Returns their names.
    fn turn_filters_off(&mut self, config: &str) -> BTreeSet<String> {
        let keys = config.split('\0').filter_map(|row| row.lines().next());
        let drivers = keys.filter_map(|key| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned()));
        let drivers: BTreeSet<String> = drivers.collect();
        for driver in &drivers {
            let off = [("clean", ""), ("process", ""), ("required", "false")];
            self.settings.extend(off.map(|(key, value)| (format!("filter.{driver}.{key}"), value.to_owned())));
        }
        drivers
    }
}

fn encrypting(mut filters: BTreeSet<String>) -> BTreeSet<String> {
    filters.retain(|driver| is_encrypting_driver(driver));
    filters
}
