package httpapi

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/storage/access"
)

const (
	maxSmallBody  = 64 << 10
	maxBody       = 2 << 20
	maxImportBody = 2 << 30

	maxBatchEvents = 10_000

	maxWrites   = 512
	maxBulkJobs = 2
	maxDesigns  = 2
	// maxReads bounds the reports, lists and pages in memory. One may take tens of megabytes.
	maxReads = 4
	// bodyBudget bounds the bytes of the large bodies that one kind of sender has in memory.
	bodyBudget = 16 << 20
	// itemBudget bounds its events and messages that are being parsed and stored. Each takes most of
	// a kilobyte, though it may have come as two bytes. A body with only fewItems is not counted.
	itemBudget, fewItems = 40_000, 64
	// pacedRate is in events a second, and well below what one worker tallies.
	pacedRate, longestPause = 10_000, 2 * time.Second
	// addressBuckets makes it rare that two addresses share an allowance.
	addressBuckets = 1 << 14

	readSlack, exportSlack, exportPatience = 2 * time.Second, 10 * time.Second, time.Second

	writeTimeout  = 5 * time.Second
	briefTimeout  = 20 * time.Second
	designTimeout = 50 * time.Second
	bulkTimeout   = time.Hour
	// stallTimeout ends a long transfer that has stopped moving.
	stallTimeout = time.Minute
)

// limits are of two kinds. A room bounds what is under way at once, and a throttle how often something may happen.
type limits struct {
	writes, reads, bulkJobs, imports, exports, designs, unpacking *room
	keylessBodies, clientBodies, serverBodies                     *budget
	clientRequests, bulkEvents                                    *throttle
}

func newLimits(clientRate float64) limits {
	newBudget := func(uncounted int64) *budget {
		return &budget{bytes: newRoom(bodyBudget, 0), items: newRoom(itemBudget, writeTimeout), uncounted: uncounted}
	}
	return limits{
		writes:         newRoom(maxWrites, 0),
		reads:          newRoom(maxReads, briefTimeout),
		bulkJobs:       newRoom(maxBulkJobs, 0),
		imports:        newRoom(maxBulkJobs, 0),
		exports:        newRoom(maxBulkJobs, exportPatience),
		designs:        newRoom(maxDesigns, 0),
		unpacking:      newRoom(1, writeTimeout),
		keylessBodies:  newBudget(firstBuffer),
		clientBodies:   newBudget(maxSmallBody),
		serverBodies:   newBudget(maxSmallBody),
		clientRequests: newThrottle(addressBuckets, clientRate, int(2*clientRate)+1, 0),
		bulkEvents:     newThrottle(1, pacedRate, maxBatchEvents, longestPause),
	}
}

func (l *limits) budgetOf(key *access.Key) *budget {
	switch {
	case key == nil:
		return l.keylessBodies
	case key.Role == access.Client:
		return l.clientBodies
	}
	return l.serverBodies
}

// admit gives each request one place in the room.
func (r *room) admit(serve handler) handler {
	return func(c echo.Context, key *access.Key) error {
		return r.hold(c.Request().Context(), 1, func() error { return serve(c, key) })
	}
}

func within(timeout time.Duration, serve handler) handler {
	return func(c echo.Context, key *access.Key) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), timeout)
		defer cancel()
		c.SetRequest(c.Request().WithContext(ctx))
		return serve(c, key)
	}
}

// brief is for an ordinary request of an admin or analyst. A change takes no place, so that a halt never waits for readers.
func (l *limits) brief(serve handler) handler {
	read := l.reads.admitReader(readSlack, serve)
	return within(briefTimeout, func(c echo.Context, key *access.Key) error {
		if c.Request().Method == http.MethodGet || c.Request().Method == http.MethodHead {
			return read(c, key)
		}
		return serve(c, key)
	})
}

// bodyHandler serves a request whose body has been read.
type bodyHandler func(c echo.Context, key *access.Key, body []byte) error

// writing is for a sender's request that commits. A slow upload holds no place among the writes.
func (l *limits) writing(serve bodyHandler) handler {
	return func(c echo.Context, key *access.Key) error {
		return l.budgetOf(key).withBody(c, maxBody, func(body []byte) error { return l.write(c, key, body, serve) })
	}
}

// write serves a body once there is room for as many items as it could list.
// One with few needs no timeout here: it shares a commit, and that has its own.
func (l *limits) write(c echo.Context, key *access.Key, body []byte, serve bodyHandler) error {
	return l.writes.hold(c.Request().Context(), 1, func() error {
		items := int64(min(bytes.Count(body, []byte(",")), maxBatchEvents))
		if items <= fewItems {
			return serve(c, key, body)
		}
		return within(writeTimeout, func(c echo.Context, key *access.Key) error {
			return l.budgetOf(key).items.hold(c.Request().Context(), items, func() error { return serve(c, key, body) })
		})(c, key)
	})
}

// bulk is for a request that may remove all of an experiment's rows.
func (l *limits) bulk(serve handler) handler { return l.bulkJobs.admit(lengthy(serve)) }

// Imports and exports go at their callers' pace, so each has a room of its own.
func (l *limits) importing(serve handler) handler { return l.imports.admit(lengthy(serve)) }
func (l *limits) exporting(serve handler) handler {
	return l.exports.admitReader(exportSlack, lengthy(serve))
}

func (l *limits) planning(serve handler) handler {
	return l.designs.admit(within(designTimeout, serve))
}

func lengthy(serve handler) handler {
	return within(bulkTimeout, func(c echo.Context, key *access.Key) error {
		if err := http.NewResponseController(c.Response()).SetReadDeadline(time.Time{}); err != nil {
			return err
		}
		return serve(c, key)
	})
}
