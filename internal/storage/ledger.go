package storage

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/counting"
)

func loadLedger(ctx context.Context, db querier, id int32) (counting.Ledger, error) {
	ledger, entry := counting.Ledger{}, counting.Entry{Experiment: id}
	var sums counting.Sums
	err := each(ctx, db, []any{&entry.Measure, &entry.Period, &entry.Day, &entry.Arm, &sums.Count, &sums.Total, &sums.Squares},
		func() { ledger[entry] = new(sums) },
		`SELECT measure, period, day, arm, count, total::text, squares::text FROM tallies WHERE experiment_id = $1`, id)
	return ledger, err
}

// queueLedger adds a change to the stored tallies, and makes a decision due
// where it matters to one. The caller holds the tally lock.
func queueLedger(writes *pgx.Batch, change counting.Ledger, now time.Time) {
	var experiments, periods, days, arms, due, heard []int32
	var measures, totals, squares []string
	var counts []int64
	for _, entry := range change.Entries() {
		sums := change[entry]
		experiments, measures = append(experiments, entry.Experiment), append(measures, string(entry.Measure))
		periods, days, arms = append(periods, entry.Period), append(days, entry.Day), append(arms, entry.Arm)
		counts, totals, squares = append(counts, sums.Count), append(totals, sums.Total.String()), append(squares, sums.Squares.String())
		if !entry.Measure.IsTotal() {
			due = append(due, entry.Experiment)
		} else if entry.Measure == counting.AttributedMeasure && sums.Count > 0 {
			heard = append(heard, entry.Experiment)
		}
	}
	writes.Queue(`UPDATE progress SET decide_at = least(decide_at, $2) WHERE experiment_id = ANY ($1)`, slices.Compact(due), now)
	writes.Queue(`UPDATE progress SET last_event_at = $2 WHERE experiment_id = ANY ($1)`, heard, now)
	writes.Queue(`
		INSERT INTO tallies (experiment_id, measure, period, day, arm, count, total, squares)
		SELECT * FROM unnest($1::int[], $2::text[], $3::int[], $4::int[], $5::int[], $6::bigint[], $7::text[]::numeric[], $8::text[]::numeric[])
		ON CONFLICT (experiment_id, measure, period, day, arm) DO UPDATE
		SET count = tallies.count + excluded.count, total = tallies.total + excluded.total, squares = tallies.squares + excluded.squares`,
		experiments, measures, periods, days, arms, counts, totals, squares)
}
