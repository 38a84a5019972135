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

// recovers waits until assignments, links and events are stored again and the worker counts, and judges how long after now that was.
func (s *site) recovers(from string) {
	s.t.Helper()
	back, tr := time.Now(), s.traffic
	var assigned place
	for _, n := range s.nodes {
		assigned, _ = tr.assignNew(n, experiments[0].key)
	}
	assigning := time.Since(back)
	for _, n := range s.nodes {
		await(s.t, "a link is acknowledged", func() bool { return tr.linkNew(n) })
		batch := []stack.Event{{ID: tr.newID("event-"), Unit: tr.newID(unitPrefix), Name: "scroll", Value: new(1.0)}}
		await(s.t, "an event is acknowledged", func() bool { return tr.send(n, batch) })
	}
	storing := time.Since(back)
	await(s.t, "the worker counts again", func() bool {
		var counted bool
		err := s.db.QueryRow(s.t.Context(), `SELECT EXISTS (SELECT FROM outcomes WHERE unit = $1)`, assigned.unit).Scan(&counted)
		return err == nil && counted // the test's own sessions may have been ended too
	})
	counting := time.Since(back)
	await(s.t, "no event fails any more", func() bool {
		before := tr.lastFailed.Load()
		tr.flow()
		return tr.lastFailed.Load() == before
	})
	storing = max(storing, time.Unix(0, tr.lastFailed.Load()).Sub(back))
	s.awaitReadiness(allUp)
	s.t.Logf("%s: assignments were back %v after the database, links and events %v, and counting %v",
		from, assigning.Round(time.Millisecond), storing.Round(time.Millisecond), counting.Round(time.Millisecond))
	if *long {
		assert.Less(s.t, max(storing, counting), 5*time.Second, from)
	}
}

// linkNew says whether a link of two new ids was acknowledged.
func (tr *traffic) linkNew(n *node) bool {
	status, _, _, _ := tr.exchange(n.url()+"/v1/links", map[string]string{"anonymous_id": tr.newID(unitPrefix), "user": tr.newID(unitPrefix)})
	return status == http.StatusNoContent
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
		failOver(t, bothHosts, func(s *site, primary, standby *testkit.Server) {
			standby.Kill()
			s.repeatUnconfirmed()
			primary.Kill()
			standby.Start()
		})
	})
	if *long {
		kill := func(_ *site, primary, _ *testkit.Server) { primary.Kill() }
		freeze := func(s *site, primary, _ *testkit.Server) {
			primary.Freeze()
			// Links take up all of their commits, as assignments and events do.
			for range 20 {
				s.traffic.visitors.Go(func() { s.traffic.linkNew(s.traffic.anyNode()) })
				time.Sleep(5 * time.Millisecond)
			}
		}
		t.Run("the primary is killed", func(t *testing.T) { failOver(t, bothHosts, kill) })
		t.Run("the primary is frozen", func(t *testing.T) { failOver(t, bothHosts, freeze) })
		t.Run("the primary is frozen behind one address", func(t *testing.T) { failOver(t, testkit.MovingAddress, freeze) })
	}
}

// addressing gives the URL of a primary and its standby, and what must be done once that is promoted.
type addressing func(primary, standby *testkit.Server) (databaseURL string, move func())

func bothHosts(primary, standby *testkit.Server) (string, func()) {
	return testkit.BothHosts(primary, standby), func() {}
}

// failOver loses the primary under load and promotes its synchronous standby at once.
func failOver(t *testing.T, address addressing, losePrimary func(s *site, primary, standby *testkit.Server)) {
	primary := testkit.OwnPostgres(t)
	standby := primary.Standby()
	databaseURL, move := address(primary, standby)
	s := underLoad(t, layout{databaseURL: databaseURL, allocators: byForm(1, 2), workers: 1})
	s.exec(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
	s.exec(`SELECT pg_reload_conf()`)
	await(t, "the standby is synchronous", func() bool {
		return query[bool](s, `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`)
	})
	s.traffic.flow()

	losePrimary(s, primary, standby)
	s.db = connect(t, standby.URL)
	standby.Promote()
	move()
	s.recovers(t.Name())
	s.changePolicy()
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
