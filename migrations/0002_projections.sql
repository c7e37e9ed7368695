-- +goose Up

-- Everything here is derived from the log, and is also the engine's snapshot.
-- A replay fills a second set of the same tables, so a function creates them,
-- in a schema and with a prefix, and leaves alone those that exist.
-- +goose StatementBegin
CREATE FUNCTION millrace.create_projections(schema text, prefix text) RETURNS void LANGUAGE plpgsql AS $function$
DECLARE
    compression text := CASE WHEN EXISTS (SELECT FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals))
                             THEN 'COMPRESSION lz4' ELSE '' END;
    definition record;
BEGIN
    FOR definition IN SELECT * FROM (VALUES

    -- How far the other tables have got, with the state that belongs to the whole hub.
    ('snapshot', $$
        CREATE TABLE %1$s (
            only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            position   bigint NOT NULL,
            counts     json NOT NULL,
            control    json,
            checksum   bytea NOT NULL, -- of the three above
            generation uuid NOT NULL DEFAULT gen_random_uuid() -- a repair changes it
        );
        INSERT INTO %1$s (position, counts, checksum) VALUES (0, '{}', sha256('0{}'))$$),

    ('plans', $$
        CREATE TABLE %1$s (
            flow    text COLLATE "C",
            version bigint,
            plan    json NOT NULL,
            PRIMARY KEY (flow, version)
        )$$),

    ('groups', $$
        CREATE TABLE %1$s (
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
        CREATE INDEX %2$s_in_use ON %1$s (state, flow, name) WHERE NOT at_rest;
        CREATE INDEX %2$s_with_gap ON %1$s (gap_opened) WHERE gap_opened IS NOT NULL$$),

    -- Pending messages to which nothing has happened but waiting, up to 256 to a row:
    -- block is their numbers divided by 256. The rest of each is in its first event.
    ('waiting', $$
        CREATE TABLE %1$s (
            block     bigint,
            flow      text COLLATE "C",
            numbers   bigint[] NOT NULL,
            standings bytea NOT NULL,
            PRIMARY KEY (block, flow)
        );
        ALTER TABLE %1$s ALTER numbers SET STORAGE PLAIN, ALTER standings SET STORAGE EXTERNAL$$),

    -- Every other message that is not completed.
    ('messages', $$
        CREATE TABLE %1$s (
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
        CREATE INDEX %2$s_by_state ON %1$s (state, number);
        CREATE INDEX %2$s_by_flow ON %1$s (flow, state, number);
        CREATE INDEX %2$s_in_inbox ON %1$s (opened) WHERE opened IS NOT NULL;
        CREATE INDEX %2$s_by_cause ON %1$s (flow, hashtext(cause), opened) WHERE opened IS NOT NULL$$),

    -- How many open inbox entries have each cause. The key is a hash, since a cause may be too long to index.
    ('causes', $$
        CREATE TABLE %1$s (
            key     bytea PRIMARY KEY,
            flow    text COLLATE "C" NOT NULL,
            kind    text COLLATE "C" NOT NULL,
            backend text COLLATE "C" NOT NULL,
            step    text COLLATE "C" NOT NULL,
            cause   text COLLATE "C" NOT NULL,
            count   bigint NOT NULL
        )$$),

    -- The rest is what the lists showed earlier.

    -- Inbox entries as they stood before the event at until. That event closed
    -- the entry, or else put another message first behind its gap.
    ('past_entries', $$
        CREATE TABLE %1$s (
            opened   bigint,
            until    bigint,
            evidence bigint NOT NULL,
            number   bigint NOT NULL,
            closed   boolean NOT NULL,
            flow     text COLLATE "C" NOT NULL,
            "group"  text COLLATE "C" NOT NULL,
            kind     text COLLATE "C" NOT NULL,
            backend  text COLLATE "C" NOT NULL,
            step     text COLLATE "C" NOT NULL,
            cause    text COLLATE "C" NOT NULL,
            record   json NOT NULL,
            PRIMARY KEY (opened, until)
        )$$),

    -- The backends after each event that changed one.
    ('past_backends', $$
        CREATE TABLE %1$s (
            position bigint PRIMARY KEY,
            backends json NOT NULL
        )$$),

    -- Sequence values whose messages ended while parked. NULL is a reset, which forgets them.
    ('past_spent', $$
        CREATE TABLE %1$s (
            flow     text COLLATE "C",
            name     text COLLATE "C",
            position bigint,
            value    text,
            PRIMARY KEY (flow, name, position)
        )$$),

    -- Every change to a group's line in the list, and to the number of messages that
    -- wait for a backend, packed: page is the events' positions divided by 1,024.
    ('journal', $$
        CREATE TABLE %1$s (
            page     bigint PRIMARY KEY,
            groups   bytea %3$s NOT NULL,
            backends bytea %3$s NOT NULL
        )$$),

    -- A mark comes every 524,288 positions. It holds the groups that changed
    -- since the previous one, as they stood before the event at that position.
    ('past_groups', $$
        CREATE TABLE %1$s (
            flow  text COLLATE "C",
            name  text COLLATE "C",
            mark  bigint,
            state text COLLATE "C" NOT NULL,
            line  bytea NOT NULL, -- as in the journal
            PRIMARY KEY (flow, name, mark)
        );
        CREATE INDEX %2$s_in_use ON %1$s (state, flow, name, mark) WHERE state <> 'idle'$$)

    ) AS definitions (name, statements)
    LOOP
        CONTINUE WHEN to_regclass(schema || '.' || prefix || definition.name) IS NOT NULL;
        EXECUTE format(definition.statements, schema || '.' || prefix || definition.name, prefix || definition.name, compression);
    END LOOP;
END $function$;
-- +goose StatementEnd

SELECT millrace.create_projections('millrace', '');

-- What people did, as against what senders sent. Ordinary traffic adds nothing to it.
CREATE INDEX decisions ON millrace.events (position)
WHERE actor IS NOT NULL AND message IS DISTINCT FROM position AND type <> 'message.duplicate';
