package storage

import (
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/allocation"
)

const (
	// A larger step costs less a row, since it reads each unit once and in the index's order.
	// It also holds the tally lock for longer, so it is sized to take about stepTime.
	smallestStep, largestStep = 20_000, 250_000
	stepTime                  = time.Second
	// pageUnits bounds how many units' raw rows are in memory at once.
	pageUnits = 2500
)

// inboxEntry lists the rows of one batch. EventNames is nil unless they are events.
type inboxEntry struct {
	Batch      int64
	Units      []string
	EventNames []string
}

// Step says what one call of TallyNext did.
type Step struct {
	Rows int
	// More says that the step was full, so more may be waiting.
	More bool
}

// TallyNext tallies the oldest untallied rows, and the windows that have closed by now.
//
// It takes batches out of the inbox and loads the rows of the units that they
// name. The tallies change by those units' outcomes with the batches, less
// their outcomes without them, in the same transaction. So arrival order, late
// commits and crashes make no difference.
func (s *Store) TallyNext(ctx context.Context, now time.Time) (step Step, err error) {
	limit := int(min(max(s.nextStepRows.Swap(0), smallestStep), largestStep))
	var started time.Time
	err = s.withTallyLock(ctx, func(tx pgx.Tx) error {
		started = time.Now()
		entries, err := collect[inboxEntry](ctx, tx, `
			DELETE FROM inbox WHERE batch = ANY (ARRAY(
				SELECT batch FROM (SELECT batch, sum(size) OVER (ORDER BY batch) - size AS ahead FROM inbox ORDER BY batch LIMIT $1) oldest
				WHERE ahead < $1))
			RETURNING batch, units, event_names`, limit)
		if err != nil {
			return err
		}
		closed, through, err := closeWindows(ctx, tx, now, limit)
		if err != nil {
			return err
		}
		step.Rows = len(closed)
		for _, entry := range entries {
			step.Rows += len(entry.Units)
		}
		if step.More = step.Rows >= limit; step.Rows == 0 {
			return nil
		}
		t, err := s.beginTally(ctx, tx, now)
		if err != nil {
			return err
		}
		if err := t.add(ctx, entries, closed, through); err != nil {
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

// closeWindows takes the units whose windows are the next to close, and says through when it took all.
// It stays behind the inbox, or a backlog would show units without the conversions that they made in time.
func closeWindows(ctx context.Context, tx pgx.Tx, now time.Time, limit int) (units []string, through time.Time, err error) {
	if err := tx.QueryRow(ctx, `
		SELECT coalesce((SELECT closes_at FROM open_windows WHERE closes_at <= reached ORDER BY closes_at OFFSET $2 LIMIT 1), reached)
		FROM least($1::timestamptz, (SELECT $1::timestamptz - (now() - stored_at) FROM inbox ORDER BY batch LIMIT 1)) AS reached`,
		now, limit).Scan(&through); err != nil {
		return nil, through, err
	}
	units, err = column[string](ctx, tx, `DELETE FROM open_windows WHERE closes_at <= $1 RETURNING unit`, through)
	return units, through, err
}

type window struct {
	closesAt   int64 // in microseconds
	experiment int32
	unit       string
}

// tally is a change to the tallies that is being worked out under the tally lock.
type tally struct {
	tx             pgx.Tx
	now            time.Time
	book           rulebook
	maturedThrough time.Time
	change         allocation.Ledger
	// windows is positive for those that opened, and negative for those that are gone.
	windows map[window]int64
}

func (s *Store) beginTally(ctx context.Context, tx pgx.Tx, now time.Time) (*tally, error) {
	book, err := s.rules.load(ctx, tx)
	if err != nil {
		return nil, err
	}
	t := &tally{tx: tx, now: now, book: book, change: allocation.Ledger{}, windows: map[window]int64{}}
	return t, tx.QueryRow(ctx, `SELECT through FROM maturity`).Scan(&t.maturedThrough)
}

// add tallies entries that were taken from the inbox, and moves maturity on to through.
func (t *tally) add(ctx context.Context, entries []inboxEntry, units []string, through time.Time) error {
	taken := takenBatches{has: make(map[int64]bool, len(entries)), first: math.MaxInt64}
	for _, entry := range entries {
		taken.has[entry.Batch], taken.first = true, min(taken.first, entry.Batch)
		if entry.EventNames == nil {
			units = append(units, entry.Units...)
			continue
		}
		arrived := map[string]int64{}
		for i, name := range entry.EventNames {
			if t.book.counted[name] {
				units = append(units, entry.Units[i])
				arrived[name]++
			}
		}
		for name, count := range arrived {
			t.postArrivals(name, entry.Batch, count)
		}
	}
	before := t.maturedThrough
	if through.After(before) {
		t.maturedThrough = through
	}
	return eachPage(ctx, t.tx, t.book, units, taken, func(rows *rawRows) {
		t.postAsOf(rows, taken.has, before, -1)
		t.post(rows, 1)
	})
}

func (t *tally) post(rows *rawRows, sign int64) { t.postAsOf(rows, nil, t.maturedThrough, sign) }

func (t *tally) postAsOf(rows *rawRows, skipped map[int64]bool, maturedThrough time.Time, sign int64) {
	rows.judge(t.book, skipped, maturedThrough, func(o *allocation.Outcome) {
		t.change.Post(o, sign)
		if o.Status == allocation.Pending || o.Status == allocation.OpenAtStop {
			t.windows[window{o.ClosesAt.UnixMicro(), o.Experiment, o.Unit}] += sign
		}
	})
}

func (t *tally) postArrivals(name string, batch, count int64) {
	for _, rules := range t.book.byMetric[name] {
		if rules.RanDuring(batch) {
			t.change.AddTotal(rules.ID, allocation.ArrivedMeasure, count)
		}
	}
}

func (t *tally) store(ctx context.Context) error {
	var writes pgx.Batch
	queueLedger(&writes, t.change, t.now)
	writes.Queue(`UPDATE maturity SET through = $1`, t.maturedThrough)
	// An experiment that could not be read has missed rows, and catches up by a recount.
	writes.Queue(`UPDATE progress SET recount_wanted = recount_wanted + 1 WHERE experiment_id = ANY ($1)`, t.book.unreadable)
	var opened, gone windowColumns
	for w, sign := range t.windows {
		if sign > 0 {
			opened.add(w)
		} else if sign < 0 && w.closesAt > t.maturedThrough.UnixMicro() {
			gone.add(w)
		}
	}
	const windows = `SELECT * FROM unnest($1::timestamptz[], $2::int[], $3::text[])`
	if len(opened.units) > 0 {
		writes.Queue(`INSERT INTO open_windows (closes_at, experiment_id, unit) `+windows+` ON CONFLICT DO NOTHING`, opened.times, opened.experiments, opened.units)
	}
	if len(gone.units) > 0 {
		writes.Queue(`DELETE FROM open_windows WHERE (closes_at, experiment_id, unit) IN (`+windows+`)`, gone.times, gone.experiments, gone.units)
	}
	return t.tx.SendBatch(ctx, &writes).Close()
}

type windowColumns struct {
	times       []time.Time
	experiments []int32
	units       []string
}

func (c *windowColumns) add(w window) {
	c.times, c.experiments, c.units = append(c.times, time.UnixMicro(w.closesAt)), append(c.experiments, w.experiment), append(c.units, w.unit)
}
