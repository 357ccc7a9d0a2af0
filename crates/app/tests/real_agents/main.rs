//! The real Codex, Claude Code, Gemini CLI and OpenCode against a scripted model API. Run them with
//! `scripts/isolated cargo test --test real_agents -- --ignored`.
#![cfg(target_os = "linux")]

mod cli;
mod hosts;
mod implement;
mod requests;
mod routes;
mod safety;

/// One ignored test for each CLI, from a function that takes the CLI.
macro_rules! for_each_cli {
    ($test:ident) => {
        for_each_cli!($test: codex Codex, claude Claude, gemini Gemini, opencode OpenCode);
    };
    ($test:ident: $($name:ident $cli:ident),+) => {
        mod $test {
            $(
                #[test]
                #[ignore = "needs the real CLI and scripts/isolated"]
                fn $name() {
                    super::$test(crate::cli::Cli::$cli);
                }
            )+
        }
    };
}
use for_each_cli;
