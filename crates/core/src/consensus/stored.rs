//! A consensus as it is stored after every answer, for `#[serde(with)]`. Each peer's conversation opens with the whole
//! plan, as the arbiter's does, so that message is written once however many peers there are.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Consensus;

pub fn serialize<S: Serializer>(consensus: &Consensus, serializer: S) -> Result<S::Ok, S::Error> {
    let mut stored = consensus.clone();
    let opening = consensus.arbiter.thread.opening();
    stored.peers.iter_mut().for_each(|peer| peer.thread.replace_opening(&opening, "".into()));
    stored.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Consensus, D::Error> {
    let mut consensus = Consensus::deserialize(deserializer)?;
    let opening = consensus.arbiter.thread.opening();
    consensus.peers.iter_mut().for_each(|peer| peer.thread.replace_opening("", opening.clone()));
    Ok(consensus)
}
