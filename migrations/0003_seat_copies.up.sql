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
