package serving

import (
	"context"
	"errors"
	"sync"
	"time"

	"temper/internal/storage"
)

const (
	maxQueuedAsks = 10_000
	// overlapAfter is how long a group waits for the commits ahead before starting its own.
	overlapAfter = 3 * time.Millisecond
	// commitTimeout is well past the patience, since giving up costs the connection.
	commitTimeout = 5 * time.Second
)

// ErrOverloaded refuses an assignment because too many are waiting.
var ErrOverloaded = errors.New("too many assignments are waiting")

// group is the asks that share one commit.
type group struct {
	asks     []*storage.Ask
	requests int
	overdue  bool
	timer    *time.Timer

	done   chan struct{}
	finish sync.Once
	err    error
}

func (g *group) end(err error) {
	g.finish.Do(func() {
		g.err = err
		close(g.done)
	})
}

// committer gathers asks while commits are under way, and stores them in the next.
type committer struct {
	patience time.Duration
	store    func(context.Context, []*storage.Ask) error
	started  chan *group

	mu       sync.Mutex
	open     *group
	underway int
	// requests counts those under way. A group starts once it holds quorum of them, or is overdue.
	requests, quorum int
}

func newCommitter(patience time.Duration, store func(context.Context, []*storage.Ask) error) *committer {
	return &committer{patience: patience, store: store, started: make(chan *group, storage.AssignConnections)}
}

// commit returns once the asks have their seats. After an error they must not
// be read, since a late commit may still write to them.
func (c *committer) commit(asks ...*storage.Ask) error {
	c.mu.Lock()
	g := c.open
	if g == nil {
		g = &group{done: make(chan struct{}), asks: make([]*storage.Ask, 0, 32)}
		g.timer = time.AfterFunc(overlapAfter, func() { c.tick(g) })
		c.open = g
	} else if len(g.asks) >= maxQueuedAsks {
		c.mu.Unlock()
		return ErrOverloaded
	}
	g.asks = append(g.asks, asks...)
	g.requests++
	c.startIfDue()
	c.mu.Unlock()
	<-g.done
	return g.err
}

// tick first lets a group overlap the commits ahead of it, and then gives up on it.
func (c *committer) tick(g *group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !g.overdue {
		g.overdue = true
		g.timer.Reset(c.patience - overlapAfter)
		c.startIfDue()
		return
	}
	if c.open == g {
		c.open = nil
	}
	g.end(context.DeadlineExceeded)
}

func (c *committer) startIfDue() {
	if g := c.open; g != nil && (c.underway < storage.PipelineDepth && g.requests >= c.quorum || g.overdue && c.underway < cap(c.started)) {
		c.open = nil
		c.underway, c.requests = c.underway+1, c.requests+g.requests
		c.started <- g
	}
}

func (c *committer) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case g := <-c.started:
			attempt, cancel := context.WithTimeout(ctx, commitTimeout)
			g.end(c.store(attempt, g.asks))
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

func (c *committer) queued() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		return 0
	}
	return len(c.open.asks)
}
