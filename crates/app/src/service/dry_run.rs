//! What would go to whom, had `--dry-run` not been given.

use std::collections::HashMap;
use std::sync::Arc;

use deliberation_core::config::Config;
use deliberation_core::rest::Rest;
use serde::Serialize;

use super::Service;
use super::ask::Planned;
use super::brief::{Brief, Contents};
use super::panel::SeatReport;
use super::run::Caller;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DryRun {
    pub dry_run: bool,
    pub packets: Vec<Packet>,
    #[serde(flatten)]
    pub contents: Contents,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Packet {
    pub seats: Vec<SeatReport>,
    pub bytes: usize,
    pub estimated_tokens: u64,
    pub instructions: Arc<str>,
    pub text: Arc<str>,
}

impl Service {
    pub(super) fn describe(
        &self,
        config: &Config,
        brief: Brief,
        tasks: &[Planned],
        rests: &HashMap<String, Rest>,
        caller: &Caller,
    ) -> DryRun {
        let mut packets: Vec<Packet> = Vec::new();
        for (seat, request, obstacle) in tasks {
            let mut report = self.report(seat, rests, caller.host.as_ref());
            report.input_usd = self.input_price(seat, request.estimated_tokens());
            report.add_obstacle(obstacle.clone().or_else(|| self.obstacle(seat, request)));
            let text: Arc<str> = request.turns.iter().map(|turn| &*turn.text).collect::<Vec<_>>().join("\n\n").into();
            match packets.iter_mut().find(|packet| packet.text == text) {
                Some(packet) => packet.seats.push(report),
                None => packets.push(Packet {
                    seats: vec![report],
                    bytes: request.bytes(),
                    estimated_tokens: request.estimated_tokens(),
                    instructions: Arc::clone(&request.instructions),
                    text,
                }),
            }
        }
        let warnings = [config.warnings.as_slice(), &brief.setting.warnings].concat();
        DryRun { dry_run: true, packets, contents: brief.contents, warnings }
    }
}
