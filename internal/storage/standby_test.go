package storage_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/serving"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

// No standby ever comes, and each wait for one is cancelled. So every first request leaves its rows visible, and none is safe.
func TestNothingIsAcknowledgedThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	url := testkit.OwnPostgres(t).URL
	s, admin := stack.NewWith(t, stack.Options{DatabaseURL: url}), connect(t, url)
	s.Create(twoArms)
	s.As("client")
	replicate := func(standby string) {
		admin.run(`ALTER SYSTEM SET synchronous_standby_names = '` + standby + `'`)
		admin.run(`SELECT pg_reload_conf()`)
	}
	var canceller sync.WaitGroup
	defer canceller.Wait()
	done, cancelling := make(chan struct{}), connect(t, url)
	defer close(done)
	canceller.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
				_, err := cancelling.Exec(t.Context(), `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
				assert.NoError(t, err)
			}
		}
	})
	replicate("absent")
	require.Eventually(t, func() bool { return s.Service.DB.Writable() != nil }, time.Minute, 20*time.Millisecond)

	requests := []struct{ method, path, body string }{
		{http.MethodPost, "/v1/events", oneEvent},
		{http.MethodPost, "/v1/links", `{"anonymous_id": "visitor", "user": "ann"}`},
		{http.MethodPost, "/v1/experiments", `{"key": "other", "metric": "purchase", "arms": [{"key": "a"}, {"key": "b"}]}`},
		{http.MethodPatch, "/v1/experiments/other", `{"state": "paused"}`},
		{http.MethodPatch, "/v1/keys/2", `{"origins": ["https://shop.example.com"]}`},
		{http.MethodDelete, "/v1/keys/2", ``},
		{http.MethodPost, "/v1/erasures", `{"unit": "cy"}`},
	}
	for attempt := range 2 {
		for _, r := range requests {
			assert.Equal(t, http.StatusServiceUnavailable, s.Do(r.method, r.path, r.body).Status, "attempt %d: %s %s", attempt, r.method, r.path)
		}
		assert.Equal(t, serving.Unavailable, s.Assign("button", "bob").Reason)
	}
	require.Equal(t, "1 1", admin.text(`SELECT (SELECT count(*) FROM events) || ' ' || count(*) FROM assignments`))

	replicate("")
	require.Eventually(t, func() bool { return s.Service.DB.Writable() == nil }, time.Minute, 20*time.Millisecond)
	assert.Equal(t, 1, s.Send(stack.Event{ID: "order", Unit: "ann", Name: "purchase"}).Duplicates)
	assert.True(t, s.Assign("button", "bob").Counted)
}
