package system

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit"
	"temper/internal/testkit/program"
	"temper/internal/testkit/stack"
)

// unitPrefix starts every unit's id, so that one in a log is easy to find.
const unitPrefix = "visitor-"

// layout says what a site runs on. The default servers are new ones that the test does not break.
type layout struct {
	databaseURL, redisURL string
	allocators, workers   int
	// memoryCap, if it is set, makes each program die that asks for more megabytes.
	memoryCap int
}

// site is one installation, in real processes.
type site struct {
	layout
	t                   *testing.T
	db                  *pgxpool.Pool
	adminKey, serverKey string
	nodes               []*node
	running             []*program.Process // the workers
	started             []*program.Process
	traffic             *traffic
}

// node is the place of one allocator, as a load balancer knows it.
type node struct {
	*program.Process
	address atomic.Pointer[string]
}

func (n *node) url() string { return "http://" + *n.address.Load() }

// newSite starts all processes at once on an empty database.
func newSite(t *testing.T, l layout) *site {
	t.Helper()
	if l.databaseURL == "" && *long {
		l.databaseURL = testkit.OwnPostgres(t).URL
	} else if l.databaseURL == "" {
		l.databaseURL = testkit.Database(t)
	}
	if l.redisURL == "" {
		l.redisURL = testkit.OwnRedis(t).URL
	}
	s := &site{layout: l, t: t, db: connect(t, l.databaseURL), adminKey: rand.Text()}
	t.Cleanup(s.checkLogs)
	for range l.allocators {
		s.nodes = append(s.nodes, new(node))
	}
	s.startAll()
	s.serverKey = stack.Decode[map[string]any](s.admin(0).Do(http.MethodPost, "/v1/keys", `{"role": "server"}`).Want(http.StatusCreated))["key"].(string)
	return s
}

// inParallel lets the short form's tests overlap. The long form measures, so it runs them one by one.
func inParallel(t *testing.T) {
	if !*long {
		t.Parallel()
	}
}

func connect(t *testing.T, databaseURL string) *pgxpool.Pool {
	t.Helper()
	db, err := pgxpool.New(t.Context(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

func (s *site) env() []string {
	return []string{
		"DATABASE_URL=" + s.databaseURL, "REDIS_URL=" + s.redisURL, "TEMPER_ADMIN_KEY=" + s.adminKey,
		"TEMPER_LISTEN=127.0.0.1:0", "TEMPER_LOG_LEVEL=debug", "TEMPER_INTERVAL=" + byForm("200ms", "500ms"),
		"TEMPER_WEBHOOK_NETWORKS=127.0.0.1",
	}
}

func (s *site) launch(path string, args ...string) *program.Process {
	s.t.Helper()
	if s.memoryCap > 0 {
		// Threads' stacks count too, and Go uses next to nothing of them.
		path, args = "/bin/sh", append([]string{"-c", fmt.Sprintf(`ulimit -s 512 && ulimit -d %d && exec "$0" "$@"`, s.memoryCap<<10), path}, args...)
	}
	process := start(s.t, path, s.env(), args...)
	s.started = append(s.started, process)
	return process
}

func (s *site) startAll() {
	s.t.Helper()
	for _, n := range s.nodes {
		n.Process = s.launch(programs(s.t).Allocator, "serve")
	}
	s.startWorkers()
	for _, n := range s.nodes {
		s.admit(n)
	}
}

func (s *site) startWorkers() {
	s.t.Helper()
	s.running = nil
	for range s.workers {
		s.running = append(s.running, s.launch(programs(s.t).Worker))
	}
	for _, worker := range s.running {
		require.NoError(s.t, worker.Working())
	}
}

func (s *site) stopWorkers() {
	s.t.Helper()
	for _, worker := range s.running {
		require.NoError(s.t, worker.Stop())
	}
}

// replace starts a new allocator in the place of one that has ended.
func (s *site) replace(n *node) {
	s.t.Helper()
	n.Process = s.launch(programs(s.t).Allocator, "serve")
	s.admit(n)
}

func (s *site) admit(n *node) {
	s.t.Helper()
	address, err := n.Serving()
	require.NoError(s.t, err)
	n.address.Store(&address)
}

func (s *site) admin(node int) stack.Caller {
	return stack.NewCaller(s.t, s.nodes[node].url(), s.adminKey)
}

func (s *site) checkLogs() {
	for _, process := range s.started {
		for _, secret := range []string{s.adminKey, s.serverKey, unitPrefix} {
			assert.False(s.t, strings.Contains(process.Output(), secret), "the output of process %d holds %q", process.PID(), secret)
		}
		if s.t.Failed() {
			log := process.Output()
			s.t.Logf("process %d ended its log with:\n%s", process.PID(), cmp.Or(lastWords.FindString(log), log[max(0, len(log)-2000):]))
		}
	}
}

func query[T any](s *site, sql string, args ...any) (value T) {
	s.t.Helper()
	require.NoError(s.t, s.db.QueryRow(s.t.Context(), sql, args...).Scan(&value))
	return value
}

func (s *site) exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.db.Exec(s.t.Context(), sql, args...)
	require.NoError(s.t, err)
}

// hold runs statements in a transaction that stays open until release.
func hold(t *testing.T, db *pgxpool.Pool, sql string) (release func()) {
	t.Helper()
	tx, err := db.Begin(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback(t.Context()) })
	_, err = tx.Exec(t.Context(), sql, pgx.QueryExecModeSimpleProtocol)
	require.NoError(t, err)
	return func() { require.NoError(t, tx.Rollback(t.Context())) }
}

type readiness struct {
	Ready    bool   `json:"ready"`
	Postgres string `json:"postgres"`
	Redis    string `json:"redis"`
}

// awaitReadiness waits until every allocator's /readyz says so, in its body and by its status.
func (s *site) awaitReadiness(want readiness) {
	s.t.Helper()
	for i := range s.nodes {
		await(s.t, fmt.Sprintf("/readyz says %+v", want), func() bool {
			response := s.admin(i).WithKey("").Do(http.MethodGet, "/readyz", nil)
			got := stack.Decode[readiness](response)
			require.Equal(s.t, got.Ready, response.Status == http.StatusOK)
			return got == want
		})
	}
}

// servedVersion learns which policy an allocator holds by sending it a new unit.
func (s *site) servedVersion(n *node, experimentKey string) (version int32) {
	s.t.Helper()
	await(s.t, "the allocator answers", func() bool {
		version = s.traffic.assign(n, place{experimentKey, s.traffic.newID(unitPrefix)}).PolicyVersion
		return version > 0
	})
	return version
}

// changePolicy publishes a new version of each policy, and waits until every allocator serves it.
func (s *site) changePolicy() {
	s.t.Helper()
	for _, e := range experiments {
		version := func() int32 {
			return query[int32](s, `SELECT max(version) FROM policies JOIN experiments ON id = experiment_id WHERE key = $1`, e.key)
		}
		before := version()
		s.admin(0).Patch(e.key, map[string]any{"min_share": 0.05 + 1/float64(before+20)})
		require.Greater(s.t, version(), before)
		for _, n := range s.nodes {
			await(s.t, "every allocator serves the new policy", func() bool { return s.servedVersion(n, e.key) > before })
		}
	}
}
