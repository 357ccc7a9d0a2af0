//! Opening the file: permissions, pragmas and migrations.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use crate::damage::{Identity, opening_lock, stores_set_aside};
use crate::liveness::Owner;

pub const FILE_NAME: &str = "store.sqlite";
const RUNNING: &str = "running";

/// Append only: a released migration never changes.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("../migrations/0001_runs.sql")),
    M::up(include_str!("../migrations/0002_consensus.sql")),
    M::up(include_str!("../migrations/0003_council.sql")),
    M::up(include_str!("../migrations/0004_exchanges.sql")),
    M::up(include_str!("../migrations/0005_history.sql")),
];

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// The next process reads the whole journal when it opens the store, so it is left behind only while small.
const LONGEST_IDLE_JOURNAL: u64 = 512 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Migration(#[from] rusqlite_migration::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("it was written by a newer version of deliberation (format {0}); upgrade to use it")]
    Newer(u32),
    #[error("more than one run starts with `{0}`")]
    Ambiguous(String),
    #[error("{0}")]
    Refused(String),
}

pub struct Store {
    pub(crate) connection: Connection,
    pub(crate) owner: Owner,
    folder: PathBuf,
    pub identity: Option<Identity>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        create_private_folder(folder)?;
        let opening = opening_lock(folder)?;
        opening.lock_shared()?;
        let path = folder.join(FILE_NAME);
        // SQLite gives its journal files the mode of this one.
        if !path.exists() {
            open_private(&path)?;
        }
        let mut connection = Connection::open(&path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(48);
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        // Folding the journal in at every exit would cost a short command more than all its other work.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = version(&connection)?;
        if version as usize > MIGRATIONS.len() {
            return Err(Error::Newer(version));
        }
        if (version as usize) < MIGRATIONS.len() {
            migrate(&mut connection, folder, version)?;
        }
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")?;
        let owner = Owner::claim(&folder.join(RUNNING))?;
        Ok(Self { connection, owner, folder: folder.to_owned(), identity: Identity::of(folder) })
    }

    /// False once another process has set the file aside, or a newer version has migrated it.
    pub fn is_current(&self) -> bool {
        Identity::of(&self.folder) == self.identity
            && version(&self.connection).is_ok_and(|version| version as usize == MIGRATIONS.len())
    }

    /// Moves the journal into the file and empties it. False if another process is in the middle of using it.
    pub(crate) fn empty_journal(&self) -> Result<bool, Error> {
        self.connection.busy_timeout(Duration::from_millis(200))?;
        let is_busy = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
        self.connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(!is_busy?)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let journal = fs::metadata(self.folder.join(format!("{FILE_NAME}-wal")));
        if journal.is_ok_and(|journal| journal.len() > LONGEST_IDLE_JOURNAL) && self.is_current() {
            // Nothing is lost if this fails: the next process tries again.
            let _ = self.empty_journal();
        }
    }
}

/// The folders beside the file that are the store's too.
pub fn own_folders(folder: &Path) -> Vec<PathBuf> {
    [stores_set_aside(folder), vec![folder.join(RUNNING)]].concat()
}

fn version(connection: &Connection) -> rusqlite::Result<u32> {
    connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))
}

fn migrate(connection: &mut Connection, folder: &Path, version: u32) -> Result<(), Error> {
    // The busy timeout does not cover a change of journal mode, so processes that start together take turns.
    let turn = open_private(&folder.join("migration.lock"))?;
    turn.lock()?;
    if version == 0 {
        // An empty store has nothing to lose, and syncing it would triple the time of a first question.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;")?;
    }
    Ok(Migrations::from_slice(MIGRATIONS).to_latest(connection)?)
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}
