//! Reads a vote as a careful person would. Whatever leaves a doubt is no verdict, and the seat is asked again.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString};

use super::issues::{self, Objection};
use super::reservations::{introduces_something_else, is_afterthought, is_foreign, lacks_english, withholds_approval};
use super::statement::{self, Statement};
use super::{THINKING_TAGS, json_objects, pattern, without_thinking};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Verdict {
    Approve,
    RequestChanges,
    Reject,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub verdict: Option<Verdict>,
    pub objections: Vec<Objection>,
    /// The reply without its thinking, or the summary of a structured one.
    pub reasoning: String,
    /// Where there is no verdict: words of the reply that object, or set a condition.
    pub reservation: Option<String>,
    /// An approval that comes with something which we cannot read, and which may be a condition.
    #[serde(default)]
    pub needs_confirming: bool,
}

/// `reviewed` is the text under review, whose own lines a reply may merely be repeating.
pub fn read(reply: &str, reviewed: &str) -> Vote {
    let reply = without_thinking(reply).trim();
    let mut structured = json_objects(reply);
    structured.retain(|(_, object)| field(object, "verdict").is_some());
    let Some((range, object)) = structured.pop() else {
        let lines = lines(reply);
        let objections = [issues::in_lines(&lines), issues::in_broken_json(reply)].concat();
        return Vote { objections, reasoning: reply.to_owned(), ..decide(&lines, reviewed) };
    };

    // The object is read as the line that it stands for, so that the prose around it counts as usual.
    let (before, after) = (&reply[..range.start], &reply[range.end..]);
    let stated = field(&object, "verdict").and_then(Value::as_str).unwrap_or("?").replace('\n', " ");
    let as_prose = format!("{before}VERDICT: {stated}{after}");
    let lines = lines(&as_prose);
    let Vote { mut verdict, mut reservation, needs_confirming, .. } = decide(&lines, "");
    let prose = object.as_object().into_iter().flatten().filter(|(key, _)| !key.eq_ignore_ascii_case("verdict"));
    let summary = prose.filter_map(|(_, value)| value.as_str()).collect::<Vec<_>>().join("\n");
    let is_echo = reviewed.contains(&reply[range.clone()]) && range.len() < reply.len();
    let is_contradicted = reply[range].to_lowercase().matches("\"verdict\"").count() > 1
        || object.as_object().into_iter().flatten().any(|(key, value)| key.starts_with("approv") && value == false);
    if verdict == Some(Verdict::Approve) && withholds_approval(&summary) {
        (verdict, reservation) = (None, Some(summary.clone()));
    } else if verdict == Some(Verdict::Approve) && (is_echo || is_contradicted) {
        verdict = None;
    }
    let has_unread_field = object.as_object().into_iter().flatten().any(|(_, v)| v.is_boolean() || v.is_object());
    let needs_confirming = verdict == Some(Verdict::Approve)
        && (needs_confirming || has_unread_field || !structured.is_empty() || is_foreign(&summary));
    let objections = [issues::in_object(&object), issues::in_lines(&lines)].concat();
    let around = [before, &summary, after].map(|part| part.trim().trim_end_matches("```json").trim_matches('`').trim());
    Vote { verdict, objections, reasoning: around.join("\n").trim().to_owned(), reservation, needs_confirming }
}

pub(super) fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// Whose words a line holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Voice {
    Own,
    /// Fenced or indented: the writer's own only if the reply ends on it.
    Code,
    /// A quotation, thinking or a comment.
    Other,
}

pub(super) struct Line<'a> {
    pub text: &'a str,
    pub voice: Voice,
    pub is_indented: bool,
}

/// By lines and not by a Markdown parser, for which one `>` goes on quoting the lines below it.
fn lines(reply: &str) -> Vec<Line<'_>> {
    let is_fence = |line: &str| line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
    let fences = reply.lines().filter(|line| is_fence(line)).count();
    let is_wrapped = fences == 2 && is_fence(reply) && reply.lines().last().is_some_and(is_fence);
    let asides = THINKING_TAGS.map(|tag| (format!("<{tag}>"), format!("</{tag}>")));
    let quotations = [
        ("<!--", "-->"),
        ("<blockquote>", "</blockquote>"),
        ("<analysis>", "</analysis>"),
        ("<scratchpad>", "</scratchpad>"),
        ("[THINK]", "[/THINK]"),
    ]
    .map(|(open, close)| (open.into(), close.into()));
    let (mut open_fence, mut aside_end): (Option<&str>, Option<&str>) = (None, None);
    let mut lines = Vec::new();
    for line in reply.lines().filter(|line| !line.trim().is_empty()) {
        let text = line.trim();
        let marks = &text[..text.len() - text.trim_start_matches(['`', '~']).len()];
        if is_fence(text) && !text[marks.len()..].contains('`') && open_fence.is_none_or(|open| text.starts_with(open))
        {
            open_fence = open_fence.xor(Some(marks)).filter(|_| !is_wrapped);
            continue;
        }
        let starts_aside = asides.iter().chain(&quotations).find(|(open, _)| text.starts_with(open));
        aside_end = aside_end.or(starts_aside.map(|(_, close)| close.as_str()));
        let voice = match aside_end {
            Some(_) => Voice::Other,
            None if text.starts_with('>') => Voice::Other,
            None if open_fence.is_some() || line.starts_with("    ") || line.starts_with('\t') => Voice::Code,
            None => Voice::Own,
        };
        aside_end = aside_end.filter(|close| !text.contains(close));
        lines.push(Line { text, voice, is_indented: open_fence.is_none() && line.starts_with([' ', '\t']) });
    }
    lines
}

/// The verdict, or the reservation that voided an approval.
fn decide(lines: &[Line<'_>], reviewed: &str) -> Vote {
    let stated = statements(lines);
    let doubt = |reservation| Vote { reservation, ..Vote::default() };
    let own_text = |line: &&Line<'_>| line.voice == Voice::Own;
    let withheld = || {
        let prose = lines.iter().filter(own_text).filter(|line| issues::in_line(line.text).is_none());
        prose.map(|line| line.text).find(|text| withholds_approval(text)).map(str::to_owned)
    };
    let Some(last) = stated.last() else { return doubt(withheld()) };
    match last.statement {
        Statement::Clear(Verdict::Approve) => {}
        Statement::Clear(refusal) => return Vote { verdict: Some(refusal), ..Vote::default() },
        _ => return doubt(withheld()),
    }
    let (before, line, after) = (&lines[..last.start], lines[last.end].text, &lines[last.end + 1..]);
    let has_wavered = stated.iter().any(|earlier| earlier.statement != Statement::Clear(Verdict::Approve));
    let is_echo = lines.len() > 1 && reviewed.lines().any(|reviewed| reviewed.trim() == line);
    if has_wavered || is_echo {
        return doubt(None);
    }
    let lead_in = before.last().filter(|lead_in| introduces_something_else(lead_in.text));
    let afterthought = || after.iter().filter(own_text).find(|line| is_afterthought(line.text));
    let reservation = lead_in.or_else(afterthought).map(|line| line.text.to_owned()).or_else(withheld);
    let reservation = reservation.or_else(|| Some(prose(after.iter().filter(own_text))).filter(|it| lacks_english(it)));
    if reservation.is_some() {
        return doubt(reservation);
    }
    // A verdict is asked for as the last word, so whatever follows it, quoted or not, may qualify it.
    let postscript = prose(after.iter());
    let needs_confirming = !statement::adds_nothing(&postscript)
        || [line, &postscript].into_iter().any(statement::has_unknown_sign)
        || is_foreign(&prose(lines.iter().filter(own_text)));
    Vote { verdict: Some(Verdict::Approve), needs_confirming, ..Vote::default() }
}

/// All but the issues, which get a ruling whatever they say.
fn prose<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> String {
    lines.map(|line| line.text).filter(|text| issues::in_line(text).is_none()).collect::<Vec<_>>().join("\n")
}

/// A statement and the lines that it spans.
struct Stated {
    statement: Statement,
    start: usize,
    end: usize,
}

fn statements(lines: &[Line<'_>]) -> Vec<Stated> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)</?(b|i|p|em|strong|h[1-6])>|</verdict>"));
    let untagged = |text: &str| if text.contains('<') { TAG.replace_all(text, "").into_owned() } else { text.into() };
    let mut stated: Vec<Stated> = Vec::new();
    for (start, line) in lines.iter().enumerate().filter(|(_, line)| line.voice != Voice::Other) {
        if stated.last().is_some_and(|last| last.end == start) {
            continue;
        }
        let text = untagged(line.text);
        let (statement, end) = match (statement::labelled(&text), lines.get(start + 1)) {
            (Some(Statement::Label), Some(next)) if next.voice != Voice::Other => {
                let next = untagged(next.text);
                (statement::labelled(&next).unwrap_or_else(|| statement::value(&next)), start + 1)
            }
            (Some(statement), _) => (statement, start),
            (None, _) => match statement::bare(&text) {
                // In the middle of a reply, the word alone may head a section or list an option.
                Some(Statement::Clear(Verdict::Approve)) if start != 0 && start + 1 != lines.len() => continue,
                Some(statement) => (statement, start),
                None => continue,
            },
        };
        let has_own = || stated.iter().any(|earlier| lines[earlier.start].voice == Voice::Own);
        let is_example = line.voice == Voice::Code && (end + 1 != lines.len() || has_own());
        if statement != Statement::Choices && !is_example {
            stated.push(Stated { statement, start, end });
        }
    }
    stated
}
