package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"temper/internal/decide"
	"temper/internal/review"
	"temper/internal/storage"
)

const (
	deliverEvery, reviewEvery = time.Second, 15 * time.Second
	// reviewRest is how many times as long as it took the worker rests after a review, which bounds its cost among many experiments.
	reviewRest = 20
)

// Notify reviews the reports and sends the messages that are due.
func (w *Worker) Notify(ctx context.Context) error {
	if err := w.review(ctx); err != nil {
		return err
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	return w.deliver(ctx, &sending)
}

func (w *Worker) review(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ids, failures := w.Tally.DB.ExperimentsToReview(ctx, 0)
	for _, id := range ids {
		err := decide.Contained(func() error { return review.Again(ctx, w.Tally.DB, id, w.Clock) })
		failures = errors.Join(failures, err)
		if storage.Unavailable(err) {
			break
		}
	}
	return failures
}

// deliver starts a sender for each webhook that has a message due, and waits for none.
func (w *Worker) deliver(ctx context.Context, sending *sync.WaitGroup) error {
	listing, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	claims, err := w.Webhooks.ClaimDue(listing, w.Clock())
	for _, claim := range claims {
		sending.Go(func() {
			err := within(ctx, bulkTimeout, func(ctx context.Context) error { return claim.Deliver(ctx, w.Clock) })
			if err != nil && ctx.Err() == nil {
				w.Log.Error("a webhook's messages will be sent again", "error", err)
			}
		})
	}
	return err
}
