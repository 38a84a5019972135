package storage

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"temper/internal/experiment"
)

// Erasure counts what was erased.
type Erasure struct {
	IDs         int `json:"ids"`
	Assignments int `json:"assignments"`
	Events      int `json:"events"`
}

// Erase removes a unit, under all of its ids, from the raw rows and the tallies.
// What arrives while it runs is new data, and stays.
func (s *Store) Erase(ctx context.Context, act Act, unit string) (erased Erasure, err error) {
	err = s.withTallyLock(ctx, func(tx pgx.Tx) error {
		// No id can join the user while its links are locked.
		if _, err := tx.Exec(ctx, `SELECT FROM links WHERE user_id = (SELECT user_id FROM links WHERE unit = $1) FOR UPDATE`, unit); err != nil {
			return err
		}
		t, rows, err := s.settle(ctx, tx, []string{unit}, act.At)
		if err != nil {
			return err
		}
		ids := map[string]bool{unit: true}
		for _, l := range rows.links {
			if ids[l.unit] = true; rows.untallied[l.batch] {
				return experiment.Conflict("unit", "is being linked to another id; try again")
			}
		}
		t.takeBack(rows, afterTaken, t.maturedThrough)
		batches, experiments := map[int64]bool{}, map[int32]bool{}
		for _, l := range rows.links {
			batches[l.batch] = true
		}
		for _, a := range rows.assignments {
			if !rows.untallied[a.Batch] {
				batches[a.Batch], experiments[a.Experiment] = true, true
				erased.Assignments++
			}
		}
		for _, event := range rows.events {
			if !rows.untallied[event.Batch] {
				t.postArrivals(event.Name, event.Batch, -1)
				batches[event.Batch] = true
				erased.Events++
			}
		}
		if len(batches) > 0 {
			erased.IDs = len(ids)
		}
		if _, err := tx.Exec(ctx, `
			WITH unlinked AS (DELETE FROM links WHERE unit = ANY ($1) AND batch = ANY ($2)),
			unassigned AS (DELETE FROM assignments WHERE unit = ANY ($1) AND batch = ANY ($2)),
			undigested AS (DELETE FROM digests WHERE unit = ANY ($1))
			DELETE FROM events WHERE unit = ANY ($1) AND batch = ANY ($2)`,
			slices.Collect(maps.Keys(ids)), slices.Collect(maps.Keys(batches))); err != nil {
			return err
		}
		if err := t.store(ctx); err != nil {
			return err
		}
		if err := raiseEpochs(ctx, tx, slices.Collect(maps.Keys(experiments))); err != nil {
			return err
		}
		return audit(ctx, tx, act, "unit.erase", "", erased)
	})
	return erased, err
}
