//! What one seat is asked. All text in it is already redacted.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::conversation::Resume;
use crate::repository::Repository;
use crate::seat::Effort;
use crate::thread::Isolation;

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The persona or the caller's own instructions; may be empty.
    pub instructions: Arc<str>,
    /// Oldest first, starting and ending with the user's. Later requests only append, so prefix caches hit.
    pub turns: Vec<Turn>,
    /// The caller's choice, which beats the seat's.
    pub effort: Option<Effort>,
    /// An agent CLI reviews at high effort unless the caller, the config or its own settings name one.
    pub is_review: bool,
    /// Asked for where the route has structured output. The reply is not validated against it.
    pub reply_schema: Option<Arc<ReplySchema>>,
    /// An existing folder with symlinks resolved, which an agent CLI may read.
    pub workspace: PathBuf,
    /// Keeps an agent CLI from loading the workspace's instruction files, which the change under review may have written.
    pub distrusts_workspace: bool,
    /// For a route that can cap its own spending.
    pub budget_usd: Option<f64>,
    /// Whether an agent CLI may keep its own transcript.
    pub keep_transcript: bool,
    /// Set when more turns will probably follow; requests that share it are steered to one prefix cache.
    pub cache_key: Option<String>,
    /// They go with the first turn. A seat that cannot see them says so in its notes.
    pub images: Vec<Image>,
    /// For a seat that `takes_documents`. They go with the first turn.
    pub documents: Vec<Document>,
    /// Whether the seat may search the web, where its route can.
    pub web_search: bool,
    /// Set when an API seat may read the repository.
    pub repository: Option<Arc<dyn Repository>>,
    /// An agent CLI goes on with this, and is sent the earlier turns only if it has lost them.
    pub resume: Option<Resume>,
    pub access: Access,
    /// Carried from the thread that this goes on from, for the thread that it makes.
    pub isolation: Option<Isolation>,
}

/// What an agent CLI may do to the workspace.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Read,
    /// Secret files and `.git` stay as they are.
    Write {
        /// So do these.
        protected: Vec<PathBuf>,
        /// What the workspace is a copy of, whose secret files must be hidden too.
        original: Option<PathBuf>,
    },
}

/// A file that the model's server holds or fetches.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Document {
    /// Text is masked, and other seats get it inline.
    Upload {
        label: String,
        bytes: Arc<[u8]>,
        is_text: bool,
    },
    Id(String),
    Url(String),
}

impl Document {
    /// `None` for text, which is also among the attachments that every seat gets.
    pub fn label_for_user(&self) -> Option<String> {
        match self {
            Self::Upload { label, is_text, .. } => (!is_text).then(|| label.clone()),
            Self::Id(id) => Some(id.clone()),
            // Its query may hold a signature.
            Self::Url(url) => url.split('?').next().map(str::to_owned),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// PNG, JPEG, GIF or WebP, as in `image/png`.
    pub media_type: &'static str,
    pub bytes: Arc<[u8]>,
    /// The path from the workspace's root.
    pub label: String,
    /// Absolute, with symlinks resolved.
    pub path: PathBuf,
}

impl Request {
    pub fn writes(&self) -> bool {
        self.access != Access::Read
    }

    pub fn bytes(&self) -> usize {
        self.instructions.len() + self.turns.iter().map(|turn| turn.text.len()).sum::<usize>()
    }

    /// Four bytes a token: near for English and code, and low for most other text.
    pub fn estimated_tokens(&self) -> u64 {
        self.bytes().div_ceil(4) as u64
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub role: Role,
    pub text: Arc<str>,
}

impl Turn {
    pub fn user(text: impl Into<Arc<str>>) -> Self {
        Self { role: Role::User, text: text.into() }
    }

    pub fn assistant(text: impl Into<Arc<str>>) -> Self {
        Self { role: Role::Assistant, text: text.into() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

/// A JSON Schema in the strict form: every property required, no others allowed.
#[derive(Debug, Clone, PartialEq)]
pub struct ReplySchema {
    pub name: &'static str,
    pub schema: Value,
}

impl ReplySchema {
    pub fn new(name: &'static str, properties: Value) -> Arc<Self> {
        Arc::new(Self { name, schema: Self::object(properties) })
    }

    /// Models write properties in the order given, so reasons belong before conclusions.
    pub fn object(properties: Value) -> Value {
        let required: Vec<&String> = properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
        json!({ "type": "object", "required": required, "additionalProperties": false, "properties": properties })
    }

    pub fn list_of(properties: Value) -> Value {
        json!({ "type": "array", "items": Self::object(properties) })
    }
}
