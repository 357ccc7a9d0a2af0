//! `deliberation`: second opinions for coding agents. `ARCHITECTURE.md` describes the layers.

mod band;
mod cli;
mod environment;
mod hook;
mod hosts;
mod math;
mod mcp;
mod render;
mod service;
mod signals;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    deliberation_providers::process::run_helper(&arguments)
        .or_else(|| hook::main(&arguments))
        .unwrap_or_else(|| cli::main(arguments))
}
