package cluster_test

import (
	"fmt"
	"net/url"
	"testing"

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
	if !testkit.OnCitus() {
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

	t.Run("counting waits for what a node has only prepared", func(t *testing.T) {
		address, err := url.Parse(s.Options.DatabaseURL)
		require.NoError(t, err)
		address.Host = nodes[len(nodes)-1].Address
		node := testkit.Connect(t, address.String())
		_, err = node.Exec(t.Context(), `BEGIN; PREPARE TRANSACTION 'left-by-a-crash'`)
		require.NoError(t, err)
		_, waitErr := s.Service.Tally.Round(t.Context(), s.Now)
		_, err = node.Exec(t.Context(), `COMMIT PREPARED 'left-by-a-crash'`)
		require.NoError(t, err)
		assert.True(t, storage.Unavailable(waitErr), "%v", waitErr)
		assert.EqualValues(t, 1, s.FreshReport("e").Units)
	})
}
