package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"temper/internal/storage/access"
)

const (
	// bodyBudget bounds the bytes of the large bodies that one kind of sender has in memory.
	bodyBudget = 16 << 20
	// itemBudget bounds its events and messages that are being parsed and stored. Each takes most of
	// a kilobyte, though it may have come as two bytes. A body with only fewItems is not counted.
	itemBudget, fewItems = 40_000, 64
	// firstBuffer is no more than a connection costs anyway.
	firstBuffer = 4 << 10
	// When room is short, an upload gives way that has been silent or has lasted this long.
	longSilence, longUpload = 100 * time.Millisecond, 2 * time.Second
)

var errTooSlow = refuse(http.StatusServiceUnavailable, "The body was arriving too slowly while others waited, and nothing was stored. Send it again.")

// budgets are by who sends, so that strangers cannot crowd out visitors, nor visitors servers.
type budgets struct{ keyless, clients, others *budget }

func newBudget(uncounted int64) *budget {
	return &budget{uncounted: uncounted, items: semaphore.NewWeighted(itemBudget)}
}

func (b budgets) of(key *access.Key) *budget {
	switch {
	case key == nil:
		return b.keyless
	case key.Role == access.Client:
		return b.clients
	}
	return b.others
}

// budget counts a body by what has arrived of it, never by what its sender announces.
type budget struct {
	// uncounted is the size up to which a body is always let in.
	uncounted int64
	items     *semaphore.Weighted

	mu   sync.Mutex
	used int64
	// uploads lists the counted bodies that are still arriving, oldest first.
	uploads []*claim
}

// claim is one body's part of a budget. The budget's lock guards it.
type claim struct {
	budget         *budget
	bytes          int64
	started, heard time.Time
	// interrupt ends a read that waits for the sender. It is nil where nothing waits.
	interrupt func()
	cutOff    bool
}

// withBody reads a request's body, and counts it until use returns.
func (b *budget) withBody(c echo.Context, limit int64, use func([]byte) error) error {
	request := c.Request()
	if size := request.ContentLength; size > limit || size >= 0 && size <= b.uncounted {
		body, err := readBody(c, limit)
		if err != nil {
			return err
		}
		return use(body)
	} else if size > 0 {
		limit = size
	}
	control := http.NewResponseController(c.Response().Writer)
	held := &claim{budget: b, started: time.Now(), interrupt: func() { _ = control.SetReadDeadline(time.Now()) }}
	defer held.release()
	body, err := held.read(request.Body, limit)
	if _, refused := errors.AsType[*problem](err); refused {
		return err
	} else if err != nil {
		return unreadable(err)
	}
	return use(body)
}

// withItems waits until there is room for as many items as a body could list, and holds it until use returns.
func (b *budget) withItems(ctx context.Context, body []byte, use func() error) error {
	if most := int64(min(bytes.Count(body, []byte(",")), maxBatchEvents)); most > fewItems {
		if b.items.Acquire(ctx, most) != nil {
			return errBusy
		}
		defer b.items.Release(most)
	}
	return use()
}

// read gives all of a source, in a buffer that grows as it fills.
func (c *claim) read(source io.Reader, limit int64) (body []byte, err error) {
	for body = make([]byte, 0, firstBuffer); ; {
		n, err := source.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		size := int64(cap(body))
		if int64(len(body)) > limit {
			return nil, unreadable(&http.MaxBytesError{Limit: limit})
		} else if err == nil && len(body) == cap(body) {
			size = min(4*size, limit+1) // the one byte more shows the end, or the excess
		}
		if refusal := c.resize(size, err == nil); refusal != nil || err != nil && !errors.Is(err, io.EOF) {
			return nil, cmp.Or(refusal, err)
		} else if err != nil {
			return body, nil
		}
		if size > int64(cap(body)) {
			body = append(make([]byte, 0, size), body...)
		}
	}
}

// resize notes that the sender was heard, and takes any further room, from slow uploads if need be.
func (c *claim) resize(size int64, arriving bool) error {
	b, now := c.budget, time.Now()
	if size <= b.uncounted {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.heard = now; c.cutOff {
		return errTooSlow
	}
	for b.used+size-c.bytes > bodyBudget {
		at := slices.IndexFunc(b.uploads, func(u *claim) bool {
			return u != c && (now.Sub(u.heard) > longSilence || now.Sub(u.started) > longUpload)
		})
		if at < 0 {
			return errBusy
		}
		slow := b.uploads[at]
		slow.cutOff = true
		slow.interrupt()
		slow.drop()
	}
	if !arriving {
		c.drop()
	} else if c.bytes == 0 && c.interrupt != nil {
		b.uploads = append(b.uploads, c)
	}
	b.used, c.bytes = b.used+size-c.bytes, size
	return nil
}

func (c *claim) drop() {
	b := c.budget
	b.used, c.bytes = b.used-c.bytes, 0
	b.uploads = slices.DeleteFunc(b.uploads, func(u *claim) bool { return u == c })
}

func (c *claim) release() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.drop()
}
