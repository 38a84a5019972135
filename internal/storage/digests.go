package storage

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"

	"temper/internal/counting"
)

// digestRow is a digest as it is stored.
type digestRow struct {
	editBatch   int64
	opened      pgtype.Timestamptz
	under, sums repeating
	seat        seatCopy
	experiment  int32
	tester      bool
}

// storedDigests holds those of the units that were looked up.
type storedDigests struct {
	of   map[string][]digestRow
	rows []digestRow
}

// reset empties them for the next page, and keeps their memory.
func (s *storedDigests) reset() {
	clear(s.of)
	s.rows = s.rows[:0]
}

func (s *storedDigests) load(ctx context.Context, db querier, units []string) error {
	if len(units) == 0 {
		return nil
	}
	var unit, previous repeating
	var row digestRow
	var first int
	return each(ctx, db, []any{&unit, &row.experiment, &row.editBatch, &row.opened, &row.tester, &row.under, &row.sums, &row.seat}, func() {
		if unit != previous {
			previous, first = unit, len(s.rows)
		}
		s.rows = append(s.rows, row)
		s.of[string(unit)] = s.rows[first:]
	}, `SELECT unit, experiment_id, edit_batch, opened_at, tester, under, sums, seat FROM digests WHERE unit = ANY ($1) ORDER BY unit`, units)
}

func (row *digestRow) digest(unit string) (*counting.Digest, error) {
	d := &counting.Digest{Under: unit, Tester: row.tester, Opened: row.opened.Time}
	if row.under != "" {
		d.Under = string(row.under)
	}
	for text := range strings.SplitSeq(string(row.sums), ",") {
		var sum decimal.NullDecimal
		if err := sum.UnmarshalText([]byte(text)); err != nil {
			return nil, err
		}
		d.Sums = append(d.Sums, sum)
	}
	return d, nil
}

// digestWrites holds digests that are yet to be stored.
type digestWrites struct {
	units, unders, sums []string
	experiments         []int32
	editBatches         []int64
	opened              []pgtype.Timestamptz
	testers             []bool
	seats               [][]byte
}

func (w *digestWrites) add(p *participant, d *counting.Digest, seat seatCopy) {
	sums := make([]string, len(d.Sums))
	for i, sum := range d.Sums {
		if sum.Valid {
			sums[i] = sum.Decimal.String()
		}
	}
	under := d.Under
	if under == p.unit {
		under = ""
	}
	w.units, w.experiments, w.editBatches = append(w.units, p.unit), append(w.experiments, p.rules.ID), append(w.editBatches, p.rules.editBatch)
	w.opened = append(w.opened, pgtype.Timestamptz{Time: d.Opened, Valid: !d.Opened.IsZero()})
	w.testers, w.unders, w.sums = append(w.testers, d.Tester), append(w.unders, under), append(w.sums, strings.Join(sums, ","))
	w.seats = append(w.seats, seat.pack())
}

func (w *digestWrites) flush(ctx context.Context, tx pgx.Tx) error {
	if len(w.units) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO digests (unit, experiment_id, edit_batch, opened_at, tester, under, sums, seat)
		SELECT unnest($1::text[]), unnest($2::int[]), unnest($3::bigint[]), unnest($4::timestamptz[]), unnest($5::bool[]), unnest($6::text[]), unnest($7::text[]), unnest($8::bytea[])
		ON CONFLICT (unit, experiment_id) DO UPDATE
		SET edit_batch = excluded.edit_batch, opened_at = excluded.opened_at, tester = excluded.tester, under = excluded.under, sums = excluded.sums, seat = excluded.seat`,
		w.units, w.experiments, w.editBatches, w.opened, w.testers, w.unders, w.sums, w.seats)
	*w = digestWrites{}
	return err
}

// digestedAllAlong says whether the participant was first tallied after the experiment's
// last edit. The lack of a digest then shows that it has no events.
func (p *participant) digestedAllAlong() bool {
	return !slices.ContainsFunc(p.assignments, func(a counting.Assignment) bool { return a.Batch <= p.rules.editBatch })
}

// SweepDigests removes those of deleted experiments.
func (s *Store) SweepDigests(ctx context.Context) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		deleted, err := column[int32](ctx, tx, `DELETE FROM deleted_experiments WHERE id IN (SELECT id FROM deleted_experiments FOR UPDATE SKIP LOCKED) RETURNING id`)
		if err != nil || len(deleted) == 0 {
			return err
		}
		if err := allowScans(ctx, tx); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `DELETE FROM digests WHERE experiment_id = ANY ($1)`, deleted)
		return err
	})
}
