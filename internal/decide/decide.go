// Package decide fits an experiment's tallies, and saves the policy and report that follow.
package decide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/review"
	"temper/internal/storage"
	"temper/internal/storage/experiments"
)

// Anew recomputes an experiment's policy and report, unless it is being recounted.
// A failure is noted for the report's health.
func Anew(ctx context.Context, store *experiments.Store, id int32, now time.Time) error {
	err := Contained(func() error { return anew(ctx, store, id, now) })
	// Whatever overtook this decision has made another due, or has deleted the experiment.
	if errors.Is(err, experiments.ErrOvertaken) || errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil && !storage.Unavailable(err) {
		return errors.Join(err, store.DB.NoteFailure(ctx, err.Error(), id))
	}
	return err
}

func anew(ctx context.Context, store *experiments.Store, id int32, now time.Time) error {
	d, err := store.ReadDecision(ctx, id, now)
	if err != nil || d.Recounting() {
		return err
	}
	if err := cmp.Or(store.FollowLiveUnits(ctx, d.Record), Fit(&d)); err != nil {
		return err
	}
	if d.Publish {
		return store.Write(ctx, &d.Record, func(w experiments.Writer) error { return Save(ctx, w, &d) })
	}
	return store.DB.Transact(ctx, func(tx storage.Tx) error { return saveReport(ctx, tx, &d) })
}

// Fit makes the decision from its input.
func Fit(d *experiments.Decision) error {
	return Contained(func() (err error) {
		d.Decision, err = analysis.Decide(d.Input)
		return err
	})
}

// Contained turns a panic in the work on one experiment into its error, so that the process and the others go on.
func Contained(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the analysis panicked: %v", cause)
		}
	}()
	return work()
}

// Save stores a decision that has been fitted.
func Save(ctx context.Context, w experiments.Writer, d *experiments.Decision) error {
	if d.Publish {
		if err := w.AddVersion(ctx, d); err != nil {
			return err
		}
	}
	// Half-rebuilt tallies make no report. A draft's arms may have changed, so its last report cannot stay.
	if d.Recounting() && d.Input.Experiment.State != experiment.Draft {
		return w.KeepReport(ctx, d.Record.ID, d.Input.Now)
	}
	return saveReport(ctx, w.Tx, d)
}

func saveReport(ctx context.Context, tx storage.Tx, d *experiments.Decision) error {
	if err := experiments.SaveReport(ctx, tx, d); err != nil {
		return err
	}
	return review.Saved(ctx, tx, d.Record.ID, d.Input.Now)
}

// RetraceImports works out how the report would have stood on the days of the imported units, for plots over time.
func RetraceImports(ctx context.Context, store *experiments.Store, id int32, now time.Time) error {
	// Each day costs a whole fit, so an experiment with very many tallies gets fewer.
	const mostDays, mostTallies = 40, 200_000
	d, err := store.ReadDecision(ctx, id, now)
	if err != nil || d.Recounting() || d.Record.Imports() == 0 {
		return err
	}
	entries, err := analysis.Retrace(d.Input, min(mostDays, 1+mostTallies/(1+len(d.Input.Tallies))))
	if err != nil {
		return err
	}
	return store.DB.SaveImportedDays(ctx, entries, id)
}
