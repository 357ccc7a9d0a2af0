//! One seat's conversation. It only ever grows at the end, so that vendors' prefix caches hit.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::request::{Role, Turn};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Thread(Vec<Turn>);

impl Thread {
    pub fn turns(&self) -> &[Turn] {
        &self.0
    }

    pub fn opening(&self) -> Arc<str> {
        self.0.first().map(|turn| Arc::clone(&turn.text)).unwrap_or_default()
    }

    /// Only if it is `old`.
    pub fn replace_opening(&mut self, old: &str, new: Arc<str>) {
        if let Some(opening) = self.0.first_mut().filter(|turn| &*turn.text == old) {
            opening.text = new;
        }
    }

    /// After a call that failed, this joins the message that went unanswered.
    pub fn say(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(last) if last.role == Role::User => last.text = format!("{}\n\n{text}", last.text).into(),
            _ => self.0.push(Turn::user(text)),
        }
    }

    pub fn replied(&mut self, text: &str) {
        self.0.push(Turn::assistant(text));
    }
}
