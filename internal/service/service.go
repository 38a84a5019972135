// Package service holds what people do to experiments and keys, so that the
// API, the dashboard and the command line all do it the same way.
package service

import (
	"context"
	"log/slog"
	"time"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
)

// postTimeout keeps a frozen Redis from holding up a person's change.
const postTimeout = 300 * time.Millisecond

// Service makes changes. Reads that need no more than Store go to it directly.
// An actor names whoever makes the change, for the audit log.
type Service struct {
	Store *storage.Store
	// Board is nil without Redis.
	Board *storage.Board
	Clock func() time.Time
	Log   *slog.Logger
	// Refresh, if set, brings this process's allocator up to date.
	Refresh func(context.Context) error
}

func (s *Service) act(actor string) storage.Act { return storage.Act{Actor: actor, At: s.Clock()} }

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
	if s.Board != nil {
		ctx, cancel := context.WithTimeout(ctx, postTimeout)
		defer cancel()
		if err := s.Board.Sync(ctx); err != nil {
			s.Log.Warn("the change will reach Redis with the worker's next pass", "error", err)
		}
	}
}

// Create stores a new experiment. Giving the same definition again creates nothing.
func (s *Service) Create(ctx context.Context, actor string, d experiment.Definition) (e experiment.Experiment, created bool, err error) {
	if err := d.Normalize(); err != nil {
		return e, false, err
	}
	e, created, err = s.Store.CreateExperiment(ctx, s.act(actor), d)
	s.spread(ctx, err)
	return e, created, err
}

// Patch changes an experiment by a JSON patch, as allocation.Definition.Patched describes.
func (s *Service) Patch(ctx context.Context, actor, key string, patch []byte) (experiment.Experiment, error) {
	e, err := s.Store.ChangeExperiment(ctx, s.act(actor), key, func(d experiment.Definition) (experiment.Definition, error) {
		return d.Patched(patch)
	})
	s.spread(ctx, err)
	return e, err
}

// Delete removes a stopped or draft experiment.
func (s *Service) Delete(ctx context.Context, actor, key string) error {
	err := s.Store.DeleteExperiment(ctx, s.act(actor), key)
	s.spread(ctx, err)
	return err
}

// Erase removes a unit and its events.
func (s *Service) Erase(ctx context.Context, actor, unit string) (storage.Erasure, error) {
	if err := experiment.CheckID("unit", unit); err != nil {
		return storage.Erasure{}, err
	}
	erased, err := s.Store.Erase(ctx, s.act(actor), unit)
	s.spread(ctx, err)
	return erased, err
}

// Link makes an anonymous id and a user one unit.
func (s *Service) Link(ctx context.Context, link storage.Link) error {
	if err := experiment.CheckID("user", link.User); err != nil {
		return err
	}
	if err := experiment.CheckID("anonymous_id", link.Anonymous); err != nil && link.Anonymous != "" {
		return err
	}
	return s.Store.Link(ctx, link, s.Clock())
}

// Report reads an experiment with its latest report.
func (s *Service) Report(ctx context.Context, key string) (experiment.Experiment, analysis.Report, error) {
	return s.Store.Report(ctx, key, s.Clock())
}

// Recount counts an experiment's raw rows afresh and lists where the tallies
// differed. Unless the mode only compares, the report then follows the recount.
func (s *Service) Recount(ctx context.Context, id int32, mode storage.RecountMode) ([]storage.Difference, error) {
	differences, err := s.Store.Recount(ctx, id, mode, s.Clock)
	if err != nil || mode == storage.Compare {
		return differences, err
	}
	err = s.Store.Decide(ctx, id, s.Clock())
	s.spread(ctx, err)
	return differences, err
}
