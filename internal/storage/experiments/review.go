package experiments

import (
	"cmp"
	"context"
	"errors"
	"time"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/webhook"
)

// quietTime is how long a fault must have been gone before its return is news.
const quietTime = experiment.OneDay

// review is what a report, as its readers see it, means for webhooks and for the order of the list.
type review struct {
	record Record
	report analysis.Report
	// settled is false while the tallies are being rebuilt, when nothing may be concluded.
	settled bool
}

func readReview(ctx context.Context, tx storage.Tx, r Record, now time.Time) (_ review, err error) {
	// A stage is read as part of its experiment's report.
	if r.row.RolloutOf != nil {
		if r, err = ByID(ctx, tx.Queries, *r.row.RolloutOf); err != nil {
			return review{}, err
		}
	}
	report, live, err := completeReport(ctx, tx, r, now, true)
	return review{r, report, !live.Recounting}, err
}

func (v review) save(ctx context.Context, tx storage.Tx, now time.Time) error {
	if !v.settled {
		return nil
	}
	id := v.record.ID
	if err := tx.NoteNeedsDecision(ctx, v.report.NeedsDecision(v.record.Experiment), id); err != nil {
		return err
	}
	if wanted, err := tx.HasWebhooks(ctx); err != nil || !wanted {
		return err
	}
	// Two reviews of one experiment could otherwise deadlock on its conditions.
	if err := tx.Lock(ctx, storage.ReviewLock, id); err != nil {
		return err
	}
	if err := tx.ForgetEndedConditions(ctx, id, now.Add(-quietTime)); err != nil {
		return err
	}
	holding := []string{}
	for _, condition := range webhook.Conditions(v.record.Experiment, v.report, now) {
		if err := tx.AnnounceOnce(ctx, id, condition); err != nil {
			return err
		}
		holding = append(holding, condition.Name)
	}
	return tx.NoteConditions(ctx, now, id, holding)
}

// reviewSaved follows the saving of a report, in the same transaction.
func reviewSaved(ctx context.Context, tx storage.Tx, id int32, now time.Time) error {
	r, err := ByID(ctx, tx.Queries, id)
	if err != nil {
		return err
	}
	v, err := readReview(ctx, tx, r, now)
	if err != nil {
		return err
	}
	return v.save(ctx, tx, now)
}

// ReviewAll looks for what changes with no new decision, such as events that stop coming.
func (s *Store) ReviewAll(ctx context.Context, clock func() time.Time) error {
	ids, failures := s.DB.ExperimentsToReview(ctx, 0)
	for _, id := range ids {
		err := contained(func() error { return s.reviewOne(ctx, id, clock) })
		if failures = errors.Join(failures, err); storage.Unavailable(err) {
			break
		}
	}
	return failures
}

func (s *Store) reviewOne(ctx context.Context, id int32, clock func() time.Time) error {
	var v review
	if err := s.DB.Snapshot(ctx, func(tx storage.Tx) error {
		if still, err := tx.ExperimentsToReview(ctx, id); err != nil || len(still) == 0 {
			return err
		}
		r, err := ByID(ctx, tx.Queries, id)
		if r.Unreadable != "" {
			return nil
		} else if err == nil {
			v, err = readReview(ctx, tx, r, clock())
		}
		return err
	}); err != nil || !v.settled {
		return err
	}
	return s.DB.Transact(ctx, func(tx storage.Tx) error {
		return cmp.Or(tx.LimitIdleTime(ctx, "5s"), v.save(ctx, tx, clock()))
	})
}
