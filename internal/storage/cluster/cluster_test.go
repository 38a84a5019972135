package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage"
	"temper/internal/storage/cluster"
	"temper/internal/storage/queries"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestDistributing(t *testing.T) {
	s := stack.New(t)
	nodes, err := cluster.Distribute(t.Context(), s.Service.DB, 0)
	if !testkit.OnCitus(s.Options.DatabaseURL) {
		require.ErrorContains(t, err, "on the coordinator and on every node")
		return
	}
	require.NoError(t, err, "a second time")
	s.Create(`{"key": "e", "metric": "buy", "arms": [{"key": "a"}, {"key": "b"}]}`)
	s.Assign("e", "ann")

	t.Run("a look-up touches one shard", func(t *testing.T) {
		db := testkit.Connect(t, s.Options.DatabaseURL)
		for _, query := range []string{queries.LinksOfIDs, queries.AssignmentsOf} {
			_, err := db.Exec(t.Context(), "DEALLOCATE ALL; PREPARE look AS "+query)
			require.NoError(t, err)
			results, err := db.PgConn().Exec(t.Context(), `EXPLAIN EXECUTE look('{ann}')`).ReadAll()
			require.NoError(t, err)
			assert.Contains(t, fmt.Sprintf("%s", results[0].Rows), "Task Count: 1]")
		}
	})

	t.Run("counting and caches wait for what a node has only prepared", func(t *testing.T) {
		address, err := url.Parse(s.Options.DatabaseURL)
		require.NoError(t, err)
		address.Host = nodes[len(nodes)-1].Address
		node := testkit.Connect(t, address.String())
		_, err = node.Exec(t.Context(), `BEGIN; PREPARE TRANSACTION 'left-by-a-crash'`)
		require.NoError(t, err)
		_, waitErr := s.Service.Tally.Round(t.Context(), s.Now)
		_, _, voidErr := s.Service.DB.Voided(t.Context(), 0, 1, 0)
		_, err = node.Exec(t.Context(), `COMMIT PREPARED 'left-by-a-crash'`)
		require.NoError(t, err)
		assert.True(t, storage.Unavailable(waitErr), "%v", waitErr)
		assert.True(t, storage.Unavailable(voidErr), "%v", voidErr)
		assert.EqualValues(t, 1, s.FreshReport("e").Units)
	})

	t.Run("new units spread evenly, and another number of shards keeps them", func(t *testing.T) {
		var file strings.Builder
		for i := range 6000 {
			fmt.Fprintf(&file, "unit-%d,a,0\n", i)
		}
		s.Import("e", "unit=id&arm=arm&outcome=bought", "id,arm,bought\n"+file.String()).Want(http.StatusOK)
		again, err := cluster.Distribute(t.Context(), s.Service.DB, 2*len(nodes))
		require.NoError(t, err)
		rows, _ := testkit.Connect(t, s.Options.DatabaseURL).Query(t.Context(),
			`SELECT sum(result::int) FROM run_command_on_placements('outcomes', 'SELECT count(*) FROM %s') GROUP BY nodename, nodeport`)
		held, err := pgx.CollectRows(rows, pgx.RowTo[int])
		require.NoError(t, err)
		require.Len(t, held, len(nodes))
		for i := range nodes {
			assert.Equal(t, []int{3, 2}, []int{nodes[i].Shards, again[i].Shards})
			assert.InEpsilon(t, 6001/len(nodes), held[i], 0.1)
		}
		s.Assign("e", "bob")
		assert.EqualValues(t, 6002, s.FreshReport("e").Units)
	})

	t.Run("a step that changes one shard is still prepared there, and waits for the disk", func(t *testing.T) {
		config, err := pgx.ParseConfig(s.Options.DatabaseURL)
		require.NoError(t, err)
		var sent strings.Builder
		config.RuntimeParams["citus.log_remote_commands"] = "on"
		config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { sent.WriteString(notice.Message) }
		db, err := pgx.ConnectConfig(t.Context(), config)
		require.NoError(t, err)
		defer db.Close(t.Context())
		var waitsForDisk string
		require.NoError(t, pgx.BeginFunc(t.Context(), db, func(tx pgx.Tx) error {
			q := queries.New(tx)
			_, err := q.LockShard(t.Context(), 0)
			return errors.Join(err, q.AwaitCommits(t.Context()), q.DeleteOutcomes(t.Context(), []string{"nobody"}, 1),
				tx.QueryRow(t.Context(), `SHOW synchronous_commit`).Scan(&waitsForDisk))
		}))
		assert.Contains(t, sent.String(), "PREPARE TRANSACTION")
		assert.Equal(t, "on", waitsForDisk)
	})
}
