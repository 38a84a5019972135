package httpapi

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// lookEvery is how often a request that waits for room looks for a slow caller to cut off.
const lookEvery = 100 * time.Millisecond

var (
	errBusy = refuse(http.StatusServiceUnavailable,
		"Too many requests of this kind are under way, and nothing was stored. Try again shortly.")
	errTooSlow = refuse(http.StatusServiceUnavailable,
		"The body was arriving too slowly while others waited, and nothing was stored. Send it again.")
)

// room limits how much of something is held at once: requests, bytes or events.
// No caller can keep others out by sending or reading slowly, since it is cut off when room is short.
type room struct {
	free *semaphore.Weighted
	used atomic.Int64
	// patience is how long a request waits for room. With none it is refused at once, so that no queue grows.
	patience time.Duration

	mu sync.Mutex
	// stalled lists the claims that wait for their callers just now.
	stalled []*claim
}

func newRoom(size int64, patience time.Duration) *room {
	return &room{free: semaphore.NewWeighted(size), patience: patience}
}

// claim is one request's part of a room.
type claim struct {
	room *room
	size int64
	// While it is stalled, it may be cut off once due has passed. interrupt then ends its read or write.
	due       time.Time
	interrupt func(time.Time) error
}

// grow makes the claim at least the given size, or gives errBusy.
func (c *claim) grow(ctx context.Context, size int64) error {
	more := max(size-c.size, 0)
	for more > 0 && !c.room.free.TryAcquire(more) {
		if c.room.cutOffSlowCaller() {
			continue
		}
		if !c.room.waitFor(ctx, more) {
			return errBusy
		}
		break
	}
	c.size += more
	c.room.used.Add(more)
	return nil
}

func (c *claim) release() {
	if c.size > 0 {
		c.room.used.Add(-c.size)
		c.room.free.Release(c.size)
		c.size = 0
	}
}

// awaitCaller runs a read or a write. It gives errTooSlow if that went on past due, and lost the claim its room.
func (c *claim) awaitCaller(due time.Time, transfer func() (int, error)) (int, error) {
	if c.size == 0 || c.interrupt == nil {
		return transfer()
	}
	r := c.room
	r.mu.Lock()
	c.due = due
	r.stalled = append(r.stalled, c)
	r.mu.Unlock()

	n, err := transfer()

	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.Index(r.stalled, c)
	if at < 0 {
		return n, errTooSlow
	}
	r.stalled = slices.Delete(r.stalled, at, at+1)
	return n, err
}

func (r *room) waitFor(ctx context.Context, size int64) bool {
	if r.patience == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(lookEvery):
				r.cutOffSlowCaller()
			}
		}
	}()
	return r.free.Acquire(ctx, size) == nil
}

// cutOffSlowCaller frees the room of one claim that is overdue, and says whether there was one.
func (r *room) cutOffSlowCaller() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	at := slices.IndexFunc(r.stalled, func(c *claim) bool { return now.After(c.due) })
	if at < 0 {
		return false
	}
	slow := r.stalled[at]
	r.stalled = slices.Delete(r.stalled, at, at+1)
	_ = slow.interrupt(now) // it fails only if the connection has ended
	slow.release()
	return true
}

// hold runs use with so much of the room.
func (r *room) hold(ctx context.Context, size int64, use func() error) error {
	held := claim{room: r}
	defer held.release()
	if err := held.grow(ctx, size); err != nil {
		return err
	}
	return use()
}
