-- Waiting in line for these locks, behind an export or a dump, would hold up every assignment.
DO $$
DECLARE
    milliseconds integer := 0;
BEGIN
    LOOP
        milliseconds := least(milliseconds + 25, 150);
        BEGIN
            PERFORM pg_advisory_xact_lock(x'54656d70'::integer, 0); -- the tally lock
            PERFORM set_config('lock_timeout', milliseconds::text, true);
            LOCK maturity, progress, experiments, inbox;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(10 * milliseconds / 1000.0);
        END;
    END LOOP;
END $$;

-- What a unit's tallied events have come to in an experiment, so that the worker need not read them again.
-- The unit is the user where ids are linked. A digest holds while its edit_batch is the experiment's.
CREATE TABLE digests (
    edit_batch    bigint NOT NULL,
    opened_at     timestamptz,
    experiment_id integer NOT NULL,
    tester        boolean NOT NULL,
    unit          text COLLATE "C" NOT NULL,
    -- The id whose assignment stands, or '' for the unit's own.
    under         text NOT NULL,
    -- A decimal for each metric, or nothing, with commas between.
    sums          text NOT NULL,
    PRIMARY KEY (unit, experiment_id)
) WITH (fillfactor = 90);

-- A worker removes their digests. Within the deletion that could deadlock with a tally, or hold up all of them.
CREATE TABLE deleted_experiments (id integer PRIMARY KEY);

CREATE FUNCTION note_deletion() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO deleted_experiments VALUES (OLD.id);
    RETURN NULL;
END $$;
CREATE TRIGGER a_deletion_leaves_digests AFTER DELETE ON experiments FOR EACH ROW EXECUTE FUNCTION note_deletion();

-- A unit assigned after this batch that has no digest has no event that the experiment reads.
ALTER TABLE experiments ADD edit_batch bigint NOT NULL DEFAULT nextval('batches');

CREATE FUNCTION void_digests() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.edit_batch := nextval('batches');
    RETURN NEW;
END $$;
CREATE TRIGGER an_edit_voids_digests BEFORE UPDATE OF edits ON experiments FOR EACH ROW EXECUTE FUNCTION void_digests();

CREATE FUNCTION count_as_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE experiments SET edits = edits + 1 WHERE id = NEW.experiment_id;
    RETURN NULL;
END $$;
CREATE TRIGGER wanting_a_recount_is_an_edit AFTER UPDATE OF recount_wanted ON progress FOR EACH ROW EXECUTE FUNCTION count_as_edit();

-- Every tally moves maturity. One that does not count its step is from a program that would leave digests stale.
ALTER TABLE maturity ADD steps bigint NOT NULL DEFAULT 0;

CREATE FUNCTION refuse_tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'the database was migrated by a newer Temper; upgrade this program';
END $$;
CREATE TRIGGER a_tally_keeps_digests BEFORE UPDATE ON maturity FOR EACH ROW WHEN (NEW.steps = OLD.steps) EXECUTE FUNCTION refuse_tally();

-- An entry may carry its rows. Without them, the worker reads the tables.
ALTER TABLE inbox
    ADD event_times timestamptz[], ALTER event_times SET STORAGE EXTERNAL,
    ADD event_values float8[], ALTER event_values SET STORAGE EXTERNAL,
    ADD from_clients boolean[], ALTER from_clients SET STORAGE EXTERNAL,
    ADD assigned_at timestamptz,
    ADD arms integer[],
    ADD periods integer[],
    ADD await_exposure boolean[];

CREATE OR REPLACE FUNCTION add_new_events(units text[], ids text[], names text[], "values" float8[], times timestamptz[], from_clients boolean[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    new_batch bigint := nextval('batches');
BEGIN
    INSERT INTO events (unit, id, name, value, happened_at, from_client, batch)
    SELECT unnest(units), unnest(ids), unnest(names), nullif(unnest("values"), 'NaN'), unnest(times), unnest(from_clients), new_batch;
    INSERT INTO inbox (batch, size, units, event_names, event_times, event_values, from_clients)
    VALUES (new_batch, cardinality(units), units, names, times, "values", from_clients);
    RETURN true;
EXCEPTION WHEN unique_violation THEN
    RETURN false;
END $$;
