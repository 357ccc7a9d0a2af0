//! Real hosts call our MCP server.

use deliberation_testkit::{ModelApi, Reply, json, run};

use crate::cli::{Cli, sent};
use crate::for_each_cli;

fn a_host_calls_ask_all_and_receives_the_answers(host: Cli) {
    let question = json!({ "prompt": "Is the plan sound?" });
    let (add, ask, call) = match host {
        Cli::Codex => ("mcp add", "exec -", Reply::namespaced_tool("mcp__deliberation", "ask_all", question)),
        _ => (
            "mcp add -s user",
            "-p --allowedTools mcp__deliberation",
            Reply::tool("mcp__deliberation__ask-all", question),
        ),
    };
    let api = ModelApi::sequence([call, Reply::text("The panel has spoken.")]);
    let advisers = ModelApi::start(|request| Reply::text(format!("OPINION_OF_{}", request.model())));
    let home = host.point_at(host.home(), &api, "");
    // One adviser is the host's own CLI, started from inside the host.
    let nested = json!({ "provider": host.name(), "model": "nested", "apiBase": advisers.base() });
    let off = json!({ "enabled": false });
    home.config(json!({
        "providers": { "gemini": off, "grok": off },
        "models": { "nested": nested, "local": advisers.model("local", "local") },
    }));
    let server = ["deliberation", "--", env!("CARGO_BIN_EXE_deliberation"), "mcp"];
    run(home.program(host.name()).args(add.split(' ')).args(server), "").success();

    let output = run(home.program(host.name()).args(ask.split(' ')), "Ask the panel.").success();
    assert!(output.stdout.contains("The panel has spoken."), "{output:#?}");
    let sent = sent(&api);
    assert!(sent.contains("OPINION_OF_local") && sent.contains("OPINION_OF_nested"), "{output:#?}");
    assert!(advisers.requests().iter().all(|request| request.all_text().contains("Is the plan sound?")));
}
for_each_cli!(a_host_calls_ask_all_and_receives_the_answers: codex Codex, claude Claude);
