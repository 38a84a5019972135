package httpapi

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

func readBody(c echo.Context, limit int64) (body []byte, err error) {
	request := c.Request()
	switch size := request.ContentLength; {
	case size > limit:
		err = &http.MaxBytesError{Limit: limit}
	case size >= 0:
		body = make([]byte, size)
		_, err = io.ReadFull(request.Body, body)
	default:
		body, err = io.ReadAll(http.MaxBytesReader(c.Response().Writer, request.Body, limit))
	}
	return body, unreadable(err)
}

// unreadable keeps a fault in the upload from being taken for one in Postgres.
func unreadable(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "The body is over the limit of %d bytes. Send less at a time.", tooLarge.Limit)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "The body broke off or stalled, and nothing was stored. Send it again.")
	}
	return nil
}

func readJSON(c echo.Context, limit int64, into any) error {
	body, err := readBody(c, limit)
	if err != nil {
		return err
	}
	return experiment.DecodeJSON(body, into)
}

func writeJSON(c echo.Context, status int, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	return c.Blob(status, echo.MIMEApplicationJSON, append(body, '\n'))
}

// answer writes the result of a call, unless it failed.
func answer(c echo.Context, value any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, value)
}

func pageLimit(c echo.Context) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(c.QueryParam("limit"), strconv.Itoa(defaultPage)))
	if err != nil || limit < 1 || limit > maxPage {
		return 0, experiment.Invalid("limit", "must be a whole number from 1 to %d", maxPage)
	}
	return limit, nil
}

// writePage lists a page under the given name, with the cursor of the next page or null.
func writePage[T any](c echo.Context, name string, cursorOf func(T) string, list func(after string, limit int) ([]T, error)) error {
	limit, err := pageLimit(c)
	if err != nil {
		return err
	}
	items, err := list(c.QueryParam("after"), limit+1)
	var next *string
	if len(items) > limit {
		items, next = items[:limit], new(cursorOf(items[limit-1]))
	}
	return answer(c, map[string]any{name: items, "next": next}, err)
}

var errBadCursor = experiment.Invalid("after", `must be the "next" of the page before`)

// writeNumberedPage is writePage for lists that are ordered by a number.
func writeNumberedPage[T any](c echo.Context, name string, idOf func(T) int64, list func(after int64, limit int) ([]T, error)) error {
	return writePage(c, name, func(item T) string { return strconv.FormatInt(idOf(item), 10) }, func(after string, limit int) ([]T, error) {
		id, err := strconv.ParseInt(after, 10, 64)
		if err != nil && after != "" {
			return nil, errBadCursor
		}
		return list(id, limit)
	})
}
