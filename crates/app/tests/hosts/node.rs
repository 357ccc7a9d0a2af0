//! Taking over from the Node tool.

use crate::*;

const CURSOR: &str = r#"{
  "mcpServers": {
    "deliberation-grok": { "command": "node", "args": ["server/grok/index.js"] },
    "deliberation": {
      "command": "npx", // mine
      "args": ["-y", "@antonbabenko/deliberation-mcp"],
      "env": { "XAI_API_KEY": "TYPED_IN" }
    },
    "other": { "command": "npx" }
  }
}"#;
const CODEX: &str = r#"[mcp_servers.deliberation]
command = "npx"
args = ["-y", "@antonbabenko/deliberation-mcp@3"]
env_vars = ["MINE"]

[mcp_servers.deliberation.env]
XAI_API_KEY = "TYPED_IN"

[plugins."deliberation@antonbabenko-deliberation"]
enabled = true
"#;

fn node_user() -> Home {
    let home = user();
    put(&home, ".cursor/mcp.json", CURSOR);
    put(&home, ".codex/config.toml", CODEX);
    home
}

#[test]
fn its_entries_are_replaced_and_come_back() {
    let home = node_user();
    put(&home, ".claude/settings.json", r#"{ "enabledPlugins": { "deliberation@antonbabenko": true } }"#);
    let before = snapshot(&home);
    let output = home.run_with_stdin(&["setup"], "y\ny\n").success();
    assert_has(&output.stderr, &["Claude Code, Codex, Cursor. Replace it?"]);
    assert_lacks(output.stderr + &output.stdout + &stored_bytes(&home), &["TYPED_IN"]);

    let cursor = &settings(&home, ".cursor/mcp.json")["mcpServers"];
    assert_eq!(cursor.as_object().unwrap().keys().collect::<Vec<_>>(), ["deliberation", "other"]);
    assert_eq!(cursor["deliberation"]["env"]["OPENROUTER_API_KEY"], "${env:OPENROUTER_API_KEY}");
    let codex = settings(&home, ".codex/config.toml");
    for entry in [&cursor["deliberation"], &codex["mcp_servers"]["deliberation"]] {
        assert_eq!([&entry["command"], &entry["args"][0], &entry["env"]["XAI_API_KEY"]], [PROGRAM, "mcp", "TYPED_IN"]);
    }
    assert_has(&codex["mcp_servers"]["deliberation"]["env_vars"], &["MINE", "OPENROUTER_API_KEY"]);
    assert_eq!(codex["plugins"]["deliberation@antonbabenko-deliberation"]["enabled"], false);
    assert_eq!(settings(&home, ".claude/settings.json")["enabledPlugins"]["deliberation@antonbabenko"], false);

    assert_has(run(&home, "setup"), &["Nothing was changed"]);
    run(&home, "uninstall --yes");
    assert_eq!(snapshot(&home), before);
}

#[test]
fn they_stay_when_the_offer_is_declined() {
    for (line, answers) in [(&["setup"][..], "n\ny\n"), (&["setup", "--yes", "--keep-node"], "")] {
        let home = node_user();
        let output = home.run_with_stdin(line, answers).success();
        assert_has(output.stdout + &output.stderr, &["`deliberation-grok` stays"]);
        assert_eq!([text(&home, ".cursor/mcp.json"), text(&home, ".codex/config.toml")], [CURSOR, CODEX]);
    }
}
