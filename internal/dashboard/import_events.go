package dashboard

import (
	"io"
	"net/url"

	"github.com/labstack/echo/v4"

	"temper/internal/service"
	"temper/internal/storage/access"
	"temper/internal/storage/ingest"
)

const eventImportPath = "/events/import"

type eventImportView struct {
	// Result is nil until a file is stored.
	Result  *ingest.ImportedEvents
	Imports []ingest.EventImport
}

func (d *dashboard) eventImportPage(c echo.Context, key *access.Key) error {
	return d.showEventImport(c, key, newForm(url.Values{}), nil)
}

func (d *dashboard) showEventImport(c echo.Context, key *access.Key, f *form, result *ingest.ImportedEvents) error {
	imports, err := d.Service.Ingest.EventImports(c.Request().Context())
	if err != nil {
		return err
	}
	return page{Template: "import-events", Title: "Import events", Section: "events", Form: f, Body: eventImportView{result, imports}}.show(c, key)
}

func (d *dashboard) importEvents(c echo.Context, key *access.Key) error {
	var result *ingest.ImportedEvents
	f, err := d.withFile(c, func(f *form, shared service.FileOptions, file io.Reader) error {
		imported, err := d.Service.ImportEvents(c.Request().Context(), key.Actor(), file, service.EventImportOptions{
			FileOptions: shared, Name: f.text("name"), Event: f.text("event"), ID: f.text("id"), Value: f.text("value"), Currency: f.text("currency"), Properties: f.text("properties"),
		})
		if err == nil {
			result = &imported
		}
		return err
	})
	if err != nil {
		return err
	}
	return d.showEventImport(c, key, f, result)
}
