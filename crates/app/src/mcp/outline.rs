//! A message's top level without what is nested in it, so that one that cannot be parsed still has an id.

use rmcp::model::RequestId;
use serde::Deserialize;
use serde::de::IgnoredAny;

const MOST_BYTES: usize = 4096;

#[derive(Default)]
pub struct Outline {
    pub deepest: usize,
    /// As in `"id":1,"method":"ping","params":{}`.
    fields: Vec<u8>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Outline {
    pub fn extend(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => self.is_escaped = byte == b'\\',
                b'{' | b'[' => (self.depth, self.deepest) = (before + 1, self.deepest.max(before + 1)),
                b'}' | b']' => self.depth = before.saturating_sub(1),
                _ => {}
            }
            if self.fields.len() < MOST_BYTES {
                match (before, self.depth) {
                    (1, 1) => self.fields.push(byte),
                    (1, 2) => self.fields.extend(b"{}"),
                    _ => {}
                }
            }
        }
    }

    pub fn request_id(&self) -> Option<RequestId> {
        #[derive(Deserialize)]
        struct Request {
            id: RequestId,
            #[serde(rename = "method")]
            _method: IgnoredAny,
        }
        serde_json::from_slice::<Request>(&[b"{", &self.fields[..], b"}"].concat()).ok().map(|request| request.id)
    }
}
