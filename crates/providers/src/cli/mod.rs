//! Agent CLIs as seats.

use std::sync::Arc;

use async_trait::async_trait;
use deliberation_core::check::Check;
use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind, Outcome};
use deliberation_core::seat::{Seat, Setup};

use crate::keys::Keys;
use crate::{Call, Provider};

pub struct Agents;

impl Agents {
    pub fn new(_environment: Arc<Environment>, _keys: Arc<Keys>) -> Self {
        Self
    }
}

fn unsupported(seat: &Seat) -> Failure {
    Failure::new(FailureKind::NotFound, format!("this build cannot drive {}", seat.vendor), "Use an HTTP seat.")
}

#[async_trait]
impl Provider for Agents {
    fn setup(&self, seat: &Seat) -> Result<Setup, Failure> {
        Err(unsupported(seat))
    }

    async fn call(&self, call: &Call<'_>) -> Outcome {
        unsupported(call.seat).into()
    }

    async fn diagnose(&self, _seat: &Seat) -> Vec<Check> {
        Vec::new()
    }
}
