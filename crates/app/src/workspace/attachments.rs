//! Gathers the files and folders that a caller names. Anything wrong fails here, before money is spent.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use deliberation_core::limits::{self, describe_bytes};
use deliberation_core::packet::{Attachment, SkipReason, Skipped};
use deliberation_core::request::{Document, Image};
use deliberation_core::review::skip::is_lock_file;
use serde::{Deserialize, Serialize};

use super::gate::{Gate, Refusal};
use super::globs::Globs;
use super::media;
use super::text::{self, TextError};

const GENERATED_FOLDERS: &[&str] =
    &["node_modules", "dist", "build", ".venv", "venv", "__pycache__", "target", "vendor"];
const OVERVIEW_FILES: &[&str] = &[
    "CLAUDE.md",
    "AGENTS.md",
    "README.md",
    "package.json",
    "pyproject.toml",
    "Cargo.toml",
    "go.mod",
    "tsconfig.json",
    "main.tf",
];

/// One entry of `files`. It is stored as given, so that a run can be repeated exactly.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FileEntry {
    pub path: Option<PathBuf>,
    pub dir: Option<PathBuf>,
    pub include: Option<Vec<String>>,
    pub exclude: Option<Vec<String>>,
    pub exclude_reset: Option<bool>,
    pub max_files: Option<usize>,
    pub max_bytes: Option<usize>,
    pub mode: Option<Mode>,
    /// The name under which Grok gets the upload of one file.
    pub filename: Option<String>,
    #[serde(rename = "file_id")]
    pub file_id: Option<String>,
    #[serde(rename = "file_url")]
    pub file_url: Option<String>,
}

/// How Grok gets a file. Other seats always get text inline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Inline, unless it is large or not text.
    #[default]
    Auto,
    Inline,
    Upload,
}

#[derive(Default)]
pub struct Gathered {
    pub attachments: Vec<Attachment>,
    pub images: Vec<Image>,
    /// Those that are not text.
    pub documents: Vec<Document>,
    /// For each attachment, its entry's `mode` and `filename`.
    pub modes: Vec<(Mode, Option<String>)>,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("Cannot attach `{name}`: {cause}.")]
pub struct AttachError {
    name: String,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Text(TextError),
    #[error(transparent)]
    Glob(#[from] globset::Error),
    #[error("an entry needs exactly one of `path`, `dir`, `file_id` and `file_url`, and the last two take no `mode`")]
    NoSource,
    #[error("it is not an http or https URL")]
    NoUrl,
    #[error("it holds more than {0} files. Name a smaller folder, or raise `maxFiles` (`--max-files`)")]
    TooManyFiles(usize),
    #[error("it is more than {} folders deep; attach a folder further down", limits::FOLDER_DEPTH)]
    TooDeep,
    #[error("the attachments pass the limit of {}", describe_bytes(*.0))]
    TooLarge(usize),
    #[error("it holds no text file that may be sent")]
    Empty,
}

pub fn gather(gate: Gate<'_>, entries: &[FileEntry]) -> Result<Gathered, AttachError> {
    if entries.is_empty() {
        return Ok(Gathered::default());
    }
    let mut gatherer = Gatherer::new(gate);
    for entry in entries {
        let documents = &mut gatherer.gathered.documents;
        match (&entry.path, &entry.dir, &entry.file_id, &entry.file_url, entry.mode) {
            (Some(named), None, None, None, _) | (None, Some(named), None, None, _) => gatherer.entry(named, entry)?,
            (None, None, Some(id), None, None) if !id.trim().is_empty() => {
                documents.push(Document::Id(id.trim().into()))
            }
            (None, None, None, Some(url), None) if url.starts_with("https://") || url.starts_with("http://") => {
                documents.push(Document::Url(url.clone()));
            }
            (None, None, None, Some(url), None) => return Err(AttachError { name: url.clone(), cause: Cause::NoUrl }),
            _ => return Err(AttachError { name: "files".into(), cause: Cause::NoSource }),
        }
    }
    Ok(gatherer.gathered)
}

/// The files that introduce the project, for a seat that cannot look around by itself.
pub fn overview(gate: Gate<'_>, max_files: usize) -> Gathered {
    let mut gatherer = Gatherer::new(gate);
    for name in OVERVIEW_FILES {
        if gatherer.gathered.attachments.len() < max_files {
            // Nobody asked for this file in particular, so one that is absent or refused is passed over.
            let _ = gatherer.entry(Path::new(name), &FileEntry::default());
        }
    }
    gatherer.gathered
}

struct Gatherer<'a> {
    gate: Gate<'a>,
    gathered: Gathered,
    seen: HashSet<PathBuf>,
    bytes: usize,
}

impl<'a> Gatherer<'a> {
    fn new(gate: Gate<'a>) -> Self {
        Self { gate, gathered: Gathered::default(), seen: HashSet::new(), bytes: 0 }
    }

    fn entry(&mut self, named: &Path, entry: &FileEntry) -> Result<(), AttachError> {
        let about = |cause| AttachError { name: named.display().to_string(), cause };
        let admitted = self.gate.admit(named).map_err(|refusal| about(refusal.into()))?;
        if !admitted.is_folder {
            return self.named_file(&admitted.path, entry).map_err(about);
        }
        let bytes_before = self.bytes;
        let mut attached = 0;
        let max_files = entry.max_files.unwrap_or(limits::FOLDER_FILES);
        for path in self.list(&admitted.path, entry).map_err(about)? {
            match self.file(&path, (entry.mode.unwrap_or_default(), None)) {
                Ok(()) => attached += 1,
                Err(Cause::Text(TextError::Binary)) => self.skip(&path, SkipReason::Binary),
                Err(cause) => return Err(AttachError { name: self.gate.label(&path), cause }),
            }
            if attached > max_files {
                return Err(about(Cause::TooManyFiles(max_files)));
            }
            if let Some(max_bytes) = entry.max_bytes.filter(|max_bytes| self.bytes - bytes_before > *max_bytes) {
                return Err(about(Cause::TooLarge(max_bytes)));
            }
        }
        if attached == 0 { Err(about(Cause::Empty)) } else { Ok(()) }
    }

    /// Sorted, so that the same folder always makes the same packet.
    fn list(&mut self, folder: &Path, entry: &FileEntry) -> Result<Vec<PathBuf>, Cause> {
        let include = entry.include.as_deref().filter(|globs| !globs.is_empty()).map(Globs::including).transpose()?;
        let exclude = Globs::excluding(entry.exclude.as_deref().unwrap_or_default())?;
        let mut files = Vec::new();
        let mut walk = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        while let Some(found) = walk.next() {
            let found = found.map_err(|error| Refusal::Unreadable(error.into()))?;
            let (path, kind, name) = (found.path(), found.file_type(), found.file_name().to_string_lossy());
            let relative = path.strip_prefix(folder).unwrap_or(path);
            let is_unwanted = name == ".git"
                || exclude.cover(relative)
                || (!kind.is_dir() && include.as_ref().is_some_and(|include| !include.cover(relative)));
            // A secret file is usually ignored too, and the user should still see that it stayed behind.
            if !is_unwanted && self.gate.is_secret(path) {
                self.skip(path, SkipReason::Secret);
            } else if !is_unwanted && !self.gate.is_ignored(path, kind.is_dir()) {
                if entry.exclude_reset != Some(true) && is_generated(&name, kind) {
                    self.skip(path, SkipReason::Generated);
                } else if found.depth() > limits::FOLDER_DEPTH {
                    return Err(Cause::TooDeep);
                } else if kind.is_dir() {
                    continue;
                } else if kind.is_file() || self.admit_link(path, folder) {
                    files.push(path.to_owned());
                }
            }
            if kind.is_dir() {
                walk.skip_current_dir();
            }
        }
        Ok(files)
    }

    fn admit_link(&mut self, link: &Path, folder: &Path) -> bool {
        match self.gate.admit(link) {
            Ok(target) if !target.is_folder && target.path.starts_with(folder) => return true,
            Err(Refusal::Secret) => self.skip(link, SkipReason::Secret),
            _ => self.skip(link, SkipReason::Link),
        }
        false
    }

    /// What is not text cannot be masked, so it goes only when it is named itself.
    fn named_file(&mut self, path: &Path, entry: &FileEntry) -> Result<(), Cause> {
        if self.seen.contains(path) {
            return Ok(());
        }
        let label = self.gate.label(path);
        if let Some(image) = media::image(path, &label) {
            let image = image.map_err(Cause::Text)?;
            self.bytes += image.bytes.len();
            if self.bytes > limits::PACKET_BYTES {
                return Err(Cause::TooLarge(limits::PACKET_BYTES));
            }
            self.gathered.images.push(image);
        } else {
            let mode = entry.mode.unwrap_or_default();
            if mode == Mode::Inline || media::media_type(path).is_none() {
                match self.file(path, (mode, entry.filename.clone())) {
                    Err(Cause::Text(TextError::Binary)) if entry.mode.is_some() && mode != Mode::Inline => {}
                    done => return done,
                }
            }
            let bytes = media::read(path, limits::UPLOAD_BYTES).map_err(Cause::Text)?.into();
            let label = renamed(&label, entry.filename.as_deref());
            self.gathered.documents.push(Document::Upload { label, bytes, is_text: false });
        }
        self.seen.insert(path.to_owned());
        Ok(())
    }

    fn file(&mut self, path: &Path, mode: (Mode, Option<String>)) -> Result<(), Cause> {
        if self.seen.contains(path) {
            return Ok(());
        }
        let decoded = text::read_file(path, limits::PACKET_BYTES - self.bytes).map_err(|error| match error {
            TextError::TooLarge(_) => Cause::TooLarge(limits::PACKET_BYTES),
            other => Cause::Text(other),
        })?;
        let label = self.gate.label(path);
        self.seen.insert(path.to_owned());
        self.bytes = limits::PACKET_BYTES.min(self.bytes + decoded.text.len());
        self.gathered.warnings.extend(decoded.warning(&label));
        self.gathered.modes.push(mode);
        self.gathered.attachments.push(Attachment { path: label, text: decoded.text });
        Ok(())
    }

    fn skip(&mut self, path: &Path, why: SkipReason) {
        self.gathered.skipped.push(Skipped { file: self.gate.label(path), why });
    }
}

/// An upload is stored under the last part of its label, and the whole label tells it from others.
pub fn renamed(label: &str, filename: Option<&str>) -> String {
    filename.map_or_else(|| label.to_owned(), |name| format!("{label} as ./{name}"))
}

fn is_generated(name: &str, kind: fs::FileType) -> bool {
    if kind.is_dir() { GENERATED_FOLDERS.contains(&name) } else { is_lock_file(name) }
}
