//! Checks the set-up by the routes that real calls take, spending no tokens.

use std::collections::HashMap;
use std::path::PathBuf;

use deliberation_core::check::{Check, Level};
use deliberation_core::config::{Config, Retention};
use deliberation_core::panel::Member;
use deliberation_core::rest::Rest;
use futures_util::future::join_all;
use jiff::Timestamp;

use super::panel::{SeatState, unknown_experts};
use super::{Error, Service};
use crate::workspace::experts::Experts;

impl Service {
    pub async fn doctor(&self) -> Result<Vec<Check>, Error> {
        let path = self.environment.config_file.display().to_string();
        let config = match self.config().await {
            Ok(config) => config,
            Err(Error::ConfigMissing(_)) => {
                let detail = format!("DELIBERATION_CONFIG names {path}, which does not exist, so nothing is sent");
                return Ok(vec![Check::fail("config", detail, "Correct or unset it, or run `deliberation setup`.")]);
            }
            Err(error) => return Ok(vec![Check::fail("config", error.to_string(), format!("Edit {path}."))]),
        };
        let found = if config.from_file { path.clone() } else { format!("none at {path}; seats are found unaided") };
        let mut checks = vec![Check::ok("config", found)];
        let experts = Experts::find(&self.environment, &self.workspace(None)?);
        for warning in config.warnings.iter().chain(&unknown_experts(&config, &experts)) {
            checks.push(Check::warn("config", warning.trim_start_matches("config: "), format!("Edit {path}.")));
        }
        checks.extend(check_experts(&experts).await);

        let rests = self.recorder.submit(|store| store.rests(Timestamp::now())).done().await;
        checks.push(self.check_store(&config, rests.as_ref().err()));
        for folder in deliberation_store::damage::stores_set_aside(&self.environment.state_dir) {
            let detail =
                format!("a damaged store is set aside in {}, where its text does not expire", folder.display());
            checks.push(Check::warn(
                "store",
                detail,
                "Recover what you need with sqlite3's `.recover`, then delete it.",
            ));
        }
        checks.extend(self.check_seats(&config, &rests.unwrap_or_default()).await);
        checks.extend(self.check_hosts(&config).await);
        Ok(checks)
    }

    pub(super) fn what_is_stored(&self, config: &Config) -> (PathBuf, &'static str) {
        let file = self.environment.state_dir.join(deliberation_store::FILE_NAME);
        let kept = match config.retention {
            Retention::Never => "figures only, no text",
            Retention::OneDay => "text is kept 24 hours",
            Retention::Kept { .. } => "text is kept as `sessions` says",
        };
        (file, kept)
    }

    fn check_store(&self, config: &Config, error: Option<&deliberation_store::Error>) -> Check {
        let (file, kept) = self.what_is_stored(config);
        match error {
            None => Check::ok("store", format!("{}; {kept}", file.display())),
            Some(error) => Check::fail(
                "store",
                format!("{}: {error}", file.display()),
                "Make the folder writable, or move the file away. Questions are answered meanwhile, but not recorded.",
            ),
        }
    }

    async fn check_seats(&self, config: &Config, rests: &HashMap<String, Rest>) -> Vec<Check> {
        let (mut members, _) = config.roster.ask_panel(None);
        if members.is_empty() {
            let why = self.why_no_seats(config);
            let (detail, fix) = why.split_once("\nThe shortest ways to get one:").unwrap_or((&why, "Edit the config."));
            return vec![Check::fail("panel", detail, fix)];
        }
        // One record for each further route and key: four hundred on one endpoint need only one check.
        for member in config.roster.members.iter().filter(|member| member.id.is_some()) {
            let is_alike = |other: &&Member| {
                (other.seat.vendor, &other.seat.route, &other.seat.key)
                    == (member.seat.vendor, &member.seat.route, &member.seat.key)
            };
            if !members.iter().any(is_alike) {
                members.push(member);
            }
        }
        let check = async |Member { seat, .. }: &Member| {
            let mut checks = self.providers.diagnose(seat).await;
            let report = self.report(seat, rests, None);
            let problem = report.problem.filter(|_| report.state == SeatState::Resting);
            checks.extend(problem.map(|problem| Check::warn(&seat.name, problem.message, problem.fix)));
            checks
        };
        let by_seat = join_all(members.into_iter().map(check)).await;
        let working = by_seat.iter().filter(|checks| checks.iter().all(|check| check.level != Level::Fail)).count();
        let tally = format!("{working} of {} seats can be asked", by_seat.len());
        let tally =
            if working == 0 { Check::fail("panel", tally, "Mend a seat above.") } else { Check::ok("panel", tally) };
        by_seat.into_iter().flatten().chain([tally]).collect()
    }
}

async fn check_experts(experts: &Experts<'_>) -> Vec<Check> {
    let names = experts.names();
    let loaded = join_all(names.iter().map(|name| experts.load(name))).await;
    let errors = loaded.into_iter().filter_map(Result::err).map(|error| error.to_string());
    let problems =
        errors.chain(experts.warnings()).map(|problem| Check::warn("experts", problem, "Mend or rename it."));
    [Check::ok("experts", names.join(", "))].into_iter().chain(problems).collect()
}
