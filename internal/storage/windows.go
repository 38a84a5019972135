package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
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
	const windows = `SELECT * FROM unnest($1::timestamptz[], $2::int[], $3::text[])`
	if err := opened.exec(ctx, tx, `INSERT INTO open_windows (closes_at, experiment_id, unit) `+windows+` ON CONFLICT DO NOTHING`); err != nil {
		return err
	}
	return gone.exec(ctx, tx, `DELETE FROM open_windows WHERE (closes_at, experiment_id, unit) IN (`+windows+`)`)
}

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
