package experiments

import (
	"context"
	"errors"
	"slices"
	"time"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// Expire makes a stopped experiment's tallies final, so that its per-unit rows can go. It leaves one that is being recounted.
func (s *Store) Expire(ctx context.Context, id int32, now time.Time) error {
	err := s.DB.Transact(ctx, func(tx storage.Tx) error {
		// A step that began before this would take the missing rows for changes.
		if err := tx.PauseCounting(ctx); err != nil {
			return err
		}
		if _, err := tx.NextRevision(ctx); err != nil {
			return err
		}
		progress, err := tx.ProgressOf(ctx, id)
		if err != nil || progress.Recounting {
			return storage.Missing(err, "the experiment")
		}
		return tx.ExpireExperiment(ctx, now, id)
	})
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return err
}

// HasRows refuses what needs the per-unit rows of an experiment that has expired.
func (r Record) HasRows() error {
	if r.ExpiredAt == nil {
		return nil
	}
	return experiment.Conflict("key", "the units of %q expired on %s under TEMPER_RETENTION, and only its report is left", r.Key, r.ExpiredAt.Format(time.DateOnly))
}

// checkRecountable refuses a change that would count from rows which may be gone.
func checkRecountable(ctx context.Context, q *queries.Queries, before Record, next experiment.Definition) error {
	after := before
	after.Definition = next
	rules, nextRules := before.Rules(), after.Rules()
	if rules.CountsLike(nextRules) {
		return nil
	} else if err := before.HasRows(); err != nil || before.StartedAt == nil {
		return err
	}
	expiredBefore, err := q.ExpiredBefore(ctx)
	for _, name := range nextRules.EventNames() {
		if expiredBefore.After(*before.StartedAt) && !slices.Contains(rules.EventNames(), name) {
			return experiment.Conflict("secondary_metrics", "%q events from before %s have expired under TEMPER_RETENTION, so early units would seem to have none; "+
				"measure it in a new experiment", name, expiredBefore.UTC().Format(time.DateOnly))
		}
	}
	return err
}
