//! An agent CLI's own record of a thread.

use serde::{Deserialize, Serialize};

use crate::outcome::Usage;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    /// Over all its turns so far. Some CLIs report only these, and the next turn's own figures are what it adds.
    pub usage: Option<Usage>,
    pub dollars: Option<f64>,
}

/// A conversation that holds all of a request but its last turn.
#[derive(Debug, Clone, PartialEq)]
pub struct Resume {
    pub conversation: Conversation,
    /// How many of the request's images it holds.
    pub images: usize,
}
