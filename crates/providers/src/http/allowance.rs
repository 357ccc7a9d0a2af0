//! How much more a seat may read before it has to answer.

use std::time::Duration;

use deliberation_core::outcome::{Cost, Usage};
use deliberation_core::repository::{Caps, ToolResult};
use tokio::time::Instant;

/// Source code takes more tokens than prose.
const BYTES_PER_TOKEN: u64 = 3;
/// Kept free for the answer, unless the context is small.
const ANSWER_TOKENS: u64 = 16_000;

pub struct Allowance {
    caps: Caps,
    context_tokens: Option<u64>,
    started: Instant,
    deadline: Instant,
    steps: usize,
    bytes_left: usize,
}

/// What a call has spent so far.
#[derive(Default)]
pub struct Spending {
    pub usage: Option<Usage>,
    usd: Option<f64>,
    last_usd: f64,
    is_estimate: bool,
}

impl Spending {
    pub fn add(&mut self, usage: Option<Usage>, cost: Cost) {
        self.usage = self.usage.into_iter().chain(usage).reduce(Usage::plus);
        self.is_estimate |= !matches!(cost, Cost::Billed(_));
        if let Cost::Billed(usd) | Cost::Estimated(usd) = cost {
            *self.usd.get_or_insert_default() += usd;
            self.last_usd = usd;
        }
    }

    pub fn cost(&self) -> Cost {
        self.usd.map_or(Cost::Unknown, if self.is_estimate { Cost::Estimated } else { Cost::Billed })
    }
}

/// The bytes that still fit beside a conversation of this many tokens.
pub fn room(context_tokens: Option<u64>, used: u64) -> usize {
    let free = |context: u64| (context - ANSWER_TOKENS.min(context / 4)).saturating_sub(used);
    context_tokens
        .and_then(|context| free(context).saturating_mul(BYTES_PER_TOKEN).try_into().ok())
        .unwrap_or(usize::MAX)
}

impl Allowance {
    pub fn new(caps: Caps, context_tokens: Option<u64>, deadline: Instant) -> Self {
        Self { caps, context_tokens, started: Instant::now(), deadline, steps: 0, bytes_left: caps.bytes }
    }

    /// Cuts one turn's results to what is left, and names the cap if the next turn has to be the answer.
    pub fn take(&mut self, results: &mut [ToolResult], used: Option<Usage>, spent: &Spending) -> Option<&'static str> {
        self.steps += 1;
        let room = room(self.context_tokens, used.map_or(0, |usage| usage.total_tokens));
        let (mut left, is_context_tighter) = (self.bytes_left.min(room), room < self.bytes_left);
        for result in results {
            let fits = result.text.floor_char_boundary(left);
            self.bytes_left -= fits;
            left = left.saturating_sub(result.text.len());
            if fits == 0 && !result.text.is_empty() {
                *result = ToolResult::refusal("nothing more fits");
            } else if fits < result.text.len() {
                result.text.replace_range(fits.., "\n[cut here: nothing more fits]");
            }
        }
        // Each turn sends all before it again, so another one and the answer cost at least twice the last.
        let usd = spent.usd.map_or(0.0, |usd| usd + 2.0 * spent.last_usd);
        let (elapsed, time_left) = (self.started.elapsed(), self.deadline.saturating_duration_since(Instant::now()));
        let two_turns: Duration = elapsed * 2 / u32::try_from(self.steps).unwrap_or(u32::MAX);
        let caps = [
            (left == 0 && is_context_tighter, "context"),
            (left == 0, "bytes"),
            (self.steps >= self.caps.steps, "steps"),
            (usd >= self.caps.usd, "cost"),
            (time_left < elapsed.max(two_turns), "time"),
        ];
        caps.into_iter().find_map(|(is_reached, name)| is_reached.then_some(name))
    }
}
