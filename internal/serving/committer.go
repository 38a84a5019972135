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

	done chan struct{}
	err  error
}

// end answers the group's requests, unless that has happened. It needs the committer's lock.
func (g *group[T]) end(err error) {
	select {
	case <-g.done:
	default:
		g.err = err
		close(g.done)
	}
}

// committer gathers items while commits are under way, and stores them in the next.
type committer[T any] struct {
	timeout time.Duration
	store   func(context.Context, []T) error

	mu       sync.Mutex
	open     *group[T]
	underway int
	// requests counts those under way. A group starts once it holds quorum of them, or is overdue.
	requests, quorum int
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
	g := c.open
	if g != nil && (c.underway < promptCommits && g.requests >= c.quorum || g.overdue && c.underway < mostCommits) {
		c.open = nil
		c.underway++
		c.requests += g.requests
		go c.run(g)
	}
}

func (c *committer[T]) run(g *group[T]) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	err := c.store(ctx, g.items)
	c.mu.Lock()
	defer c.mu.Unlock()
	g.timer.Stop()
	g.end(err)
	// A small commit costs nearly as much as a large one, so the callers are split into two equal groups. Those who
	// are between two requests are not seen here, so the quorum falls only after a group that took long.
	callers := c.requests
	if c.open != nil {
		callers += c.open.requests
	}
	if g.overdue || callers/2 > c.quorum {
		c.quorum = callers / 2
	}
	c.underway--
	c.requests -= g.requests
	c.startIfDue()
}

func (c *committer[T]) queued() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		return 0
	}
	return len(c.open.items)
}
