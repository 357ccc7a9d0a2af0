//! The specifications, mockups and screenshots that a user's messages name.

use std::collections::BTreeSet;
use std::path::Path;

use deliberation_core::packet::Attachment;
use deliberation_core::review::skip::{Skipped, Why};

use super::Workspace;
use super::gate::{Gate, Refusal};
use super::text::{self, TextError};

const DOCUMENTS: &[&str] = &[
    "md", "mdx", "txt", "rst", "adoc", "org", "html", "feature", "json", "yaml", "yml", "proto", "graphql", "csv",
    "svg", "png", "jpg", "jpeg", "gif", "webp", "pdf", "docx", "fig",
];
/// Of all of them together.
pub const MOST_BYTES: usize = 200_000;

/// Names are relative to `workspace`, and the paths returned to the top of its project.
pub fn named_in(messages: &[String], workspace: &Workspace) -> (Vec<Attachment>, Vec<Skipped>) {
    let project = workspace.whole_project();
    let mut gate = Gate::new(&project);
    let (mut specs, mut skipped, mut seen, mut bytes) = (Vec::new(), Vec::new(), BTreeSet::new(), 0);
    for name in messages.iter().rev().flat_map(|message| names(message)) {
        let Some(path) = [&workspace.root, &workspace.top].iter().map(|at| at.join(&name)).find(|path| path.is_file())
        else {
            continue;
        };
        let file = gate.label(&dunce::canonicalize(&path).unwrap_or(path.clone()));
        if !seen.insert(file.clone()) {
            continue;
        }
        let read = gate.admit(&path).map(|admitted| text::read_file(&admitted.path, MOST_BYTES.saturating_sub(bytes)));
        let why = match read {
            Ok(Ok(decoded)) => {
                bytes += decoded.text.len();
                specs.push(Attachment { path: file, text: decoded.text });
                continue;
            }
            Err(Refusal::Secret) => Why::Secret,
            Err(Refusal::Ignored) => Why::Ignored,
            Ok(Err(TextError::Io(_) | TextError::Binary | TextError::TooLarge(_))) | Err(_) => Why::NotAttached,
        };
        skipped.push(Skipped { file, why });
    }
    (specs, skipped)
}

/// Each word, and whatever stands in quotation marks or brackets, that ends like a document's name.
fn names(message: &str) -> Vec<String> {
    const SPACE: &str = "\0";
    let joined = message.replace("\\ ", SPACE);
    let enclosed = joined.split(['"', '\'', '`', '(', ')', '<', '>', '«', '»', '“', '”', '\n']);
    let pieces = enclosed.flat_map(|piece| [piece].into_iter().chain(piece.split([' ', '\t', '[', ']', ',', '#'])));
    let names =
        pieces.map(|name| name.trim().trim_start_matches(['@', '*']).trim_end_matches(['.', ':', ';', '!', '?', '*']));
    let is_document = |name: &&str| {
        Path::new(name)
            .extension()
            .is_some_and(|ending| DOCUMENTS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
    };
    names.filter(is_document).map(|name| name.replace(SPACE, " ")).collect()
}
