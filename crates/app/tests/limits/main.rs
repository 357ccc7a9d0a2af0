//! Input past each stated limit, through the real binary, under caps on its memory and its time.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod hook;
mod mcp;
mod questions;
mod replies;
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use deliberation_testkit::{Output, run};
use support::*;

const MIB: usize = 1 << 20;
/// Half a gigabyte of heap, and a minute of processor time for a debug build. Waits are bounded by `PATIENCE`.
const CAPS: &str = "ulimit -d 524288; ulimit -t 60";

/// A shell line in which `deliberation` is the binary.
fn capped(home: &Home, line: &str) -> Command {
    let _ = std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_deliberation"), home.bin.join("deliberation"));
    let mut shell = home.program("sh");
    shell.args(["-c", &format!("{CAPS}; {line}")]);
    shell
}

#[track_caller]
fn shell(home: &Home, line: &str) -> Output {
    run(&mut capped(home, line), "")
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

/// Takes no room on the disk.
fn lengthen(path: &std::path::Path, bytes: usize) {
    std::fs::OpenOptions::new().write(true).open(path).unwrap().set_len(bytes as u64).unwrap();
}
