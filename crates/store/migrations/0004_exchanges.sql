-- Fresh-eyes exchanges, as masked text.
CREATE TABLE exchanges (
    id         TEXT PRIMARY KEY,
    project    TEXT NOT NULL,
    chat       TEXT,
    expires_at INTEGER NOT NULL,
    body       TEXT NOT NULL
) STRICT;
CREATE INDEX exchanges_by_expiry ON exchanges (expires_at);
