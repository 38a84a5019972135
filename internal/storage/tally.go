package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"temper/internal/counting"
)

const (
	// A larger step costs less a row, since it reads each unit once and in the index's order.
	// It also holds the tally lock for longer, so it is sized to take about stepTime.
	smallestStep, largestStep = 20_000, 250_000
	stepTime                  = 3 * time.Second
)

// Step says what one call of TallyNext did.
type Step struct {
	Rows int
	// More says that the step was full, so more may be waiting.
	More bool
}

// TallyNext tallies the oldest untallied rows, and the windows that have closed by now.
//
// It takes batches out of the inbox. The tallies change by their units' outcomes
// with the batches, less their outcomes without them, in the same transaction.
// So arrival order, late commits and crashes make no difference.
func (s *Store) TallyNext(ctx context.Context, now time.Time) (step Step, err error) {
	limit := int(min(max(s.nextStepRows.Swap(0), smallestStep), s.LargestStep))
	var started time.Time
	err = s.withTallyLock(ctx, func(tx pgx.Tx) error {
		started = time.Now()
		t, err := s.beginTally(ctx, tx, now)
		if err != nil {
			return err
		}
		in, err := t.take(ctx, limit+limit/10, `ARRAY(
			SELECT batch FROM (SELECT batch, sum(size) OVER (ORDER BY batch) - size AS ahead FROM inbox ORDER BY batch LIMIT $1) oldest
			WHERE ahead < $1)`, limit)
		if err != nil {
			return err
		}
		closed, through, err := closeWindows(ctx, tx, now, limit)
		if err != nil {
			return err
		}
		in.addClosedWindows(closed)
		if step = (Step{Rows: in.rows, More: in.rows >= limit}); step.Rows == 0 {
			return nil
		}
		// The smallest step follows any failure, so it leans on no other connection, nor leaves its own idle.
		var spare *pgxpool.Pool
		if limit > smallestStep {
			spare = s.pool
		}
		if err := t.add(ctx, in, through, spare); err != nil {
			return err
		}
		return t.store(ctx)
	})
	if err == nil {
		// The next rows may cost more than these did, so a step at most doubles.
		s.nextStepRows.Store(int64(float64(step.Rows) * min(stepTime.Seconds()/time.Since(started).Seconds(), 2)))
	}
	return step, err
}

// tally is a change to the tallies that is being worked out under the tally lock.
type tally struct {
	tx             pgx.Tx
	now            time.Time
	book           rulebook
	maturedThrough time.Time
	change         counting.Ledger
	windows        windowWrites
	digests        digestWrites
}

func (s *Store) beginTally(ctx context.Context, tx pgx.Tx, now time.Time) (*tally, error) {
	book, err := s.rules.load(ctx, tx)
	if err != nil {
		return nil, err
	}
	t := &tally{tx: tx, now: now, book: book, change: counting.Ledger{}, windows: windowWrites{}}
	return t, tx.QueryRow(ctx, `SELECT through FROM maturity`).Scan(&t.maturedThrough)
}

// post adds the outcomes of rows that hold all of their units' events, and keeps their digests.
func (t *tally) post(rows *rawRows) {
	rows.judge(t.book, afterTaken, t.maturedThrough, func(p *participant, events []counting.Event, o *counting.Outcome) {
		t.postOutcome(o, 1)
		if len(events) > 0 || !p.digestedAllAlong() {
			t.digests.add(p, &o.Digest, copySeat(p, seatCopy{}, events, rows.taken))
		}
	})
}

func (t *tally) takeBack(rows *rawRows, when moment, maturedThrough time.Time) {
	rows.judge(t.book, when, maturedThrough, func(_ *participant, _ []counting.Event, o *counting.Outcome) { t.postOutcome(o, -1) })
}

func (t *tally) postOutcome(o *counting.Outcome, sign int64) {
	t.change.Post(o, sign)
	if o.Status == counting.Pending || o.Status == counting.OpenAtStop {
		t.windows[windowOf(o)] += sign
	}
}

func (t *tally) postArrivals(name string, batch, count int64) {
	for _, rules := range t.book.byMetric[name] {
		if rules.RanDuring(batch) {
			t.change.AddTotal(rules.ID, counting.ArrivedMeasure, count)
		}
	}
}

// flush writes what is kept for each unit, so that it need not pile up in memory.
func (t *tally) flush(ctx context.Context) error {
	if err := t.digests.flush(ctx, t.tx); err != nil {
		return err
	}
	return t.windows.flush(ctx, t.tx, t.maturedThrough)
}

func (t *tally) store(ctx context.Context) error {
	if err := t.flush(ctx); err != nil {
		return err
	}
	var writes pgx.Batch
	queueLedger(&writes, t.change, t.now)
	writes.Queue(`UPDATE maturity SET through = $1, steps = steps + 1`, t.maturedThrough)
	// An experiment that could not be read has missed rows, and catches up by a recount.
	writes.Queue(`UPDATE progress SET recount_wanted = recount_wanted + 1 WHERE experiment_id = ANY ($1)`, t.book.unreadable)
	return t.tx.SendBatch(ctx, &writes).Close()
}
