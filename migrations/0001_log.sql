-- +goose Up

-- The log. Rows are only ever added, and only by millrace.append. Content is
-- bytea because jsonb would reorder keys and refuse NUL.
CREATE TABLE millrace.events (
    position bigint NOT NULL,
    time     timestamptz NOT NULL,
    message  bigint,
    version  smallint NOT NULL,
    run      smallint, -- how many events from this one on are found through its index entry
    type     text COLLATE "C" NOT NULL,
    flow     text COLLATE "C",
    "group"  text COLLATE "C",
    id       text COLLATE "C",
    actor    text,
    data     json NOT NULL,
    body     bytea,
    PRIMARY KEY (position)
) PARTITION BY RANGE (position);

-- The event that brings a message in has the message's number as its position.
-- A run holds either such events of one flow, or later events of 16 consecutive messages.
CREATE INDEX events_of_messages ON millrace.events ((message / 16)) WHERE run IS NOT NULL AND message <> position;
CREATE INDEX arrivals_by_flow ON millrace.events (flow, position) WHERE run IS NOT NULL AND message = position;
CREATE INDEX arrivals_by_group ON millrace.events ("group", position) WHERE message = position AND "group" IS NOT NULL;
-- Every type but those of which a message that meets no trouble has one.
CREATE INDEX unusual_events ON millrace.events (type, position) WHERE type NOT IN
    ('step.succeeded', 'message.completed', 'message.accepted', 'message.released', 'message.parked', 'step.started', 'step.skipped');
-- Only for senders' traces, since the hub's own ids carry the number. A search of the text spares the append a parse.
CREATE INDEX arrivals_by_trace ON millrace.events
    ((substr(data::text, strpos(data::text, '"traceparent":"') + 18, 32)) COLLATE "C", position)
    WHERE message = position AND strpos(data::text, '"traceparent":"') > 0;

-- +goose StatementBegin
DO $$
BEGIN
    EXECUTE 'ALTER TABLE millrace.events ALTER body SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
    NULL; -- this server has only pglz, which is slower but reads the same
END $$;
-- +goose StatementEnd

-- The events of some messages, in no order. Its plan must not depend on statistics, which a new partition lacks.
-- +goose StatementBegin
CREATE FUNCTION millrace.history(VARIADIC numbers bigint[]) RETURNS SETOF millrace.events LANGUAGE plpgsql STABLE ROWS 10
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT e.* FROM (SELECT DISTINCT unnest(numbers)) wanted (number)
    CROSS JOIN LATERAL (SELECT * FROM millrace.events WHERE position = number LIMIT 1) e WHERE e.message = e.position
    UNION ALL
    SELECT e.* FROM (SELECT number / 16, array_agg(number) FROM unnest(numbers) number GROUP BY 1) wanted (block, members)
    CROSS JOIN LATERAL (SELECT position, run FROM millrace.events WHERE message / 16 = block AND run IS NOT NULL AND message <> position OFFSET 0) leader
    CROSS JOIN LATERAL (SELECT * FROM millrace.events WHERE position >= leader.position AND position < leader.position + leader.run OFFSET 0) e
    WHERE e.message = ANY (members);
END $$;
-- +goose StatementEnd

-- One row for each append. Updating a single head row instead slows to a crawl
-- beside any old snapshot, since its dead versions cannot be removed.
CREATE TABLE millrace.heads (
    last   bigint PRIMARY KEY,
    first  bigint NOT NULL,
    time   timestamptz NOT NULL,
    batch  uuid NOT NULL,
    weight smallint NOT NULL DEFAULT 0 -- 1 if it holds an action or concerns the whole hub, 2 if a configuration
);

-- Each key is 8 bytes that stand for a message's id and group, by which it can be found, and 8 of SHA-256 over its
-- flow, group and id. Every message with an id has a row, under a key from millrace.key_beside if not its own.
CREATE TABLE millrace.identities (
    key    uuid PRIMARY KEY,
    digest uuid NOT NULL,
    number bigint NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION millrace.key_beside(key uuid, difference bytea) RETURNS uuid LANGUAGE sql IMMUTABLE AS
$$ SELECT encode(substr(uuid_send(key), 1, 8) || substr(sha256(uuid_send(key) || difference), 1, 8), 'hex')::uuid $$;
-- +goose StatementEnd

-- How far each named follower of the log has got.
CREATE TABLE millrace.cursors (
    name     text PRIMARY KEY,
    position bigint NOT NULL,
    origin   bigint NOT NULL DEFAULT 0 -- where it began
);

-- The nodes that may append. Every append reads this, so heartbeats go to millrace.nodes.
-- Which shards each node runs is in the log.
CREATE TABLE millrace.tenures (
    node  uuid PRIMARY KEY,
    epoch bigint GENERATED ALWAYS AS IDENTITY UNIQUE
);

CREATE TABLE millrace.nodes (
    node        uuid PRIMARY KEY,
    epoch       bigint NOT NULL,
    host        text NOT NULL,
    pid         integer NOT NULL,
    address     text NOT NULL,
    standing    text NOT NULL,
    started     timestamptz NOT NULL,
    lease_until timestamptz NOT NULL
);

-- One row: how the nodes share max_calls, max_groups and rates at present, as JSON.
CREATE TABLE millrace.limits (shares bytea NOT NULL);
INSERT INTO millrace.limits VALUES ('{}');

-- Actions on their way to the node that runs their group. Whoever asks deletes the row.
CREATE TABLE millrace.errands (
    id      uuid PRIMARY KEY,
    epoch   bigint NOT NULL,
    asked   timestamptz NOT NULL DEFAULT now(),
    request bytea NOT NULL,
    taken   boolean NOT NULL DEFAULT false,
    answer  bytea
);

-- +goose StatementBegin
CREATE FUNCTION millrace.lock_log() RETURNS void LANGUAGE sql AS
$$ SELECT pg_advisory_xact_lock(1296649292, 1) $$;
-- +goose StatementEnd

-- Keeps a whole empty partition ahead of the head. It creates the table apart and
-- attaches it, because CREATE TABLE ... PARTITION OF would queue behind pg_dump
-- and stall every append.
-- +goose StatementBegin
CREATE FUNCTION millrace.add_partitions() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    size CONSTANT bigint := 4000000;
    current_part bigint := coalesce((SELECT max(last) FROM millrace.heads), 0) / size;
    name text;
BEGIN
    PERFORM pg_advisory_xact_lock(1296649292, 2);
    FOR part IN current_part .. current_part + 1 LOOP
        name := 'millrace.events_' || to_char(part, 'FM000000');
        CONTINUE WHEN to_regclass(name) IS NOT NULL;
        EXECUTE format('CREATE TABLE %s (LIKE millrace.events INCLUDING ALL)', name);
        EXECUTE format('ALTER TABLE millrace.events ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
                       name, part * size, (part + 1) * size);
    END LOOP;
END $$;
-- +goose StatementEnd
SELECT millrace.add_partitions();

-- Appends one batch: the arrays from types to runs, and bodies, hold one element for each event.
-- An accepted message that claims a known identity becomes a duplicate or a conflict.
-- A node's batch was decided on the log up to known. It is refused if a new configuration has come since;
-- if it has weight, and another batch with weight has; or if any event of quiet_flows has.
-- Plans are cached while the tables are tiny, hence enable_seqscan.
-- +goose StatementBegin
CREATE FUNCTION millrace.append_batch(
    batch_id uuid, known bigint, known_at timestamptz, fence uuid, batch_weight smallint, quiet_flows text[], event_version smallint,
    types text[], messages bigint[], flows text[], groups text[], ids text[], actors text[], datas text[], runs smallint[],
    claim_places integer[], claim_keys uuid[], claim_digests uuid[], freed_keys uuid[], bodies bytea[],
    OUT first_position bigint, OUT appended_at timestamptz, OUT altered boolean
) LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    head bigint;
    clash record;
    rival uuid;
    earlier bigint;
BEGIN
    PERFORM millrace.lock_log();
    -- A new statement, and so a snapshot that sees the previous holder's commit.
    SELECT h.last, h.time INTO head, appended_at FROM millrace.heads h ORDER BY h.last DESC LIMIT 1;
    head := coalesce(head, 0);
    IF head < known OR (head = known AND appended_at <> known_at) THEN
        RAISE 'the log ends at %, and lacks event % as this node has seen it', head, known USING ERRCODE = 'MR002';
    ELSIF head > known THEN
        -- Its last commit may not have reached a synchronous standby. A write makes this one wait for that.
        UPDATE millrace.heads h SET batch = h.batch WHERE h.last > known AND h.batch = batch_id RETURNING h.first, h.time INTO clash;
        IF FOUND THEN -- the reply to this very batch was lost
            first_position := clash.first;
            appended_at := clash.time;
            altered := true;
            RETURN;
        END IF;
    END IF;
    IF fence IS NOT NULL THEN
        IF NOT EXISTS (SELECT FROM millrace.tenures t WHERE t.node = fence) THEN
            RAISE 'this node has been given up for dead' USING ERRCODE = 'MR001';
        ELSIF head = known THEN
            NULL;
        ELSIF (SELECT h.time FROM (SELECT * FROM millrace.heads h WHERE h.last >= known ORDER BY h.last LIMIT 1) h WHERE h.first <= known) <> known_at THEN
            RAISE 'event % is not the one that this node has seen', known USING ERRCODE = 'MR002';
        ELSIF EXISTS (SELECT FROM millrace.heads h WHERE h.last > known AND h.weight >= CASE batch_weight WHEN 0 THEN 2 ELSE 1 END) THEN
            RAISE 'the hub has changed since event %', known USING ERRCODE = 'MR003';
        ELSIF cardinality(quiet_flows) > 0 THEN
            IF EXISTS (SELECT FROM millrace.events e WHERE e.position > known AND e.flow || '' = ANY (quiet_flows)) THEN
                RAISE 'a flow has had events since event %', known USING ERRCODE = 'MR003';
            END IF;
        END IF;
    END IF;
    first_position := head + 1;
    appended_at := greatest(appended_at, clock_timestamp());
    altered := false;
    IF cardinality(types) = 0 THEN
        RETURN;
    END IF;

    IF cardinality(freed_keys) > 0 THEN
        UPDATE millrace.identities i SET key = millrace.key_beside(i.key, int8send(i.number)) WHERE i.key = ANY (freed_keys);
    END IF;
    IF cardinality(claim_keys) > 0 THEN
        BEGIN -- ON CONFLICT would search the index twice for every new message
            INSERT INTO millrace.identities (key, digest, number)
            SELECT unnest(claim_keys), unnest(claim_digests), head + unnest(claim_places);
        EXCEPTION WHEN unique_violation THEN
            INSERT INTO millrace.identities (key, digest, number)
            SELECT unnest(claim_keys), unnest(claim_digests), head + unnest(claim_places)
            ON CONFLICT DO NOTHING;
            altered := true;
        END;
    END IF;
    IF altered THEN
        runs := array_fill(1::smallint, ARRAY[cardinality(types)]); -- a duplicate would break its run
        FOR clash IN
            SELECT c.place, c.key, c.digest, i.number, i.digest = c.digest AS same
            FROM unnest(claim_places, claim_keys, claim_digests) AS c (place, key, digest)
            CROSS JOIN LATERAL (SELECT * FROM millrace.identities i WHERE i.key = c.key LIMIT 1) i
            WHERE i.number <> head + c.place
            ORDER BY c.place
        LOOP
            earlier := clash.number;
            IF NOT clash.same THEN
                -- A conflict has an identity too, so that sending it again opens no second entry.
                rival := millrace.key_beside(clash.key, uuid_send(clash.digest) || int8send(clash.number));
                SELECT i.number INTO earlier FROM millrace.identities i WHERE i.key = rival;
            END IF;
            IF earlier IS NULL THEN
                INSERT INTO millrace.identities VALUES (rival, clash.digest, head + clash.place);
                types[clash.place] := 'message.conflict';
                datas[clash.place] := '{"with":' || clash.number || ',' || substr(datas[clash.place], 2);
            ELSE
                types[clash.place] := 'message.duplicate';
                messages[clash.place] := earlier;
                datas[clash.place] := CASE WHEN clash.same THEN '{}' ELSE '{"of_conflict":true}' END;
                bodies[clash.place] := NULL;
            END IF;
        END LOOP;
    END IF;

    -- In the select list, unnest streams; in FROM it would copy every array first.
    -- A message of -1 stands for the event's own position.
    INSERT INTO millrace.events (position, time, message, version, run, type, flow, "group", id, actor, data, body)
    SELECT e.position, appended_at, CASE e.message WHEN -1 THEN e.position WHEN 0 THEN NULL ELSE e.message END,
           event_version, e.run, e.type, nullif(e.flow, ''), nullif(e."group", ''), nullif(e.id, ''), nullif(e.actor, ''),
           e.data::json, e.body
    FROM (SELECT generate_series(head + 1, head + cardinality(types)) AS position, unnest(messages) AS message, unnest(runs) AS run,
                 unnest(types) AS type, unnest(flows) AS flow, unnest(groups) AS "group", unnest(ids) AS id,
                 unnest(actors) AS actor, unnest(datas) AS data, unnest(bodies) AS body) e;
    INSERT INTO millrace.heads VALUES (head + cardinality(types), head + 1, appended_at, batch_id, batch_weight);
END $$;
-- +goose StatementEnd

-- Commits before it replies, so that a frozen client cannot hold the log's lock.
-- It does not depend on the database's defaults for isolation or durability.
-- +goose StatementBegin
CREATE PROCEDURE millrace.append(
    batch_id uuid, known bigint, known_at timestamptz, fence uuid, batch_weight smallint, quiet_flows text[], event_version smallint,
    types text[], messages bigint[], flows text[], groups text[], ids text[], actors text[], datas text[], runs smallint[],
    claim_places integer[], claim_keys uuid[], claim_digests uuid[], freed_keys uuid[], bodies bytea[],
    INOUT first_position bigint DEFAULT NULL, INOUT appended_at timestamptz DEFAULT NULL, INOUT altered boolean DEFAULT NULL
) LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    SELECT * INTO first_position, appended_at, altered
    FROM millrace.append_batch(batch_id, known, known_at, fence, batch_weight, quiet_flows, event_version,
                               types, messages, flows, groups, ids, actors, datas, runs,
                               claim_places, claim_keys, claim_digests, freed_keys, bodies);
    COMMIT;
END $$;
-- +goose StatementEnd
