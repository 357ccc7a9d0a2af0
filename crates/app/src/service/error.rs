//! Why something could not be done at all. A seat's failure is not one of these: it is part of a result.

use std::io;
use std::path::PathBuf;

use deliberation_core::panel::SeatError;
use serde_json::{Value, json};

use super::consensus::NotConvened;
use crate::workspace::attachments::AttachError;
use crate::workspace::experts::ExpertError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Argument(String),
    #[error("Nothing is sent until {} is mended: {why}", path.display())]
    Config { path: PathBuf, why: String },
    #[error(
        "Nothing is sent: DELIBERATION_CONFIG names {}, which does not exist. Correct or unset it, or have \
         `deliberation setup` write a config there.",
        .0.display()
    )]
    ConfigMissing(PathBuf),
    #[error("Cannot work in {}: {cause}", folder.display())]
    Workspace { folder: PathBuf, cause: io::Error },
    #[error("{cause}")]
    Seat { cause: SeatError, panel: Vec<String> },
    #[error("{0}")]
    NoSeats(String),
    #[error("{0}")]
    UnknownThread(String),
    #[error(transparent)]
    Expert(#[from] ExpertError),
    #[error(transparent)]
    Attachment(#[from] AttachError),
    #[error(transparent)]
    NotConvened(#[from] Box<NotConvened>),
    #[error("Cannot read the change: {0}.")]
    Git(#[from] crate::workspace::git::GitError),
    #[error("The store cannot be used: {0}.")]
    Store(#[from] deliberation_store::Error),
    #[error("`since` must be {}.", deliberation_core::analysis::scope::WINDOW_FORMS)]
    Since,
    #[error("Cancelled.")]
    Cancelled,
}

impl Error {
    pub fn envelope(&self) -> Value {
        match self {
            Self::Seat { panel, .. } => json!({ "error": self.to_string(), "panel": panel }),
            Self::UnknownThread(error) => json!({ "error": error, "errorKind": "unknown-thread" }),
            Self::NotConvened(refusal) => refusal.envelope(),
            Self::Since => json!({ "error": "invalid-since", "detail": self.to_string() }),
            _ => json!({ "error": self.to_string() }),
        }
    }
}
