//! Reading and writing files that are not ours. Their encoding, mode, owner and links stay as they are.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use deliberation_core::limits::describe_bytes;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Claude Code keeps its history of projects in the file that lists its servers.
const LARGEST: usize = 32 * 1024 * 1024;

#[derive(Debug, Clone, PartialEq)]
pub struct Saved {
    pub text: String,
    /// What its byte order mark says, if it has one.
    mark: Option<&'static Encoding>,
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<Saved>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(io::Error::other("it is a link to nothing")),
        other => other?,
    };
    if !metadata.is_file() || metadata.len() > LARGEST as u64 {
        return Err(io::Error::other(format!("it is not a file of at most {}", describe_bytes(LARGEST))));
    }
    let bytes = fs::read(path)?;
    let (mark, length) = Encoding::for_bom(&bytes).unzip();
    let text = mark.unwrap_or(UTF_8).decode_without_bom_handling_and_without_replacement(&bytes[length.unwrap_or(0)..]);
    let text = text.ok_or_else(|| io::Error::other("it is neither UTF-8, nor UTF-16 with a byte order mark"))?;
    Ok(Some(Saved { text: text.into_owned(), mark }))
}

/// Puts `after` in the place of `before`, unless something else has written the file since. `None` deletes it.
pub fn replace(path: &Path, before: Option<&Saved>, after: Option<&str>) -> io::Result<()> {
    if read(path)?.as_ref() != before {
        return Err(io::Error::other("it was changed meanwhile; run this again"));
    }
    let Some(text) = after else { return fs::remove_file(path) };
    let bytes = encode(text, before.and_then(|saved| saved.mark));
    let target = if before.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
    let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
    deliberation_store::create_private_folder(folder)?;

    // Written beside it and then renamed, so that no reader and no crash meets half a file.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&bytes)?;
    if before.is_none() {
        return draft.persist_noclobber(&target).map(drop).map_err(|failure| failure.error);
    }
    let metadata = fs::metadata(&target)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // A rename would part it from its other names, or from its owner.
        if metadata.nlink() > 1 || fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid())).is_err() {
            return fs::write(&target, bytes);
        }
    }
    draft.as_file().set_permissions(metadata.permissions())?;
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|failure| failure.error)
}

fn encode(text: &str, mark: Option<&'static Encoding>) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match mark {
        None => text.into(),
        Some(encoding) if encoding == UTF_16LE => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Some(encoding) if encoding == UTF_16BE => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        Some(_) => marked.into(),
    }
}
