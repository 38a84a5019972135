package storage

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// Export passes begin an experiment, with a linear one's imported points, and
// then visits every unit that the worker has tallied, all from one snapshot.
func (s *Store) Export(ctx context.Context, key string, begin func(experiment.Experiment, [][]float64) error, visit func(ExportedUnit) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, oneSnapshot, func(tx pgx.Tx) error {
		r, err := recordByKey(ctx, tx, key)
		if err != nil {
			return err
		}
		points, pointsErr := importedPoints(ctx, tx, r.ID)
		splits, err := column[[]float64](ctx, tx, `SELECT split FROM policies WHERE experiment_id = $1 ORDER BY version`, r.ID)
		if err := errors.Join(pointsErr, err); err != nil {
			return err
		}
		if err := begin(r.Experiment, points); err != nil {
			return err
		}
		return eachOutcome(ctx, tx, r.rules(), func(o *counting.Outcome) error {
			unit := ExportedUnit{Outcome: o}
			if o.Period > counting.DatedImport {
				unit.Probability = &splits[o.Period-1][o.Arm]
			}
			return visit(unit)
		})
	})
}

// ExportedUnit is a unit's outcome. It is valid only during the visit.
type ExportedUnit struct {
	*counting.Outcome
	// Probability is the share that the unit's arm had, or nil for an imported assignment.
	Probability *float64
}
