-- Times are milliseconds since the Unix epoch. Only `texts` holds what a user or a model wrote.

CREATE TABLE runs (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    tool        TEXT NOT NULL,
    expert      TEXT,
    host        TEXT,
    workspace   TEXT NOT NULL,
    redactions  INTEGER NOT NULL,
    -- Names the lock file that its process holds for as long as it lives.
    owner       TEXT NOT NULL,
    -- 1 while its text is kept under `sessions.persist`.
    kept        INTEGER NOT NULL,
    started_at  INTEGER NOT NULL,
    finished_at INTEGER,
    outcome     TEXT
) STRICT;
CREATE INDEX runs_kept ON runs (seq) WHERE kept;

CREATE TABLE calls (
    seq               INTEGER PRIMARY KEY,
    run               INTEGER NOT NULL REFERENCES runs,
    -- Its place in the run: panel order for a question.
    position          INTEGER NOT NULL,
    role              TEXT NOT NULL,
    round             INTEGER NOT NULL,
    thread_id         TEXT,
    conversation      TEXT,
    seat              TEXT NOT NULL,
    model             TEXT NOT NULL,
    family            TEXT NOT NULL,
    route             TEXT,
    independent       INTEGER,
    effort            TEXT,
    status            TEXT NOT NULL,
    error_kind        TEXT,
    retryable         INTEGER,
    http_status       INTEGER,
    started_at        INTEGER NOT NULL,
    ms                INTEGER NOT NULL,
    prompt_tokens     INTEGER,
    completion_tokens INTEGER,
    cached_tokens     INTEGER,
    cost_kind         TEXT,
    cost_usd          REAL
) STRICT;
CREATE INDEX calls_by_run ON calls (run);
CREATE INDEX calls_by_thread ON calls (thread_id) WHERE thread_id IS NOT NULL;

CREATE TABLE texts (
    run        INTEGER NOT NULL REFERENCES runs,
    call       INTEGER REFERENCES calls,
    part       TEXT NOT NULL,
    -- NULL while its run is kept.
    expires_at INTEGER,
    body       TEXT NOT NULL
) STRICT;
CREATE INDEX texts_by_run ON texts (run);
CREATE INDEX texts_by_expiry ON texts (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE rests (
    fingerprint TEXT PRIMARY KEY,
    until       INTEGER NOT NULL,
    cause       TEXT NOT NULL
) STRICT, WITHOUT ROWID;
