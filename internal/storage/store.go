// Package storage is the only user of Postgres and Redis.
//
// Postgres is the authority for everything. Redis carries copies of the
// published policies, and may be flushed at any time.
//
// Locks are taken in one order: an experiment's recount or import lock, the
// tally lock, rows of progress, and last the catalog's row.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"temper/internal/directconn"
)

// AssignConnections is how many commits of assignments may overlap.
const AssignConnections = 4

const (
	defaultConnections = 12
	connectTimeout     = 5 * time.Second
)

// The first halves of this program's advisory locks.
const (
	tallyLock int32 = 0x54656d70 + iota
	recountLock
	importLock
)

// ErrNotFound says that no experiment or key has the given name.
var ErrNotFound = errors.New("not found")

// Store is one process's access to Postgres.
type Store struct {
	// LargestStep is in rows, and bounds the memory of a tally. Set it before the first.
	LargestStep int64

	pool *pgxpool.Pool
	// assignPool keeps a page's critical path from waiting behind imports and reports.
	assignPool   *pgxpool.Pool
	seating      *pipeline
	installation string
	rules        ruleCache
	nextStepRows atomic.Int64

	allEventsNew, allUnitsNew guess
}

// Open connects to Postgres and brings the schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error { return prepareConnection(ctx, conn, "") }
	if err := migrateUp(ctx, config.ConnConfig); err != nil {
		return nil, err
	}
	s := &Store{LargestStep: largestStep}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	assignConfig := config.Copy()
	assignConfig.MaxConns, assignConfig.MinConns = AssignConnections, 1
	assignConfig.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := config.ConnConfig.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return directconn.New(conn), nil
	}
	assignConfig.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		return prepareConnection(ctx, conn, `SET lock_timeout = '25ms'`)
	}
	if s.assignPool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), assignConfig); err != nil {
		s.pool.Close()
		return nil, err
	}
	s.seating = newPipeline(s.assignPool, seatAllNew, seatUnlinked)
	if err := s.pool.QueryRow(ctx, `SELECT installation FROM catalog`).Scan(&s.installation); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// prepareConnection keeps plans on the indexes, since one that was cached while
// a table was empty would go on scanning all of it. It also makes a commit wait
// for the disk even where the server's default does not.
func prepareConnection(ctx context.Context, conn *pgx.Conn, further string) error {
	registerTextArray(conn.TypeMap())
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := conn.Exec(ctx, `
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
		SET jit = off; SET plan_cache_mode = force_generic_plan;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`+further)
	return err
}

// allowScans undoes prepareConnection's limits on plans, for a transaction that reads whole tables.
func allowScans(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on`)
	return err
}

// Close ends the connections.
func (s *Store) Close() {
	s.seating.close()
	s.assignPool.Close()
	s.pool.Close()
}

// Writable says whether Postgres answers and takes writes.
func (s *Store) Writable(ctx context.Context) error {
	var readOnly bool
	err := s.pool.QueryRow(ctx, `SELECT current_setting('transaction_read_only')::boolean`).Scan(&readOnly)
	if readOnly {
		return errors.New("the database is read-only")
	}
	return err
}

// Unavailable says whether an error means that Postgres is down, slow or busy, so that a retry may work.
func Unavailable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code[:2] {
		case "08", "25", "40", "53", "55", "57", "58":
			return true
		}
	}
	if _, ourOwn := errors.AsType[*json.SemanticError](err); ourOwn {
		return false
	}
	_, network := errors.AsType[net.Error](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	return network || connect || pgconn.SafeToRetry(err) || errors.Is(err, context.Canceled) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

var (
	// Work under a lock must see what the lock's last holder committed, whatever the server's default.
	readCommitted = pgx.TxOptions{IsoLevel: pgx.ReadCommitted}
	oneSnapshot   = pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
)

func (s *Store) transact(ctx context.Context, work func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, readCommitted, work)
}

// withTallyLock runs work in a transaction during which nothing else is tallied.
func (s *Store) withTallyLock(ctx context.Context, work func(pgx.Tx) error) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		if err := lockTallies(ctx, tx); err != nil {
			return err
		}
		return work(tx)
	})
}

// lockTallies also has Postgres drop a holder that freezes, which would stop every worker.
func lockTallies(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', '30s', true), pg_advisory_xact_lock($1, 0)`, tallyLock)
	return err
}

// collect runs a query and scans each row by position into a struct's exported fields.
func collect[T any](ctx context.Context, db querier, sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // CollectRows returns the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// column runs a query of one column.
func column[T any](ctx context.Context, db querier, sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // CollectRows returns the error
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// each runs a query, and calls visit after scanning each row into the targets.
func each(ctx context.Context, db querier, targets []any, visit func(), sql string, args ...any) error {
	rows, _ := db.Query(ctx, sql, args...) // ForEachRow returns the error
	_, err := pgx.ForEachRow(rows, targets, func() error {
		visit()
		return nil
	})
	return err
}

// counter runs a statement that gives a count, or no row for 0.
type counter func(ctx context.Context, args ...any) (int, error)

func countOn(db querier, sql string) counter {
	return func(ctx context.Context, args ...any) (count int, err error) {
		err = each(ctx, db, []any{&count}, func() {}, sql, args...)
		return count, err
	}
}

func missing(err error, what string) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return fmt.Errorf("%s: %w", what, ErrNotFound)
	}
	return err
}

// stored carries a value to and from a json column.
type stored[T any] struct{ value T }

func (s stored[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(s.value, json.Deterministic(true))
}

func (s *stored[T]) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &s.value) }

func asJSON(value any) stored[any] { return stored[any]{value} }
