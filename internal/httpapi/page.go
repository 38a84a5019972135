package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
	"temper/internal/storage"
)

const (
	defaultPage = 100
	maxPage     = 1000
	// A page is read in parts, since one item may be a megabyte. They grow from firstPart items until they near partBytes.
	firstPart = 4
	partBytes = 1 << 20
)

func pageLimit(c echo.Context) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(c.QueryParam("limit"), strconv.Itoa(defaultPage)))
	if err != nil || limit < 1 || limit > maxPage {
		return 0, experiment.Invalid("limit", "must be a whole number from 1 to %d", maxPage)
	}
	return limit, nil
}

// listed is an item of a page, with the cursor that follows it.
type listed struct {
	cursor string
	body   any
}

// writePage lists a page under the given name, with the cursor of the next page or null.
func writePage(c echo.Context, name string, list func(after string, limit int) ([]listed, error)) error {
	left, err := pageLimit(c)
	if err != nil {
		return err
	}
	out, after, separator := []byte(`{"`+name+`":[`), c.QueryParam("after"), ""
	for part, largest := firstPart, 1; ; part = max(1, min(4*part, partBytes/largest)) {
		part = min(part, left)
		items, err := list(after, part+1)
		if err != nil {
			return err
		}
		for _, item := range items[:min(part, len(items))] {
			text, err := json.Marshal(item.body, json.Deterministic(true))
			if err != nil {
				return err
			}
			out = append(append(out, separator...), text...)
			after, separator, largest = item.cursor, ",", max(largest, len(text))
		}
		left -= part
		if len(items) <= part {
			return writePart(c, append(out, "],\"next\":null}\n"...))
		} else if left == 0 {
			// A cursor is a key or a number, which JSON and Go quote alike.
			return writePart(c, fmt.Appendf(out, "],\"next\":%q}\n", after))
		}
		if len(out) >= partBytes {
			if err := writePart(c, out); err != nil {
				return err
			}
			// The time that the reader took is not the database's.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request().Context()), briefTimeout)
			defer cancel()
			c.SetRequest(c.Request().WithContext(ctx))
			out = out[:0]
		}
	}
}

func writePart(c echo.Context, part []byte) error {
	if !c.Response().Committed {
		return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, part)
	}
	_, err := c.Response().Write(part)
	return err
}

var errBadCursor = experiment.Invalid("after", `must be the "next" of the page before`)

// writeNumberedPage is writePage for lists that are ordered by a number.
func writeNumberedPage[T any](c echo.Context, name string, idOf func(T) int64, list func(after int64, limit int) ([]T, error)) error {
	return writePage(c, name, func(after string, limit int) ([]listed, error) {
		id, err := strconv.ParseInt(after, 10, 64)
		if err != nil && after != "" {
			return nil, errBadCursor
		}
		items, err := list(id, limit)
		return storage.Each(items, err, func(item T) listed { return listed{strconv.FormatInt(idOf(item), 10), item} })
	})
}
