-- Votes and rulings as figures, which outlast the text that they were about.

CREATE TABLE votes (
    run        INTEGER NOT NULL REFERENCES runs,
    round      INTEGER NOT NULL,
    seat       TEXT NOT NULL,
    is_arbiter INTEGER NOT NULL,
    -- NULL when the seat failed or could not be read.
    verdict    TEXT
) STRICT;
CREATE INDEX votes_by_run ON votes (run);

CREATE TABLE issues (
    run        INTEGER NOT NULL REFERENCES runs,
    number     INTEGER NOT NULL,
    round      INTEGER NOT NULL,
    seat       TEXT NOT NULL,
    by_arbiter INTEGER NOT NULL,
    category   TEXT NOT NULL,
    action     TEXT,
    status     TEXT NOT NULL,
    PRIMARY KEY (run, number)
) STRICT, WITHOUT ROWID;

-- A consensus that its host is still arbitrating. `state` holds text, and expires like it.
CREATE TABLE loops (
    id         TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    state      TEXT NOT NULL
) STRICT;
CREATE INDEX loops_by_expiry ON loops (expires_at);
