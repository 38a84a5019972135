package service

import (
	"context"
	"time"

	"temper/internal/experiment"
	"temper/internal/storage/experiments"
)

// updateStages ends, edits or begins a stage of the rollout, to suit an experiment that was just changed.
// A new percentage starts a new stage, since it moves units from one group to the other.
func updateStages(ctx context.Context, w experiments.Writer, r experiments.Record, now time.Time) error {
	stages, err := experiments.StagesOf(ctx, w.Queries, r)
	if err != nil {
		return err
	}
	if n := len(stages); n > 0 && stages[n-1].State == experiment.Running {
		current := stages[n-1]
		next, definition := current.Experiment, current.Definition
		goesOn := current.Stage.GoesOnUnder(r.Definition)
		if goesOn {
			next.Stage = r.NewStage(n)
			definition = next.Stage.Comparison(r.Definition)
		} else {
			definition.State = experiment.Stopped
		}
		_, err := update(ctx, w, current, next.Redefined(definition, now), true)
		if err != nil || goesOn {
			return err
		}
	}
	if !r.Compares() {
		return nil
	}
	stage := r.NewStage(len(stages) + 1)
	first, err := firstDecision(stage.Comparison(r.Definition), stage, now, "began this stage of the rollout")
	if err != nil {
		return err
	}
	return insert(ctx, w, first, &r)
}
