package service

import (
	"context"

	"temper/internal/experiment"
	"temper/internal/storage/experiments"
)

func (s *Service) change(ctx context.Context, actor, key string, edit func(experiment.Definition) (experiment.Definition, error)) (experiment.Experiment, error) {
	e, err := s.Experiments.Change(ctx, s.act(actor), key, func(d experiment.Definition) (experiment.Definition, error) {
		next, err := edit(d)
		if err == nil && d.Type.OnPoints() && next.ImportedPointsLimit() < d.ImportedPointsLimit() {
			err = s.checkImportedPoints(ctx, d, next)
		}
		return next, err
	})
	s.propagate(ctx, err)
	return e, err
}

// checkImportedPoints refuses a change that would put a curve's imported points past their limit.
func (s *Service) checkImportedPoints(ctx context.Context, d, next experiment.Definition) error {
	db := s.Experiments.DB
	r, err := experiments.ByKey(ctx, db.Queries, d.Key)
	if err != nil {
		return err
	}
	points, err := db.ImportedPoints(ctx, r.ID)
	if err != nil || len(points) <= next.ImportedPointsLimit() {
		return err
	}
	field := "covariates"
	if len(next.Secondary) > len(d.Secondary) {
		field = "secondary_metrics"
	} else if len(next.Segments) > len(d.Segments) {
		field = "segments"
	}
	return experiment.Conflict(field, "%s, and this one has imported %d; add fewer, or undo its imports first", next.ImportedPointsRule(), len(points))
}
