package httpapi

import (
	"github.com/labstack/echo/v4"

	"temper/internal/dashboard"
)

// mountDashboard puts the dashboard under the API's own limits, so that the two cannot add up to more.
func (s *server) mountDashboard() {
	dashboard.Mount(s.echo, dashboard.Options{
		Service:      s.Service,
		Brief:        func(serve dashboard.Handler) dashboard.Handler { return brief(serve) },
		Bulk:         func(serve dashboard.Handler) dashboard.Handler { return s.bulk(serve) },
		Planning:     func(serve dashboard.Handler) dashboard.Handler { return s.designs.admit(within(designTimeout, serve)) },
		ReadForm:     func(c echo.Context) ([]byte, error) { return readBody(c, maxSmallBody) },
		Upload:       openUpload,
		ExportReport: s.exportReport, ExportUnits: s.exportUnits,
		Explain: func(err error) (int, string) {
			p := problemOf(err)
			return p.Status, p.Detail
		},
	})
}
