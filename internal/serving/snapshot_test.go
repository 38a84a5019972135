package serving_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/serving"
	"temper/internal/storage"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestAHaltAndARevocationArriveWhileWritesWaitForTheLinksLock(t *testing.T) {
	s := stack.NewWith(t, stack.Options{PollEvery: 10 * time.Millisecond})
	s.Create(`{"key": "e", "metric": "buy", "audience": "plan == 'pro'", "arms": [{"key": "a"}, {"key": "b"}]}`)
	elsewhere := s.Another()
	key := stack.Decode[map[string]any](s.Do(http.MethodPost, "/v1/keys", `{"role": "server"}`))
	holder, err := testkit.Connect(t, s.Options.DatabaseURL).Begin(t.Context())
	require.NoError(t, err)
	_, err = holder.Exec(t.Context(), `SELECT FROM identity_revision FOR UPDATE`)
	require.NoError(t, err)

	// The announcement of this admission waits for the lock, and other writes take the rest of the pool.
	s.Do(http.MethodPost, "/v1/experiments/e/assignments", `{"unit": "ann", "attributes": {"plan": "pro"}}`).
		Want(http.StatusOK)
	watcher := testkit.Connect(t, s.Options.DatabaseURL)
	testkit.AwaitBlockedBy(t, watcher, holder)
	var writes sync.WaitGroup
	for range 20 {
		writes.Go(func() { _ = s.Service.Ingest.Unlink(t.Context(), storage.Act{}, "nobody") })
	}
	require.Eventually(t, func() (full bool) {
		const waiting = `SELECT count(*) >= 12 FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock'`
		return watcher.QueryRow(t.Context(), waiting).Scan(&full) == nil && full
	}, time.Minute, 10*time.Millisecond)

	elsewhere.Patch("e", `{"state": "halted"}`)
	elsewhere.Do(http.MethodDelete, fmt.Sprint("/v1/keys/", key["id"]), nil).Want(http.StatusOK)
	require.NoError(t, s.Allocator.Refresh(t.Context()))
	assert.Equal(t, serving.Halted, s.Assign("e", "ann").Reason)
	s.WithKey(key["key"].(string)).Do(http.MethodPost, "/v1/events", `{"events": []}`).Want(http.StatusUnauthorized)
	require.NoError(t, holder.Rollback(t.Context()))
	writes.Wait()
}
