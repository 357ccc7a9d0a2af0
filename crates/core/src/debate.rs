//! A debate: independent answers, then each seat's judgement of the others' points. No point is voted away.

use std::fmt::Write;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::packet::fenced;
use crate::reply::{json_objects, without_thinking};
use crate::request::ReplySchema;
use crate::shuffle::shuffled;

/// Follows the question in round one.
pub const LIST_POINTS: &str = include_str!("../../../assets/prompts/debate-points.md").trim_ascii_end();
const CRITICISE: &str = include_str!("../../../assets/prompts/debate-criticise.md").trim_ascii_end();

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Matrix {
    /// The columns: every seat that answered in round one.
    pub seats: Vec<String>,
    /// Best supported first.
    pub points: Vec<Point>,
    /// The top point's text.
    pub do_first: Option<String>,
    /// Seats whose judgement did not come or could not be read. They are silent on the others' points.
    pub unheard: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Point {
    pub text: String,
    pub source: String,
    pub stances: IndexMap<String, Stance>,
    /// Why a seat agrees or disputes, in its own words.
    pub reasons: IndexMap<String, String>,
    /// No more than half of the seats stand behind it.
    pub minority: bool,
    /// Each other seat gives up to 1 by how high it ranks a point that it agrees with, or -0.5 for a dispute.
    pub score: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stance {
    Agrees,
    Disputes,
    Silent,
}

pub struct Debate {
    seed: String,
    seats: Vec<String>,
    points: Vec<Point>,
    heard: Vec<String>,
}

impl Debate {
    pub fn new(answers: &[Answer], seed: &str) -> Self {
        let answers = || answers.iter().filter(|answer| answer.is_useful());
        let seats: Vec<String> = answers().map(|answer| answer.provider.clone()).collect();
        let point = |text: String, source: &String| {
            let stance = |seat: &String| (seat.clone(), if seat == source { Stance::Agrees } else { Stance::Silent });
            let stances = seats.iter().map(stance).collect();
            Point { text, source: source.clone(), stances, reasons: IndexMap::new(), minority: true, score: 0.0 }
        };
        let points = answers().flat_map(|a| points_of(&a.text).into_iter().map(|text| point(text, &a.provider)));
        Self { seed: seed.to_owned(), points: points.collect(), seats, heard: Vec::new() }
    }

    /// The others' points for this reader, or `None` if it takes no part in round two.
    pub fn prompt(&self, reader: &str) -> Option<String> {
        let mut listed = String::new();
        for (number, index) in (1..).zip(self.order(reader)) {
            let _ = writeln!(listed, "Point {number}: {}", self.points[index].text.replace('\n', "\n    "));
        }
        let takes_part = !listed.is_empty() && self.seats.iter().any(|seat| seat == reader);
        takes_part.then(|| format!("Other reviewers made these points:\n\n{}\n\n{CRITICISE}", fenced(&listed)))
    }

    pub fn hear(&mut self, critique: &Answer) {
        let reader = &critique.provider;
        let order = self.order(reader);
        let judged = if critique.is_error { Vec::new() } else { judgements(&critique.text) };
        for (rank, (number, stance, reason)) in judged.into_iter().enumerate() {
            let named = number.checked_sub(1).and_then(|place| order.get(place)).map(|index| &mut self.points[*index]);
            let Some(point) = named.filter(|point| point.stances.get(reader) == Some(&Stance::Silent)) else {
                continue;
            };
            point.stances.insert(reader.clone(), stance);
            point.reasons.extend((!reason.is_empty()).then(|| (reader.clone(), reason)));
            point.score += match stance {
                Stance::Agrees => 1.0 - rank.min(order.len()) as f64 / (2 * order.len()) as f64,
                Stance::Disputes => -0.5,
                Stance::Silent => 0.0,
            };
            self.heard.push(reader.clone());
        }
    }

    pub fn matrix(mut self) -> Matrix {
        let unheard = self.seats.iter().filter(|seat| self.prompt(seat).is_some() && !self.heard.contains(seat));
        let unheard = unheard.cloned().collect();
        for point in &mut self.points {
            let behind = point.stances.values().filter(|stance| **stance == Stance::Agrees).count();
            point.minority = behind * 2 <= self.seats.len();
            point.score = (point.score * 100.0).round() / 100.0;
        }
        self.points.sort_by(|one, other| other.score.total_cmp(&one.score));
        // With no support from anyone else, being listed first means nothing.
        let do_first = self.points.first().filter(|point| point.score > 0.0).map(|point| point.text.clone());
        Matrix { seats: self.seats, points: self.points, do_first, unheard }
    }

    fn order(&self, reader: &str) -> Vec<usize> {
        let others = (0..self.points.len()).filter(|index| self.points[*index].source != reader);
        shuffled(others, &format!("{}/{reader}", self.seed))
    }
}

pub fn critique_schema() -> Arc<ReplySchema> {
    let stance = json!({ "type": "string", "enum": ["agree", "dispute", "unsure"] });
    let entry = json!({ "point": { "type": "integer" }, "reason": { "type": "string" }, "stance": stance });
    ReplySchema::new("critique", json!({ "ranking": ReplySchema::list_of(entry) }))
}

/// The list under the last `POINTS` heading; failing that, the whole answer is one point.
fn points_of(answer: &str) -> Vec<String> {
    let answer = without_thinking(answer);
    let lines: Vec<&str> = answer.lines().collect();
    let is_heading = |line: &&str| line.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case("points");
    let mut points: Vec<String> = Vec::new();
    for line in lines.iter().rposition(is_heading).map_or(&[][..], |at| &lines[at + 1..]) {
        let marker = line.trim_start_matches(|c: char| c.is_ascii_digit());
        match (["- ", "* ", "• ", ". ", ") "].iter().find_map(|mark| marker.strip_prefix(mark)), points.last_mut()) {
            (Some(point), _) => points.push(point.trim().to_owned()),
            (None, Some(open)) if line.starts_with([' ', '\t']) => *open = format!("{open} {}", line.trim()),
            _ => {}
        }
    }
    if points.is_empty() { vec![answer.trim().to_owned()] } else { points }
}

/// In the reader's order of importance, from the JSON asked for or from lines such as `Point 2: dispute - why`.
fn judgements(reply: &str) -> Vec<(usize, Stance, String)> {
    let stance = |word: &str| match word.to_lowercase().as_str() {
        "agree" | "agrees" | "agreed" => Some(Stance::Agrees),
        "dispute" | "disputes" | "disagree" => Some(Stance::Disputes),
        "unsure" => Some(Stance::Silent),
        _ => None,
    };
    let number = |text: &str| text.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
    let from_object = |entry: &Value| {
        let reason = entry["reason"].as_str().unwrap_or_default().trim().to_owned();
        Some((number(&entry["point"].to_string())?, stance(entry["stance"].as_str()?)?, reason))
    };
    let from_line = |line: &str| {
        let (label, rest) = line.split_once(':')?;
        let rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (word, reason) = rest.split_once(|c: char| !c.is_alphabetic()).unwrap_or((rest, ""));
        let reason = reason.trim_start_matches(['-', '–', '—', '*', ' ']).to_owned();
        Some((number(label.split_whitespace().next_back()?)?, stance(word)?, reason))
    };
    let reply = without_thinking(reply);
    match json_objects(reply).iter().rev().find_map(|(_, object)| object["ranking"].as_array()) {
        Some(ranking) => ranking.iter().filter_map(from_object).collect(),
        None => reply.lines().filter_map(from_line).collect(),
    }
}
