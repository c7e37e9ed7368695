-- +goose Up

-- One row. The id is the source of the hub's CloudEvents.
CREATE TABLE millrace.hub (id uuid NOT NULL);
INSERT INTO millrace.hub VALUES (gen_random_uuid());

-- What a subscription keeps beside its cursor.
CREATE TABLE millrace.subscriptions (
    name    text PRIMARY KEY,
    sending bigint NOT NULL DEFAULT 0, -- the last position of the latest batch
    shelved bigint, -- its cursor when it last left the configuration
    cause   text NOT NULL DEFAULT '',
    fix     text NOT NULL DEFAULT '',
    reply   bytea -- the start of the refusal
);
