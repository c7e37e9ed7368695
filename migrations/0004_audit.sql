-- +goose Up

-- The hash chain: hash is its value at last, and marks has four bytes of each event's digest.
CREATE TABLE millrace.seals (
    first bigint PRIMARY KEY,
    last  bigint NOT NULL,
    hash  bytea NOT NULL,
    marks bytea NOT NULL
);
ALTER TABLE millrace.seals ALTER marks SET STORAGE EXTERNAL;

-- What the chain needs of an event whose content is gone.
CREATE TABLE millrace.erased (
    position       bigint PRIMARY KEY,
    erasure        bigint NOT NULL, -- the message.erased event that called for it
    body_digest    bytea,
    headers_digest bytea
);

-- The stretches of the log that are in files now. hash is the chain's value at last.
CREATE TABLE millrace.archives (
    first       bigint PRIMARY KEY,
    last        bigint NOT NULL,
    hash        bytea NOT NULL,
    folder      text NOT NULL,
    archived_at timestamptz NOT NULL DEFAULT now()
);

-- The last position that has left the database.
CREATE FUNCTION millrace.archived() RETURNS bigint LANGUAGE sql STABLE AS
'SELECT coalesce(max(last), 0) FROM millrace.archives';

-- How many positions a partition holds. A connection that creates the schema may choose.
CREATE TABLE millrace.layout (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    partition_size bigint NOT NULL CONSTRAINT partition_size_is_at_least_100 CHECK (partition_size >= 100)
);

-- +goose StatementBegin
DO $$
DECLARE
    chosen bigint := nullif(current_setting('millrace.partition_size', true), '');
BEGIN
    IF chosen IS NULL OR EXISTS (SELECT FROM millrace.events) THEN
        chosen := 4000000;
    ELSE
        DROP TABLE millrace.events_000000, millrace.events_000001;
    END IF;
    INSERT INTO millrace.layout (partition_size) VALUES (chosen);
END $$;
-- +goose StatementEnd

CREATE FUNCTION millrace.partition_name(part bigint) RETURNS text LANGUAGE sql STABLE AS
$$ SELECT 'millrace.events_' || to_char(part, 'FM999999999000000') $$;

-- Keeps empty partitions ahead of the head: one, or up to twenty small ones. It creates each
-- apart and attaches it, because CREATE TABLE ... PARTITION OF would queue behind pg_dump
-- and stall every append.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION millrace.add_partitions() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    size CONSTANT bigint := (SELECT partition_size FROM millrace.layout);
    current_part bigint := coalesce((SELECT max(last) FROM millrace.heads), 0) / size;
    name text;
BEGIN
    PERFORM pg_advisory_xact_lock(1296649292, 2);
    FOR part IN current_part .. current_part + least(20, (4000000 + size - 1) / size) LOOP
        name := millrace.partition_name(part);
        CONTINUE WHEN to_regclass(name) IS NOT NULL;
        EXECUTE format('CREATE TABLE %s (LIKE millrace.events INCLUDING ALL)', name);
        EXECUTE format('ALTER TABLE millrace.events ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
                       name, part * size, (part + 1) * size);
    END LOOP;
END $$;
-- +goose StatementEnd
SELECT millrace.add_partitions();
