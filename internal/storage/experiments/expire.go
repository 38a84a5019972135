package experiments

import (
	"context"
	"slices"
	"time"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// Expire makes a stopped experiment's tallies final, so that its per-unit rows can go. It leaves one that is being recounted.
func (s *Store) Expire(ctx context.Context, id int32, now time.Time) error {
	return s.DB.Transact(ctx, func(tx storage.Tx) error {
		// A step that began before this would take the missing rows for changes.
		if err := tx.PauseCounting(ctx); err != nil {
			return err
		}
		if _, err := tx.NextRevision(ctx); err != nil {
			return err
		}
		progress, err := tx.ProgressOf(ctx, id)
		if storage.NoRows(err) || progress.Recounting {
			return nil
		} else if err != nil {
			return err
		}
		return tx.ExpireExperiment(ctx, now, id)
	})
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
	} else if err := before.HasRows(); err != nil {
		return err
	}
	added := slices.IndexFunc(nextRules.EventNames(), func(name string) bool { return !slices.Contains(rules.EventNames(), name) })
	expiredBefore, err := q.ExpiredBefore(ctx)
	if err != nil || added < 0 {
		return err
	}
	if before.StartedAt != nil && expiredBefore.After(*before.StartedAt) {
		return experiment.Conflict("secondary_metrics", "%q events from before %s have expired under TEMPER_RETENTION, so early units would seem to have none; "+
			"measure it in a new experiment", nextRules.EventNames()[added], expiredBefore.UTC().Format(time.DateOnly))
	} else if before.Imports() == 0 {
		return nil
	}
	earliest, err := q.EarliestImportedUnit(ctx, before.ID)
	if err != nil {
		return err
	}
	return CheckEventsKept(ctx, q, earliest)
}

// CheckEventsKept refuses to count imported units from a time whose events have expired, unless a file has brought old events back.
func CheckEventsKept(ctx context.Context, q *queries.Queries, earliest time.Time) error {
	expiredBefore, err := q.ExpiredBefore(ctx)
	if err != nil || !earliest.Before(expiredBefore) {
		return err
	}
	if files, err := q.BatchesImportedSince(ctx, expiredBefore); err != nil || len(files) > 0 {
		return err
	}
	return experiment.Conflict("time", "some units are from before %s, and events that old have expired under TEMPER_RETENTION, so those units would seem to have none; "+
		"import a file of their events first", expiredBefore.UTC().Format(time.DateOnly))
}
