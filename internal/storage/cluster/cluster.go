// Package cluster spreads the large tables over the nodes of a Citus cluster. No other code knows whether they are.
package cluster

import (
	"context"
	_ "embed" // for distribute
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"temper/internal/storage"
)

//go:embed distribute.sql
var distribute string

// needs lists, in the order in which to see to them, a query that must give true and what to do if it does not.
var needs = []struct{ query, mend string }{
	{`SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'citus')`,
		"Citus is not installed on this Postgres; install it on the coordinator and on every node"},
	{`SELECT EXISTS (SELECT FROM pg_settings WHERE name = 'citus.shard_count')`,
		"Citus is not loaded; set shared_preload_libraries = 'citus' on the coordinator and on every node, and restart them"},
	{`SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')`,
		"this database lacks the extension; run CREATE EXTENSION citus in it, on the coordinator and on every node"},
	{`SELECT EXISTS (SELECT FROM citus_get_active_worker_nodes())`,
		"the cluster has no nodes in this database; run SELECT citus_add_node('host', 5432) in it for each"},
	{`SELECT bool_and(success) FROM run_command_on_workers('SELECT 1')`,
		"the coordinator cannot reach every node; SELECT * FROM run_command_on_workers('SELECT 1') says which and why"},
	{`SELECT setting::int BETWEEN 1 AND 5000 FROM pg_settings WHERE name = 'citus.recover_2pc_interval'`,
		"after a node's crash, counting and logins would wait too long for its commits; " +
			"run ALTER SYSTEM SET citus.recover_2pc_interval = '2s' on the coordinator, and SELECT pg_reload_conf()"},
}

// Node is one server's part of the large tables.
type Node struct {
	Address string
	Shards  int
}

// shardsPerNode is few, since a shared commit runs a statement on each shard. With three, two nodes can grow evenly to three.
const shardsPerNode = 3

// Distribute moves the large tables' rows to so many shards on the nodes, all or none. Writes wait meanwhile.
// With 0 shards, tables that are spread already stay as they are.
func Distribute(ctx context.Context, db *storage.DB, shards int) (nodes []Node, err error) {
	// Citus commits a change to a single shard apart from the coordinator's tables, and every change would be one.
	if shards == 1 {
		return nil, errors.New("a cluster needs at least 2 shards")
	}
	err = db.Transact(ctx, func(tx storage.Tx) error {
		for _, need := range needs {
			var met bool
			if err := tx.Conn.QueryRow(ctx, need.query).Scan(&met); err != nil {
				return err
			} else if !met {
				return errors.New(need.mend)
			}
		}
		if _, err := tx.Conn.Exec(ctx, `
			SELECT set_config('citus.shard_count', coalesce(nullif($1::int, 0),
				(SELECT nullif(count(*), 0) FROM pg_dist_shard WHERE logicalrelid = 'assignments'::regclass),
				(SELECT $2::int * count(*) FROM citus_get_active_worker_nodes()))::text, true)`, shards, shardsPerNode); err != nil {
			return err
		}
		if _, err := tx.Conn.Exec(ctx, distribute); err != nil {
			return fmt.Errorf("distribute the tables: %w", err)
		}
		rows, _ := tx.Conn.Query(ctx, `
			SELECT nodename || ':' || nodeport, count(*) FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
			WHERE logicalrelid = 'assignments'::regclass GROUP BY 1 ORDER BY 1`) // CollectRows returns the error
		nodes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Node])
		return err
	})
	return nodes, err
}
