-- +goose Up

-- What each entry of `notify` has collected from the log, and not yet made a notice of.
CREATE TABLE millrace.notifiers (
    name     text PRIMARY KEY,
    revision bigint NOT NULL DEFAULT 0, -- each write names the one before, so that a deposed node cannot write
    state    json NOT NULL
);

-- Notices that are not delivered yet. They are written with the state that they were cut from.
CREATE TABLE millrace.notices (
    notifier text REFERENCES millrace.notifiers ON DELETE CASCADE,
    number   bigint GENERATED ALWAYS AS IDENTITY,
    key      uuid NOT NULL DEFAULT gen_random_uuid(),
    refused  timestamptz, -- when it was last turned down for good, after which the others go first
    content  json NOT NULL,
    PRIMARY KEY (notifier, number)
);
