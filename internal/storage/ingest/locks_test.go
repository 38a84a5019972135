package ingest_test

import (
	"net/http"
	"testing"
	"time"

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

const linksLock = `SELECT FROM identity_revision FOR UPDATE`

// The login changes the user's assignment, since only the visitor was shown an arm.
func TestAnErasureMeetsALoginOfTheSamePerson(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "e", "metric": "buy", "arms": [{"key": "a", "weight": 1}, {"key": "b", "weight": 0}]}`)
	s.Do(http.MethodPost, "/v1/assignments", `{"unit": "ann", "experiments": ["e"]}`).Want(http.StatusOK)
	s.Patch("e", `{"arms": [{"key": "a", "weight": 0}, {"key": "b", "weight": 1}]}`)
	require.Equal(t, "b", s.Assign("e", "visitor").Arm)

	holder, watcher := hold(t, s, linksLock), testkit.Connect(t, s.Options.DatabaseURL)
	linked, erased := make(chan stack.Response), make(chan stack.Response)
	go func() { linked <- s.Do(http.MethodPost, "/v1/links", `{"anonymous_id": "visitor", "user": "ann"}`) }()
	testkit.AwaitBlockedBy(t, watcher, holder)
	go func() { erased <- s.Do(http.MethodPost, "/v1/erasures", `{"unit": "ann"}`) }()
	require.Eventually(t, func() (both bool) {
		const waiting = `SELECT count(*) = 2 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
		return watcher.QueryRow(t.Context(), waiting).Scan(&both) == nil && both
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, holder.Rollback(t.Context()))

	(<-linked).Want(http.StatusNoContent)
	assert.Equal(t, ingest.Erasure{IDs: 2, Assignments: 2}, stack.Decode[ingest.Erasure]((<-erased).Want(http.StatusOK)))
	assert.Zero(t, s.FreshReport("e").Units)
}
