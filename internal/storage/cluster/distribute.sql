-- Spreads the large tables by unit. It is one transaction, and does nothing that has been done.

SET LOCAL citus.multi_shard_modify_mode = sequential;

-- One row in each shard, so that a query of it runs on every node, over connections that are open already.
CREATE TABLE IF NOT EXISTS node_probes (unit text COLLATE "C" PRIMARY KEY);

CREATE OR REPLACE FUNCTION prepared_here() RETURNS text[] LANGUAGE sql
AS $$ SELECT ARRAY(SELECT gid FROM pg_prepared_xacts WHERE database = current_database()) $$;

DO $$
DECLARE
    spread regclass;
BEGIN
    FOREACH spread IN ARRAY ARRAY['assignments', 'events', 'links', 'outcomes', 'node_probes']::regclass[] LOOP
        CONTINUE WHEN EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = spread AND partmethod = 'h');
        PERFORM create_distributed_table(spread, 'unit', colocate_with => CASE WHEN spread = 'assignments'::regclass THEN 'none' ELSE 'assignments' END);
        PERFORM truncate_local_data_after_distributing_table(spread);
    END LOOP;
END $$;

INSERT INTO node_probes
SELECT min(n)::text FROM generate_series(1, 50 * (SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = 'node_probes'::regclass)) n
GROUP BY get_shard_id_for_distribution_column('node_probes', n::text) ON CONFLICT DO NOTHING;

SET LOCAL citus.enable_ddl_propagation = off;

-- With one connection to each node, a snapshot covers all of that node's shards.
DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET citus.max_adaptive_executor_pool_size = 1', current_database()); END $$;

-- A commit shows on the coordinator while it is still only prepared on the nodes: for a moment, or until a node that
-- crashed is back. A worker that took its marks then would count without its rows, and never look again.
CREATE OR REPLACE FUNCTION await_commits() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    awaited text[];
    deadline timestamptz := clock_timestamp() + interval '2 seconds';
BEGIN
    LOOP
        SELECT coalesce(array_agg(gid), '{}') INTO awaited
        FROM (SELECT unnest(prepared_here()) AS gid FROM node_probes OFFSET 0) prepared WHERE awaited IS NULL OR gid = ANY (awaited);
        IF cardinality(awaited) = 0 THEN
            RETURN true;
        ELSIF clock_timestamp() > deadline THEN
            RAISE object_in_use USING MESSAGE = 'a node of the cluster has yet to recover a prepared transaction';
        END IF;
        PERFORM pg_sleep(0.002);
    END LOOP;
END $$;
