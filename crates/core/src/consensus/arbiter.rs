//! Who arbitrates.

use super::Identity;
use crate::config::{Arbiter, Config};
use crate::host::Host;
use crate::seat::Seat;
use crate::vendors::Vendor;

#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    Host,
    Model(Box<Seat>),
    Nobody,
}

/// A seat on the consensus panel, as far as can be told before asking it.
pub struct Candidate {
    pub seat: Seat,
    pub identity: Identity,
    pub is_healthy: bool,
}

/// `host` is the caller if it could arbitrate, which a terminal cannot. `is_healthy` judges a seat off the panel.
pub fn choose(
    config: &Config,
    panel: &[Candidate],
    host: Option<&Host>,
    is_healthy: impl Fn(&Seat) -> bool,
    warnings: &mut Vec<String>,
) -> Choice {
    let is_claude = host.is_some_and(|host| host.name == "claude");
    let why_not = match &config.consensus.arbiter {
        None if is_claude => return Choice::Host,
        Some(Arbiter::Named(name)) if name == "host" && host.is_some() => return Choice::Host,
        Some(Arbiter::Named(name)) if name == "host" => Some("there is no host to arbitrate here".to_owned()),
        None => None,
        Some(Arbiter::Named(name)) if name == "auto" => None,
        Some(Arbiter::Named(name) | Arbiter::Record { model: name }) => match config.roster.find(name) {
            Ok(seat) if is_healthy(&seat) => return Choice::Model(Box::new(seat)),
            Ok(seat) => Some(format!("the arbiter {} cannot be asked now; `deliberation doctor` says why", seat.name)),
            Err(error) => Some(format!("`consensus.arbiter`: {error}")),
        },
    };
    warnings.extend(why_not);

    let healthy = || panel.iter().filter(|candidate| candidate.is_healthy);
    let stands_alone = |arbiter: &Candidate| healthy().all(|peer| peer.identity.may_be_same_model(&arbiter.identity));
    // An API seat is preferred, so that the seats that can read the repository stay reviewers.
    let chosen = healthy().min_by_key(|arbiter| (stands_alone(arbiter), arbiter.seat.vendor != Vendor::OpenRouter));
    let Some(Candidate { seat, .. }) = chosen else { return Choice::Nobody };
    warnings.push(format!("{} was chosen as arbiter; `consensus.arbiter` names one yourself", seat.name));
    Choice::Model(Box::new(seat.clone()))
}
