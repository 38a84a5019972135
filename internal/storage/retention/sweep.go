// Package retention removes the per-unit rows that are past their time and that no report needs.
//
// The large tables have no index by time, which would slow every write. So a sweep reads through
// them in the order of their keys, in small steps that any worker may take.
package retention

import (
	"context"
	"time"

	"temper/internal/storage"
	"temper/internal/storage/experiments"
	"temper/internal/storage/queries"
)

const (
	// stepRows is about how many rows a step reads.
	stepRows = 2000
	// SweepsPerPeriod is how many sweeps begin within the time for which rows are kept.
	SweepsPerPeriod = 10
)

// The stages of a sweep. Each frees rows for the next.
const (
	resting int32 = iota
	ofExperiments
	ofEvents
	ofLinks
)

// Store expires rows.
type Store struct {
	DB          *storage.DB
	Experiments *experiments.Store
	// Keep is how long rows are kept.
	Keep time.Duration
}

// step is one transaction of a sweep. Its work moves the sweep's place on.
type step struct {
	Store
	tx storage.Tx
	queries.LockSweepRow
}

// Step takes the sweep one step on, and says whether there is more to do now.
func (s Store) Step(ctx context.Context, now time.Time) (more bool, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) (err error) {
		st := step{Store: s, tx: tx}
		if st.LockSweepRow, err = tx.LockSweep(ctx); err != nil {
			return err
		}
		// A sweep may have begun under a shorter setting, or under a clock that was ahead.
		cutoff, done := now.Add(-s.Keep), true
		before := cutoff
		if st.ExpiredBefore.Before(cutoff) {
			before = st.ExpiredBefore
		}
		switch st.Stage {
		case resting:
			if now.Sub(st.BeganAt).Abs() < s.Keep/SweepsPerPeriod {
				return nil
			}
			if st.BeganAt = now; cutoff.After(st.ExpiredBefore) {
				st.ExpiredBefore = cutoff
			}
		case ofExperiments:
			done, err = st.expireExperiments(ctx, before, now)
		case ofEvents:
			done, err = st.expireEvents(ctx, before)
		case ofLinks:
			done, err = st.expireLinks(ctx, before)
		}
		if err != nil {
			return err
		} else if done {
			st.LockSweepRow = queries.LockSweepRow{Stage: (st.Stage + 1) % (ofLinks + 1), BeganAt: st.BeganAt, ExpiredBefore: st.ExpiredBefore}
		}
		more = st.Stage != resting
		return tx.SaveSweep(ctx, queries.SaveSweepParams(st.LockSweepRow))
	})
	if storage.NoRows(err) {
		return false, nil // another worker is at it
	}
	return more, err
}

func (st *step) expireExperiments(ctx context.Context, before, now time.Time) (done bool, err error) {
	due, err := st.tx.DueToExpire(ctx, before)
	if err != nil {
		return false, err
	}
	for _, id := range due {
		if err := st.Experiments.Expire(ctx, id, now); err != nil {
			return false, err
		}
	}
	expired, err := st.tx.ExpiredExperiments(ctx, st.ExperimentID)
	if err != nil {
		return false, err
	}
	for _, e := range expired {
		st.ExperimentID = e.ID
		if units, err := st.tx.SomeOutcomeUnits(ctx, e.ID, stepRows); err != nil {
			return false, err
		} else if len(units) > 0 {
			return false, st.tx.DeleteOutcomes(ctx, units, e.ID)
		}
		if units, err := st.tx.SomeAssignedUnits(ctx, e.ID, stepRows); err != nil {
			return false, err
		} else if len(units) > 0 && !e.OthersNeedIt {
			return false, st.tx.DeleteAssignments(ctx, units, e.ID)
		}
	}
	return true, nil
}
