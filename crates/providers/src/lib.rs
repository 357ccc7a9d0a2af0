//! Every way of reaching a model, behind one trait: a request goes in, phases and one outcome come out.

pub mod cli;
pub mod http;
pub mod keys;
pub mod process;
mod provider;

pub use provider::{Call, Provider};
