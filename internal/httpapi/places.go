package httpapi

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/storage/access"
)

const (
	// readerPace is in bytes a second. A reader that falls too far behind it gives way to a request that waits.
	readerPace = 256 << 10
	// readerStep is how much of an answer is timed at once.
	readerStep = 64 << 10
	lookEvery  = 100 * time.Millisecond
)

// places is a gate for requests that hold much until their answer is taken. No one can keep a place by reading slowly.
type places struct {
	taken gate
	// patience is how long a request waits for a place, and slack how far a reader may fall behind.
	patience, slack time.Duration

	mu      sync.Mutex
	readers map[*reader]struct{}
}

func newPlaces(count int, patience, slack time.Duration) *places {
	return &places{taken: make(gate, count), patience: patience, slack: slack, readers: map[*reader]struct{}{}}
}

func (p *places) admit(serve handler) handler {
	return func(c echo.Context, key *access.Key) error {
		if !p.take(c.Request().Context()) {
			return errBusy
		}
		r := &reader{ResponseWriter: c.Response().Writer, of: p, slack: p.slack}
		p.mu.Lock()
		p.readers[r] = struct{}{}
		p.mu.Unlock()
		defer func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.readers, r)
			<-p.taken
		}()
		c.Response().Writer = r
		return serve(c, key)
	}
}

func (p *places) take(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	for look := time.Tick(lookEvery); ; {
		select {
		case p.taken <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		case <-look:
			p.cutOffSlowReader()
		}
	}
}

// cutOffSlowReader ends one answer at a time.
func (p *places) cutOffSlowReader() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var slow *reader
	for r := range p.readers {
		if r.cutOff || (slow == nil || !slow.cutOff) && !r.writing.IsZero() && time.Since(r.writing) > r.slack {
			slow = r
		}
	}
	if slow != nil {
		slow.cutOff = true
		_ = http.NewResponseController(slow.ResponseWriter).SetWriteDeadline(time.Now()) // it fails only if the connection has ended
	}
}

// reader times only the waits for an answer's reader, so a slow database is not held against it. The lock of its places guards it.
type reader struct {
	http.ResponseWriter
	of *places
	// slack is how much longer it may keep the answer waiting. It is negative for one that is too slow.
	slack time.Duration
	// writing is when the write that is under way began.
	writing time.Time
	cutOff  bool
}

func (r *reader) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, readerStep) {
		n, err := r.writePart(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (r *reader) writePart(part []byte) (int, error) {
	r.of.mu.Lock()
	r.writing = time.Now()
	r.of.mu.Unlock()
	n, err := r.ResponseWriter.Write(part)
	r.of.mu.Lock()
	defer r.of.mu.Unlock()
	earned := time.Duration(n) * time.Second / readerPace
	r.slack, r.writing = min(r.slack+earned-time.Since(r.writing), r.of.slack), time.Time{}
	if r.cutOff {
		return n, errBusy
	}
	return n, err
}

// Unwrap is for http.ResponseController.
func (r *reader) Unwrap() http.ResponseWriter { return r.ResponseWriter }
