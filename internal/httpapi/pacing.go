package httpapi

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"temper/internal/storage/experiments"
)

const (
	// bulkBatch is the size from which a batch comes from a pipeline, which can wait and retry.
	bulkBatch = 200
	// pacedRate is in events a second, and well below what one worker tallies.
	pacedRate = 10_000
	// Pacing begins at this many rows or this far past the worker's interval, and ends when it has nearly caught up.
	behindRows                  = 600_000
	behindAfter, caughtUpWithin = 10 * time.Second, 2 * time.Second

	longestPause = 2 * time.Second
)

var errWorkerBehind = refuse(http.StatusServiceUnavailable, "Events are arriving faster than they can be counted, and these were not stored. Send them again shortly.")

// pacer slows bulk senders while the workers are behind. Storing an event is
// cheaper than counting it, so a flood would otherwise make reports ever older.
type pacer struct {
	backlog func(context.Context) (experiments.Backlog, error)
	limiter *rate.Limiter

	mu     sync.Mutex
	looked time.Time
	behind bool
}

func newPacer(backlog func(context.Context) (experiments.Backlog, error)) *pacer {
	return &pacer{backlog: backlog, limiter: rate.NewLimiter(pacedRate, maxBatchEvents)}
}

// wait returns when a batch may be stored, or refuses it if that would take long.
func (p *pacer) wait(ctx context.Context, events int) error {
	if events < bulkBatch || !p.workersBehind(ctx) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestPause)
	defer cancel()
	if p.limiter.WaitN(ctx, min(events, maxBatchEvents)) != nil {
		return errWorkerBehind
	}
	return nil
}

func (p *pacer) workersBehind(ctx context.Context) bool {
	p.mu.Lock()
	behind, recent := p.behind, time.Since(p.looked) < time.Second/2
	if !recent {
		p.looked = time.Now()
	}
	p.mu.Unlock()
	if recent {
		return behind
	}
	b, err := p.backlog(ctx)
	// Waiting cannot help a worker that is gone, and must never cost events.
	working := err == nil && b.SinceLastPass != nil && *b.SinceLastPass < 2*b.Interval+behindAfter
	p.mu.Lock()
	defer p.mu.Unlock()
	p.behind = working && (b.LiveRows > behindRows || b.Lag > b.Interval+behindAfter || behind && b.Lag > caughtUpWithin)
	return p.behind
}
