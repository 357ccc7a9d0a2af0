//! What tests and benchmarks drive the real binary with. Everything blocks, and panics on failure.
//!
//! ```no_run
//! use deliberation_testkit::{Home, ModelApi, json};
//!
//! let api = ModelApi::answering("Looks right.");
//! let home = Home::new("target/debug/deliberation");
//! home.config_models(json!({ "a": api.model("openrouter", "acme/one") }));
//! assert_eq!(home.run(&["ask", "--json", "Is it right?"]).json()["results"][0]["text"], "Looks right.");
//! assert_eq!(home.mcp().call("ask-all", json!({ "prompt": "Is it?" })).json["results"][0]["text"], "Looks right.");
//! ```

mod api;
mod home;
mod mcp;
pub mod stand_in;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use api::{Format, ModelApi, Reply, Request, Step};
pub use home::{Home, Output, run};
pub use mcp::{Handshake, McpClient, ToolResult};
pub use serde_json::{Value, json};

/// Bounds every wait. It is far above any right behaviour, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
pub fn require_isolation() {
    assert!(
        std::env::var_os("DELIBERATION_TEST_ISOLATED").is_some(),
        "real programs run only in a loopback-only network: start this through scripts/isolated"
    );
}

/// Finds a real program on our own `PATH`. Fails if it is missing, or if we are not inside `scripts/isolated`.
#[track_caller]
pub fn real_program(name: &str) -> PathBuf {
    require_isolation();
    which::which(name).unwrap_or_else(|_| panic!("{name} is not on PATH: scripts/install-tools puts it in .tools/bin"))
}
