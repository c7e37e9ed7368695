-- +goose Up

-- Everything here is derived from the log, and is also the engine's snapshot.

-- How far the other tables have got, with the state that belongs to the whole hub.
CREATE TABLE millrace.snapshot (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    position bigint NOT NULL,
    counts   json NOT NULL,
    control  json
);
INSERT INTO millrace.snapshot (position, counts) VALUES (0, '{}');

CREATE TABLE millrace.plans (
    flow    text COLLATE "C",
    version bigint,
    plan    json NOT NULL,
    PRIMARY KEY (flow, version)
);

CREATE TABLE millrace.groups (
    flow       text COLLATE "C",
    name       text COLLATE "C",
    at_rest    boolean NOT NULL,
    state      text COLLATE "C" NOT NULL,
    pending    integer NOT NULL,
    blocked_by bigint,
    lowest     bigint, -- the parked message that sorts first
    before     text,   -- its sequence value
    gap_opened bigint, -- the event that opened its inbox entry
    record     json NOT NULL,
    PRIMARY KEY (flow, name)
) WITH (fillfactor = 70);
CREATE INDEX groups_in_use ON millrace.groups (flow, name) WHERE NOT at_rest;
CREATE INDEX groups_with_gap ON millrace.groups (gap_opened) WHERE gap_opened IS NOT NULL;

-- Pending messages to which nothing has happened but waiting, up to 256 to a row:
-- block is their numbers divided by 256. The rest of each is in its first event.
CREATE TABLE millrace.waiting (
    block     bigint,
    flow      text COLLATE "C",
    numbers   bigint[] NOT NULL,
    standings bytea NOT NULL,
    PRIMARY KEY (block, flow)
);
ALTER TABLE millrace.waiting ALTER numbers SET STORAGE PLAIN, ALTER standings SET STORAGE EXTERNAL;

-- Every other message that is not completed.
CREATE TABLE millrace.messages (
    number   bigint PRIMARY KEY,
    opened   bigint, -- the event that opened its inbox entry
    evidence bigint, -- the event whose body is the reply or error behind that entry
    state    text COLLATE "C" NOT NULL,
    flow     text COLLATE "C" NOT NULL,
    "group"  text COLLATE "C" NOT NULL,
    kind     text COLLATE "C",
    backend  text COLLATE "C",
    step     text COLLATE "C",
    cause    text COLLATE "C",
    record   json NOT NULL
);
CREATE INDEX messages_by_state ON millrace.messages (state, number) WHERE state <> 'pending';
CREATE INDEX messages_in_inbox ON millrace.messages (opened) WHERE opened IS NOT NULL;
