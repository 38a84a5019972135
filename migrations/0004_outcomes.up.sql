-- Counting by stored outcome rows. The raw rows stay as they are, and a worker counts them all again.

-- The programs of schema 3 hold this lock while they count.
SELECT pg_advisory_xact_lock(x'54656d70'::integer, 0);
SET LOCAL maintenance_work_mem = '256MB';
SET LOCAL work_mem = '64MB';

DO $$ BEGIN IF EXISTS (SELECT FROM experiments) THEN RAISE NOTICE 'step 1 of 5: experiments and reports'; END IF; END $$;

DROP TRIGGER a_deletion_leaves_digests ON experiments;
DROP TRIGGER an_edit_voids_digests ON experiments;
DROP TRIGGER wanting_a_recount_is_an_edit ON progress;
DROP TABLE digests, open_windows, maturity;
DROP FUNCTION note_deletion, void_digests, count_as_edit, refuse_tally, add_new_events, seat_new_units;

ALTER TABLE experiments
    DROP edit_batch,
    -- The format of definition and created_as. A program refuses one that it does not know.
    ADD format integer NOT NULL DEFAULT 1,
    ADD created_batch bigint NOT NULL DEFAULT 0,
    -- A stopped experiment counts by the links that were in force at this batch.
    ADD links_batch bigint,
    -- When each retired arm was retired, by its index.
    ADD retired_at json NOT NULL DEFAULT '{}',
    -- When each arm that came after the start was added, by its index.
    ADD added_at json NOT NULL DEFAULT '{}',
    -- The times at which it was halted and resumed, in turn.
    ADD halts timestamptz[] NOT NULL DEFAULT '{}',
    -- When its tallies became final, and its assignments and outcomes began to be removed.
    ADD expired_at timestamptz,
    -- Set on a stage of another experiment's rollout, which is counted like any experiment and listed nowhere.
    ADD rollout_of integer REFERENCES experiments,
    ADD imports integer NOT NULL DEFAULT 0,
    -- Rises with each change to how the experiment counts.
    ADD recounts_wanted bigint NOT NULL DEFAULT 0;

CREATE INDEX stages_of_rollouts ON experiments (rollout_of) WHERE rollout_of IS NOT NULL;

UPDATE experiments SET
    imports = (SELECT imports FROM progress WHERE experiment_id = id),
    -- Schema 3 went on applying links after a stop.
    links_batch = CASE WHEN stopped_at IS NOT NULL THEN nextval('batches') END,
    retired_at = coalesce((
        SELECT json_object_agg(arm, at) FROM (
            SELECT position - 1 AS arm, min(at) AS at
            -- JSON operators refuse a document with a NUL anywhere, as in an arm's value.
            FROM audit, json_array_elements(replace(detail::text, '\u0000', '\u0001')::json -> 'arms' -> 'to') WITH ORDINALITY AS arms (arm, position)
            WHERE subject = key AND action = 'experiment.change' AND at >= started_at AND stopped_at IS NULL
                AND json_typeof(replace(detail::text, '\u0000', '\u0001')::json -> 'arms' -> 'to') = 'array' AND arm ->> 'retired' = 'true'
            GROUP BY position) retired), '{}');

ALTER TABLE reports
    -- What the report rests on: progress.changes and experiments.edits as they were read.
    ADD changes bigint NOT NULL DEFAULT -1,
    ADD edits bigint NOT NULL DEFAULT -1,
    ADD decided_at timestamptz NOT NULL DEFAULT 'epoch',
    -- When the report will change with no new data.
    ADD review_at timestamptz,
    ADD failure text NOT NULL DEFAULT '',
    -- Set for a final report of schema 3. It stands, with these totals, until one of its units' results changes.
    ADD final_totals json;

UPDATE reports SET final_totals = coalesce((
    SELECT json_object_agg(measure, count) FROM tallies WHERE tallies.experiment_id = reports.experiment_id AND measure LIKE 'total:%'), '{}')
WHERE experiment_id IN (
    SELECT id FROM experiments JOIN progress ON experiment_id = id
    WHERE stopped_at IS NOT NULL AND recount_wanted = recount_done AND decide_at IS NULL);

-- Counting locks an experiment's row here before it adds to the tallies. A person's change never does.
ALTER TABLE progress
    DROP decide_at, DROP recount_wanted, DROP recount_done, DROP epoch, DROP imports, DROP failure,
    -- Rises whenever the tallies change in a way that a decision can see.
    ADD changes bigint NOT NULL DEFAULT 0,
    ADD changed_at timestamptz NOT NULL DEFAULT now(),
    -- The experiments.recounts_wanted for which every unit has been marked, or -1 to have that done again.
    ADD recounts_marked bigint NOT NULL DEFAULT 0,
    -- The metric's events that arrived under schema 3.
    ADD earlier_arrivals bigint NOT NULL DEFAULT 0;
UPDATE progress SET earlier_arrivals = count FROM tallies WHERE tallies.experiment_id = progress.experiment_id AND measure = 'total:arrived';

-- The rows that a deleted experiment leaves in the large tables are removed afterwards, so that counting need not wait for it.
DROP TABLE deleted_experiments;
CREATE TABLE deleted_experiments (
    id    integer PRIMARY KEY,
    key   text   NOT NULL,
    batch bigint NOT NULL DEFAULT nextval('batches')
);

-- Each tally is a sum over outcomes. Its terms are laid out as counting.Sums says.
DROP TABLE tallies;
CREATE TABLE tallies (
    experiment_id integer NOT NULL REFERENCES experiments ON DELETE CASCADE,
    measure       text COLLATE "C" NOT NULL,
    period        integer   NOT NULL,
    day           integer   NOT NULL,
    stratum       integer   NOT NULL,
    arm           integer   NOT NULL,
    band          float8    NOT NULL,
    count         bigint    NOT NULL,
    terms         numeric[] NOT NULL,
    PRIMARY KEY (experiment_id, measure, period, day, stratum, arm, band)
) WITH (fillfactor = 70);

ALTER TABLE policies ADD strata json NOT NULL DEFAULT '[]';

-- The values of an attribute that have tallies of their own. Outcomes name one by its place, so an erased one leaves ''.
CREATE TABLE segment_labels (
    experiment_id integer NOT NULL REFERENCES experiments ON DELETE CASCADE,
    attribute     text    NOT NULL,
    labels        text[]  NOT NULL,
    -- Once so many units have found no room here, a worker checks that these are still the commonest values.
    review_at     bigint  NOT NULL DEFAULT 20,
    PRIMARY KEY (experiment_id, attribute)
);

-- How many events of a primary metric arrived between one start or stop, of any experiment, and the next.
CREATE TABLE arrivals (
    name        text COLLATE "C" NOT NULL,
    after_batch bigint NOT NULL,
    events      bigint NOT NULL,
    PRIMARY KEY (name, after_batch)
) WITH (fillfactor = 50);

-- How far the sweep for expired rows has come.
CREATE TABLE sweep (
    only_row       boolean PRIMARY KEY DEFAULT true CONSTRAINT sweep_has_one_row CHECK (only_row),
    stage          integer NOT NULL DEFAULT 0,
    experiment_id  integer NOT NULL DEFAULT 0,
    after_unit     text NOT NULL DEFAULT '',
    after_name     text NOT NULL DEFAULT '',
    after_id       text NOT NULL DEFAULT '',
    began_at       timestamptz NOT NULL DEFAULT 'epoch',
    -- Events from before this may be gone.
    expired_before timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO sweep DEFAULT VALUES;

-- Requests for an arm that made no unit, such as a crawler's.
CREATE TABLE turned_away (
    experiment_id integer NOT NULL REFERENCES experiments ON DELETE CASCADE,
    reason        text    NOT NULL,
    requests      bigint  NOT NULL,
    -- Where this is not empty, the row counts those of the reason's requests that carried it.
    attribute     text    NOT NULL,
    PRIMARY KEY (experiment_id, reason, attribute)
);

DO $$ BEGIN IF EXISTS (SELECT FROM experiments) THEN RAISE NOTICE 'step 2 of 5: links'; END IF; END $$;

ALTER TABLE links
    DROP CONSTRAINT links_pkey,
    ADD PRIMARY KEY (unit, batch),
    -- 0 while the link is in force.
    ADD ended_batch bigint NOT NULL DEFAULT 0,
    ADD linked_at timestamptz NOT NULL DEFAULT 'epoch',
    ADD from_client boolean NOT NULL DEFAULT false,
    ADD unproven boolean NOT NULL DEFAULT false,
    ADD shared boolean NOT NULL DEFAULT false;
CREATE INDEX unproven_links ON links (unit) WHERE unproven AND ended_batch = 0;
CREATE INDEX shared_ids ON links (batch) WHERE shared AND ended_batch = 0;

-- Its lock lets links change one commit at a time.
CREATE TABLE identity_revision (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT identity_revision_has_one_row CHECK (only_row),
    revision bigint NOT NULL DEFAULT 0
);
INSERT INTO identity_revision DEFAULT VALUES;

-- Rows that are written only so that a commit waits for the synchronous standby.
CREATE TABLE barriers (slot integer PRIMARY KEY) WITH (fillfactor = 20);

-- Hashes of the ids that allocators must drop from their caches, after a change of links or an erasure.
CREATE TABLE cache_voids (
    revision  bigint PRIMARY KEY,
    voided_at timestamptz NOT NULL DEFAULT now(),
    hashes    bytea NOT NULL
);

DO $$ BEGIN IF EXISTS (SELECT FROM experiments) THEN RAISE NOTICE 'step 3 of 5: assignments'; END IF; END $$;

-- Schema 3 copied a visitor's assignments to the user, who would stay a unit if the link were undone.
-- A copy is kept where it settles which of two arms is the user's, or holds an imported outcome of its own.
DELETE FROM assignments USING (
    SELECT own.unit, own.experiment_id
    FROM assignments own
    JOIN links ON links.user_id = own.unit AND links.unit <> own.unit
    JOIN assignments other ON other.unit = links.unit AND other.experiment_id = own.experiment_id
    GROUP BY own.unit, own.experiment_id
    HAVING bool_and((other.arm, other.period) = (own.arm, own.period)) AND bool_or(
        other.batch < own.batch AND other.assigned_at = own.assigned_at AND other.imported_outcome IS NOT DISTINCT FROM own.imported_outcome)) copies
WHERE (assignments.unit, assignments.experiment_id) = (copies.unit, copies.experiment_id);

ALTER TABLE assignments
    ADD yielded boolean NOT NULL DEFAULT false,
    -- Which of the policy's strata the arm was picked in, from 1, or 0.
    ADD stratum integer NOT NULL DEFAULT 0,
    -- A JSON object, or empty for none.
    ADD attributes text NOT NULL DEFAULT '';
ALTER TABLE assignments
    -- The import that gave the unit, where there is one alone. It is 0 or null for one of schema 3.
    ADD import_id integer,
    -- allocation.FileData in JSON: what files say beside imported_outcome.
    ADD import_detail text,
    -- Where several imports gave the unit, what each said, in JSON, so that any can be undone.
    ADD import_layers text;
CREATE INDEX assignments_by_experiment ON assignments (experiment_id);

-- Schema 3 counted a user for the arm that was shown first, where the user's own only awaited exposure.
WITH shown AS (
    SELECT links.user_id, a.experiment_id, a.unit, a.arm, CASE WHEN a.awaits_exposure THEN (
        SELECT min(happened_at) FROM events
        WHERE events.unit = a.unit AND happened_at >= a.assigned_at - interval '5 seconds'
            AND name = coalesce(replace(e.definition::text, '\u0000', '\u0001')::json ->> 'trigger', '$exposure:' || e.key)) ELSE a.assigned_at END AS at
    FROM assignments own
    JOIN links ON links.user_id = own.unit
    JOIN assignments a ON a.unit = links.unit AND a.experiment_id = own.experiment_id
    JOIN experiments e ON e.id = own.experiment_id
    WHERE own.awaits_exposure),
first_shown AS (
    SELECT DISTINCT ON (user_id, experiment_id) user_id, experiment_id, arm FROM shown WHERE at IS NOT NULL ORDER BY user_id, experiment_id, at, unit)
UPDATE assignments SET yielded = true
FROM shown JOIN first_shown USING (user_id, experiment_id)
WHERE (assignments.unit, assignments.experiment_id) = (shown.unit, shown.experiment_id) AND shown.arm <> first_shown.arm;

DO $$ BEGIN IF EXISTS (SELECT FROM experiments) THEN RAISE NOTICE 'step 4 of 5: events'; END IF; END $$;

ALTER TABLE events
    DROP CONSTRAINT events_pkey,
    ADD PRIMARY KEY (unit, name, id, from_client),
    -- Microseconds that were added to the sender's time, or 0 if it sent no sent_at.
    ADD clock_offset bigint NOT NULL DEFAULT 0,
    ADD currency text NOT NULL DEFAULT '',
    -- A JSON object, or empty for none.
    ADD properties text NOT NULL DEFAULT '',
    ADD imported boolean NOT NULL DEFAULT false;
-- Undoing a file reads only its own events, and those that are sent live need no entry here.
CREATE INDEX imported_events ON events (batch) WHERE imported;

DO $$ BEGIN IF EXISTS (SELECT FROM experiments) THEN RAISE NOTICE 'step 5 of 5: marking every unit for the worker'; END IF; END $$;

-- Citus gives each of its shards a range of the same hash, so the units of one of these lie together there.
CREATE FUNCTION shard_of(unit text) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT (hashtext(unit) >> 28) + 8 $$;

-- One server does both of these unasked, and a cluster does not. `allocator distribute` replaces them.
-- This returns once all that was committed before the call can be read, and has the caller's transaction commit as a whole.
CREATE FUNCTION await_commits() RETURNS boolean LANGUAGE sql AS $$ SELECT true $$;
-- This has the session's lock_timeout apply wherever the transaction's rows are.
CREATE FUNCTION forward_lock_timeout() RETURNS boolean LANGUAGE sql AS $$ SELECT true $$;

-- Only the worker that holds a shard's row lock writes the outcomes of its units.
-- Shard -1 has no units: its marks wait to be sorted into the others.
CREATE TABLE shards (
    id         integer PRIMARY KEY,
    -- The worker's clock at its last step, and when the next of the shard's windows closes.
    counted_at timestamptz NOT NULL DEFAULT 'epoch',
    closes_at  timestamptz
) WITH (fillfactor = 10);
INSERT INTO shards (id) SELECT generate_series(-1, 15);

-- Units whose outcomes must be rebuilt. A mark is written in the transaction that changes their raw rows.
CREATE TABLE marks (
    id        bigint GENERATED ALWAYS AS IDENTITY,
    marked_at timestamptz NOT NULL DEFAULT now(),
    -- The batch of the events, where the mark is for events.
    batch     bigint  NOT NULL DEFAULT 0,
    shard     integer NOT NULL,
    -- The experiment whose recount waits for this mark; 0 for none, and 2147483647 for all.
    recount   integer NOT NULL DEFAULT 0,
    size      integer NOT NULL,
    -- Whether the mark has moved from an id to its user, and so moves no further.
    moved     boolean NOT NULL DEFAULT false,
    units     text[]  NOT NULL,
    -- The name of each unit's event, until the mark is sorted. One that no experiment reads needs no rebuild.
    names     text[],
    PRIMARY KEY (shard, recount, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false, toast_tuple_target = 8160);
-- These rows live for a moment, which does not repay compression.
ALTER TABLE marks ALTER units SET STORAGE EXTERNAL, ALTER names SET STORAGE EXTERNAL;
CREATE INDEX marks_of_recounts ON marks (recount) WHERE recount > 0;

-- What one unit has done in one experiment. The unit is the user where ids are linked.
CREATE TABLE outcomes (
    assigned_at   timestamptz NOT NULL,
    started_at    timestamptz NOT NULL,
    closes_at     timestamptz,
    experiment_id integer NOT NULL,
    arm           integer NOT NULL,
    period        integer NOT NULL,
    unit          text COLLATE "C" NOT NULL,
    status        text NOT NULL,
    detail        json NOT NULL,
    PRIMARY KEY (unit, experiment_id)
) WITH (fillfactor = 90);
CREATE INDEX outcomes_by_experiment ON outcomes (experiment_id);
CREATE INDEX open_windows ON outcomes (shard_of(unit), closes_at) WHERE closes_at IS NOT NULL;

INSERT INTO marks (shard, batch, size, units, names)
SELECT -1, batch, cardinality(units), units, event_names FROM inbox WHERE event_names IS NOT NULL;
DROP TABLE inbox;

INSERT INTO marks (shard, recount, size, units)
SELECT shard_of(unit), 2147483647, count(*), array_agg(unit)
FROM (SELECT unit, row_number() OVER (ORDER BY unit) / 16000 AS part FROM assignments GROUP BY unit) parts GROUP BY part, 1 ORDER BY part;

-- Imported files.

CREATE SEQUENCE import_ids AS integer;
CREATE TABLE imports (
    id            integer PRIMARY KEY DEFAULT nextval('import_ids'),
    -- Null for a file of events, which are all stored with the batch.
    experiment_id integer REFERENCES experiments ON DELETE CASCADE,
    batch         bigint  NOT NULL DEFAULT 0,
    imported_at   timestamptz NOT NULL,
    imported_by   text    NOT NULL,
    summary       json    NOT NULL,
    -- Tells the same data in another file. It is null for an import of schema 3.
    fingerprint   json,
    undoable      boolean NOT NULL DEFAULT true
);
CREATE INDEX imports_by_experiment ON imports (experiment_id);

-- Schema 3 did not note which file gave a unit, so only an experiment's sole import can be undone.
INSERT INTO imports (experiment_id, imported_at, imported_by, summary, undoable)
SELECT experiments.id, at, actor, detail, experiments.imports = 1
FROM experiments JOIN audit ON subject = key AND action = 'experiment.import'
WHERE audit.id > coalesce((SELECT max(id) FROM audit created WHERE created.subject = key AND created.action = 'experiment.create'), 0)
ORDER BY audit.id;

-- Telling people.

-- Whether the report, as it was last reviewed, waits for a person.
ALTER TABLE reports ADD needs_decision boolean NOT NULL DEFAULT false;
-- The history that the units imported with times would have had.
ALTER TABLE reports ADD imported_days json NOT NULL DEFAULT '[]';

CREATE TABLE webhooks (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    url           text   NOT NULL,
    topics        text[] NOT NULL,
    format        text   NOT NULL,
    secret        text   NOT NULL,
    -- Where its maker reached Temper, for the links in its messages.
    origin        text   NOT NULL,
    created_at    timestamptz NOT NULL,
    -- Until then, one worker sends its messages.
    claimed_until timestamptz NOT NULL DEFAULT 'epoch',
    attempted_at  timestamptz,
    failure       text NOT NULL DEFAULT ''
);

-- Messages that wait. Each is written in the transaction that causes it.
CREATE TABLE deliveries (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    webhook_id integer NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    message_id text    NOT NULL DEFAULT 'msg_' || replace(gen_random_uuid()::text, '-', ''),
    message    json    NOT NULL,
    failures   integer NOT NULL DEFAULT 0,
    due_at     timestamptz NOT NULL DEFAULT 'epoch'
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id, id);

-- What each webhook has been told of an experiment, so that a state which flaps is told once.
CREATE TABLE announcements (
    experiment_id integer NOT NULL REFERENCES experiments ON DELETE CASCADE,
    webhook_id    integer NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    condition     text    NOT NULL,
    ended_at      timestamptz,
    PRIMARY KEY (experiment_id, webhook_id, condition)
);

-- A token is kept as it is, so that its link can be shown again. It opens nothing that a reader of this table cannot read.
CREATE TABLE shares (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    experiment_id integer NOT NULL REFERENCES experiments ON DELETE CASCADE,
    token         text    NOT NULL UNIQUE,
    created_at    timestamptz NOT NULL,
    created_by    text    NOT NULL
);
CREATE INDEX shares_by_experiment ON shares (experiment_id);

-- The names under which events have arrived, for whoever is wiring an experiment. Both tables are trimmed to a fixed size.
CREATE TABLE event_names (
    name      text COLLATE "C" PRIMARY KEY,
    events    bigint NOT NULL,
    last_seen timestamptz NOT NULL
) WITH (fillfactor = 50);

-- The names, and never the values, of a sample of the properties that have arrived. Those of attributes have no event.
CREATE TABLE field_names (
    event     text COLLATE "C" NOT NULL,
    name      text COLLATE "C" NOT NULL,
    last_seen timestamptz NOT NULL,
    PRIMARY KEY (event, name)
);

CREATE TABLE rejections (
    name      text COLLATE "C" NOT NULL,
    field     text COLLATE "C" NOT NULL,
    reason    text   NOT NULL,
    events    bigint NOT NULL,
    last_seen timestamptz NOT NULL,
    PRIMARY KEY (name, field)
) WITH (fillfactor = 50);
