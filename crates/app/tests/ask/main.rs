//! Asking, through the real binary: the command line, MCP, config, attachments, experts and the store.

#![allow(clippy::unwrap_used)]

mod attachments;
mod command_line;
mod config;
mod experts;
mod mcp;
mod node_interface;
mod resting;
mod saved;
mod slips;
mod store;
#[path = "../support/mod.rs"]
mod support;
mod threads;

use support::*;
