// Package service holds what people do to experiments and keys, so that the
// API, the dashboard and the command line all do it the same way.
package service

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/access"
	"temper/internal/storage/experiments"
	"temper/internal/storage/ingest"
	"temper/internal/storage/policycache"
	"temper/internal/storage/tally"
	"temper/internal/storage/webhooks"
)

// publishTimeout keeps a frozen Redis from holding up a person's change.
const publishTimeout = 300 * time.Millisecond

// Service makes changes. Reads that need no more than a store go to it directly.
// An actor names whoever makes the change, for the audit log.
type Service struct {
	DB          *storage.DB
	Experiments *experiments.Store
	Ingest      ingest.Store
	Tally       tally.Store
	Access      access.Store
	Webhooks    webhooks.Store
	// PolicyCache is nil without Redis.
	PolicyCache *policycache.Cache
	Clock       func() time.Time
	Log         *slog.Logger
	// Refresh, if set, brings this process's allocator up to date.
	Refresh func(context.Context) error

	editions []string
}

// New puts the stores on a database.
func New(db *storage.DB, policyCache *policycache.Cache, clock func() time.Time, log *slog.Logger) *Service {
	stored := &experiments.Store{DB: db}
	return &Service{
		DB: db, Experiments: stored, Ingest: ingest.Store{DB: db, Experiments: stored}, Tally: tally.Store{DB: db, Experiments: stored},
		Access: access.Store{DB: db}, Webhooks: webhooks.Store{DB: db}, PolicyCache: policyCache, Clock: clock, Log: log,
	}
}

func (s *Service) act(actor string) storage.Act {
	return storage.Act{Actor: actor, At: s.Clock(), Editions: s.editions}
}

// IfUnchanged gives a service whose changes and deletions fail with experiment.ErrStale, unless the experiment has one of the editions.
func (s *Service) IfUnchanged(editions ...string) *Service {
	conditional := *s
	conditional.editions = editions
	return &conditional
}

// spread hastens a committed change to the allocators. If it fails, their polls and the worker do the same.
func (s *Service) spread(ctx context.Context, changeErr error) {
	if changeErr != nil {
		return
	}
	if s.Refresh != nil {
		if err := s.Refresh(ctx); err != nil {
			s.Log.Warn("the change will be served after the next poll", "error", err)
		}
	}
	if s.PolicyCache != nil {
		ctx, cancel := context.WithTimeout(ctx, publishTimeout)
		defer cancel()
		if err := s.PolicyCache.Sync(ctx); err != nil {
			s.Log.Warn("the change will reach Redis with the worker's next pass", "error", err)
		}
	}
}

// Create stores a new experiment. Giving the same definition again creates nothing.
func (s *Service) Create(ctx context.Context, actor string, d experiment.Definition) (e experiment.Experiment, created bool, err error) {
	if err := d.Normalize(); err != nil {
		return e, false, err
	}
	e, created, err = s.Experiments.Create(ctx, s.act(actor), d)
	s.spread(ctx, err)
	return e, created, err
}

// Patch changes an experiment by a JSON patch, as allocation.Definition.Patched describes.
func (s *Service) Patch(ctx context.Context, actor, key string, patch []byte) (experiment.Experiment, error) {
	e, err := s.Experiments.Change(ctx, s.act(actor), key, func(d experiment.Definition) (experiment.Definition, error) {
		return d.Patched(patch)
	})
	s.spread(ctx, err)
	return e, err
}

// Edit changes an experiment by what was typed into a form, as experiment.Definition.Edited describes.
func (s *Service) Edit(ctx context.Context, actor, key string, shown, typed experiment.Definition, origins map[string][]int) error {
	_, err := s.Experiments.Change(ctx, s.act(actor), key, func(d experiment.Definition) (experiment.Definition, error) {
		return d.Edited(shown, typed, origins)
	})
	s.spread(ctx, err)
	return err
}

// Delete removes a stopped or draft experiment.
func (s *Service) Delete(ctx context.Context, actor, key string) error {
	err := s.Experiments.Delete(ctx, s.act(actor), key)
	s.spread(ctx, err)
	return err
}

const maxErasedUnits = 1000

// Erase removes all that is stored of some units, under all of their ids.
func (s *Service) Erase(ctx context.Context, actor string, units ...string) (erased ingest.Erasure, err error) {
	if len(units) == 0 || len(units) > maxErasedUnits {
		return erased, experiment.Invalid("units", "must list 1 to %d ids, not %d", maxErasedUnits, len(units))
	}
	for i, unit := range units {
		field := "unit"
		if len(units) > 1 {
			field = fmt.Sprintf("units[%d]", i)
		}
		if err := experiment.CheckID(field, unit); err != nil {
			return erased, err
		}
	}
	ids, err := s.Ingest.IDsOf(ctx, units)
	if err != nil {
		return erased, err
	}
	// Testers come first, while the links still name all of the ids for a repeat of a request that fails here.
	defer s.spread(ctx, nil)
	if err := s.Experiments.ForgetTesters(ctx, s.act(actor), ids); err != nil {
		return erased, err
	}
	return s.Ingest.Erase(ctx, s.act(actor), ids)
}

// Unlink undoes an id's link, or all links of a user.
func (s *Service) Unlink(ctx context.Context, actor, id string) error {
	if err := experiment.CheckID("anonymous_id", id); err != nil {
		return err
	}
	err := s.Ingest.Unlink(ctx, s.act(actor), id)
	s.spread(ctx, err)
	return err
}

// Report reads an experiment with its latest report.
func (s *Service) Report(ctx context.Context, key string) (experiment.Experiment, analysis.Report, error) {
	return s.Experiments.Report(ctx, key, s.Clock())
}

// CatchUp sees any recount of an experiment to its end, with or without a worker, and brings the report up to date.
// counted, if it is given, is told how many units each round took.
func (s *Service) CatchUp(ctx context.Context, id int32, counted func(units int)) error {
	if err := s.Tally.FinishRecount(ctx, id, s.Clock, counted); err != nil {
		return err
	}
	err := s.Experiments.Decide(ctx, id, s.Clock())
	if s.spread(ctx, err); err != nil {
		return err
	}
	return s.Experiments.RetraceImports(ctx, id, s.Clock())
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
	return differences, s.CatchUp(ctx, id, nil)
}
