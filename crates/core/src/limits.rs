//! Sizes past which input is refused. `docs/limits.md` states them for users.

const MIB: usize = 1024 * 1024;

/// Instructions, question and attachments together: about three million tokens.
pub const PACKET_BYTES: usize = 12 * MIB;
/// The most that every vendor takes.
pub const IMAGE_BYTES: usize = 5 * MIB;
pub const UPLOAD_BYTES: usize = 48 * MIB;
pub const CONFIG_BYTES: usize = 4 * MIB;
pub const EXPERT_BYTES: usize = MIB;
/// Unless the folder's entry says otherwise; it guards against attaching a whole tree by mistake.
pub const FOLDER_FILES: usize = 50;
/// Below an attached folder. Each level is checked against all above it, so the cost grows faster than the depth.
pub const FOLDER_DEPTH: usize = 100;
/// One MCP message, hook event or step of the band: a whole packet, and its escapes.
pub const MESSAGE_BYTES: usize = 16 * MIB;
/// `serde_json`'s own bound.
pub const JSON_DEPTH: usize = 127;
pub const TRANSCRIPT_BYTES: usize = 1024 * MIB;
/// A row may hold several pasted images, or a PDF.
pub const TRANSCRIPT_ROW_BYTES: usize = 64 * MIB;
/// An answer's text, one event or one JSON body. No model's output limit comes near it.
pub const REPLY_BYTES: usize = 8 * MIB;
/// All of a streamed reply, in which a token takes an event of some 300 bytes.
pub const STREAM_BYTES: usize = 256 * MIB;
/// The tool calls or content blocks of one reply, and the pages that it cites.
pub const REPLY_ITEMS: usize = 1000;
/// An agent CLI's events repeat the prompt and every file that it reads.
pub const PROGRAM_OUTPUT_BYTES: usize = 64 * MIB;
/// Running or queued, in one server.
pub const TOOL_CALLS: usize = 500;
pub const CALLS_PER_ENDPOINT: usize = 32;
/// Each one is a process of a few hundred megabytes.
pub const CALLS_PER_AGENT_CLI: usize = 6;

pub fn describe_bytes(bytes: usize) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..MIB => format!("{:.1} KiB", bytes as f64 / 1024.0),
        MIB.. => format!("{:.1} MiB", bytes as f64 / MIB as f64),
    }
}
