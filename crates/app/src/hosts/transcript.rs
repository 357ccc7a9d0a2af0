//! The user's own messages and the commands that ran, from each host's record of a chat.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use deliberation_core::council::feedback::is_our_block;
use deliberation_core::limits::{TRANSCRIPT_BYTES, TRANSCRIPT_ROW_BYTES, describe_bytes};
use deliberation_core::review::packet::Command;
use serde_json::Value;

use super::Dialect;

#[derive(Debug, Default)]
pub struct Transcript {
    pub messages: Vec<String>,
    pub commands: Vec<Command>,
    /// Commands that were asked for, by the id of the call. Only one with a result has run.
    asked: HashMap<String, String>,
    /// Gemini writes a row again each time that it changes.
    seen: HashSet<String>,
}

/// What was left unread may be the user's request, so no check may go by the rest.
#[derive(Debug, thiserror::Error)]
pub enum Oversized {
    #[error("the chat's transcript is larger than the limit of {}", describe_bytes(TRANSCRIPT_BYTES))]
    File,
    #[error("the chat's transcript has a row larger than the limit of {}", describe_bytes(TRANSCRIPT_ROW_BYTES))]
    Row,
}

pub(super) fn read(dialect: Dialect, path: &Path, with_subagents: bool) -> Result<Option<Transcript>, Oversized> {
    let take = match dialect {
        Dialect::Claude => Transcript::take_claude,
        Dialect::Codex => Transcript::take_codex,
        Dialect::Gemini => Transcript::take_gemini,
        Dialect::Cursor | Dialect::OpenCode => return Ok(None),
    };
    let Some(file) = open(path) else { return Ok(None) };
    let mut transcript = Transcript::default();
    for row in rows(file) {
        take(&mut transcript, &row?);
    }
    // Claude Code keeps its subagents' rows, and so their commands, in files of their own.
    let subagents = with_subagents.then(|| path.with_extension("").join("subagents"));
    let subagents = subagents.into_iter().flat_map(fs::read_dir).flatten().flatten();
    for row in subagents.filter_map(|entry| open(&entry.path())).flat_map(rows) {
        transcript.take_claude_commands(&row?);
    }
    transcript.messages.retain(|message| !is_our_block(message));
    Ok(Some(transcript))
}

pub(super) fn is_codex_exec(path: &Path) -> bool {
    open(path).and_then(|file| rows(file).next()?.ok()).is_some_and(|row| row["payload"]["originator"] == "codex_exec")
}

pub(super) fn has_only_machine_prompts(path: &Path, offset: &mut u64) -> Option<bool> {
    let mut file = open(path)?;
    let start = std::mem::replace(offset, file.metadata().ok()?.len());
    file.seek(SeekFrom::Start(if start <= *offset { start } else { 0 })).ok()?;
    let prompts = rows(file).map_while(Result::ok).filter(|row| row["type"] == "user");
    let mut origins = prompts.filter_map(|row| row["origin"]["kind"].as_str().map(|kind| kind == "human")).peekable();
    Some(origins.peek().is_some() && !origins.any(|is_human| is_human))
}

/// Opening a pipe could wait for ever.
fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok()).flatten()
}

fn rows(file: File) -> impl Iterator<Item = Result<Value, Oversized>> {
    let is_too_long = file.metadata().is_ok_and(|file| file.len() > TRANSCRIPT_BYTES as u64);
    let (mut file, mut line) = (BufReader::new(file), Vec::new());
    std::iter::from_fn(move || {
        if is_too_long {
            return Some(Err(Oversized::File));
        }
        loop {
            line.clear();
            match (&mut file).take(TRANSCRIPT_ROW_BYTES as u64 + 1).read_until(b'\n', &mut line).ok()? {
                0 => return None,
                length if length > TRANSCRIPT_ROW_BYTES => return Some(Err(Oversized::Row)),
                _ => {}
            }
            if let Ok(row) = serde_json::from_slice(&line) {
                return Some(Ok(row));
            }
        }
    })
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
        self.messages.extend(Some(text(content)).filter(|text| !text.trim().is_empty()));
    }

    fn ran(&mut self, line: String, succeeded: bool, output: String) {
        self.commands.push(Command { line, succeeded: Some(succeeded), output, after_message: self.messages.len() });
    }

    fn take_claude(&mut self, row: &Value) {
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

    fn take_claude_commands(&mut self, row: &Value) {
        for block in items(&row["message"]["content"]) {
            if let (Some(id), Some(line)) = (block["id"].as_str(), block["input"]["command"].as_str()) {
                self.asked.insert(id.to_owned(), line.to_owned());
            } else if let Some(line) = block["tool_use_id"].as_str().and_then(|id| self.asked.remove(id)) {
                self.ran(line, block["is_error"] != true, text(&block["content"]));
            }
        }
    }

    fn take_codex(&mut self, row: &Value) {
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

    fn take_gemini(&mut self, row: &Value) {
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
