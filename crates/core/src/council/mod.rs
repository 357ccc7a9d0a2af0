//! The council's rules: when a turn is checked, how often, and what the agent and the user are told.

pub mod claims;
pub mod feedback;
pub mod fresh_eyes;
pub mod gate;
pub mod messages;
pub mod order;
pub mod plugin;
pub mod rejection;
mod russian;
pub mod settings;
pub mod transcript;
