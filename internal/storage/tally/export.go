package tally

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/experiments"
	"temper/internal/storage/queries"
)

var errRecounting = errors.New("the experiment is being counted again")

// ExportedUnit is a unit's outcome as the report counts it.
type ExportedUnit struct {
	*counting.Outcome
	// Capped follows Definition.Metrics, and is nil where the unit has no value.
	Capped []*counting.Value
	// Probability is the share that the unit's arm had, or nil for an imported assignment.
	Probability *float64
}

// Exported is what an export needs to know before the first unit.
type Exported struct {
	experiment.Experiment
	ImportedPoints [][]float64
	// HasCounts says that some rows stand for many units.
	HasCounts bool
}

// Export passes begin the experiment, or the stage of its rollout with a number other than 0, and then
// visits every unit that the worker has counted, all from one snapshot.
// It first sees any recount to its end, or the rows would follow two sets of rules.
func (s Store) Export(ctx context.Context, key string, stage int, clock func() time.Time, begin func(Exported) error, visit func(ExportedUnit) error) error {
	for {
		id, err := s.exportedID(ctx, key, stage)
		if err != nil {
			return err
		}
		if err := s.FinishRecount(ctx, id, clock, nil); err != nil {
			return err
		}
		if err := s.export(ctx, id, begin, visit); !errors.Is(err, errRecounting) {
			return err
		}
	}
}

func (s Store) exportedID(ctx context.Context, key string, stage int) (int32, error) {
	r, err := experiments.ByKey(ctx, s.DB.Queries, key)
	if err != nil || stage == 0 {
		return r.ID, err
	}
	stages, err := s.Experiments.Stages(ctx, r.ID)
	if err != nil {
		return 0, err
	} else if stage < 1 || stage > len(stages) {
		return 0, fmt.Errorf("stage %d of a rollout that has had %d: %w", stage, len(stages), storage.ErrNotFound)
	}
	return stages[stage-1].ID, nil
}

func (s Store) export(ctx context.Context, id int32, begin func(Exported) error, visit func(ExportedUnit) error) error {
	return s.betweenSteps(ctx, false, func(tx storage.Tx, _ []string) error {
		r, err := experiments.ByID(ctx, tx.Queries, id)
		if err := cmp.Or(err, r.HasRows()); err != nil {
			return err
		}
		progress, progressErr := tx.ProgressOf(ctx, r.ID)
		points, pointsErr := tx.ImportedPoints(ctx, r.ID)
		policies, policiesErr := experiments.Policies(ctx, tx.Queries, r.ID)
		counts, countsErr := tx.HasImportedCounts(ctx, r.ID)
		bands, err := tx.UnitsByBand(ctx, r.ID)
		if err := cmp.Or(progressErr, pointsErr, policiesErr, countsErr, err); err != nil {
			return err
		} else if progress.Recounting {
			return errRecounting
		}
		if err := begin(Exported{r.Experiment, points, counts}); err != nil {
			return err
		}
		// The caps follow from these counts alone, and all of the tallies could take as much memory as a decision.
		tallies := counting.Tallies{}
		for _, row := range bands {
			tallies.At(counting.Entry{Measure: counting.Measure(row.Measure), Band: row.Band}).Count = row.Units
		}
		summary := tallies.Summarize(r.Definition)
		return eachStored(ctx, tx, r.ID, func(o *counting.Outcome) error {
			unit := ExportedUnit{Outcome: o, Capped: summary.Capped(o)}
			if o.Source == allocation.Live {
				unit.Probability = new(policies.Share(o.Period, o.Stratum, o.Arm))
			}
			return visit(unit)
		})
	})
}

// eachStored streams an experiment's outcome rows, so visit must not use the transaction.
func eachStored(ctx context.Context, tx storage.Tx, id int32, visit func(*counting.Outcome) error) error {
	return storage.EachRow(ctx, tx, func(row *queries.Outcome) error {
		o, err := outcomeOf(row)
		if err != nil {
			return err
		}
		return visit(o)
	}, queries.OutcomesOfExperiment, id)
}
