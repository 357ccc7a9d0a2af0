//! `search`, on ripgrep's own crates.

use std::io;
use std::path::Path;

use deliberation_core::repository::Arguments;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};

use super::view::View;
use super::{Found, Problem, clipped, shown};
use crate::workspace::git::library::LARGEST_TEXT;

const MOST_LINES: usize = 100;
const LINE_BYTES: usize = 300;

/// The files on disk give the candidates. Lines are then found in masked text, so that none shows a secret.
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
    let candidates = view.files(&folder, arguments.glob.as_deref(), || {
        let mut builder = SearcherBuilder::new();
        builder.line_number(false).binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LARGEST_TEXT));
        let (mut searcher, matcher) = (builder.build(), matcher.clone());
        move |path: &Path| {
            let mut first = FirstMatch(false);
            searcher.search_path(&matcher, path, &mut first).is_ok() && first.0
        }
    })?;

    let (mut lines, mut searcher) = (Vec::new(), Searcher::new());
    for label in &candidates {
        let Ok(text) = view.text(label) else { continue };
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

/// The ready-made sinks insist on line numbers, which take time to count.
struct FirstMatch(bool);

impl grep_searcher::Sink for FirstMatch {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &grep_searcher::SinkMatch<'_>) -> io::Result<bool> {
        self.0 = true;
        Ok(false)
    }
}
