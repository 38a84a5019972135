package testkit_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestDatabasesAreSeparate(t *testing.T) {
	for range 2 {
		_, err := testkit.Connect(t, testkit.Database(t)).Exec(t.Context(), "CREATE TABLE only_once ()")
		require.NoError(t, err)
	}
}

func TestPostgresFaults(t *testing.T) {
	server := testkit.OwnPostgres(t)
	conn := testkit.Connect(t, server.URL)
	_, err := conn.Exec(t.Context(), "CREATE TABLE kept AS SELECT 7 AS n; CREATE UNLOGGED TABLE lost AS SELECT 1")
	require.NoError(t, err)

	server.Freeze()
	require.ErrorIs(t, conn.Ping(briefly(t)), context.DeadlineExceeded)
	server.Thaw()
	conn = testkit.Connect(t, server.URL)

	server.Kill()
	require.Error(t, conn.Ping(t.Context()))
	server.Start()
	var kept, lost int
	err = testkit.Connect(t, server.URL).QueryRow(t.Context(), "SELECT n, (SELECT count(*) FROM lost) FROM kept").Scan(&kept, &lost)
	require.NoError(t, err)
	require.Equal(t, 7, kept)
	require.Zero(t, lost, "only a crash empties an unlogged table")

	server.Stop()
	_, err = pgx.Connect(t.Context(), server.URL)
	require.Error(t, err)
}

func TestRedisFaults(t *testing.T) {
	server := testkit.OwnRedis(t)
	options, err := redis.ParseURL(server.URL)
	require.NoError(t, err)
	options.ContextTimeoutEnabled = true
	client := redis.NewClient(options)
	defer client.Close()
	require.NoError(t, client.Set(t.Context(), "key", "value", 0).Err())

	server.Freeze()
	require.Error(t, client.Ping(briefly(t)).Err())
	server.Thaw()
	require.Equal(t, "value", client.Get(t.Context(), "key").Val())

	server.Kill()
	server.Start()
	require.ErrorIs(t, client.Get(t.Context(), "key").Err(), redis.Nil)
}
