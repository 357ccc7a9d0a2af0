//! A seat that is out of quota, or whose model is unknown, is left alone for a while.

use std::time::Duration;

use jiff::Timestamp;

use crate::digest::digest;
use crate::environment::Environment;
use crate::outcome::{Failure, FailureKind};
use crate::seat::{KeySource, Seat, Setup};

const QUOTA_REST: Duration = Duration::from_mins(15);
const UNKNOWN_MODEL_REST: Duration = Duration::from_hours(1);
/// A reset time comes from the provider's prose, so a wrong one must not bench a seat for long.
const LONGEST_REST: Duration = Duration::from_hours(6);

#[derive(Debug, Clone, PartialEq)]
pub struct Rest {
    pub until: Timestamp,
    pub cause: Failure,
}

impl Rest {
    pub fn after(failure: &Failure, now: Timestamp) -> Option<Self> {
        let length = match failure.kind {
            FailureKind::Quota => failure.retry_after.unwrap_or(QUOTA_REST).min(LONGEST_REST),
            FailureKind::ModelNotFound => UNKNOWN_MODEL_REST,
            _ => return None,
        };
        Some(Self { until: now.checked_add(length).ok()?, cause: failure.clone() })
    }

    /// What a caller gets instead of an answer.
    pub fn failure(&self, now: Timestamp) -> Failure {
        let left = self.until.duration_since(now).unsigned_abs();
        Failure {
            message: format!("resting for {} more min, not asked: {}", left.as_secs().div_ceil(60), self.cause.message),
            fix: format!("{} Then `deliberation panel --wake` ends the rest.", self.cause.fix),
            retry_after: Some(left),
            ..self.cause.clone()
        }
    }
}

/// Changes with the model, the route and the key, so that mending any of them ends the rest.
pub fn fingerprint(seat: &Seat, setup: &Setup, environment: &Environment) -> String {
    let key = match &seat.key {
        KeySource::Variable { name, .. } => environment.get(name),
        KeySource::Command(line) => Some(line.as_str()),
        KeySource::None => None,
    };
    digest(format!("{:?}", (&seat.route, &setup.route, &setup.model, key)))
}
