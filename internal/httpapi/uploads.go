package httpapi

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
)

const (
	// firstBuffer is no more than a connection costs anyway.
	firstBuffer = 4 << 10
	// When room is short, an upload gives way that has been silent or has lasted this long.
	longSilence, longUpload = 100 * time.Millisecond, 2 * time.Second
)

// budget is the memory of one kind of sender, so that strangers cannot crowd out visitors, nor visitors servers.
type budget struct {
	// bytes counts a body by what has arrived of it, never by what its sender announces.
	bytes, items *room
	// uncounted is the size up to which a body is always let in.
	uncounted int64
}

// withBody reads a request's body, and counts it until use returns.
func (b *budget) withBody(c echo.Context, limit int64, use func([]byte) error) error {
	request := c.Request()
	size := request.ContentLength
	if size > limit || size >= 0 && size <= b.uncounted {
		body, err := readBody(c, limit)
		if err != nil {
			return err
		}
		return use(body)
	}
	if size > 0 {
		limit = size
	}
	held := &claim{room: b.bytes, interrupt: http.NewResponseController(c.Response().Writer).SetReadDeadline}
	defer held.release()
	body, err := b.read(request.Context(), held, request.Body, limit)
	if err != nil {
		return unreadable(err)
	}
	return use(body)
}

func gzipped(c echo.Context) bool {
	return strings.EqualFold(c.Request().Header.Get(echo.HeaderContentEncoding), "gzip")
}

// withUnpacked unpacks a body if it is gzipped, and counts the result until use returns.
func (b *budget) withUnpacked(c echo.Context, body []byte, use func([]byte) error) error {
	if !gzipped(c) {
		return use(body)
	}
	held := &claim{room: b.bytes}
	defer held.release()
	source, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = b.read(c.Request().Context(), held, source, maxBody)
	}
	if _, refused := errors.AsType[*problem](err); refused {
		return err
	} else if err != nil {
		return experiment.Invalid("", "the body is not the gzip that Content-Encoding says it is")
	}
	return use(body)
}

// read gives all of a source, in a buffer that grows as it fills. The claim grows with it.
func (b *budget) read(ctx context.Context, held *claim, source io.Reader, limit int64) ([]byte, error) {
	body := make([]byte, 0, firstBuffer)
	for overdue := time.Now().Add(longUpload); ; {
		due := time.Now().Add(min(longSilence, time.Until(overdue)))
		n, err := held.awaitCaller(due, func() (int, error) { return source.Read(body[len(body):cap(body)]) })
		body = body[:len(body)+n]
		switch {
		case int64(len(body)) > limit:
			return nil, unreadable(&http.MaxBytesError{Limit: limit})
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			return nil, err
		case len(body) < cap(body):
			continue
		}
		size := min(4*int64(cap(body)), limit+1) // the one byte more shows the end, or the excess
		if size > b.uncounted {
			if err := held.grow(ctx, size); err != nil {
				return nil, err
			}
		}
		body = append(make([]byte, 0, size), body...)
	}
}
