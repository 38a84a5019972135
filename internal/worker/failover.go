package worker

import (
	"context"
	"time"
)

// askServerEvery is how often a worker asks which server it is on. askServerFor leaves time to pass over a silent host.
const askServerEvery, askServerFor = 2 * time.Second, 4 * time.Second

// Run works until ctx ends. After a failover it starts its jobs again, since a call to a frozen server would wait for minutes.
func (w *Worker) Run(ctx context.Context) {
	for ctx.Err() == nil {
		onOneServer, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			w.awaitAnotherServer(onOneServer)
		}()
		w.runJobs(onOneServer)
	}
}

// awaitAnotherServer returns when ctx ends, or when the server that answers is not the one that answered first.
func (w *Worker) awaitAnotherServer(ctx context.Context) {
	for first := (time.Time{}); ctx.Err() == nil; rest(ctx, askServerEvery) {
		asking, cancel := context.WithTimeout(ctx, askServerFor)
		startedAt, err := w.Tally.DB.ServerStartedAt(asking)
		cancel()
		if err == nil && first.IsZero() {
			first = startedAt
		} else if err == nil && !startedAt.Equal(first) {
			return
		}
	}
}
