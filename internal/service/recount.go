package service

import (
	"context"

	"temper/internal/decide"
	"temper/internal/storage/tally"
)

// catchUp sees any recount of an experiment to its end, with or without a worker, and brings the report up to date.
// counted, if it is given, is told how many units each round took.
func (s *Service) catchUp(ctx context.Context, id int32, counted func(units int)) error {
	if err := s.Tally.FinishRecount(ctx, id, s.Clock, counted); err != nil {
		return err
	}
	err := decide.Anew(ctx, s.Experiments, id, s.Clock())
	if s.propagate(ctx, err); err != nil {
		return err
	}
	return decide.RetraceImports(ctx, s.Experiments, id, s.Clock())
}

// Recount lists where an experiment's tallies differ from what its raw rows give, and with repair corrects them.
func (s *Service) Recount(ctx context.Context, id int32, repair bool) ([]tally.Difference, error) {
	// What a change has left for the worker is no fault in the tallies.
	if err := s.Tally.FinishRecount(ctx, id, s.Clock, nil); err != nil {
		return nil, err
	}
	differences, err := s.Tally.Check(ctx, id, s.Clock())
	if err != nil || !repair {
		return differences, err
	}
	if len(differences) > 0 {
		if err := s.Tally.Repair(ctx, id, s.Clock()); err != nil {
			return nil, err
		}
	}
	return differences, s.catchUp(ctx, id, nil)
}
