package system

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

// recovers waits until every allocator stores assignments again and no event fails any more, and judges how long after now that was.
func (s *site) recovers(from string) {
	s.t.Helper()
	back, tr := time.Now(), s.traffic
	for _, n := range s.nodes {
		tr.assignNew(n, experiments[0].key)
	}
	recovery := time.Since(back)
	await(s.t, "no event fails any more", func() bool {
		before := tr.lastFailed.Load()
		tr.flow()
		return tr.lastFailed.Load() == before
	})
	recovery = max(recovery, time.Unix(0, tr.lastFailed.Load()).Sub(back))
	s.awaitReadiness(allUp)
	s.t.Logf("%s: service was whole %v after the database", from, recovery.Round(time.Millisecond))
	if *long {
		assert.Less(s.t, recovery, 5*time.Second, from)
	}
}

func (s *site) awaitCause(cause string) {
	s.t.Helper()
	await(s.t, "/readyz says "+cause, func() bool {
		return strings.Contains(string(s.admin(0).Do(http.MethodGet, "/readyz", nil).Body), cause)
	})
}

func TestFaultFailover(t *testing.T) {
	inParallel(t)
	t.Run("the standby lags", func(t *testing.T) {
		failOver(t, func(s *site, primary, standby *testkit.Server) {
			standby.Kill()
			s.repeatUnconfirmed()
			primary.Kill()
			standby.Start()
		})
	})
	if *long {
		t.Run("the primary is killed", func(t *testing.T) { failOver(t, func(_ *site, primary, _ *testkit.Server) { primary.Kill() }) })
		t.Run("the primary is frozen", func(t *testing.T) {
			failOver(t, func(_ *site, primary, _ *testkit.Server) {
				primary.Freeze()
				time.Sleep(5 * time.Second) // before that, neither Temper nor whoever promotes can tell it from a slow one
			})
		})
	}
}

// failOver loses the primary under load and promotes its synchronous standby. The programs find that as the URL's second host.
func failOver(t *testing.T, losePrimary func(s *site, primary, standby *testkit.Server)) {
	primary := testkit.OwnPostgres(t)
	standby := primary.Standby()
	first, second := testkit.SocketDir(t, primary.URL), testkit.SocketDir(t, standby.URL)
	s := underLoad(t, layout{databaseURL: strings.Replace(primary.URL, first, first+","+second, 1), allocators: byForm(1, 2), workers: 1})
	s.exec(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
	s.exec(`SELECT pg_reload_conf()`)
	await(t, "the standby is synchronous", func() bool {
		return query[bool](s, `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`)
	})
	s.traffic.flow()

	losePrimary(s, primary, standby)
	s.db = connect(t, standby.URL)
	// A query that waited for the promotion would hold up the replay that comes before it.
	require.True(t, query[bool](s, `SELECT pg_promote(false)`))
	await(t, "the standby is promoted", func() bool { return !query[bool](s, `SELECT pg_is_in_recovery()`) })
	s.recovers(t.Name())
	back := time.Now()
	s.changePolicy()
	counted, _ := s.traffic.assignNew(s.nodes[0], experiments[0].key)
	await(t, "the worker counts again", func() bool {
		return query[bool](s, `SELECT EXISTS (SELECT FROM outcomes WHERE unit = $1)`, counted.unit)
	})
	if t.Logf("counting was back %v later", time.Since(back).Round(time.Millisecond)); *long {
		assert.Less(t, time.Since(back), 30*time.Second)
	}
	s.verify()
}

// repeatUnconfirmed sends again what failed while the standby is away. Much of it is on the primary by then, and looks like a repeat.
func (s *site) repeatUnconfirmed() {
	tr, stored := s.traffic, query[int](s, `SELECT count(*) FROM assignments`)
	if *long {
		s.awaitCause("standby")
	} else {
		// The short form cuts the waits short itself, where the long one lets them time out.
		done, db := make(chan struct{}), s.db
		defer close(done)
		go func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(20 * time.Millisecond):
					_, _ = db.Exec(s.t.Context(), `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
				}
			}
		}()
	}
	await(s.t, "the primary shows rows that the standby lacks", func() bool { return query[int](s, `SELECT count(*) FROM assignments`) > stored })
	tr.pause()
	defer tr.resume()
	asked := place{experiments[0].key, tr.newID(unitPrefix)}
	batch := []stack.Event{{ID: tr.newID("event-"), Unit: tr.newID(unitPrefix), Name: "scroll", Value: new(1.0)}}
	await(s.t, "the primary shows the assignment and the event", func() bool {
		require.False(s.t, tr.assign(s.nodes[0], asked).Counted)
		require.False(s.t, tr.send(s.nodes[0], batch))
		return query[bool](s, `SELECT EXISTS (SELECT FROM assignments WHERE unit = $1) AND EXISTS (SELECT FROM events WHERE unit = $2)`, asked.unit, batch[0].Unit)
	})
	assert.False(s.t, tr.assign(s.nodes[0], asked).Counted)
	assert.False(s.t, tr.send(s.nodes[0], batch))
}

// Sessions that begin during the spell stay read-only after it.
func TestFaultReadOnlySpell(t *testing.T) {
	inParallel(t)
	s := underLoad(t, layout{allocators: byForm(1, 2), workers: 1})
	admin := testkit.Connect(t, s.databaseURL)
	alter := func(change string) {
		_, err := admin.Exec(t.Context(), `ALTER DATABASE `+admin.Config().Database+` `+change)
		require.NoError(t, err)
	}
	for range repeats() {
		alter(`SET default_transaction_read_only = on`)
		_, err := admin.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
		require.NoError(t, err)
		s.awaitCause("read-only")
		await(t, "reports can still be read", func() bool {
			return s.admin(0).Do(http.MethodGet, "/v1/experiments/checkout/report", nil).Status == http.StatusOK
		})
		time.Sleep(byForm(0, 5*time.Second))
		alter(`RESET default_transaction_read_only`)
		s.recovers("read-only")
	}
	s.db.Reset()
	s.verify()
}

func TestFaultBehindPgBouncer(t *testing.T) {
	inParallel(t)
	direct := testkit.Database(t)
	if *long {
		direct = testkit.OwnPostgres(t).URL
	}
	pooler := testkit.PgBouncer(t, direct)
	s := underLoad(t, layout{databaseURL: pooler.URL, allocators: byForm(1, 2), workers: byForm(1, 2)})
	s.db = connect(t, direct)
	for range repeats() {
		pooler.Kill()
		s.awaitCause("cannot be reached")
		pooler.Start()
		s.recovers("PgBouncer killed")
		s.changePolicy()
	}
	s.verify()
}
