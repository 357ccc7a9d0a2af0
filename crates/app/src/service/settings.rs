//! The config in force: the file as it is right now or, with no file, what is usable on this machine.

use std::io::ErrorKind;
use std::sync::Arc;

use deliberation_core::config::Config;
use deliberation_core::limits;
use deliberation_core::panel::Member;
use deliberation_core::seat::{KeySource, Route, Seat};
use parking_lot::Mutex;

use super::{Error, Service};
use crate::workspace::text::{self, TextError};

/// The last text that was parsed. Comparing text, unlike a timestamp, misses no edit.
#[derive(Default)]
pub(super) struct Settings(Mutex<Option<(String, Arc<Config>)>>);

impl Service {
    pub(super) async fn config(&self) -> Result<Arc<Config>, Error> {
        match self.config_from_file()? {
            Some(config) => Ok(config),
            None => Ok(Arc::new(self.detect().await)),
        }
    }

    /// The config without looking for seats, which may take the network.
    pub(super) fn config_on_disk(&self) -> Result<Arc<Config>, Error> {
        Ok(self.config_from_file()?.unwrap_or_else(|| Arc::new(Config::without_file(&self.environment))))
    }

    pub(super) fn config_from_file(&self) -> Result<Option<Arc<Config>>, Error> {
        let path = &self.environment.config_file;
        let broken = |why: String| Error::Config { path: path.clone(), why };
        let (damage, text) = match text::read_file(path, limits::CONFIG_BYTES) {
            Ok(decoded) => (decoded.warning("the config"), decoded.text),
            // A dangling link is a config that went missing, not the choice to have none.
            Err(TextError::Io(error)) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                // The file that was meant may disable the seats that we would find.
                let is_named = self.environment.get_os("DELIBERATION_CONFIG").is_some();
                return if is_named { Err(Error::ConfigMissing(path.clone())) } else { Ok(None) };
            }
            Err(error) => return Err(broken(error.to_string())),
        };
        let mut last = self.settings.0.lock();
        if last.as_ref().is_none_or(|(last_text, _)| *last_text != text) {
            let mut config = Config::parse(&text, &self.environment).map_err(|mistake| broken(mistake.to_string()))?;
            config.warnings.extend(damage);
            *last = Some((text, Arc::new(config)));
        }
        Ok(last.as_ref().map(|(_, config)| Arc::clone(config)))
    }

    /// The built-in seats that are usable; failing those, vendors with a key; failing those, local servers.
    pub(super) async fn detect(&self) -> Config {
        let mut config = Config::without_file(&self.environment);
        let members = &mut config.roster.members;
        let has_key = |member: &Member| match (&member.seat.route, &member.seat.key) {
            (Route::Http { .. }, KeySource::Variable { name, .. }) => self.environment.get(name).is_some(),
            _ => false,
        };
        if !seat_only(members, |member| member.ask_all && self.is_usable(&member.seat)) && !seat_only(members, has_key)
        {
            members.extend(self.providers.http.discover_local().await.into_iter().map(Member::new));
        }
        config
    }

    pub(super) fn is_usable(&self, seat: &Seat) -> bool {
        self.providers.setup(seat).is_ok_and(|setup| setup.signed_in)
    }
}

/// Makes these members the panel, and says whether there are any.
fn seat_only(members: &mut [Member], joins: impl Fn(&Member) -> bool) -> bool {
    for member in members.iter_mut() {
        member.ask_all = joins(member);
        member.consensus = member.ask_all;
    }
    members.iter().any(|member| member.ask_all)
}
