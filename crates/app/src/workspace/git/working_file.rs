//! One file of the working tree, read as git would read it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use deliberation_core::review::skip::{self, Why};

use super::library::{Content, LARGEST_TEXT, Library, Version, decode};

impl Library {
    /// A file that no snapshot holds, as it lies at `place`. `None` if there is none.
    pub fn add_file(&mut self, path: &str, place: &Path) -> Option<Version> {
        let metadata = place.symlink_metadata().ok()?;
        let unread = skip::by_name(path).map(|why| Err(Version::Opaque(why, stamp(&metadata))));
        self.add_all(vec![unread.unwrap_or_else(|| content(place, &metadata))]).pop()
    }
}

pub(super) fn content(path: &Path, metadata: &Metadata) -> Result<Content, Version> {
    let opaque = |why| Version::Opaque(why, stamp(metadata));
    let bytes = read(path, metadata).map_err(|_| opaque(Why::Unreadable))?;
    decode(&bytes).map_err(|version| match version {
        Version::Opaque(why, _) if bytes.len() > LARGEST_TEXT => opaque(why),
        version => version,
    })
}

/// A symlink is never followed: as in git, its content is where it leads.
fn read(path: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    if metadata.is_symlink() {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    if !metadata.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn stamp(metadata: &Metadata) -> String {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    // Unlike the time of modification, this one cannot be set back.
    #[cfg(unix)]
    let modified = {
        use std::os::unix::fs::MetadataExt;
        (modified, metadata.ctime(), metadata.ctime_nsec())
    };
    format!("{} {modified:?}", metadata.len())
}

pub(super) fn is_executable(file: &Metadata) -> bool {
    #[cfg(unix)]
    let mode = std::os::unix::fs::MetadataExt::mode(file);
    #[cfg(not(unix))]
    let mode = 0;
    file.is_file() && mode & 0o100 != 0
}
