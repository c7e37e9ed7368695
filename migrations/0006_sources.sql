-- +goose Up

-- What polling has shown of a source. None of it is in the log, which would then grow while the hub is idle.
CREATE TABLE millrace.sources (
    name      text PRIMARY KEY,
    last_poll timestamptz, -- the last good one
    next_try  timestamptz, -- after a failure
    cause     text NOT NULL DEFAULT '', -- of the last poll, if it failed
    fix       text NOT NULL DEFAULT ''
);

-- The files that a source has begun or finished, one row for each content of each name.
CREATE TABLE millrace.source_files (
    source   text NOT NULL,
    name     bytea NOT NULL,
    digest   bytea NOT NULL, -- SHA-256
    size     bigint NOT NULL,
    lineage  text NOT NULL, -- in its records' ids; a file that has grown keeps it
    records  bigint NOT NULL DEFAULT 0, -- how many are known to be committed
    finished boolean NOT NULL DEFAULT false,
    archived bytea, -- its name in the archive
    watched  boolean NOT NULL DEFAULT false, -- whether the archived file is still looked at, in case it grows
    seen     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (source, name, digest)
);
CREATE INDEX source_files_by_time ON millrace.source_files (source, name, seen);
CREATE INDEX source_files_watched ON millrace.source_files (source) WHERE watched;
