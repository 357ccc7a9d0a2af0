//! The specifications, mockups and screenshots that a user's messages name.

use std::collections::BTreeSet;
use std::path::Path;

use deliberation_core::limits;
use deliberation_core::packet::Attachment;
use deliberation_core::request::Image;
use deliberation_core::review::skip::{Skipped, Why};

use super::gate::{Gate, Refusal};
use super::git::library::Edits;
use super::git::withheld::Withheld;
use super::{Workspace, media, text};

const DOCUMENTS: &[&str] = &[
    "md", "mdx", "txt", "rst", "adoc", "org", "html", "feature", "json", "yaml", "yml", "proto", "graphql", "csv",
    "svg", "pdf", "docx", "fig",
];
/// Of all of them together.
pub const MOST_BYTES: usize = 200_000;

const IMAGES: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];
const MOST_IMAGES: usize = 8;

/// The documents other than images. Names are relative to `workspace`, and the paths returned to the top of its project.
pub fn named_in(messages: &[String], workspace: &Workspace, withheld: &Withheld) -> (Vec<Attachment>, Vec<Skipped>) {
    let mut bytes = 0;
    read_named(messages.iter(), DOCUMENTS, workspace, withheld, |path, file| {
        let text = text::read_file(path, MOST_BYTES.saturating_sub(bytes)).ok()?.text;
        bytes += text.len();
        Some(Attachment { path: file.to_owned(), text })
    })
}

/// The latest named come first. One that the change has altered is left out, as it may be a mockup made to fit.
pub fn images_named_in<'a>(
    messages: impl DoubleEndedIterator<Item = &'a String>,
    workspace: &Workspace,
    withheld: &Withheld,
    edits: &Edits,
) -> (Vec<Image>, Vec<Skipped>) {
    let (mut count, mut bytes) = (0, 0);
    let (images, mut skipped) = read_named(messages, IMAGES, workspace, withheld, |path, file| {
        let is_altered = edits.get(file).is_some_and(|edit| edit.old.is_some());
        let image = (count < MOST_IMAGES && !is_altered).then(|| media::image(path, file)?.ok())??;
        (count, bytes) = (count + 1, bytes + image.bytes.len());
        (bytes <= limits::PACKET_BYTES).then_some(image)
    });
    skipped.retain(|skipped| !edits.contains_key(&skipped.file));
    (images, skipped)
}

fn read_named<'a, T>(
    messages: impl DoubleEndedIterator<Item = &'a String>,
    endings: &[&str],
    workspace: &Workspace,
    withheld: &Withheld,
    mut read: impl FnMut(&Path, &str) -> Option<T>,
) -> (Vec<T>, Vec<Skipped>) {
    let project = workspace.whole_project();
    let mut gate = Gate::new(&project, withheld);
    let (mut found, mut skipped, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for name in messages.rev().flat_map(|message| names(message, endings)) {
        let Some(path) = [&workspace.root, &workspace.top].iter().map(|at| at.join(&name)).find(|path| path.is_file())
        else {
            continue;
        };
        let file = gate.label(&dunce::canonicalize(&path).unwrap_or(path.clone()));
        if !seen.insert(file.clone()) {
            continue;
        }
        match gate.admit(&path).map(|admitted| read(&admitted.path, &file)) {
            Ok(Some(content)) => found.push(content),
            Err(Refusal::Secret) => skipped.push(Skipped { file, why: Why::Secret }),
            Err(Refusal::Ignored) => skipped.push(Skipped { file, why: Why::Ignored }),
            Ok(None) | Err(_) => skipped.push(Skipped { file, why: Why::NotAttached }),
        }
    }
    (found, skipped)
}

/// Each word, and whatever stands in quotation marks or brackets, that ends like a document's name.
fn names(message: &str, endings: &[&str]) -> Vec<String> {
    const SPACE: &str = "\0";
    let joined = message.replace("\\ ", SPACE);
    let enclosed = joined.split(['"', '\'', '`', '(', ')', '<', '>', '«', '»', '“', '”', '\n']);
    let pieces = enclosed.flat_map(|piece| [piece].into_iter().chain(piece.split([' ', '\t', '[', ']', ',', '#'])));
    let names =
        pieces.map(|name| name.trim().trim_start_matches(['@', '*']).trim_end_matches(['.', ':', ';', '!', '?', '*']));
    let is_document = |name: &&str| {
        Path::new(name).extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
    };
    names.filter(is_document).map(|name| name.replace(SPACE, " ")).collect()
}
