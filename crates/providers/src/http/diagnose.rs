//! Checks a seat's address and key by requests that cost nothing.

use std::time::Duration;

use deliberation_core::check::Check;
use deliberation_core::outcome::{Failure, FailureKind};

use super::discover::model_ids;
use super::endpoint::Endpoint;
use super::error::advice;
use super::ollama::is_same_model;

const LIMIT: Duration = Duration::from_secs(15);

pub async fn check(endpoint: &Endpoint<'_>, route: &str) -> Result<Check, Failure> {
    endpoint.within(LIMIT, probe(endpoint, route)).await
}

async fn probe(endpoint: &Endpoint<'_>, route: &str) -> Result<Check, Failure> {
    let name = &endpoint.seat.name;
    let answers = Check::ok(name, format!("{route}: answers"));
    let is_absent = |failure: &Failure| matches!(failure.http_status, Some(404 | 405));
    if let Some(path) = endpoint.dialect.key_check {
        match endpoint.get_json(path).await {
            Ok(key) if key["data"]["limit_remaining"].as_f64().is_some_and(|left| left <= 0.0) => {
                let fix = advice(FailureKind::Quota, endpoint);
                return Err(Failure::new(FailureKind::Quota, "the key has reached its spending limit", fix));
            }
            Ok(_) => return Ok(answers),
            // The seat's `apiBase` is some other compatible server.
            Err(failure) if is_absent(&failure) => {}
            Err(failure) => return Err(failure),
        }
    }
    match endpoint.get_json("/models").await {
        Ok(list)
            if endpoint.dialect.lists_every_model
                && !model_ids(&list).any(|id| is_same_model(id, endpoint.model())) =>
        {
            let message = format!("{} has no model `{}`", endpoint.address.host(), endpoint.model());
            Err(Failure::new(FailureKind::ModelNotFound, message, advice(FailureKind::ModelNotFound, endpoint)))
        }
        Ok(_) => Ok(answers),
        Err(failure) if is_absent(&failure) => Ok(Check::warn(
            name,
            format!("{route}: reachable, but it has no model list, so the key and the path are unchecked"),
            "Check that `apiBase` is the API's root; most end in /v1.",
        )),
        Err(failure) => Err(failure),
    }
}
