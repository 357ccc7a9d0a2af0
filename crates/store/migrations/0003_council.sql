-- Findings as figures. Their words are in the run's `review` text, which expires.
CREATE TABLE findings (
    seq        INTEGER PRIMARY KEY,
    run        INTEGER NOT NULL REFERENCES runs,
    id         TEXT NOT NULL,
    severity   TEXT NOT NULL,
    status     TEXT NOT NULL,
    refuted_by TEXT,
    -- fixed, rejected or left-open; NULL if no agent was held to it.
    fate       TEXT
) STRICT;
CREATE INDEX findings_by_run ON findings (run);

CREATE TABLE finding_reports (
    finding  INTEGER NOT NULL REFERENCES findings,
    seat     TEXT NOT NULL,
    family   TEXT NOT NULL,
    severity TEXT NOT NULL
) STRICT;
CREATE INDEX finding_reports_by_finding ON finding_reports (finding);

-- These two hold masked text, and go when the chat has been idle for 14 days.
CREATE TABLE chats (
    seq        INTEGER PRIMARY KEY,
    host       TEXT NOT NULL,
    id         TEXT NOT NULL,
    project    TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    checked_at INTEGER,
    last_check TEXT,
    state      TEXT NOT NULL,
    UNIQUE (host, id)
) STRICT;
CREATE INDEX chats_by_expiry ON chats (expires_at);

CREATE TABLE chat_files (
    chat INTEGER NOT NULL REFERENCES chats,
    key  TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (chat, key)
) STRICT;
