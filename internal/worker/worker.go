// Package worker turns new rows into tallies, tallies into policies and
// reports, and posts the policies to Redis. Any number of workers may run.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"temper/internal/storage"
)

const (
	// stepTimeout ends a step whose connection has gone silent.
	stepTimeout = 2 * time.Minute
	// floodRows waiting are tallied at once, so that a long backlog means a busy worker and not a resting one.
	floodRows = 250_000
)

// Worker is the recompute loop.
type Worker struct {
	Store *storage.Store
	// Board is nil without Redis.
	Board    *storage.Board
	Clock    func() time.Time
	Interval time.Duration
	Log      *slog.Logger
}

// Run works until ctx ends. A failed pass is logged and tried again.
func (w *Worker) Run(ctx context.Context) {
	var loops sync.WaitGroup
	// Reading whole tables must not hold up the passes.
	loops.Go(func() {
		w.repeat(ctx, nil, func(ctx context.Context) (bool, error) { return false, w.scan(ctx) })
	})
	w.repeat(ctx, time.Tick(time.Second), w.pass)
	loops.Wait()
}

// repeat works once an interval. It does not wait while it is behind, or once a look finds a flood.
func (w *Worker) repeat(ctx context.Context, looks <-chan time.Time, work func(context.Context) (behind bool, err error)) {
	due := time.Tick(w.Interval)
	for ctx.Err() == nil {
		behind, err := work(ctx)
		if err != nil && ctx.Err() == nil {
			w.Log.Error("the worker will try again", "error", err)
		}
		for resting := !behind; resting; {
			select {
			case <-ctx.Done():
				return
			case <-due:
				resting = false
			case <-looks:
				resting = !w.flooded(ctx)
			}
		}
	}
}

// flooded leaves errors to the pass, which meets the same ones.
func (w *Worker) flooded(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, w.Interval)
	defer cancel()
	backlog, err := w.Store.Backlog(ctx)
	return err == nil && backlog.Rows >= floodRows
}

// RunOnce does all the work that is waiting.
func (w *Worker) RunOnce(ctx context.Context) error {
	scanErr := w.scan(ctx)
	for {
		if behind, err := w.pass(ctx); !behind {
			return errors.Join(scanErr, err)
		}
	}
}

// pass tallies for at most one interval, so that decisions keep their pace behind a backlog.
func (w *Worker) pass(ctx context.Context) (behind bool, err error) {
	started, rows := time.Now(), 0
	for behind = true; behind && (rows == 0 || time.Since(started) < w.Interval); {
		var step storage.Step
		if err = withinStep(ctx, func(ctx context.Context) (err error) {
			step, err = w.Store.TallyNext(ctx, w.Clock())
			return err
		}); err != nil {
			return false, errors.Join(fmt.Errorf("tally: %w", err), w.post(ctx))
		}
		rows, behind = rows+step.Rows, step.More
	}
	decided, err := w.decide(ctx)
	if rows > 0 || decided > 0 {
		w.Log.Debug("pass", "rows", rows, "decided", decided, "took", time.Since(started))
	}
	return behind, errors.Join(err, w.post(ctx), withinStep(ctx, func(ctx context.Context) error { return w.Store.Beat(ctx, w.Interval) }))
}

func (w *Worker) decide(ctx context.Context) (decided int, failures error) {
	var due []storage.Ref
	failures = withinStep(ctx, func(ctx context.Context) (err error) {
		due, err = w.Store.DueDecisions(ctx, w.Clock())
		return err
	})
	for _, experiment := range due {
		err := withinStep(ctx, func(ctx context.Context) error {
			done, err := w.Store.DecideIfDue(ctx, experiment.ID, w.Clock())
			if done && err == nil {
				decided++
			}
			return err
		})
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("decide %s: %w", experiment.Key, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return decided, failures
}

// scan does the work that reads whole tables.
func (w *Worker) scan(ctx context.Context) error {
	wanted, failures := w.Store.WantedRecounts(ctx)
	for _, experiment := range wanted {
		if _, err := w.Store.Recount(ctx, experiment.ID, storage.RepairIfWantedAndFree, w.Clock); err != nil && !errors.Is(err, storage.ErrNotFound) {
			failures = errors.Join(failures, fmt.Errorf("recount %s: %w", experiment.Key, err))
		}
	}
	if err := w.Store.SweepDigests(ctx); err != nil {
		failures = errors.Join(failures, fmt.Errorf("sweep digests: %w", err))
	}
	return failures
}

func (w *Worker) post(ctx context.Context) error {
	if w.Board == nil {
		return nil
	}
	if err := w.Board.Sync(ctx); err != nil {
		return fmt.Errorf("post to Redis: %w", err)
	}
	return nil
}

func withinStep(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return step(ctx)
}
