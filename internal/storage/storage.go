// Package storage holds the connections to Postgres, its transactions and its migrations.
// It and the packages under it are the only users of Postgres and Redis.
//
// Locks are taken in one order: an advisory lock, a shard or the links' lock, rows of
// progress, the catalog's row, and last a row of experiments.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"temper/internal/storage/queries"
)

// AssignConnections is how many commits of assignments may overlap.
const AssignConnections = 4

const (
	defaultConnections = 12
	// leastConnections leaves room for the decisions and imports that hold one connection while they use another.
	leastConnections = 6
	connectTimeout   = 5 * time.Second
)

// The first halves of this program's advisory locks. The second is an experiment's id.
const (
	RepairLock int32 = 0x54656d71 + iota
	ImportLock
	DecisionLock
	MarkingLock
	ReviewLock
)

// ErrNotFound says that nothing has the given name.
var ErrNotFound = errors.New("not found")

// DB is one process's access to Postgres. Each of its queries is a transaction of its own.
type DB struct {
	*queries.Queries
	// Assigning keeps a page's critical path from waiting behind imports and reports. It waits only briefly for a lock.
	Assigning    *queries.Queries
	Installation string

	pool, assignPool *pgxpool.Pool
}

// Open connects to Postgres and brings the schema up to date.
func Open(ctx context.Context, url string) (*DB, error) {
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
	config.MaxConns = max(config.MaxConns, leastConnections)
	if err := migrateUp(ctx, config.ConnConfig); err != nil {
		return nil, err
	}
	db, assignConfig := new(DB), config.Copy()
	config.AfterConnect = prepareConnection("")
	if db.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	assignConfig.MaxConns, assignConfig.MinConns, assignConfig.AfterConnect = AssignConnections, 1, prepareConnection(`SET lock_timeout = '25ms'`)
	if db.assignPool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), assignConfig); err != nil {
		db.pool.Close()
		return nil, err
	}
	db.Queries, db.Assigning = queries.New(db.pool), queries.New(db.assignPool)
	revisions, err := db.Revisions(ctx)
	if db.Installation = revisions.Installation; err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// prepareConnection keeps plans on the indexes, since one that was cached while
// a table was empty would go on scanning all of it. It also makes a commit wait
// for the disk even where the server's default does not.
func prepareConnection(further string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, `
			SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
			SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`+further)
		return err
	}
}

// Close ends the connections.
func (db *DB) Close() {
	db.assignPool.Close()
	db.pool.Close()
}

// Writable says whether Postgres answers and takes writes.
func (db *DB) Writable(ctx context.Context) error {
	readOnly, err := db.ReadOnly(ctx)
	if readOnly {
		return errors.New("the database is read-only")
	}
	return err
}

// Tx is a transaction.
type Tx struct {
	*queries.Queries
	// Conn is for what sqlc cannot do, such as streaming rows.
	Conn pgx.Tx
}

// Transact runs work in a transaction. Work under a lock sees what the lock's last holder committed, whatever the server's default.
func (db *DB) Transact(ctx context.Context, work func(Tx) error) error {
	return db.run(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, work)
}

// Snapshot runs work that only reads, and sees the database as of one moment.
func (db *DB) Snapshot(ctx context.Context, work func(Tx) error) error {
	return db.run(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, work)
}

func (db *DB) run(ctx context.Context, options pgx.TxOptions, work func(Tx) error) error {
	return pgx.BeginTxFunc(ctx, db.pool, options, func(tx pgx.Tx) error { return work(Tx{queries.New(tx), tx}) })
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

// Contended says whether a query gave up waiting for a lock, as when an import holds one of its units.
func Contended(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == "55P03"
}

// NoRows says whether a query of one row found none.
func NoRows(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// Missing turns the lack of a row into ErrNotFound.
func Missing(err error, what string) error {
	if NoRows(err) {
		return fmt.Errorf("%s: %w", what, ErrNotFound)
	}
	return err
}

// Act says who makes a change, and when.
type Act struct {
	Actor string
	At    time.Time
}

// Audit notes a change in its own transaction, so that neither exists without the other. It also queues the message for webhooks.
func (tx Tx) Audit(ctx context.Context, act Act, action, subject string, detail any) error {
	text, err := AsJSON(detail)
	if err != nil {
		return err
	}
	if err := tx.InsertAudit(ctx, queries.InsertAuditParams{At: act.At, Actor: act.Actor, Action: action, Subject: subject, Detail: text}); err != nil {
		return err
	}
	return tx.announceChange(ctx, act, action, subject, text)
}

// AsJSON encodes a value for a json column. Equal values give equal text.
func AsJSON(value any) ([]byte, error) { return json.Marshal(value, json.Deterministic(true)) }

// Each converts the rows of a query, unless it failed.
func Each[Row, T any](rows []Row, err error, convert func(Row) T) ([]T, error) {
	converted := make([]T, len(rows))
	for i, row := range rows {
		converted[i] = convert(row)
	}
	return converted, err
}
