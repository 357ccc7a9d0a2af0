//! What one seat is asked. All text in it is already redacted.

use std::path::PathBuf;
use std::sync::Arc;

use crate::seat::Effort;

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
    /// Whether an agent CLI may keep its own transcript.
    pub keep_transcript: bool,
    /// Set when more turns will probably follow; requests that share it are steered to one prefix cache.
    pub cache_key: Option<String>,
}

impl Request {
    pub fn bytes(&self) -> usize {
        self.instructions.len() + self.turns.iter().map(|turn| turn.text.len()).sum::<usize>()
    }

    /// Four bytes a token: near for English and code, and low for most other text.
    pub fn estimated_tokens(&self) -> u64 {
        self.bytes().div_ceil(4) as u64
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
}

/// A JSON Schema in the strict form: every property required, no others allowed.
#[derive(Debug, Clone, PartialEq)]
pub struct ReplySchema {
    pub name: &'static str,
    pub schema: serde_json::Value,
}
