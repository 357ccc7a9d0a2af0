//! Which part of the record an analysis looks at.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;

use super::figures::{Call, History};
use crate::config::Config;
use crate::panel::SeatError;
use crate::seat::Route;

const LONGEST_WINDOW: Duration = Duration::from_hours(24 * 3653);
pub const WINDOW_FORMS: &str = "a positive whole number with s, m, h or d, such as 7d, of at most 10 years";

#[derive(Debug, Clone, Serialize)]
pub struct Excluded {
    pub provider: String,
    pub model: String,
    pub calls: usize,
    pub reason: &'static str,
}

/// A seat that has run more than one model.
#[derive(Debug, Clone, Serialize)]
pub struct Variants {
    pub provider: String,
    pub models: Vec<String>,
}

/// `90m` or `7d`; seconds without a unit.
pub fn window(text: &str) -> Option<Duration> {
    age(text).filter(|window| !window.is_zero() && *window <= LONGEST_WINDOW)
}

/// A whole number of seconds, or of the unit `s`, `m`, `h` or `d` after it.
pub fn age(text: &str) -> Option<Duration> {
    let text = text.trim();
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let with_unit = units.into_iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
    let (number, seconds) = with_unit.unwrap_or((text, 1));
    number.parse::<u64>().ok()?.checked_mul(seconds).map(Duration::from_secs)
}

fn calls_by_model(history: &History) -> BTreeMap<(&str, &str), usize> {
    let mut counts = BTreeMap::new();
    history.all_calls().for_each(|(_, call)| *counts.entry((&*call.seat, &*call.model)).or_default() += 1);
    counts
}

pub(super) fn variants(history: &History) -> Vec<Variants> {
    let mut by_seat: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (seat, model) in calls_by_model(history).into_keys() {
        by_seat.entry(seat).or_default().push(model.to_owned());
    }
    let several = by_seat.into_iter().filter(|(_, models)| models.len() > 1);
    several.map(|(seat, models)| Variants { provider: seat.to_owned(), models }).collect()
}

/// Takes out the calls of models that the config no longer has. `None`, with nothing taken out, if that is all of them.
pub(super) fn keep_configured(history: &mut History, config: &Config) -> Option<Vec<Excluded>> {
    let counts = calls_by_model(history);
    let exclude = |(&(seat, model), &calls): (&(&str, &str), &usize)| {
        let reason = why_excluded(seat, model, config)?;
        Some(Excluded { provider: seat.to_owned(), model: model.to_owned(), calls, reason })
    };
    let excluded: Vec<Excluded> = counts.iter().filter_map(exclude).collect();
    if !excluded.is_empty() && excluded.len() == counts.len() {
        return None;
    }
    let hidden: BTreeSet<(&str, &str)> = excluded.iter().map(|row| (&*row.provider, &*row.model)).collect();
    let stays = |call: &Call| !hidden.contains(&(&*call.seat, &*call.model));
    history.logged.retain(|(_, call)| stays(call));
    history.runs.iter_mut().for_each(|run| run.calls.retain(stays));
    Some(excluded)
}

fn why_excluded(name: &str, model: &str, config: &Config) -> Option<&'static str> {
    let seat = match config.roster.find(name) {
        Ok(seat) => seat,
        Err(_) if config.council.claude.as_ref().is_some_and(|claude| claude.name == name) => return None,
        Err(SeatError::Closed { .. }) => return Some("disabled or invalid in the config"),
        Err(SeatError::Unknown { .. }) => return Some("not in the config"),
    };
    // A deep review asks an agent CLI for its strongest model, whichever the config names.
    let slug = seat.model.filter(|_| matches!(seat.route, Route::Http { .. }) && !model.is_empty())?;
    (slug != model).then_some("the seat now has another model")
}
