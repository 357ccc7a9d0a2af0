//! Keeping the store as the config says: the Node server's past comes in, and expired text goes out.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::config::{Config, Retention};
use deliberation_core::environment::Environment;
use deliberation_core::limits;
use deliberation_core::node::{LoggedCall, Record};
use deliberation_core::secrets::Redactor;
use deliberation_store::{Error, FILE_NAME, Stay, Store};
use jiff::Timestamp;

use crate::service::{Service, debug_log, implement};
use crate::workspace::text;

/// The default of `sessions.maxAgeDays`.
const USUAL_STAY: Duration = Duration::from_hours(30 * 24);
/// Long enough to keep the store out of a server's start.
const FIRST_SWEEP: Duration = Duration::from_secs(5);
const BETWEEN_SWEEPS: Duration = Duration::from_mins(1);

#[derive(Clone, Copy)]
pub(in crate::service) struct Policy {
    retention: Retention,
    /// A missing file, or one with a mistake, may not say what its user wants, and so releases nothing that was kept.
    is_certain: bool,
}

impl Policy {
    pub fn of(config: &Config) -> Self {
        Self { retention: config.retention, is_certain: config.from_file && config.warnings.is_empty() }
    }
}

pub(super) fn sessions_folder(environment: &Environment) -> PathBuf {
    let named = environment.get_os("DELIBERATION_SESSIONS").map(|path| environment.absolute(Path::new(path)));
    named.unwrap_or_else(|| environment.cache_dir.join("sessions"))
}

impl Service {
    /// Before the record is read. Under a broken config nothing is imported, and only dated text expires.
    pub(in crate::service) fn tidy(&self) {
        let config = self.config_on_disk().ok();
        config.iter().for_each(|config| self.import(config));
        let unknown = Policy { retention: Retention::OneDay, is_certain: false };
        self.prune(config.as_deref().map_or(unknown, Policy::of));
    }

    /// Never ends. Without it, text would stay for as long as a server sits idle.
    pub async fn keep_tidy(&self) {
        tokio::time::sleep(FIRST_SWEEP).await;
        loop {
            if self.environment.state_dir.join(FILE_NAME).exists() {
                self.tidy();
            }
            tokio::time::sleep(BETWEEN_SWEEPS).await;
        }
    }

    pub(in crate::service) fn prune(&self, Policy { retention, is_certain }: Policy) {
        let environment = Arc::clone(&self.environment);
        self.recorder.submit(move |store| {
            implement::expire_changes(&environment.state_dir);
            if is_certain || matches!(retention, Retention::Kept { .. }) {
                store.follow_config(&environment.config_file.to_string_lossy(), retention)?;
            }
            store.prune(retention, Timestamp::now())
        });
    }

    /// Once done, this costs the store's thread two looks at the file system and two at an index.
    pub(in crate::service) fn import(&self, config: &Config) {
        let (environment, retention) = (Arc::clone(&self.environment), config.retention);
        let log = debug_log::path(Some(config), &environment);
        self.recorder.submit_with_notices(move |store| {
            let mut notices = import_sessions(store, &environment, retention)?;
            notices.extend(import_log(store, &log)?);
            Ok(notices)
        });
    }
}

fn import_sessions(store: &mut Store, environment: &Environment, retention: Retention) -> Result<Vec<String>, Error> {
    let folder = sessions_folder(environment);
    let Ok(changed) = fs::metadata(&folder).and_then(|folder| folder.modified()) else { return Ok(Vec::new()) };
    // The stay counts from now, and `maxRecords` does not count these: either would drop records as they came in.
    let stay = match retention {
        Retention::Never => Stay::Never,
        Retention::OneDay => Stay::Until(Timestamp::now() + USUAL_STAY),
        Retention::Kept { max_age, .. } => {
            max_age.and_then(|age| Timestamp::now().checked_add(age).ok()).map_or(Stay::Forever, Stay::Until)
        }
    };
    let (source, version) = (folder.to_string_lossy(), format!("{changed:?} {}", retention != Retention::Never));
    if store.has_imported(&source, &version)? {
        return Ok(Vec::new());
    }
    let entries = match fs::read_dir(&folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()),
        Err(error) => return Ok(vec![format!("cannot import the sessions in {source}: {error}")]),
    };
    let (redactor, mut records, mut notices) = (Redactor::new(environment, []), Vec::new(), Vec::new());
    for path in entries.filter(|path| path.extension().is_some_and(|ending| ending == "json") && path.is_file()) {
        let mut redactor = redactor.clone();
        let json = text::read_file(&path, limits::PACKET_BYTES).map_err(|error| error.to_string());
        match json.and_then(|json| Record::parse(&json.text, &mut |text| redactor.mask(text).into_owned())) {
            Ok(record) => records.push(record),
            Err(why) => notices.push(format!("{} is damaged, and was not imported: {why}", path.display())),
        }
    }
    store.import_records(&source, &version, &records, stay)?;
    Ok(notices)
}

fn import_log(store: &mut Store, path: &Path) -> Result<Option<String>, Error> {
    // Whatever is added to it later is ours, and in the store already.
    let (source, version) = (path.to_string_lossy(), "once");
    if !path.is_file() || store.has_imported(&source, version)? {
        return Ok(None);
    }
    let (calls, damaged) = match read_log(path) {
        Ok(read) => read,
        Err(error) => return Ok(Some(format!("cannot import the debug log {source}: {error}"))),
    };
    store.import_log(&source, version, &calls)?;
    let count = damaged.len();
    Ok(damaged.first().map(|first| format!("{source} has damaged lines, not imported: {count}, from line {first} on")))
}

/// The calls, and the numbers of the damaged lines.
fn read_log(path: &Path) -> io::Result<(Vec<LoggedCall>, Vec<usize>)> {
    let (mut calls, mut damaged) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(BufReader::new(File::open(path)?).split(b'\n')) {
        let line = line?;
        match LoggedCall::parse(&line) {
            Ok(call) => calls.extend(call),
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(_) => damaged.push(number),
        }
    }
    Ok((calls, damaged))
}
