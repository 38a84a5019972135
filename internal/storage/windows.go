package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/counting"
)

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

func windowOf(o *counting.Outcome) window {
	return window{o.ClosesAt.UnixMicro(), o.Experiment, o.Unit}
}

// windowWrites is positive for windows that opened, and negative for those that are gone.
type windowWrites map[window]int64

func (writes windowWrites) flush(ctx context.Context, tx pgx.Tx, maturedThrough time.Time) error {
	var opened, gone windowColumns
	for w, sign := range writes {
		if sign > 0 {
			opened.add(w)
		} else if sign < 0 && w.closesAt > maturedThrough.UnixMicro() {
			gone.add(w)
		}
	}
	clear(writes)
	if err := opened.exec(ctx, tx, `INSERT INTO open_windows (closes_at, experiment_id, unit) SELECT * FROM `+givenWindows+` ON CONFLICT DO NOTHING`); err != nil {
		return err
	}
	return gone.exec(ctx, tx, `DELETE FROM open_windows WHERE (closes_at, experiment_id, unit) IN (SELECT * FROM `+givenWindows+`)`)
}

// requeueWindows queues those of a recount's open windows that its snapshot lacks, as
// when their experiment was unreadable. One that has closed since asks for another recount.
func (s *Store) requeueWindows(ctx context.Context, snapshot pgx.Tx, open windowColumns) error {
	if len(open.units) == 0 {
		return nil
	}
	var missing windowColumns
	var w window
	var closesAt time.Time
	if err := each(ctx, snapshot, []any{&closesAt, &w.experiment, &w.unit}, func() {
		w.closesAt = closesAt.UnixMicro()
		missing.add(w)
	}, `SELECT given.* FROM `+givenWindows+` LEFT JOIN open_windows queued USING (closes_at, experiment_id, unit) WHERE queued.unit IS NULL`,
		open.times, open.experiments, open.units); err != nil || len(missing.units) == 0 {
		return err
	}
	return s.withTallyLock(ctx, func(tx pgx.Tx) error {
		// The join leaves out a unit that was erased meanwhile.
		return missing.exec(ctx, tx, `
			WITH missing AS (
				SELECT given.*, closes_at <= (SELECT through FROM maturity) AS closed FROM `+givenWindows+` JOIN assignments USING (unit, experiment_id)),
			queued AS (
				INSERT INTO open_windows (closes_at, experiment_id, unit) SELECT closes_at, experiment_id, unit FROM missing WHERE NOT closed ON CONFLICT DO NOTHING)
			UPDATE progress SET recount_wanted = recount_wanted + 1 WHERE experiment_id IN (SELECT experiment_id FROM missing WHERE closed)`)
	})
}

// givenWindows makes a table of windowColumns.
const givenWindows = `unnest($1::timestamptz[], $2::int[], $3::text[]) AS given (closes_at, experiment_id, unit)`

type windowColumns struct {
	times       []time.Time
	experiments []int32
	units       []string
}

func (c *windowColumns) add(w window) {
	c.times, c.experiments, c.units = append(c.times, time.UnixMicro(w.closesAt)), append(c.experiments, w.experiment), append(c.units, w.unit)
}

func (c *windowColumns) exec(ctx context.Context, tx pgx.Tx, sql string) error {
	if len(c.units) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, sql, c.times, c.experiments, c.units)
	return err
}
