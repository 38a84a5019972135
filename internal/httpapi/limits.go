package httpapi

import (
	"bytes"
	"context"
	"hash/maphash"
	"io"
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
	// bodyBudget bounds the bytes of the bodies past maxSmallBody that are held at once.
	bodyBudget = 16 << 20

	maxBatchEvents = 10_000

	maxWrites   = 512
	maxBulkJobs = 2
	maxDesigns  = 2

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

func brief(serve handler) handler { return within(briefTimeout, serve) }

// bodyHandler serves a request whose body has been read.
type bodyHandler func(c echo.Context, key *access.Key, body []byte) error

// writing is for a sender's request that commits. A slow upload holds no place at the gate, and uses none of the timeout.
func (s *server) writing(serve bodyHandler) handler {
	return func(c echo.Context, key *access.Key) error {
		return s.withBody(c, key, func(body []byte) error {
			return s.writes.admit(within(writeTimeout, func(c echo.Context, key *access.Key) error { return serve(c, key, body) }))(c, key)
		})
	}
}

// withBody reads a body of up to maxBody, and counts a large one against the budget until use returns.
func (s *server) withBody(c echo.Context, key *access.Key, use func([]byte) error) error {
	size := c.Request().ContentLength
	if size < 0 {
		// A body of unknown length is large only once it proves to be.
		start, err := io.ReadAll(io.LimitReader(c.Request().Body, maxSmallBody))
		if err != nil {
			return unreadable(err)
		} else if len(start) < maxSmallBody {
			return use(start)
		}
		size, c.Request().Body = maxBody, io.NopCloser(io.MultiReader(bytes.NewReader(start), c.Request().Body))
	}
	if size > maxSmallBody && size <= maxBody {
		budget := s.otherBodies
		if key == nil || key.Role == access.Client {
			budget = s.clientBodies
		}
		if !budget.TryAcquire(size) {
			return errBusy
		}
		defer budget.Release(size)
	}
	body, err := readBody(c, maxBody)
	if err != nil {
		return err
	}
	return use(body)
}

// bulk is for a request that may read or write all of an experiment's rows.
func (s *server) bulk(serve handler) handler {
	return s.bulkJobs.admit(within(bulkTimeout, func(c echo.Context, key *access.Key) error {
		if err := http.NewResponseController(c.Response()).SetReadDeadline(time.Time{}); err != nil {
			return err
		}
		return serve(c, key)
	}))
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
