//! Spending caps: whether a call may be sent now, and how much is held back for it until its cost is known.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalogue::Price;
use crate::outcome::{Failure, FailureKind, Usage};

/// Dollars for a million tokens in and out, counted against a cap where no price is known. It errs on the dear side.
pub const ASSUMED_PRICE: (f64, f64) = (5.0, 25.0);
/// Held, beyond the prompt's assumed price, for a seat that has never shown what it costs.
const FIRST_CALL_USD: f64 = 5.0;
/// With a listed price, an answer of this many tokens is held for. Where less is left, the answer is limited to that.
const LONG_ANSWER: f64 = 16_000.0;
/// A call is not sent for less of an answer than this.
const SHORT_ANSWER: f64 = 500.0;
/// Sums of prices are not exact.
const SLACK: f64 = 1e-9;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Budget {
    /// The most US dollars that one run may spend.
    #[schemars(range(min = 0))]
    pub per_run_usd: Option<f64>,
    /// The most US dollars that all runs together may spend in any 24 hours.
    #[schemars(range(min = 0))]
    pub per_day_usd: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spending {
    pub spent: f64,
    /// For calls still in flight.
    pub held: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Account {
    pub run: Spending,
    pub day: Spending,
}

/// One of a seat's latest calls.
#[derive(Debug, Clone, Copy)]
pub struct Precedent {
    /// `None` where the price is unknown.
    pub usd: Option<f64>,
    pub usage: Option<Usage>,
    pub is_of_last_day: bool,
}

/// What a call is expected to cost.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quote {
    /// It is not sent unless this much is left.
    pub likely: f64,
    pub most: f64,
    /// It can be told to stop at an amount, so it is given room for more than it usually needs.
    pub stops_itself: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Admission {
    /// Send it, and hold this much.
    Granted(f64),
    /// Calls in flight hold what it needs, and may give some of it back.
    Wait,
    Refused(Failure),
}

pub fn assumed_usd(usage: Usage) -> f64 {
    (usage.prompt_tokens as f64 * ASSUMED_PRICE.0 + usage.completion_tokens as f64 * ASSUMED_PRICE.1) / 1e6
}

/// What is known of a call before it is sent.
#[derive(Debug, Clone, Copy)]
pub struct Order {
    pub prompt_tokens: u64,
    /// From the catalogue.
    pub price: Option<Price>,
    pub stops_itself: bool,
}

impl Order {
    fn listed_usd(self, answer_tokens: f64) -> Option<f64> {
        self.price.map(|price| (self.prompt_tokens as f64 * price.input + answer_tokens * price.output) / 1e6)
    }

    /// The answer tokens that `usd` pays for, where those are few enough to matter.
    pub fn answer_limit(self, usd: f64) -> Option<u32> {
        let tokens = (usd - self.listed_usd(0.0)?) * 1e6 / self.price?.output;
        (tokens.round() < LONG_ANSWER).then_some(tokens.max(1.0) as u32)
    }

    pub fn quote(self, precedents: &[Precedent]) -> Quote {
        let Self { prompt_tokens, stops_itself, .. } = self;
        let for_this_prompt = |precedent: &Precedent| {
            let usd = precedent.usd.or(precedent.usage.map(assumed_usd))?;
            let usage = precedent.usage.filter(|usage| usage.total_tokens > 0);
            let extra = usage.map(|u| prompt_tokens.saturating_sub(u.prompt_tokens) as f64 / u.total_tokens as f64);
            Some(usd * (1.0 + extra.unwrap_or_default()))
        };
        let dearest = precedents.iter().filter_map(for_this_prompt).reduce(f64::max);
        // Older calls cannot refuse one: a seat that is never asked could never show that it has become cheaper.
        let recent = precedents.iter().filter(|precedent| precedent.is_of_last_day);
        let mut recent: Vec<f64> = recent.filter_map(for_this_prompt).collect();
        recent.sort_by(f64::total_cmp);
        let first_call = || FIRST_CALL_USD + assumed_usd(Usage::new(prompt_tokens, 0, None));
        let usual = recent.get(recent.len() / 2).copied().unwrap_or_default();
        let most = dearest.map(|usd| 2.0 * usd).into_iter().chain(self.listed_usd(LONG_ANSWER)).reduce(f64::max);
        let likely = usual.max(self.listed_usd(SHORT_ANSWER).unwrap_or_default());
        Quote { likely, most: most.unwrap_or_else(first_call), stops_itself }
    }
}

impl Budget {
    pub fn is_set(self) -> bool {
        self != Self::default()
    }

    pub fn admit(self, account: Account, quote: Quote) -> Admission {
        let (mut left, mut free) = (f64::INFINITY, f64::INFINITY);
        for (key, cap, Spending { spent, held }) in self.caps(account) {
            if cap - spent < SLACK || quote.likely > cap - spent + SLACK {
                let needs = if spent < cap {
                    format!(", and this call needs about ${:.4}", quote.likely)
                } else {
                    String::new()
                };
                let message = format!("not sent: ${spent:.4} of the ${cap} in `{key}` is spent{needs}");
                return Admission::Refused(Failure::new(FailureKind::Budget, message, format!("Raise `{key}`.")));
            }
            (left, free) = (left.min(cap - spent), free.min(cap - spent - held));
        }
        match quote.most.min(left) {
            needed if needed > free + SLACK => Admission::Wait,
            needed if quote.stops_itself => Admission::Granted(needed.max(free / 2.0).max(free.min(FIRST_CALL_USD))),
            needed => Admission::Granted(needed),
        }
    }

    /// Says so if a call cost more than was left for it.
    pub fn overrun(self, account: Account) -> Option<String> {
        let (key, cap, Spending { spent, .. }) = self.caps(account).find(|(_, cap, sum)| sum.spent > cap + SLACK)?;
        Some(format!("${spent:.4} is spent, which is past the ${cap} in `{key}`"))
    }

    fn caps(self, account: Account) -> impl Iterator<Item = (&'static str, f64, Spending)> {
        let caps =
            [("budget.perRunUsd", self.per_run_usd, account.run), ("budget.perDayUsd", self.per_day_usd, account.day)];
        caps.into_iter().filter_map(|(key, cap, spending)| Some((key, cap?, spending)))
    }
}
