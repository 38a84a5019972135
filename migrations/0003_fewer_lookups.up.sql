-- This holds up no read or write, and makes an autovacuum give way.
LOCK digests IN SHARE UPDATE EXCLUSIVE MODE;

-- Waiting in line behind a dump would hold up every tally, and all who wait for one.
DO $$
BEGIN
    LOOP
        BEGIN
            PERFORM pg_advisory_xact_lock(x'54656d70'::integer, 0); -- the tally lock
            LOCK digests NOWAIT;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.25);
        END;
    END LOOP;
END $$;

-- A packed copy of an unlinked unit's assignment, which can spare the worker from looking that up.
ALTER TABLE digests ADD seat bytea;

-- Stores assignments that are all new and unlinked, or else none, and says how many. A plain insert goes
-- down the index once, and ON CONFLICT twice. Catching the violation here keeps the unit's id out of Postgres's log.
CREATE FUNCTION seat_new_units(
    units text[], experiments integer[], arms integer[], periods integer[], awaiting boolean[], from_clients boolean[], at timestamptz)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    new_batch bigint := nextval('batches');
BEGIN
    IF EXISTS (SELECT FROM links WHERE unit = ANY (units)) THEN
        RETURN 0;
    END IF;
    WITH queued AS (
        INSERT INTO inbox (batch, size, units, experiments, arms, periods, await_exposure, assigned_at)
        VALUES (new_batch, cardinality(units), units, experiments, arms, periods, awaiting, at))
    INSERT INTO assignments (unit, experiment_id, arm, period, awaits_exposure, from_client, assigned_at, batch)
    SELECT unnest(units), unnest(experiments), unnest(arms), unnest(periods), unnest(awaiting), unnest(from_clients), at, new_batch;
    RETURN cardinality(units);
EXCEPTION WHEN unique_violation THEN
    RETURN 0;
END $$;
