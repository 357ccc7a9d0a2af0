//! The seats that review: those that the config lists, else our choice among those that work here.

use std::collections::HashMap;

use deliberation_core::config::Config;
use deliberation_core::council::messages::Message;
use deliberation_core::host::Host;
use deliberation_core::outcome::FailureKind;
use deliberation_core::rest::Rest;
use deliberation_core::review::Setback;
use deliberation_core::review::reviewers::{self, Bench, Candidate};
use deliberation_core::seat::Seat;

use crate::service::panel::SeatState;
use crate::service::{Error, Service};

pub struct Reviewers {
    pub seats: Vec<Seat>,
    /// Listed names that lead to no seat.
    pub missing: Vec<Setback>,
    pub budget_usd: f64,
    pub rests: HashMap<String, Rest>,
}

impl Service {
    pub(in crate::service) async fn reviewers(
        &self,
        config: &Config,
        bench: Bench,
        host: Option<&Host>,
    ) -> Result<Reviewers, Error> {
        let (council, rests) = (&config.council, self.rests().await);
        if let Some(mistake) = &council.mistake {
            return Err(Error::Config { path: self.environment.config_file.clone(), why: mistake.to_string() });
        }
        let mut missing = Vec::new();
        let mut listed = |names: &Option<Vec<String>>| {
            let mut seats = Vec::new();
            for name in names.as_ref()? {
                match council.claude.clone().filter(|_| name == "claude").map_or_else(|| config.roster.find(name), Ok) {
                    Ok(seat) if seats.contains(&seat) => {}
                    Ok(seat) => seats.push(seat),
                    Err(error) => missing.push(Setback {
                        seat: name.clone(),
                        kind: FailureKind::Config,
                        message: error.to_string(),
                        until: None,
                    }),
                }
            }
            Some(seats)
        };
        let candidates = |seats: Vec<Seat>| -> Vec<Candidate> {
            let candidate = |seat: Seat| {
                let setup = self.providers.setup(&seat).ok().filter(|setup| setup.signed_in)?;
                let report = self.report(&seat, &rests, host);
                let is_ready = report.state == SeatState::Ready;
                Some(Candidate { seat, family: report.family, route: setup.route, is_ready })
            };
            seats.into_iter().filter_map(candidate).collect()
        };
        let usable = || {
            let panel = config.roster.ask_panel(Some("code-reviewer")).0.into_iter().map(|member| member.seat.clone());
            candidates(panel.chain(council.claude.clone()).collect())
        };
        let lists = &council.reviewers;
        let seats = match bench {
            Bench::Review => listed(&lists.review).unwrap_or_else(|| reviewers::for_review(&usable())),
            Bench::Accept => listed(&lists.accept).unwrap_or_else(|| {
                let preferred = candidates(listed(&lists.review).unwrap_or_default());
                reviewers::for_acceptance(&[preferred, usable()].concat(), host.and_then(|host| host.family.as_deref()))
            }),
            Bench::FreshEyes => listed(&lists.fresh_eyes.clone().map(|name| vec![name])).unwrap_or_else(|| {
                let named = candidates(listed(&lists.review).unwrap_or_default());
                reviewers::for_fresh_eyes(&[usable(), named].concat(), host.and_then(|host| host.family.as_deref()))
            }),
            Bench::Deep => listed(&lists.deep).unwrap_or_else(|| {
                let usable = usable();
                let usual = listed(&lists.review).unwrap_or_else(|| reviewers::for_review(&usable));
                reviewers::for_deep_review(usual, &usable)
            }),
        };
        if seats.is_empty() {
            let why = missing.first().map(|one| one.message.as_str());
            return Err(Error::NoSeats(self.language().say(Message::NoReviewer(why))));
        }
        let seats = seats.into_iter().map(|seat| Seat { context_tokens: self.context_tokens(&seat), ..seat }).collect();
        Ok(Reviewers { seats, missing, budget_usd: bench.budget_usd(), rests })
    }
}
