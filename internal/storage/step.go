package storage

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"temper/internal/counting"
)

const (
	mostLanes = 4
	// laneRows is how many rows make a further connection worth its while.
	laneRows = 10_000
	// laneWait is short, since those who wait for the tally lock may hold every connection.
	laneWait = 100 * time.Millisecond
)

// add tallies an intake, and moves maturity on to through.
// Given a pool, it reads several pages at once, so its own transaction must have changed no raw row.
func (t *tally) add(ctx context.Context, in *intake, through time.Time, pool *pgxpool.Pool) error {
	arrivals, before := sortByUnit(in.arrivals), t.maturedThrough
	if through.After(before) {
		t.maturedThrough = through
	}
	var readers []querier
	if wanted := min(len(in.arrivals)/laneRows, mostLanes); pool != nil && wanted > 1 {
		for _, conn := range borrow(ctx, pool, t.tx, wanted) {
			defer conn.Release()
			readers = append(readers, conn)
		}
	}
	// Every lane writes through the transaction, so only a lane that is alone may read through it.
	if readers == nil {
		readers = []querier{t.tx}
	}
	pages := &pager{arrivals: arrivals, loadedEarly: map[string]bool{}}
	// A link that comes later is untallied, and so changes nothing in this step.
	if err := t.tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM links)`).Scan(&pages.anyLinks); err != nil {
		return err
	}
	var writing sync.Mutex
	collectFrom := func(l *lane) error {
		writing.Lock()
		defer writing.Unlock()
		t.change.Add(l.change)
		clear(l.change)
		return l.flush(ctx)
	}
	lanes, reading := errgroup.WithContext(ctx)
	for _, db := range readers {
		l := &lane{
			tally: &tally{tx: t.tx, book: t.book, maturedThrough: t.maturedThrough, change: counting.Ledger{}, windows: windowWrites{}},
			db:    db, arrivals: arrivals, maturedBefore: before, rows: rawRows{taken: in.taken},
			stored: storedDigests{of: map[string][]digestRow{}},
		}
		lanes.Go(func() error { return l.run(reading, pages, collectFrom) })
	}
	return lanes.Wait()
}

// borrow gives up to n connections to the server that tx is on. In a failover a pool may hold some to another.
func borrow(ctx context.Context, pool *pgxpool.Pool, tx pgx.Tx, n int) (conns []*pgxpool.Conn) {
	var started time.Time
	if tx.QueryRow(ctx, `SELECT pg_postmaster_start_time()`).Scan(&started) != nil {
		return nil
	}
	for range n {
		waiting, cancel := context.WithTimeout(ctx, laneWait)
		conn, err := pool.Acquire(waiting)
		cancel()
		if err != nil {
			break
		}
		var same bool
		if conn.QueryRow(ctx, `SELECT pg_postmaster_start_time() = $1`, started).Scan(&same) != nil || !same {
			conn.Release()
			break
		}
		conns = append(conns, conn)
	}
	return conns
}
