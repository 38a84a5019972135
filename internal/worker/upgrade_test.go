package worker_test

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func read(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func restoreSchema1(t *testing.T) (url string) {
	url = testkit.Database(t)
	_, err := testkit.Connect(t, url).Exec(t.Context(), read(t, "schema1.sql"))
	require.NoError(t, err)
	return url
}

// The expected tallies are those that the release of schema 1 reached from the same dump.
func TestADatabaseOfSchema1OpensWholeAndCountsOn(t *testing.T) {
	s := stack.NewWith(t, stack.Options{DatabaseURL: restoreSchema1(t)})
	s.Advance(time.Until(time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)))
	assert.Positive(t, s.Report("plain").Units)
	for _, key := range crowdKeys {
		s.FreshReport(key)
	}
	var tallies string
	require.NoError(t, testkit.Connect(t, s.Options.DatabaseURL).QueryRow(t.Context(), `
		SELECT string_agg(concat_ws(' ', experiment_id, measure, period, day, arm, count, trim_scale(total), trim_scale(squares)) || E'\n', ''
			ORDER BY experiment_id, measure, period, day, arm) FROM tallies WHERE count <> 0`).Scan(&tallies))
	assert.Equal(t, read(t, "schema1.tallies.txt"), tallies)

	c := crowd{rand.New(rand.NewPCG(1, 4)), t, s, 25}
	for turn := range 200 {
		if c.act(); turn%5 == 0 {
			s.Work()
		}
	}
	for _, key := range crowdKeys {
		s.FreshReport(key)
	}
}

func TestAMigrationWaitsForAnExportAndHoldsUpNoCommit(t *testing.T) {
	url := restoreSchema1(t)
	export, allocator := testkit.Connect(t, url), testkit.Connect(t, url)
	_, err := export.Exec(t.Context(), `BEGIN; SELECT FROM inbox`)
	require.NoError(t, err)
	migrated := make(chan error, 1)
	go func() {
		store, err := storage.Open(t.Context(), url)
		if migrated <- err; err == nil {
			store.Close()
		}
	}()
	require.Eventually(t, func() (waits bool) {
		return allocator.QueryRow(t.Context(), `
			SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event IN ('PgSleep', 'relation'))`).Scan(&waits) == nil && waits
	}, time.Minute, 10*time.Millisecond)
	_, err = allocator.Exec(t.Context(), `SET lock_timeout = '20s'; INSERT INTO inbox (batch, size, units) VALUES (nextval('batches'), 1, '{u1}')`)
	require.NoError(t, err)
	assert.Empty(t, migrated)
	_, err = export.Exec(t.Context(), `COMMIT`)
	require.NoError(t, err)
	require.NoError(t, <-migrated)

	// Every tally of schema 1 ends with this statement.
	_, err = allocator.Exec(t.Context(), `UPDATE maturity SET through = now()`)
	assert.ErrorContains(t, err, "upgrade this program")
	assert.True(t, storage.Unavailable(err), "so an erasure gets a 503, and is sent again")
}
