package experiments

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// Each stage of a rollout is stored as an experiment of its own, which no list shows and no key reaches. So it
// is assigned, counted and judged by the same code as any other, and the stopped experiment's figures stay final.
// A new percentage starts a new stage, since it moves units from one group to the other.

// earlierStages is how many stages before the latest a report sums up.
const earlierStages = 5

// stagesOf lists the stages of an experiment's rollout, oldest first.
func stagesOf(ctx context.Context, q *queries.Queries, r Record) ([]Record, error) {
	if r.State != experiment.Stopped {
		return nil, nil
	}
	rows, err := q.StagesOf(ctx, r.ID)
	stages, err := storage.Each(rows, err, recordOf)
	for _, stage := range stages {
		err = cmp.Or(err, stage.readable())
	}
	return stages, err
}

// Stages lists the stages of an experiment's rollout, oldest first, under keys such as checkout/rollout-1.
func (s *Store) Stages(ctx context.Context, id int32) ([]experiment.Experiment, error) {
	rows, err := s.DB.StagesOf(ctx, id)
	return storage.Each(rows, err, func(row queries.Experiment) experiment.Experiment {
		stage := recordOf(row).Experiment
		stage.Key = row.Key
		return stage
	})
}

// updateStages ends, edits or begins a stage, to suit an experiment that was just changed. It needs the catalog's lock.
func updateStages(ctx context.Context, tx storage.Tx, r Record, now time.Time) error {
	stages, err := stagesOf(ctx, tx.Queries, r)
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
		updated, err := update(ctx, tx, next.Redefined(definition, now))
		if err == nil && !current.Rules().CountsLike(updated.Rules()) {
			err = tx.WantRecount(ctx, current.ID)
		}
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
	return first.insert(ctx, tx, queries.InsertExperimentParams{Key: fmt.Sprintf("%s/rollout-%d", r.Key, stage.Number), Salt: r.row.Salt, RolloutOf: &r.ID}, 0)
}

// rolloutOf gives the stage that allocators must assign, or nil.
func rolloutOf(ctx context.Context, tx storage.Tx, r Record) (*allocation.Publication, error) {
	stages, err := stagesOf(ctx, tx.Queries, r)
	if err != nil || len(stages) == 0 || stages[len(stages)-1].State != experiment.Running {
		return nil, err
	}
	current := stages[len(stages)-1]
	p := allocation.Publish(current.Experiment, allocation.Policy{Version: 1, Split: current.FixedSplit()}, uint64(r.row.Salt), current.row.Edits)
	for _, stage := range stages {
		p.Stages = append(p.Stages, allocation.Stage{ID: stage.ID, Percent: stage.Stage.Percent})
	}
	return &p, nil
}

// readRollout gives a report's section on the rollout, or nil. It also says whether the latest stage is being recounted.
func readRollout(ctx context.Context, tx storage.Tx, r Record, now time.Time, forOutsiders bool) (_ *analysis.Rollout, recounting bool, err error) {
	if r.Rollout() == 100 || r.Shipment() == "" {
		return nil, false, nil
	}
	stages, err := stagesOf(ctx, tx.Queries, r)
	if err != nil || len(stages) == 0 {
		return analysis.NewRollout(r.Experiment, nil), false, err
	}
	latest := stages[len(stages)-1]
	report, live, err := completeReport(ctx, tx, latest, now, forOutsiders)
	if err != nil {
		return nil, false, err
	}
	all := []analysis.Stage{analysis.NewStage(latest.Experiment, report)}
	for i := len(stages) - 2; i >= 0 && len(all) <= earlierStages; i-- {
		var report analysis.Report
		stored, err := tx.StoredReport(ctx, stages[i].ID)
		if err := cmp.Or(err, json.Unmarshal(stored.Report, &report)); err != nil {
			return nil, false, err
		}
		all = append(all, analysis.NewStage(stages[i].Experiment, report))
	}
	return analysis.NewRollout(r.Experiment, all), live.Recounting, nil
}
