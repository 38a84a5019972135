// Package serving is an allocator's memory: a snapshot of the policies and
// keys, a cache of assignments, and the queue that lets requests share a commit.
// Postgres is the authority for all of it.
package serving

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"temper/internal/storage"
)

// Options configures an Allocator.
type Options struct {
	Store *storage.Store
	// Board is nil without Redis.
	Board *storage.Board
	Clock func() time.Time
	Log   *slog.Logger
	// Patience is how long an assignment waits for Postgres. The default is 200 ms.
	Patience time.Duration
	// PollEvery is how often Postgres is asked for changes. The default is 500 ms.
	PollEvery time.Duration
}

// Allocator answers requests for arms.
type Allocator struct {
	Options
	snapshot atomic.Pointer[snapshot]
	// swap orders the writers of snapshot.
	swap     sync.Mutex
	nextPoll atomic.Pointer[poll]
	pollSoon chan struct{}
	cache    *seatCache
	commits  *committer
	degraded atomic.Int64

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start loads the policies and keys, and keeps them fresh until Close.
func Start(ctx context.Context, options Options) (*Allocator, error) {
	options.Patience = cmp.Or(options.Patience, 200*time.Millisecond)
	options.PollEvery = cmp.Or(options.PollEvery, 500*time.Millisecond)
	a := &Allocator{Options: options, pollSoon: make(chan struct{}, 1), cache: new(seatCache)}
	a.snapshot.Store(new(snapshot))
	a.nextPoll.Store(newPoll())
	if err := a.load(ctx); err != nil {
		return nil, err
	}
	a.commits = newCommitter(options.Patience, func(ctx context.Context, asks []*storage.Ask) error {
		return a.Store.TryAssign(ctx, asks, a.Clock())
	})
	// Requests that are draining at shutdown still need all of this.
	ctx, a.stop = context.WithCancel(context.WithoutCancel(ctx))
	a.running.Go(func() { a.pollUntil(ctx) })
	if a.Board != nil {
		a.running.Go(func() { a.Board.Watch(ctx, a.receive) })
	}
	for range storage.AssignConnections {
		a.running.Go(func() { a.commits.work(ctx) })
	}
	return a, nil
}

// Close ends the background work. Call it after the last request.
func (a *Allocator) Close() {
	a.stop()
	a.running.Wait()
}

// Queued counts the assignments that wait for a commit to start.
func (a *Allocator) Queued() int { return a.commits.queued() }

// Degraded counts the answers that were given without Postgres.
func (a *Allocator) Degraded() int64 { return a.degraded.Load() }
