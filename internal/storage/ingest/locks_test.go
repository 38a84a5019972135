package ingest_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage/ingest"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// hold runs a statement in a transaction that stays open.
func hold(t *testing.T, s *stack.Stack, statement string) pgx.Tx {
	t.Helper()
	tx, err := testkit.Connect(t, s.Options.DatabaseURL).Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), statement)
	require.NoError(t, err)
	return tx
}

const linksLock = `SELECT FROM identity_revision FOR UPDATE`

// beforeALogin has a visitor who was shown an arm and a user who was not, so their login changes the user's assignment.
func beforeALogin(t *testing.T) *stack.Stack {
	s := stack.New(t)
	s.Create(`{"key": "e", "metric": "buy", "arms": [{"key": "a", "weight": 1}, {"key": "b", "weight": 0}]}`)
	s.Do(http.MethodPost, "/v1/assignments", `{"unit": "ann", "experiments": ["e"]}`).Want(http.StatusOK)
	s.Patch("e", `{"arms": [{"key": "a", "weight": 0}, {"key": "b", "weight": 1}]}`)
	require.Equal(t, "b", s.Assign("e", "visitor").Arm)
	return s
}

func TestALoginWaitsForNoRowThatAnUndoHolds(t *testing.T) {
	s := beforeALogin(t)
	s.Import("e", "unit=unit&arm=arm&outcome=bought", "unit,arm,bought\nvisitor,b,1\n").Want(http.StatusOK)
	hold(t, s, `DELETE FROM assignments WHERE import_id <> 0`)
	s.Do(http.MethodPost, "/v1/links", `{"anonymous_id": "visitor", "user": "ann"}`).Want(http.StatusNoContent)
	assert.Equal(t, "b", s.Assign("e", "ann").Arm)
}

func TestAnErasureMeetsALoginOfTheSamePerson(t *testing.T) {
	s := beforeALogin(t)
	holder, watcher := hold(t, s, linksLock), testkit.Connect(t, s.Options.DatabaseURL)
	linked, erased := make(chan stack.Response), make(chan stack.Response)
	go func() { linked <- s.Do(http.MethodPost, "/v1/links", `{"anonymous_id": "visitor", "user": "ann"}`) }()
	testkit.AwaitBlockedBy(t, watcher, holder)
	go func() { erased <- s.Do(http.MethodPost, "/v1/erasures", `{"unit": "ann"}`) }()
	require.Eventually(t, func() (both bool) {
		const waiting = `SELECT count(*) = 2 FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock'`
		return watcher.QueryRow(t.Context(), waiting).Scan(&both) == nil && both
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, holder.Rollback(t.Context()))

	(<-linked).Want(http.StatusNoContent)
	assert.Equal(t, ingest.Erasure{IDs: 2, Assignments: 2}, stack.Decode[ingest.Erasure]((<-erased).Want(http.StatusOK)))
	assert.Zero(t, s.FreshReport("e").Units)
}
