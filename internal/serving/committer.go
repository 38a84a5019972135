package serving

import (
	"context"
	"errors"
	"sync"
	"time"

	"temper/internal/storage"
)

const (
	maxQueued = 10_000
	// A group may start while fewer than promptCommits are under way. One that is overdue may until there are mostCommits.
	promptCommits, mostCommits = 2, storage.AssignConnections
	// overlapAfter is how long a group waits for the commits ahead before starting its own.
	overlapAfter = 3 * time.Millisecond
	// commitTimeout is well past an assignment's timeout, since giving up costs the connection.
	commitTimeout = 5 * time.Second
)

// ErrOverloaded refuses a request because too many are waiting.
var ErrOverloaded = errors.New("too many requests are waiting")

// group is the items that share one commit.
type group[T any] struct {
	items    []T
	requests int
	overdue  bool
	timer    *time.Timer

	done   chan struct{}
	finish sync.Once
	err    error
}

func (g *group[T]) end(err error) {
	g.finish.Do(func() {
		g.err = err
		close(g.done)
	})
}

// committer gathers items while commits are under way, and stores them in the next.
type committer[T any] struct {
	timeout time.Duration
	store   func(context.Context, []T) error
	started chan *group[T]

	mu       sync.Mutex
	open     *group[T]
	underway int
	// requests counts those under way. A group starts once it holds quorum of them, or is overdue.
	requests, quorum int
}

func newCommitter[T any](timeout time.Duration, store func(context.Context, []T) error) *committer[T] {
	return &committer[T]{timeout: timeout, store: store, started: make(chan *group[T], mostCommits)}
}

// commit returns once the items are stored. After an error they must not
// be read, since a late commit may still write to them.
func (c *committer[T]) commit(items ...T) error {
	c.mu.Lock()
	g := c.open
	if g == nil {
		g = &group[T]{done: make(chan struct{}), items: make([]T, 0, 32)}
		g.timer = time.AfterFunc(overlapAfter, func() { c.tick(g) })
		c.open = g
	} else if len(g.items) >= maxQueued {
		c.mu.Unlock()
		return ErrOverloaded
	}
	g.items = append(g.items, items...)
	g.requests++
	c.startIfDue()
	c.mu.Unlock()
	<-g.done
	return g.err
}

// tick first lets a group overlap the commits ahead of it, and then gives up on it.
func (c *committer[T]) tick(g *group[T]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !g.overdue {
		g.overdue = true
		g.timer.Reset(c.timeout - overlapAfter)
		c.startIfDue()
		return
	}
	if c.open == g {
		c.open = nil
	}
	g.end(context.DeadlineExceeded)
}

func (c *committer[T]) startIfDue() {
	if g := c.open; g != nil && (c.underway < promptCommits && g.requests >= c.quorum || g.overdue && c.underway < cap(c.started)) {
		c.open = nil
		c.underway, c.requests = c.underway+1, c.requests+g.requests
		c.started <- g
	}
}

func (c *committer[T]) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case g := <-c.started:
			attempt, cancel := context.WithTimeout(ctx, commitTimeout)
			g.end(c.store(attempt, g.items))
			cancel()
			c.mu.Lock()
			g.timer.Stop()
			// Under heavy load, small and large groups would take turns, and a small one costs nearly as much.
			if c.quorum = c.requests / 2; c.open != nil {
				c.quorum = (c.requests + c.open.requests) / 2
			}
			c.underway, c.requests = c.underway-1, c.requests-g.requests
			c.startIfDue()
			c.mu.Unlock()
		}
	}
}

func (c *committer[T]) queued() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		return 0
	}
	return len(c.open.items)
}
