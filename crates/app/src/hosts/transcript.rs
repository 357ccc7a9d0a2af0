//! Reads the files in which hosts record a chat.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use deliberation_core::council::transcript::Transcript;
use deliberation_core::limits::{TRANSCRIPT_BYTES, TRANSCRIPT_ROW_BYTES, describe_bytes};
use deliberation_core::reply::json_line;
use serde_json::Value;

use super::Dialect;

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
            if let Some(row) = json_line(&String::from_utf8_lossy(&line)) {
                return Some(Ok(row));
            }
        }
    })
}
