//! `grok-files`: the upkeep of what we have uploaded to xAI.

use std::time::Duration;

use deliberation_core::outcome::Failure;
use deliberation_providers::{OWN_PREFIX, RemoteFile};
use jiff::Timestamp;
use serde::Serialize;

use super::{Error, Service};

pub enum Chore {
    List,
    Prune {
        older_than: Duration,
        prefix: Option<String>,
        is_confirmed: bool,
    },
    /// Forgets the uploads that are gone.
    Collect {
        other_keys_too: bool,
    },
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upkeep {
    /// Ours that are there, or that a prune chose.
    pub files: Vec<RemoteFile>,
    pub dry_run: bool,
    pub deleted: usize,
    /// Records of uploads that were dropped from the local cache.
    pub forgotten: usize,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Service {
    pub async fn grok_files(&self, chore: &Chore) -> Result<Upkeep, Error> {
        let config = self.config_on_disk()?;
        let record = || config.roster.members.iter().map(|member| &member.seat).find(|seat| seat.takes_documents());
        let built_in = config.roster.find("grok").map_err(|cause| Error::Argument(cause.to_string()));
        let seat = built_in.or_else(|error| record().cloned().ok_or(error))?;
        let failed =
            |failure: Failure| Error::Argument(format!("{}. {}", failure.message.trim_end_matches('.'), failure.fix));
        let store = self.providers.http.files(&seat).await.map_err(failed)?;
        let now = Timestamp::now();
        let mut remote = store.list().await.map_err(failed)?;
        let mut upkeep = Upkeep { files: remote.clone(), ..Upkeep::default() };
        upkeep.files.retain(|file| is_ours(&file.filename));
        let other_keys_too = match chore {
            Chore::List => return Ok(upkeep),
            Chore::Collect { other_keys_too } => *other_keys_too,
            Chore::Prune { older_than, prefix, is_confirmed } => {
                let is_old = |made| Duration::try_from(now.duration_since(made)).is_ok_and(|age| age >= *older_than);
                let prefix = prefix.as_deref().unwrap_or_default();
                upkeep.files.retain(|file| file.filename.starts_with(prefix) && file.created_at.is_some_and(is_old));
                if !is_confirmed {
                    return Ok(Upkeep { dry_run: true, ..upkeep });
                }
                for file in &upkeep.files {
                    match store.delete(&file.id).await {
                        Ok(()) => remote.retain(|other| other.id != file.id),
                        Err(failure) => upkeep.errors.push(format!("{}: {}", file.filename, failure.message)),
                    }
                }
                upkeep.deleted = upkeep.files.len() - upkeep.errors.len();
                false
            }
        };
        match store.forget(&remote, now, other_keys_too) {
            Ok((forgotten, unchecked)) => {
                upkeep.forgotten = forgotten;
                let kept = format!(
                    "{unchecked} cached uploads of other keys were kept; `gc --all-keys --force-local-prune` drops them"
                );
                upkeep.warnings.extend((unchecked > 0).then_some(kept));
            }
            Err(error) => upkeep.errors.push(format!("the cache of uploads cannot be written: {error}")),
        }
        Ok(upkeep)
    }
}

/// `deliberation-<16 hex digits>-<name>`. A user's own `deliberation-notes.txt` is not.
fn is_ours(filename: &str) -> bool {
    let hash = filename.strip_prefix(OWN_PREFIX).and_then(|rest| rest.split_once('-')).map(|(hash, _)| hash);
    hash.is_some_and(|hash| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
