//! Sizes past which input is refused. `docs/asking.md` states them for users.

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
