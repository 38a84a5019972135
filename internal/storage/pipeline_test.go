package storage

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// numbersPipeline stores a number and answers with it. A repeat fails only at its commit.
func numbersPipeline(t *testing.T, url string) (*pipeline, *pgxpool.Pool) {
	pool, err := pgxpool.New(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	_, err = pool.Exec(t.Context(), `CREATE TABLE numbers (n int UNIQUE DEFERRABLE INITIALLY DEFERRED, backend int DEFAULT pg_backend_pid())`)
	require.NoError(t, err)
	p := newPipeline(pool, `
		INSERT INTO numbers SELECT $1::int FROM set_config('lock_timeout', $2, true), pg_advisory_xact_lock_shared($1::int) WHERE $1::int > 0 RETURNING n`)
	t.Cleanup(p.close)
	awaitWire(t, p)
	return p, pool
}

func awaitWire(t *testing.T, p *pipeline) {
	require.Eventually(t, func() bool {
		_, err := p.count(t.Context(), p.sqls[0], 0, "0")
		p.mu.Lock()
		defer p.mu.Unlock()
		return err == nil && p.wire != nil
	}, time.Minute, time.Millisecond)
}

func TestEachPipelinedCallGetsItsOwnAnswerWhileConnectionsRetire(t *testing.T) {
	p, pool := numbersPipeline(t, testkit.Database(t)+"&pool_max_conn_lifetime=40ms")
	var callers sync.WaitGroup
	for caller := range 3 {
		callers.Go(func() {
			for i := range 300 {
				n := (3*i + caller + 1) * min(i%7, 1)
				got, err := p.count(t.Context(), p.sqls[0], n, "0")
				assert.NoError(t, err)
				assert.Equal(t, n, got)
			}
		})
	}
	callers.Wait()
	var stored int
	require.NoError(t, pool.QueryRow(t.Context(), `SELECT count(*) FROM numbers`).Scan(&stored))
	assert.Equal(t, 3*(300-43), stored)
	require.Eventually(t, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return !p.kept
	}, time.Minute, time.Millisecond)
}

func TestAPipelinedCallFailsWithItsCommit(t *testing.T) {
	p, _ := numbersPipeline(t, testkit.Database(t))
	_, err := p.count(t.Context(), p.sqls[0], 1, "0")
	require.NoError(t, err)
	_, err = p.count(t.Context(), p.sqls[0], 1, "0")
	var refusal *pgconn.PgError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "23505", refusal.Code)
	awaitWire(t, p)
}

func TestAPipelineOutlivesALockATimeoutAndItsBackend(t *testing.T) {
	p, pool := numbersPipeline(t, testkit.Database(t))
	holder, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, holder.Rollback(t.Context())) }()
	_, err = holder.Exec(t.Context(), `SELECT pg_advisory_xact_lock(1)`)
	require.NoError(t, err)
	backendOf := func(n int) (backend int) {
		_, err := p.count(t.Context(), p.sqls[0], n, "0")
		require.NoError(t, err)
		require.NoError(t, pool.QueryRow(t.Context(), `SELECT backend FROM numbers WHERE n = $1`, n).Scan(&backend))
		return backend
	}

	first := backendOf(2)
	_, err = p.count(t.Context(), p.sqls[0], 1, "5ms")
	assert.ErrorContains(t, err, lockNotAvailable)
	assert.Equal(t, first, backendOf(3), "a lock costs no connection")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = p.count(ctx, p.sqls[0], 1, "0")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.True(t, Unavailable(err))

	awaitWire(t, p)
	second, failed := backendOf(4), make(chan error)
	go func() {
		_, err := p.count(t.Context(), p.sqls[0], 1, "0")
		failed <- err
	}()
	require.Eventually(t, func() (waits bool) {
		return pool.QueryRow(t.Context(), `SELECT wait_event = 'advisory' FROM pg_stat_activity WHERE pid = $1`, second).Scan(&waits) == nil && waits
	}, time.Minute, slowCommit)
	time.Sleep(slowCommit)
	assert.NotEqual(t, second, backendOf(5), "a call goes round one that is stuck")
	_, err = pool.Exec(t.Context(), `SELECT pg_terminate_backend($1)`, second)
	require.NoError(t, err)
	assert.True(t, Unavailable(<-failed))
	awaitWire(t, p)
}

func TestCallsThatWaitInVainForAReplicaFailAndLeaveNoBackend(t *testing.T) {
	server := testkit.OwnPostgres(t)
	p, pool := numbersPipeline(t, server.URL)
	_, err := pool.Exec(t.Context(), `ALTER SYSTEM SET synchronous_standby_names = 'gone'`)
	require.NoError(t, err)
	server.Stop()
	server.Start()
	for round := range 3 {
		awaitWire(t, p)
		var calls sync.WaitGroup
		for call := range PipelineDepth {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer cancel()
				_, err := p.count(ctx, p.sqls[0], 1+round*PipelineDepth+call, "0")
				assert.Error(t, err)
			})
		}
		calls.Wait()
	}
	require.Eventually(t, func() (none bool) {
		return pool.QueryRow(t.Context(), `SELECT count(*) = 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'`).Scan(&none) == nil && none
	}, 20*time.Second, 10*time.Millisecond)
}
