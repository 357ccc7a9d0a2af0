//! `search`, on ripgrep's own crates.

use std::io;
use std::path::Path;

use deliberation_core::repository::Arguments;
use deliberation_core::secrets::Redactor;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::{Extractor, Literal};
use regex_syntax::hir::{Hir, HirKind};

use super::view::View;
use super::{Found, Problem, clipped, shown};
use crate::workspace::git::library::LARGEST_TEXT;

const MOST_LINES: usize = 100;
const LINE_BYTES: usize = 300;
/// Of a pattern, in which needles are looked for.
const MOST_PARTS: usize = 16;

/// The result depends on masked text alone, so that no pattern can test a guess at a secret. The files on disk only
/// rule out those whose masked text cannot match.
pub(super) fn search(view: &mut View<'_>, arguments: &Arguments) -> Found {
    if arguments.pattern.is_empty() {
        return Err(Problem::Other("`pattern` is missing"));
    }
    let folder = view.admit(&arguments.path)?;
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&arguments.pattern)?;
    let fixed = |needles: Vec<String>| RegexMatcherBuilder::new().fixed_strings(true).build_many(&needles);
    let needles = needles(&arguments.pattern).map(fixed).transpose()?;
    let candidates = view.files(&folder, arguments.glob.as_deref(), || {
        let mut builder = SearcherBuilder::new();
        builder.line_number(false).binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LARGEST_TEXT));
        let (mut searcher, needles) = (builder.build(), needles.clone());
        move |path: &Path| {
            let mut first = FirstMatch(false);
            needles.as_ref().is_none_or(|needles| searcher.search_path(needles, path, &mut first).is_ok() && first.0)
        }
    })?;

    let (mut lines, mut searcher) = (Vec::new(), Searcher::new());
    for label in &candidates {
        let mut first = FirstMatch(false);
        let is_searched =
            view.peek(label).is_ok_and(|text| searcher.search_slice(&matcher, text.as_bytes(), &mut first).is_ok());
        let Some(Ok(text)) = (is_searched && first.0).then(|| view.text(label)) else { continue };
        let keep = Lossy(|number, line| {
            lines.push(format!("{label}:{number}:{}", clipped(line.trim_end(), LINE_BYTES)));
            Ok(lines.len() <= MOST_LINES)
        });
        searcher.search_slice(&matcher, text.as_bytes(), keep).map_err(|_| Problem::Other("the search failed"))?;
        if let Some(surplus) = lines.get_mut(MOST_LINES) {
            *surplus = "[more lines match: narrow the pattern, the path or the glob]".into();
            break;
        }
    }
    let text = if lines.is_empty() { "No line matches.".into() } else { lines.join("\n") };
    Ok((text, format!("search {:?} in {}", clipped(&arguments.pattern, LINE_BYTES), shown(&folder))))
}

/// Texts of which a file on disk holds one if the pattern matches its masked text. `None` if there are no such texts.
fn needles(pattern: &str) -> Option<Vec<String>> {
    let whole = ParserBuilder::new().utf8(false).build().parse(pattern).ok()?;
    let parts = if let HirKind::Concat(parts) = whole.kind() { parts.as_slice() } else { std::slice::from_ref(&whole) };
    // Without brackets, a text lies wholly inside a placeholder or wholly outside.
    let needle = |start: &Literal| {
        let start = String::from_utf8_lossy(start.as_bytes());
        let pieces = start.split(['[', ']', '\r', '\n', char::REPLACEMENT_CHARACTER]);
        pieces
            .filter(|piece| !Redactor::may_be_in_placeholder(piece))
            .max_by_key(|piece| piece.len())
            .map(str::to_owned)
    };
    let from_each_part = (0..parts.len().min(MOST_PARTS)).filter_map(|first| {
        let starts = Extractor::new().extract(&Hir::concat(parts[first..].to_vec()));
        starts.literals()?.iter().map(needle).collect::<Option<Vec<_>>>()
    });
    let mut needles = from_each_part.max_by_key(|needles| needles.iter().map(String::len).min())?;
    // Colour codes are dropped on reading, which may join the halves of a needle.
    needles.push("\x1b[".into());
    Some(needles)
}

/// The ready-made sinks insist on line numbers, which take time to count.
struct FirstMatch(bool);

impl grep_searcher::Sink for FirstMatch {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &grep_searcher::SinkMatch<'_>) -> io::Result<bool> {
        self.0 = true;
        Ok(false)
    }
}
