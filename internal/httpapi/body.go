package httpapi

import (
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
)

func readBody(c echo.Context, limit int64) (body []byte, err error) {
	request := c.Request()
	switch size := request.ContentLength; {
	case size > limit:
		err = &http.MaxBytesError{Limit: limit}
	// A larger buffer grows with what arrives, whatever its sender has announced.
	case size >= 0 && size <= firstBuffer:
		body = make([]byte, size)
		_, err = io.ReadFull(request.Body, body)
	default:
		body, err = io.ReadAll(http.MaxBytesReader(c.Response().Writer, request.Body, limit))
	}
	return body, unreadable(err)
}

// unreadable keeps a fault in the upload from being taken for one in Postgres.
func unreadable(err error) error {
	if _, refused := errors.AsType[*problem](err); refused || err == nil {
		return err
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "The body is over the limit of %d bytes. Send less at a time.", tooLarge.Limit)
	}
	return refuse(http.StatusBadRequest, "The body broke off or stalled, and nothing was stored. Send it again.")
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
