//! A serious finding that one family alone raised goes to another family, which tries to refute it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::ground::{Ground, squeeze};
use super::merge::Heard;
use super::packet::{Part, listing};
use super::reply::{field, id, list};
use super::{Finding, Refutation, Source, Status};
use crate::answer::Answer;
use crate::outcome;
use crate::reply::{json_objects, without_thinking};
use crate::request::ReplySchema;

pub const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/review-challenge.md");

/// One call: the findings on one part that one seat is to challenge.
#[derive(Debug, PartialEq)]
pub struct Challenge {
    pub seat: String,
    pub part: usize,
    pub ids: Vec<String>,
}

/// A refuter's word on one finding, not yet checked.
#[derive(Debug)]
pub struct Objection {
    seat: String,
    id: String,
    pub file: Option<String>,
    quote: String,
    reason: String,
}

/// Only a seat that has just answered is asked, since waiting for a failed one twice helps nobody.
pub fn plan(findings: &[Finding], heard: &[Heard]) -> Vec<Challenge> {
    let mut calls = BTreeMap::<(&str, usize), Vec<String>>::new();
    for finding in findings.iter().filter(|finding| finding.blocks() && finding.families() == 1) {
        let is_other = |other: &&Heard| other.reply.is_complete && other.answer.family != finding.reports[0].family;
        if let Some(refuter) = heard.iter().find(is_other) {
            calls.entry((&refuter.answer.provider, finding.part)).or_default().push(finding.id.clone());
        }
    }
    calls.into_iter().map(|((seat, part), ids)| Challenge { seat: seat.to_owned(), part, ids }).collect()
}

pub fn schema() -> Arc<ReplySchema> {
    let (text, optional) = (json!({ "type": "string" }), json!({ "type": ["string", "null"] }));
    let ruling =
        json!({ "id": text, "reason": text, "file": optional, "quote": optional, "refuted": { "type": "boolean" } });
    ReplySchema::new("challenge", json!({ "rulings": ReplySchema::list_of(ruling) }))
}

impl Challenge {
    pub fn text(&self, parts: &[Part], findings: &[Finding]) -> String {
        let challenged = findings.iter().filter(|finding| self.ids.contains(&finding.id));
        format!("{}# The findings to challenge\n\n{}\n", parts[self.part].text, listing(challenged))
    }

    pub fn objections(&self, answer: &Answer, mask: &mut impl FnMut(&str) -> String) -> Vec<Objection> {
        if answer.status != outcome::Status::Complete {
            return Vec::new();
        }
        let objects = json_objects(without_thinking(&answer.text));
        let rulings = objects.iter().flat_map(|(_, object)| list(&object["rulings"]));
        let objection = |ruling| {
            let mut text = |key| field(ruling, key).map(&mut *mask);
            let (file, quote, reason) = (text("file"), text("quote")?, text("reason")?);
            let id = id(&ruling["id"]).filter(|id| self.ids.contains(id))?;
            Some(Objection { seat: self.seat.clone(), id, file, quote, reason })
        };
        rulings.filter(|ruling| ruling["refuted"] == true).filter_map(objection).collect()
    }
}

/// An objection counts only if it quotes code that is there now.
pub fn apply(objections: Vec<Objection>, findings: &mut [Finding], ground: &Ground<'_>) {
    for Objection { seat, id, file, quote, reason } in objections {
        let evidence = ground.find(file.as_deref(), None, &quote).filter(|evidence| {
            // A keyword is in every file, so a quotation has to be most of its lines, or long.
            let quoted = squeeze(&quote).len();
            evidence.source == Source::Code && (quoted >= 12 || quoted * 2 > squeeze(&evidence.text).len())
        });
        if let Some((evidence, finding)) = evidence.zip(findings.iter_mut().find(|finding| finding.id == id)) {
            finding.status = Status::Refuted;
            finding.refutation = Some(Refutation { seat, reason, evidence });
        }
    }
}
