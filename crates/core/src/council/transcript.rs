//! The user's own messages and the commands that ran, from the rows of each host's record of a chat.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::feedback::is_our_block;
use crate::review::packet::Command;

#[derive(Debug, Default)]
pub struct Transcript {
    pub messages: Vec<String>,
    pub commands: Vec<Command>,
    /// Commands that were asked for, by the id of the call. Only one with a result has run.
    asked: HashMap<String, String>,
    /// Gemini writes a row again each time that it changes.
    seen: HashSet<String>,
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the text of a list of blocks.
fn text(content: &Value) -> String {
    let blocks = || items(content).filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
    content.as_str().map_or_else(blocks, str::to_owned)
}

impl Transcript {
    fn message(&mut self, content: &Value) {
        self.messages.extend(Some(text(content)).filter(|text| !text.trim().is_empty() && !is_our_block(text)));
    }

    fn ran(&mut self, line: String, succeeded: bool, output: String) {
        self.commands.push(Command { line, succeeded: Some(succeeded), output, after_message: self.messages.len() });
    }

    pub fn take_claude(&mut self, row: &Value) {
        let is_human =
            |row: &Value| row["origin"]["kind"].as_str().map_or(row["promptSource"] == "sdk", |k| k == "human");
        if row["type"] == "user" && is_human(row) && row["isMeta"] != true && row["isSidechain"] != true {
            self.message(&row["message"]["content"]);
        }
        // What the user types while the agent is at work.
        if row["attachment"]["type"] == "queued_command" && is_human(&row["attachment"]) {
            self.message(&row["attachment"]["prompt"]);
        }
        self.take_claude_commands(row);
    }

    pub fn take_claude_commands(&mut self, row: &Value) {
        for block in items(&row["message"]["content"]) {
            if let (Some(id), Some(line)) = (block["id"].as_str(), block["input"]["command"].as_str()) {
                self.asked.insert(id.to_owned(), line.to_owned());
            } else if let Some(line) = block["tool_use_id"].as_str().and_then(|id| self.asked.remove(id)) {
                self.ran(line, block["is_error"] != true, text(&block["content"]));
            }
        }
    }

    pub fn take_codex(&mut self, row: &Value) {
        let item = &row["payload"]["item"];
        match item["type"].as_str().filter(|_| row["payload"]["type"] == "item_completed") {
            Some("UserMessage") => self.message(&item["content"]),
            Some("CommandExecution") => {
                let words: Vec<&str> = items(&item["command"]).filter_map(Value::as_str).collect();
                let line = match words.as_slice() {
                    [_shell, "-lc" | "-c", script] => (*script).to_owned(),
                    [] => text(&item["command"]),
                    words => words.join(" "),
                };
                self.ran(line, item["exit_code"] == 0, text(&item["aggregated_output"]));
            }
            _ => {}
        }
    }

    pub fn take_gemini(&mut self, row: &Value) {
        let mut is_new = |id: &Value| id.as_str().is_none_or(|id| self.seen.insert(id.to_owned()));
        if row["type"] == "user" && is_new(&row["id"]) {
            // A hook's text, or a prompt with its `@` files filled in, has what the user typed beside it.
            let typed = Some(&row["displayContent"]).filter(|typed| !typed.is_null());
            let is_from_hook = typed.is_some_and(|typed| self.messages.last() == Some(&text(typed)));
            if !is_from_hook && !text(&row["content"]).starts_with("<session_context>") {
                self.message(typed.unwrap_or(&row["content"]));
            }
            return;
        }
        let calls = items(&row["toolCalls"]).filter(|call| call["name"] == "run_shell_command");
        let calls: Vec<_> = calls.filter(|call| !call["result"].is_null() && is_new(&call["id"])).collect();
        for call in calls {
            let output = text(&call["result"][0]["functionResponse"]["response"]["output"]);
            let has_failed =
                output.lines().any(|line| line.strip_prefix("Exit Code: ").is_some_and(|code| code != "0"));
            self.ran(text(&call["args"]["command"]), call["status"] == "success" && !has_failed, output);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn our_own_block_is_no_message_for_a_command_to_come_after() {
        let block = include_str!("../../../../assets/prompts/review-block.md");
        let mut transcript = Transcript::default();
        for item in [
            json!({ "type": "UserMessage", "content": "Go." }),
            json!({ "type": "UserMessage", "content": block }),
            json!({ "type": "CommandExecution", "command": "ls" }),
        ] {
            transcript.take_codex(&json!({ "payload": { "type": "item_completed", "item": item } }));
        }
        assert_eq!((transcript.messages, transcript.commands[0].after_message), (vec!["Go.".to_owned()], 1));
    }
}
