//! xAI's Files API: uploads that expire and are reused by content, and their upkeep.

mod ledger;

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use deliberation_core::digest::digest;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::Failure;
use deliberation_core::request::Document;
use futures_util::future::join_all;
use jiff::Timestamp;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde::Serialize;
use serde_json::Value;

use self::ledger::{Entry, Ledger};
use super::endpoint::Endpoint;
use super::formats::{items, text};

pub const OWN_PREFIX: &str = "deliberation-";
const PARALLEL_UPLOADS: usize = 4;
const UPKEEP_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemoteFile {
    pub id: String,
    pub filename: String,
    pub bytes: Option<u64>,
    pub created_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
}

/// The files of one key on one server.
pub struct Files<'a> {
    pub(super) endpoint: Endpoint<'a>,
    pub(super) environment: &'a Environment,
}

/// The id of each document that is ours to upload, by its label.
#[derive(Default)]
pub(super) struct Uploads {
    pub ids: HashMap<String, String>,
    /// Those that were not there yet.
    pub fresh: Vec<String>,
}

impl Files<'_> {
    /// Nothing is reused that the server says is `gone`.
    pub(super) async fn upload(
        &self,
        documents: &[Document],
        gone: &str,
        uploads: &mut Uploads,
    ) -> Result<(), Failure> {
        let (ledger, is_cached) =
            (Ledger::new(self.environment), self.environment.get("XAI_DISABLE_FILE_CACHE").is_none());
        let now = Timestamp::now().as_second();
        // It has to outlast the call.
        let needed_until = now.saturating_add_unsigned(self.endpoint.seat.timeout.as_secs().max(60));
        let mut known = if is_cached { ledger.read() } else { Default::default() };
        known.retain(|_, entry| self.is_ours(entry) && entry.expires_at >= needed_until);
        known.retain(|_, entry| !gone.contains(&entry.file_id));
        let mut by_hash: HashMap<String, String> =
            known.into_iter().filter_map(|(key, entry)| Some((key.split_once('@')?.0.into(), entry.file_id))).collect();

        let wanted = documents.iter().filter_map(|document| match document {
            Document::Upload { label, bytes, .. } => Some((digest(bytes), label, bytes)),
            Document::Id(_) | Document::Url(_) => None,
        });
        let (wanted, mut seen): (Vec<_>, HashSet<_>) = (wanted.collect(), by_hash.keys().cloned().collect());
        let missing: Vec<_> = wanted.iter().filter(|(hash, ..)| seen.insert(hash.clone())).collect();
        for batch in missing.chunks(PARALLEL_UPLOADS) {
            let sent = join_all(batch.iter().map(|(hash, label, bytes)| self.send(hash, label, bytes))).await;
            let done = || batch.iter().zip(&sent).filter_map(|((hash, ..), sent)| Some((hash, sent.as_ref().ok()?)));
            by_hash.extend(done().map(|(hash, entry)| (hash.clone(), entry.file_id.clone())));
            uploads.fresh.extend(done().map(|(_, entry)| entry.file_id.clone()));
            if is_cached {
                // Without the record the file is sent again next time, and both copies expire.
                let _ = ledger.update(|entries| {
                    entries.retain(|_, entry| entry.expires_at > now && !gone.contains(&entry.file_id));
                    let key =
                        |hash, entry: &Entry| format!("{hash}@{}@{}@{}", entry.key_fp, entry.api_base, entry.filename);
                    entries.extend(done().map(|(hash, entry)| (key(hash, entry), entry.clone())));
                });
            }
            sent.into_iter().try_for_each(|sent| sent.map(drop))?;
        }
        uploads.ids = wanted.iter().map(|(hash, label, _)| ((*label).clone(), by_hash[hash].clone())).collect();
        Ok(())
    }

    async fn send(&self, hash: &str, label: &str, bytes: &[u8]) -> Result<Entry, Failure> {
        let number = |name: &str| self.environment.get(name).and_then(|value| value.parse::<u64>().ok());
        let lifetime = number("GROK_FILE_TTL_SECONDS").unwrap_or(604_800).clamp(3600, 2_592_000);
        let limit = match number("GROK_UPLOAD_TIMEOUT_MS").unwrap_or(120_000) {
            0 => self.endpoint.seat.timeout,
            ms => Duration::from_millis(ms),
        };
        let filename = label.rsplit('/').next().unwrap_or(label).replace(|c: char| c.is_control() || c == '"', "_");
        let file = Part::bytes(bytes.to_vec()).file_name(format!("{OWN_PREFIX}{}-{filename}", &hash[..16]));
        // The API refuses a lifetime that comes after the file.
        let form =
            Form::new().text("expires_after", lifetime.to_string()).text("purpose", "assistants").part("file", file);
        let request = self.endpoint.request(Method::POST, self.endpoint.address.url("/files")).multipart(form);
        let uploaded_at = Timestamp::now().as_second();
        let stored = self.endpoint.within(limit, self.endpoint.send_for_json(request)).await;
        let stored =
            stored.map_err(|why| Failure { message: format!("cannot upload {label}: {}", why.message), ..why })?;
        let file_id = stored["id"].as_str().filter(|id| !id.is_empty());
        Ok(Entry {
            file_id: file_id.ok_or_else(|| self.endpoint.unreadable("gives the upload no id"))?.to_owned(),
            size: bytes.len(),
            filename,
            uploaded_at,
            expires_at: stored["expires_at"].as_i64().unwrap_or(uploaded_at.saturating_add_unsigned(lifetime)),
            api_base: self.api_base(),
            key_fp: self.endpoint.key_fingerprint(),
        })
    }

    /// Every page, or a failure: a short list would make `forget` drop what is still there.
    pub async fn list(&self) -> Result<Vec<RemoteFile>, Failure> {
        let (mut files, mut ids, mut token) = (Vec::new(), HashSet::new(), String::new());
        loop {
            let mut url = self.endpoint.address.url("/files");
            let from = (!token.is_empty()).then_some(("pagination_token", &token));
            url.query_pairs_mut().append_pair("sort_by", "created_at").extend_pairs(from);
            let request = self.endpoint.request(Method::GET, url);
            let page = self.endpoint.within(UPKEEP_LIMIT, self.endpoint.send_for_json(request)).await?;
            if !page["data"].is_array() {
                return Err(self.endpoint.unreadable("holds no list of files"));
            }
            let known = files.len();
            files
                .extend(items(&page["data"]).iter().filter_map(remote_file).filter(|file| ids.insert(file.id.clone())));
            token = text(&page["pagination_token"]).to_owned();
            if token.is_empty() || files.len() == known {
                return Ok(files);
            }
        }
    }

    /// One that is gone already counts as deleted.
    pub async fn delete(&self, id: &str) -> Result<(), Failure> {
        let mut url = self.endpoint.address.url("/files");
        url.path_segments_mut().expect("an http URL has a path").push(id);
        let request = self.endpoint.request(Method::DELETE, url);
        match self.endpoint.within(UPKEEP_LIMIT, self.endpoint.send_for_json(request)).await {
            Ok(reply) if reply["deleted"] == false => {
                Err(self.endpoint.unreadable("says that the file is still there"))
            }
            Err(failure) if failure.http_status != Some(404) => Err(failure),
            _ => Ok(()),
        }
    }

    /// Drops the records of uploads made up to `listed_at` that are not in `remote`, and counts them. Those of other
    /// keys and servers cannot be checked, so they are counted apart, and dropped only with `others_too`.
    pub fn forget(&self, remote: &[RemoteFile], listed_at: Timestamp, others_too: bool) -> io::Result<(usize, usize)> {
        let present: HashSet<&str> = remote.iter().map(|file| file.id.as_str()).collect();
        let (mut dropped, mut unchecked) = (0, 0);
        Ledger::new(self.environment).update(|entries| {
            entries.retain(|_, entry| {
                let is_missing =
                    !present.contains(entry.file_id.as_str()) && entry.uploaded_at <= listed_at.as_second();
                let goes = is_missing && (self.is_ours(entry) || others_too);
                dropped += usize::from(goes);
                unchecked += usize::from(is_missing && !goes);
                !goes
            });
        })?;
        Ok((dropped, unchecked))
    }

    fn is_ours(&self, entry: &Entry) -> bool {
        entry.api_base == self.api_base() && entry.key_fp == self.endpoint.key_fingerprint()
    }

    /// Without any password or query that the URL holds.
    fn api_base(&self) -> String {
        let base = &self.endpoint.address.base;
        base.origin().ascii_serialization() + base.path().trim_end_matches('/')
    }
}

fn remote_file(entry: &Value) -> Option<RemoteFile> {
    let time = |name: &str| Timestamp::from_second(entry[name].as_i64()?).ok();
    Some(RemoteFile {
        id: entry["id"].as_str()?.to_owned(),
        filename: text(&entry["filename"]).to_owned(),
        bytes: entry["bytes"].as_u64(),
        created_at: time("created_at"),
        expires_at: time("expires_at"),
    })
}
