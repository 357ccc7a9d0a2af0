//! The council's rules: when a turn is checked, how often, and what the agent and the user are told.

pub mod claims;
pub mod feedback;
pub mod gate;
pub mod messages;
pub mod rejection;
pub mod settings;
