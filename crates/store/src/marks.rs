//! What the store remembers of its own upkeep.

use rusqlite::{Connection, OptionalExtension};

pub(crate) fn get(connection: &Connection, name: &str) -> rusqlite::Result<Option<String>> {
    connection.prepare_cached("SELECT value FROM marks WHERE name = ?")?.query_row([name], |row| row.get(0)).optional()
}

pub(crate) fn set(connection: &Connection, name: &str, value: &str) -> rusqlite::Result<()> {
    connection
        .prepare_cached("INSERT OR REPLACE INTO marks (name, value) VALUES (?, ?)")?
        .execute([name, value])
        .map(drop)
}

/// Unless another process has given it a new value since.
pub(crate) fn clear(connection: &Connection, name: &str, value: &str) -> rusqlite::Result<()> {
    connection.prepare_cached("DELETE FROM marks WHERE name = ? AND value = ?")?.execute([name, value]).map(drop)
}
