//! Reads recorded output as if an agent CLI had printed it and exited cleanly.

use deliberation_core::outcome::{Failure, Outcome};
use deliberation_core::seat::Seat;

use super::Agents;
use super::driver::{judge, read_line};
use super::reply::Reply;
use crate::process::Exit;

impl Agents {
    pub fn replay(&self, seat: &Seat, output: &[u8]) -> Result<Outcome, Failure> {
        let (agent, mut reply) = (self.agent(seat)?, Reply::default());
        output.split_inclusive(|byte| *byte == b'\n').for_each(|line| read_line(&agent, line, &mut reply));
        reply.cite_links();
        let trouble = judge(&agent.profile, &reply, &Exit::default());
        let failure = trouble.map(|trouble| trouble.into_failure(&agent.profile));
        Ok(Outcome { text: reply.text, failure, usage: reply.usage, ..Outcome::default() })
    }
}
