//! Who reviews when the config does not say.

use super::Kind;
use crate::seat::{Effort, Seat};
use crate::vendors::Vendor;

/// Each CLI's own alias for its strongest model.
const STRONGEST: [(Vendor, &str); 2] = [(Vendor::Claude, "opus"), (Vendor::Gemini, "pro")];

/// Which list of `council.reviewers` applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bench {
    Accept,
    Review,
    Deep,
    FreshEyes,
}

impl Bench {
    pub fn of(kind: Kind, is_deep: bool) -> Self {
        match kind {
            _ if is_deep => Self::Deep,
            Kind::Acceptance => Self::Accept,
            Kind::Bugs | Kind::Answer => Self::Review,
        }
    }

    /// For each call to a seat that can cap its own spending.
    pub fn budget_usd(self) -> f64 {
        if self == Self::Deep { 4.0 } else { 2.0 }
    }
}

#[derive(Debug, Clone)]
pub struct Candidate {
    pub seat: Seat,
    pub family: String,
    pub route: String,
    /// It is not resting.
    pub is_ready: bool,
}

/// Two families where there are two, Codex and Claude Code first.
pub fn for_review(candidates: &[Candidate]) -> Vec<Seat> {
    let mut ranked: Vec<&Candidate> = candidates.iter().collect();
    ranked.sort_by_key(|one| (!one.is_ready, one.seat.name != "codex", one.seat.name != "claude"));
    let second = ranked.iter().find(|other| other.family != ranked[0].family);
    ranked.first().into_iter().chain(second).map(|one| one.seat.clone()).collect()
}

/// One seat, of another family than the host's if there is any.
pub fn for_acceptance(candidates: &[Candidate], host_family: Option<&str>) -> Vec<Seat> {
    let best = candidates.iter().min_by_key(|one| (Some(one.family.as_str()) == host_family, !one.is_ready));
    best.map(|one| one.seat.clone()).into_iter().collect()
}

/// One seat of another family than the host's: GPT if there is one, and an agent CLI before an API.
pub fn for_fresh_eyes(candidates: &[Candidate], host_family: Option<&str>) -> Vec<Seat> {
    let mut ranked = candidates.to_vec();
    ranked.sort_by_key(|one| (Some(one.family.as_str()) != Vendor::Codex.home_family(), one.seat.name != "codex"));
    for_acceptance(&ranked, host_family)
}

/// The usual reviewers, and the strongest Claude and Gemini that there are.
pub fn for_deep_review(mut seats: Vec<Seat>, candidates: &[Candidate]) -> Vec<Seat> {
    for (vendor, alias) in STRONGEST {
        let of_family = candidates.iter().filter(|one| Some(one.family.as_str()) == vendor.home_family());
        let Some(Candidate { seat, route, .. }) = of_family.min_by_key(|one| one.seat.vendor != vendor) else {
            continue;
        };
        let mut strongest = seat.clone();
        if seat.vendor == vendor && seat.name == vendor.to_string() {
            strongest.effort = seat.effort.max(Some(Effort::High));
            // A model that the user pinned is their idea of the strongest. Antigravity has no aliases.
            if seat.model.is_none() && !route.starts_with("Antigravity") {
                (strongest.name, strongest.model) = (format!("{vendor}:{alias}"), Some(alias.to_owned()));
            }
        }
        seats.retain(|usual| usual.name != strongest.name);
        seats.push(strongest);
    }
    seats
}
