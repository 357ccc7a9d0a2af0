-- The top of the project that holds the workspace; empty where it is not known.
ALTER TABLE runs ADD COLUMN repository TEXT NOT NULL DEFAULT '';
-- The run that this one repeats.
ALTER TABLE runs ADD COLUMN parent TEXT;
ALTER TABLE runs ADD COLUMN verdict TEXT;
-- For a record of the Node server: `figures`, or `text` once that has come too.
ALTER TABLE runs ADD COLUMN imported TEXT;
CREATE INDEX runs_by_time ON runs (started_at);
CREATE INDEX runs_by_repository ON runs (repository, started_at);
CREATE INDEX runs_by_outcome ON runs (outcome, started_at);
CREATE INDEX runs_by_tool ON runs (tool, started_at);

-- The model as it was asked for; `model` is the provider's name for the one that ran.
ALTER TABLE calls ADD COLUMN asked_model TEXT;
ALTER TABLE calls ADD COLUMN was_sent INTEGER NOT NULL DEFAULT 1;
CREATE INDEX calls_by_seat ON calls (seat, started_at);
CREATE INDEX calls_by_price ON calls (started_at, cost_usd) WHERE cost_usd > 0;

-- Issues that say the same thing share the number of the first of them.
ALTER TABLE issues ADD COLUMN topic INTEGER;

-- The user's own ruling on a finding (`F1`) or an issue (`1`).
CREATE TABLE judgements (
    run       INTEGER NOT NULL REFERENCES runs,
    finding   TEXT NOT NULL,
    is_upheld INTEGER NOT NULL,
    PRIMARY KEY (run, finding)
) STRICT, WITHOUT ROWID;

-- Money that counts against a budget and is in no call's price: set aside for a call in flight, or assumed for one
-- whose price never came.
CREATE TABLE holds (
    seq   INTEGER PRIMARY KEY AUTOINCREMENT,
    run   TEXT NOT NULL,
    at    INTEGER NOT NULL,
    usd   REAL NOT NULL,
    -- The process whose call is in flight; NULL afterwards.
    owner TEXT
) STRICT;
CREATE INDEX holds_by_time ON holds (at);

-- From the Node server's debug log, which does not say what run a call belongs to.
CREATE TABLE logged_calls (
    started_at INTEGER NOT NULL,
    tool       TEXT NOT NULL,
    seat       TEXT NOT NULL,
    model      TEXT NOT NULL,
    effort     TEXT,
    ms         INTEGER NOT NULL,
    is_error   INTEGER NOT NULL,
    tokens     INTEGER
) STRICT;

-- What the store remembers of its own upkeep.
CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
