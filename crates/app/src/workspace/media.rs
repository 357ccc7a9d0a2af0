//! Files that are sent as they are: images, and documents for upload.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use deliberation_core::limits;
use deliberation_core::request::Image;

use super::text::TextError;

/// By content, since APIs refuse an image whose stated type is wrong.
pub fn media_type(path: &Path) -> Option<&'static str> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(12).read_to_end(&mut start).ok()?;
    match start.as_slice() {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P'] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
        _ => None,
    }
}

/// `None` for a file that is no image. `path` has passed the gate.
pub fn image(path: &Path, label: &str) -> Option<Result<Image, TextError>> {
    let media_type = media_type(path).filter(|media_type| media_type.starts_with("image/"))?;
    let image =
        |bytes: Vec<u8>| Image { media_type, bytes: bytes.into(), label: label.to_owned(), path: path.to_owned() };
    Some(read(path, limits::IMAGE_BYTES).map(image))
}

pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>, TextError> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(TextError::TooLarge(limit)) } else { Ok(bytes) }
}
