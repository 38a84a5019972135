-- Spreads the large tables by unit, into citus.shard_count shards. It is one transaction, and does nothing that has been done.

SET LOCAL citus.multi_shard_modify_mode = sequential;

-- On a node, it returns once the transactions that are prepared there have ended.
-- It is declared stable so that a query runs it once, and even on a shard with no rows.
CREATE OR REPLACE FUNCTION await_prepared() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    awaited text[] := ARRAY(SELECT gid FROM pg_prepared_xacts WHERE database = current_database());
    deadline timestamptz := clock_timestamp() + interval '2 seconds';
BEGIN
    WHILE EXISTS (SELECT FROM pg_prepared_xacts WHERE gid = ANY (awaited)) LOOP
        IF clock_timestamp() > deadline THEN
            RAISE object_in_use USING MESSAGE = 'a node of the cluster has yet to recover a prepared transaction';
        END IF;
        PERFORM pg_sleep(0.001);
    END LOOP;
    RETURN true;
END $$;

DO $$
DECLARE
    shards integer := current_setting('citus.shard_count');
    spread regclass;
BEGIN
    FOREACH spread IN ARRAY ARRAY['assignments', 'events', 'links', 'outcomes']::regclass[] LOOP
        CONTINUE WHEN EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = spread AND partmethod = 'h');
        PERFORM create_distributed_table(spread, 'unit', colocate_with => CASE WHEN spread = 'assignments'::regclass THEN 'none' ELSE 'assignments' END);
        PERFORM truncate_local_data_after_distributing_table(spread);
    END LOOP;
    IF shards <> (SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = 'assignments'::regclass) THEN
        PERFORM alter_distributed_table('assignments', shard_count => shards, cascade_to_colocated => true);
    END IF;
END $$;

SET LOCAL citus.enable_ddl_propagation = off;

CREATE OR REPLACE FUNCTION await_commits() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- A commit shows on the coordinator while it is still only prepared on the nodes: for a moment, or until a node that
    -- crashed is back. A worker that took its marks then would count without its rows, and never look again.
    PERFORM count(*) FROM links WHERE NOT await_prepared();

    -- The caller's own outcomes and tallies must be kept or lost together. Citus commits a change to one shard ahead of the
    -- coordinator's tables, unless the transaction has also inserted from a query. And the nodes commit once the coordinator
    -- says that it has, so it must not say so before its log is safe.
    INSERT INTO outcomes SELECT * FROM unnest('{}'::outcomes[]);
    PERFORM set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true);
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION forward_lock_timeout() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('citus.propagate_set_commands', 'local', true);
    EXECUTE format('SET LOCAL lock_timeout = %L', current_setting('lock_timeout'));
    RETURN true;
END $$;
