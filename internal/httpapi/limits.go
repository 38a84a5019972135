package httpapi

import (
	"context"
	"hash/maphash"
	"net/http"
	"net/netip"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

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

	readSlack, exportSlack, exportPatience = 2 * time.Second, 10 * time.Second, time.Second

	writeTimeout  = 5 * time.Second
	briefTimeout  = 20 * time.Second
	designTimeout = 50 * time.Second
	bulkTimeout   = time.Hour
	// stallTimeout ends a long transfer that has stopped moving.
	stallTimeout = time.Minute
)

var errBusy = refuse(http.StatusServiceUnavailable, "Too many requests of this kind are under way, and nothing was stored. Try again shortly.")

// gate sheds requests past its capacity, so that no queue grows.
type gate chan struct{}

func (g gate) admit(serve handler) handler {
	return func(c echo.Context, key *access.Key) error {
		select {
		case g <- struct{}{}:
			defer func() { <-g }()
			return serve(c, key)
		default:
			return errBusy
		}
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
func (s *server) brief(serve handler) handler {
	read := s.reads.admit(serve)
	return within(briefTimeout, func(c echo.Context, key *access.Key) error {
		if method := c.Request().Method; method == http.MethodGet || method == http.MethodHead {
			return read(c, key)
		}
		return serve(c, key)
	})
}

// bodyHandler serves a request whose body has been read.
type bodyHandler func(c echo.Context, key *access.Key, body []byte) error

// writing is for a sender's request that commits. A slow upload holds no place at the gate, and uses none of the timeout.
func (s *server) writing(serve bodyHandler) handler {
	return func(c echo.Context, key *access.Key) error {
		return s.bodies.of(key).withBody(c, maxBody, func(body []byte) error {
			return s.commit(c, key, func(c echo.Context, key *access.Key) error {
				return s.bodies.of(key).withItems(c.Request().Context(), body, func() error { return serve(c, key, body) })
			})
		})
	}
}

func (s *server) commit(c echo.Context, key *access.Key, serve handler) error {
	return s.writes.admit(within(writeTimeout, serve))(c, key)
}

// bulk is for a request that may remove all of an experiment's rows.
func (s *server) bulk(serve handler) handler { return s.bulkJobs.admit(lengthy(serve)) }

// Imports and exports go at their callers' pace, so each has places of its own.
func (s *server) importing(serve handler) handler { return s.imports.admit(lengthy(serve)) }
func (s *server) exporting(serve handler) handler { return s.exports.admit(lengthy(serve)) }

func lengthy(serve handler) handler {
	return within(bulkTimeout, func(c echo.Context, key *access.Key) error {
		if err := http.NewResponseController(c.Response()).SetReadDeadline(time.Time{}); err != nil {
			return err
		}
		return serve(c, key)
	})
}

// addressLimiter limits each address's rate in fixed memory. Addresses that
// hash alike share an allowance, which is rare and which no one can aim for.
type addressLimiter struct {
	seed    maphash.Seed
	buckets []*rate.Limiter
}

func newAddressLimiter(perSecond float64) *addressLimiter {
	l := &addressLimiter{seed: maphash.MakeSeed()}
	for len(l.buckets) < 1<<14 && perSecond > 0 {
		l.buckets = append(l.buckets, rate.NewLimiter(rate.Limit(perSecond), int(2*perSecond)+1))
	}
	return l
}

func (l *addressLimiter) allow(address string) bool {
	if len(l.buckets) == 0 {
		return true
	}
	// One subscriber holds a whole IPv6 /64.
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		address = netip.PrefixFrom(ip, 64).Masked().String()
	}
	return l.buckets[maphash.String(l.seed, address)%uint64(len(l.buckets))].Allow()
}
