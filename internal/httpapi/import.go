package httpapi

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
	"temper/internal/service"
	"temper/internal/storage/access"
)

func (s *server) importFile(c echo.Context, key *access.Key) error {
	var options service.ImportOptions
	parameters := map[string]*string{
		"unit": &options.Unit, "arm": &options.Arm, "outcome": &options.Outcome, "time": &options.Time,
		"date_order": &options.DateOrder, "decimal": &options.Decimal, "attributes": &options.Attributes,
	}
	for name, values := range c.QueryParams() {
		if parameters[name] == nil || len(values) > 1 {
			return experiment.Invalid(name, "the parameters are unit, arm, outcome, time, attributes, date_order and decimal, each at most once")
		}
		*parameters[name] = values[0]
	}
	file, err := openUpload(c)
	if err != nil {
		return err
	}
	result, err := s.Service.Import(c.Request().Context(), key.Actor(), c.Param("key"), file, options)
	return answer(c, result, err)
}

// openUpload refuses a file that says it is too large before any of it is read.
func openUpload(c echo.Context) (io.Reader, error) {
	request := c.Request()
	if request.ContentLength > maxImportBody {
		return nil, unreadable(&http.MaxBytesError{Limit: maxImportBody})
	}
	return upload{http.MaxBytesReader(c.Response().Writer, request.Body, maxImportBody), http.NewResponseController(c.Response())}, nil
}

// upload reads a body that may take long, for as long as it keeps moving.
type upload struct {
	body    io.Reader
	control *http.ResponseController
}

func (u upload) Read(into []byte) (int, error) {
	if err := u.control.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	n, err := u.body.Read(into)
	if errors.Is(err, io.EOF) {
		// A deadline that passed while the rows are stored would cancel the request.
		_ = u.control.SetReadDeadline(time.Time{})
		return n, io.EOF
	}
	return n, unreadable(err)
}
