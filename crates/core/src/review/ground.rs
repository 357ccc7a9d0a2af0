//! Checks that what a reviewer quotes exists, and finds where.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::diff::{FileChange, Line};
use super::packet::Subject;
use super::{Evidence, Kind, Source};
use crate::reply::pattern;
use crate::spelling::{decomposed, plain};

/// Anything shorter, such as `}`, is in every file.
const SHORTEST_QUOTE: usize = 3;

/// The texts that quotations are looked for in.
pub struct Ground<'a> {
    /// The changed files first.
    files: Vec<File<'a>>,
    by_path: HashMap<&'a str, usize>,
    changed: usize,
    /// In a re-check, the diff that reviewers were shown, which may remove a line that the turn had added.
    fixes: Vec<File<'a>>,
    chat: Vec<(Source, String)>,
    spec_names: Vec<&'a str>,
    root: &'a str,
}

struct File<'a> {
    change: &'a FileChange,
    lines: OnceCell<Vec<Line<'a>>>,
    /// As it is now, as the diff shows it, and as it was.
    views: [OnceCell<View>; 3],
}

/// Some lines of a text without their whitespace, and the index and end of each.
struct View {
    text: String,
    ends: Vec<(usize, usize)>,
    /// The same without what is not ASCII, if the text was not UTF-8: a reviewer may read or guess the lost letters.
    in_ascii: Option<Box<View>>,
}

impl<'a> Ground<'a> {
    /// `unchanged` are other files that reviewers cite. Paths are relative to `root`.
    pub fn new(subject: &'a Subject, unchanged: &'a [FileChange], root: &'a str) -> Self {
        let changed = subject.recheck.as_ref().map_or(&subject.files, |recheck| &recheck.turn);
        let file = |change| File { change, lines: OnceCell::new(), views: Default::default() };
        let files: Vec<_> = changed.iter().chain(unchanged).map(file).collect();
        let asked = subject.requests.iter().chain(subject.specs.iter().map(|spec| &spec.text));
        let mut chat: Vec<_> = asked.map(|text| (Source::Requirement, text.clone())).collect();
        chat.extend(subject.shown_report().map(|report| (Source::Agent, report.to_owned())));
        if subject.kind == Kind::Acceptance && subject.commands.as_ref().is_some_and(|ran| !ran.is_empty()) {
            chat.push((Source::Agent, subject.command_log()));
        }
        Self {
            by_path: files.iter().enumerate().map(|(index, file)| (file.change.path.as_str(), index)).rev().collect(),
            files,
            changed: changed.len(),
            fixes: subject.files.iter().filter(|_| subject.recheck.is_some()).map(file).collect(),
            chat,
            spec_names: subject.specs.iter().map(|spec| spec.path.as_str()).collect(),
            root,
        }
    }

    /// The project's own spelling of a path that a reviewer wrote.
    pub fn path(&self, cited: &str) -> String {
        self.file(cited).map_or_else(|| relative(cited, self.root), |file| file.change.path.clone())
    }

    pub fn has_file(&self, cited: &str) -> bool {
        self.file(cited).is_some()
    }

    /// Of several matches, the one nearest to `line`.
    pub fn find(&self, file: Option<&str>, line: Option<u32>, quote: &str) -> Option<Evidence> {
        let spellings = spellings(quote);
        let in_chat = || self.chat.iter().find_map(|(source, text)| in_text(*source, text, &spellings));
        let Some(cited) = file else {
            return in_chat().or_else(|| self.files[..self.changed].iter().find_map(|f| f.find(&spellings, line)));
        };
        let path = self.path(cited);
        let in_fix = self.fixes.iter().filter(|fix| fix.change.path == path);
        let mut versions = self.file(cited).into_iter().chain(in_fix).peekable();
        if versions.peek().is_some() {
            return versions.find_map(|file| file.find(&spellings, line)).or_else(in_chat);
        }
        // A file that was asked for and never made does not exist, and yet is no invention.
        let is_asked_for = self.spec_names.contains(&path.as_str())
            || self.chat.iter().any(|(_, text)| !path.is_empty() && text.contains(&path));
        if is_asked_for { in_chat() } else { None }
    }

    /// Whether what was once found is still there as it was.
    pub fn still_holds(&self, evidence: &Evidence) -> bool {
        let found = self.find(evidence.file.as_deref(), evidence.line, &evidence.text);
        found.is_some_and(|found| found.source == evidence.source && squeeze(&found.text) == squeeze(&evidence.text))
    }

    fn file(&self, cited: &str) -> Option<&File<'a>> {
        let path = relative(cited, self.root);
        let from_diff = path.strip_prefix("a/").or(path.strip_prefix("b/"));
        let accents_apart = decomposed(&path);
        let exact = [cited, &path, &accents_apart].into_iter().chain(from_diff).find_map(|path| self.by_path.get(path));
        exact.map(|index| &self.files[*index]).or_else(|| {
            let ending = format!("/{path}");
            let mut alike = self.files[..self.changed].iter().filter(|file| file.change.path.ends_with(&ending));
            alike.next().filter(|_| alike.next().is_none())
        })
    }
}

impl Evidence {
    /// Whether the cited code has been rewritten, or put back if it was removed, in this version of its file.
    pub fn is_altered_in(&self, file: &str) -> bool {
        self.source.is_code() && squeeze(file).contains(&squeeze(&self.text)) != (self.source == Source::Code)
    }
}

impl File<'_> {
    fn find(&self, spellings: &[String], near: Option<u32>) -> Option<Evidence> {
        let in_mode = || in_text(Source::Code, self.change.mode_lines(), spellings);
        self.in_lines(spellings, near).or_else(|| Some(Evidence { file: Some(self.change.path.clone()), ..in_mode()? }))
    }

    fn in_lines(&self, spellings: &[String], near: Option<u32>) -> Option<Evidence> {
        let lines = self.lines.get_or_init(|| self.change.lines());
        self.views.iter().zip([Some('-'), None, Some('+')]).find_map(|(view, hidden)| {
            let is_shown = |line: &&Line<'_>| Some(line.mark) != hidden;
            let shown = || lines.iter().enumerate().filter(|(_, line)| is_shown(line));
            let view = view.get_or_init(|| View::new(shown().map(|(index, line)| (index, line.text))));
            let distance = |(first, _): &(usize, usize)| near.map_or(0, |near| lines[*first].new_number.abs_diff(near));
            let (first, last) = view.matches(spellings).into_iter().min_by_key(distance)?;
            let cited = || lines[first..=last].iter().filter(is_shown);
            Some(Evidence {
                source: if cited().any(|line| line.mark == '-') { Source::RemovedCode } else { Source::Code },
                file: Some(self.change.path.clone()),
                line: Some(lines[first].new_number),
                text: cited().map(|line| line.text).collect::<Vec<_>>().join("\n"),
            })
        })
    }
}

impl View {
    fn new<'t>(lines: impl Iterator<Item = (usize, &'t str)> + Clone) -> Self {
        let view = Self::of(lines.clone(), comparable);
        let is_damaged = view.text.contains(char::REPLACEMENT_CHARACTER);
        Self { in_ascii: is_damaged.then(|| Box::new(Self::of(lines, in_ascii))), ..view }
    }

    fn of<'t>(lines: impl Iterator<Item = (usize, &'t str)>, spelt: fn(&str) -> String) -> Self {
        let mut view = Self { text: String::new(), ends: Vec::new(), in_ascii: None };
        for (index, line) in lines {
            view.text.push_str(&spelt(line));
            view.ends.push((index, view.text.len()));
        }
        view
    }

    /// The first and last line of each match.
    fn matches(&self, spellings: &[String]) -> Vec<(usize, usize)> {
        let line_at = |offset| self.ends[self.ends.partition_point(|(_, end)| *end <= offset)].0;
        let found = spellings.iter().filter(|quote| is_telling(quote)).flat_map(|q| self.text.match_indices(&**q));
        let found: Vec<_> = found.map(|(start, quote)| (line_at(start), line_at(start + quote.len() - 1))).collect();
        match self.in_ascii.as_ref().filter(|_| found.is_empty()) {
            Some(view) => view.matches(&spellings.iter().map(|quote| in_ascii(quote)).collect::<Vec<_>>()),
            None => found,
        }
    }
}

fn is_telling(quote: &str) -> bool {
    quote.chars().count() >= SHORTEST_QUOTE && quote.contains(char::is_alphanumeric)
}

fn comparable(text: &str) -> String {
    plain(squeeze(text))
}

/// Quotation marks and dashes go too, since a curly one is lost in the text and straight in a quotation.
fn in_ascii(text: &str) -> String {
    comparable(text).replace(|c: char| !c.is_ascii() || "'\"-".contains(c), "")
}

fn in_text(source: Source, text: &str, spellings: &[String]) -> Option<Evidence> {
    let (first, last) = *View::new(text.lines().enumerate()).matches(spellings).first()?;
    let text = text.lines().take(last + 1).skip(first).collect::<Vec<_>>().join("\n");
    Some(Evidence { source, file: None, line: None, text })
}

/// The quotation as written, and without the diff marks, fences or line numbers that it may have been copied with.
fn spellings(quote: &str) -> Vec<String> {
    let unmarked: String = quote.lines().map(|line| line.strip_prefix(['+', '-']).unwrap_or(line)).collect();
    let unnumbered = |line: &'_ str| {
        let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        rest.strip_prefix([':', '|']).unwrap_or(line).to_owned()
    };
    let bare: Vec<String> =
        quote.lines().filter(|line| !line.trim_start().starts_with("```")).map(unnumbered).collect();
    // Of a quotation with a gap in it, the longest piece is looked for.
    let pieces = bare.split(|line| ["...", "…"].contains(&line.trim())).map(<[String]>::concat);
    let longest = pieces.max_by_key(String::len).unwrap_or_default();
    let mut spellings = [quote, &unmarked, quote.trim().trim_matches('`'), &longest].map(comparable).to_vec();
    spellings.dedup();
    spellings
}

/// Without whitespace, and with all masks alike.
pub(crate) fn squeeze(text: &str) -> String {
    static MASK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[REDACTED(_\w+)?\]"));
    MASK.replace_all(text, "[REDACTED]").split_whitespace().collect()
}

fn relative(cited: &str, root: &str) -> String {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(:\d+([-:]\d+)?|#L\d+(-L?\d+)?|,? \(?lines? \d+(-\d+)?\)?)$"));
    let path = LINE.replace(cited.trim().trim_matches('`'), "").replace('\\', "/");
    let inside = path.strip_prefix(&root.replace('\\', "/")).and_then(|rest| rest.strip_prefix('/'));
    inside.unwrap_or(&path).trim_start_matches("./").to_owned()
}
