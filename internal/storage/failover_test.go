package storage_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage"
	"temper/internal/testkit"
)

// The statements have no timeout, so only the promotion can end one.
func TestASilentPrimaryIsAwaitedUntilAnotherTakesWrites(t *testing.T) {
	t.Parallel()
	primary := testkit.OwnPostgres(t)
	first, err := storage.Open(t.Context(), primary.URL)
	require.NoError(t, err)
	first.Close()
	standby := primary.Standby()
	moving, move := testkit.MovingAddress(primary, standby)
	var dbs []*storage.DB
	for _, url := range []string{testkit.BothHosts(primary, standby), moving} {
		db, err := storage.Open(t.Context(), url)
		require.NoError(t, err)
		t.Cleanup(db.Close)
		dbs = append(dbs, db)
	}
	commitWhileFrozen := func() <-chan error {
		begun, frozen, results := make(chan struct{}), make(chan struct{}), make(chan error, len(dbs))
		for _, db := range dbs {
			go func() {
				results <- db.Transact(t.Context(), func(tx storage.Tx) error {
					begun <- struct{}{}
					<-frozen
					return tx.CommitBarrier(t.Context())
				})
			}()
			<-begun
		}
		primary.Freeze()
		close(frozen)
		return results
	}

	results := commitWhileFrozen()
	time.Sleep(4 * time.Second) // long enough for a search
	primary.Thaw()
	for range dbs {
		assert.NoError(t, <-results)
	}

	results = commitWhileFrozen()
	standby.Promote()
	move()
	for range dbs {
		select {
		case err := <-results:
			assert.True(t, storage.Unavailable(err), "%v", err)
		case <-time.After(time.Minute):
			require.Fail(t, "a commit still waits for the old primary")
		}
	}

	// The old primary wakes up, and is still the URL's first host.
	promoted := connect(t, standby.URL).text(`SELECT current_setting('data_directory')`)
	primary.Thaw()
	for _, db := range dbs {
		require.Eventually(t, func() bool { return db.Writable() == nil }, time.Minute, 20*time.Millisecond)
		var server string
		require.NoError(t, db.Transact(t.Context(), func(tx storage.Tx) error {
			return tx.Conn.QueryRow(t.Context(), `SELECT current_setting('data_directory')`).Scan(&server)
		}))
		assert.Equal(t, promoted, server)
	}
}
