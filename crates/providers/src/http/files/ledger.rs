//! Which content has been uploaded, and until when it is there. The Node tool keeps the same file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::disk;

/// By `<sha256>@<key_fp>@<api_base>@<filename>`.
pub type Entries = BTreeMap<String, Entry>;

/// Times are Unix seconds.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub file_id: String,
    pub size: usize,
    pub filename: String,
    pub uploaded_at: i64,
    pub expires_at: i64,
    pub api_base: String,
    pub key_fp: String,
}

pub struct Ledger {
    path: PathBuf,
}

impl Ledger {
    pub fn new(environment: &Environment) -> Self {
        let named = environment.get_os("DELIBERATION_CACHE").map(|path| environment.absolute(Path::new(path)));
        Self { path: named.unwrap_or_else(|| environment.cache_dir.join("grok-files.json")) }
    }

    /// A row that cannot be read costs one upload.
    pub fn read(&self) -> Entries {
        let file: Value = serde_json::from_slice(&fs::read(&self.path).unwrap_or_default()).unwrap_or_default();
        let rows = file["entries"].as_object().into_iter().flatten();
        rows.filter_map(|(key, row)| Some((key.clone(), Entry::deserialize(row).ok()?))).collect()
    }

    pub fn update(&self, change: impl FnOnce(&mut Entries)) -> io::Result<()> {
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let guard = File::create(self.path.with_added_extension("guard"))?;
        guard.lock()?;
        let mut entries = self.read();
        change(&mut entries);
        disk::replace(&self.path, json!({ "version": 1, "entries": entries }).to_string().as_bytes())
    }
}
