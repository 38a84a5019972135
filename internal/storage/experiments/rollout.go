package experiments

import (
	"cmp"
	"context"

	"temper/internal/allocation"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// Each stage of a rollout is stored as an experiment of its own, which no list shows and no key reaches. So it
// is assigned, counted and judged by the same code as any other, and the stopped experiment's figures stay final.

// StagesOf lists the stages of an experiment's rollout, oldest first.
func StagesOf(ctx context.Context, q *queries.Queries, r Record) ([]Record, error) {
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

// rolloutOf gives the stage that allocators must assign, or nil.
func rolloutOf(ctx context.Context, tx storage.Tx, r Record) (*allocation.Publication, error) {
	stages, err := StagesOf(ctx, tx.Queries, r)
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

// Parent reads the experiment of whose rollout this is a stage.
func (r Record) Parent(ctx context.Context, q *queries.Queries) (Record, error) {
	return ByID(ctx, q, *r.row.RolloutOf)
}
