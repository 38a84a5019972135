package httpapi

import (
	"mime"

	"github.com/labstack/echo/v4"

	"temper/internal/formats/csvexport"
	"temper/internal/storage/access"
)

func (s *server) exportUnits(c echo.Context, _ *access.Key) error {
	return csvexport.Units(c.Request().Context(), s.Service.Tally, c.Param("key"), s.Service.Clock, download{c, "units"})
}

func (s *server) exportReport(c echo.Context, _ *access.Key) error {
	_, report, err := s.Service.Report(c.Request().Context(), c.Param("key"))
	if err != nil {
		return err
	}
	return csvexport.Report(report, download{c, "report"})
}

// download writes a CSV file. Its headers wait
// for the first byte, so that a failure before it is an ordinary problem.
type download struct {
	c    echo.Context
	name string
}

func (d download) Write(data []byte) (int, error) {
	response := d.c.Response()
	if !response.Committed {
		response.Header().Set(echo.HeaderContentType, "text/csv; charset=utf-8")
		response.Header().Set(echo.HeaderContentDisposition,
			mime.FormatMediaType("attachment", map[string]string{"filename": d.c.Param("key") + "-" + d.name + ".csv"}))
	}
	return response.Write(data)
}
