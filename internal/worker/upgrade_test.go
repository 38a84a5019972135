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

func restore(t *testing.T, schema string) (url string) {
	url = testkit.Database(t)
	_, err := testkit.Connect(t, url).Exec(t.Context(), read(t, schema+".sql"))
	require.NoError(t, err)
	return url
}

func TestADatabaseOfEachEarlierSchemaOpensWholeAndCountsOn(t *testing.T) {
	for _, schema := range []string{"schema1", "schema2"} {
		t.Run(schema, func(t *testing.T) { openAndCountOn(t, schema) })
	}
}

// The expected tallies are those that the schema's own release reached from the same dump.
func openAndCountOn(t *testing.T, schema string) {
	s := stack.NewWith(t, stack.Options{DatabaseURL: restore(t, schema)})
	s.Advance(time.Until(time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)))
	assert.Positive(t, s.Report("plain").Units)
	for _, key := range crowdKeys {
		s.FreshReport(key)
	}
	var tallies string
	require.NoError(t, testkit.Connect(t, s.Options.DatabaseURL).QueryRow(t.Context(), `
		SELECT string_agg(concat_ws(' ', experiment_id, measure, period, day, arm, count, trim_scale(total), trim_scale(squares)) || E'\n', ''
			ORDER BY experiment_id, measure, period, day, arm) FROM tallies WHERE count <> 0`).Scan(&tallies))
	assert.Equal(t, read(t, schema+".tallies.txt"), tallies)

	c := crowd{rand.New(rand.NewPCG(1, 4)), t, s, 25, false}
	for turn := range 200 {
		if c.act(); turn%5 == 0 {
			s.Work()
		}
	}
	for _, key := range crowdKeys {
		s.FreshReport(key)
	}
}

func migrate(t *testing.T, url string) <-chan error {
	migrated := make(chan error, 1)
	go func() {
		store, err := storage.Open(t.Context(), url)
		if migrated <- err; err == nil {
			store.Close()
		}
	}()
	return migrated
}

// migrateBeside does work while a migration waits for a reader of a table, and then lets it finish.
func migrateBeside(t *testing.T, url, table, work string) {
	reader, other := testkit.Connect(t, url), testkit.Connect(t, url)
	_, err := reader.Exec(t.Context(), `BEGIN; SELECT FROM `+table)
	require.NoError(t, err)
	migrated := migrate(t, url)
	awaitSession(t, url, `wait_event IN ('PgSleep', 'relation')`)
	_, err = other.Exec(t.Context(), `SET lock_timeout = '20s'; `+work)
	require.NoError(t, err)
	assert.Empty(t, migrated)
	_, err = reader.Exec(t.Context(), `COMMIT`)
	require.NoError(t, err)
	require.NoError(t, <-migrated)
}

func TestAMigrationWaitsForAnExportAndHoldsUpNoCommit(t *testing.T) {
	url := restore(t, "schema1")
	migrateBeside(t, url, "inbox", `INSERT INTO inbox (batch, size, units) VALUES (nextval('batches'), 1, '{u1}')`)

	// Every tally of schema 1 ends with this statement.
	_, err := testkit.Connect(t, url).Exec(t.Context(), `UPDATE maturity SET through = now()`)
	assert.ErrorContains(t, err, "upgrade this program")
	assert.True(t, storage.Unavailable(err), "so an erasure gets a 503, and is sent again")
}

func TestAMigrationDoesNotWaitOutAnAutovacuum(t *testing.T) {
	url := restore(t, "schema2")
	db := testkit.Connect(t, url)
	run := func(statements ...string) {
		for _, sql := range statements {
			_, err := db.Exec(t.Context(), sql)
			require.NoError(t, err)
		}
	}
	// This vacuum would take many minutes, as one of a large table does.
	run(`ALTER TABLE digests SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)`,
		`INSERT INTO digests SELECT 1, NULL, 1, false, 'x' || i, '', '' FROM generate_series(1, 100000) i`,
		`ALTER SYSTEM SET autovacuum_naptime = 1`, `SELECT pg_reload_conf()`)
	defer run(`ALTER SYSTEM RESET autovacuum_naptime`, `SELECT pg_reload_conf()`)
	awaitSession(t, url, `query LIKE 'autovacuum:%digests%'`)
	select {
	case err := <-migrate(t, url):
		require.NoError(t, err)
	case <-time.After(time.Minute):
		t.Fatal("the migration still waits")
	}
}

func TestAMigrationWaitsForADumpAndHoldsUpNoTally(t *testing.T) {
	migrateBeside(t, restore(t, "schema2"), "digests", `SELECT pg_advisory_xact_lock(x'54656d70'::integer, 0); UPDATE digests SET sums = sums`)
}
