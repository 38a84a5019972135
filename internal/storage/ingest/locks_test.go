package ingest_test

import (
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/storage"
	"temper/internal/storage/ingest"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// hold runs a statement in a transaction that stays open, as an import's does.
func hold(t *testing.T, s *stack.Stack, statement string) pgx.Tx {
	t.Helper()
	tx, err := testkit.Connect(t, s.Options.DatabaseURL).Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), statement)
	require.NoError(t, err)
	return tx
}

const twoArms = `{"key": "e", "metric": "buy", "arms": [{"key": "a"}, {"key": "b"}]}`

func TestASharedCommitWaitsForNoImport(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms)
	policy, err := s.Allocator.Policy(t.Context(), "e")
	require.NoError(t, err)
	hold(t, s, `INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch)
		SELECT 'held-' || n, 1, 0, 1, now(), 0 FROM generate_series(1, 50) n ON CONFLICT DO NOTHING`)
	try := func(units ...string) error {
		var requests []*ingest.AssignmentRequest
		for _, unit := range units {
			requests = append(requests, &ingest.AssignmentRequest{Request: allocation.Request{Unit: unit}, Policies: []*allocation.Publication{policy}})
		}
		return s.Service.Ingest.TryAssign(t.Context(), requests, func(int32) allocation.Membership { return allocation.Membership{} }, s.Now())
	}
	require.NoError(t, try("ann", "bob", "cat", "dan"))
	err = try("eve", "held-7")
	assert.True(t, storage.Contended(err), "%v", err)
}

func TestAnErasureThatWaitsForAnImportHoldsUpNoLogin(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms)
	s.Assign("e", "ann")
	importing := hold(t, s, `UPDATE assignments SET import_id = 1 WHERE unit = 'ann'`)
	erased := make(chan stack.Response)
	go func() { erased <- s.Do(http.MethodPost, "/v1/erasures", `{"unit": "ann"}`) }()
	testkit.AwaitBlockedBy(t, testkit.Connect(t, s.Options.DatabaseURL), importing)

	s.Do(http.MethodPost, "/v1/links", `{"anonymous_id": "visitor", "user": "bob"}`).Want(http.StatusNoContent)
	require.NoError(t, importing.Commit(t.Context()))
	(<-erased).Want(http.StatusOK)
	assert.Zero(t, s.FreshReport("e").Units)
}
