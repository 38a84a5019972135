package httpapi

import (
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/storage/access"
)

const (
	// A reader that has fallen readerSlack behind a pace of readerPace bytes a second gives way to another export.
	readerPace, readerSlack = 256 << 10, 10 * time.Second
	// handoverTimeout bounds the wait for an export that gives way.
	handoverTimeout = 2 * time.Second
)

// exportPlaces is a gate whose places cannot be kept by reading slowly. Each costs a connection to Postgres and its snapshot.
type exportPlaces struct {
	places gate
	slack  time.Duration

	mu      sync.Mutex
	readers map[*reader]struct{}
}

func newExportPlaces(slack time.Duration) *exportPlaces {
	return &exportPlaces{places: make(gate, maxBulkJobs), slack: slack, readers: map[*reader]struct{}{}}
}

func (e *exportPlaces) admit(serve handler) handler {
	return func(c echo.Context, key *access.Key) error {
		if !e.take() {
			return errBusy
		}
		r := &reader{ResponseWriter: c.Response().Writer, of: e, slack: e.slack}
		e.mu.Lock()
		e.readers[r] = struct{}{}
		e.mu.Unlock()
		defer func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			delete(e.readers, r)
			<-e.places
		}()
		c.Response().Writer = r
		return serve(c, key)
	}
}

func (e *exportPlaces) take() bool {
	select {
	case e.places <- struct{}{}:
		return true
	default:
	}
	if !e.cutOffSlowReader() {
		return false
	}
	select {
	case e.places <- struct{}{}:
		return true
	case <-time.After(handoverTimeout):
		return false
	}
}

func (e *exportPlaces) cutOffSlowReader() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for r := range e.readers {
		if !r.cutOff && !r.writing.IsZero() && time.Since(r.writing) > r.slack {
			r.cutOff = true
			return http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now()) == nil
		}
	}
	return false
}

// reader times only the waits for an export's reader, so a slow database is not held against it. The lock of its places guards it.
type reader struct {
	http.ResponseWriter
	of *exportPlaces
	// slack is how much longer it may keep the export waiting. It is negative for one that is too slow.
	slack time.Duration
	// writing is when the write that is under way began.
	writing time.Time
	cutOff  bool
}

func (r *reader) Write(data []byte) (int, error) {
	r.of.mu.Lock()
	r.writing = time.Now()
	r.of.mu.Unlock()
	n, err := r.ResponseWriter.Write(data)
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
