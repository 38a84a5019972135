package dashboard

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/service"
	"temper/internal/storage"
	"temper/internal/storage/access"
	"temper/internal/storage/ingest"
)

type eventNamesView struct {
	Search string
	Names  paged[*storage.EventName]
}

func (d *dashboard) eventsPage(c echo.Context, key *access.Key) error {
	names, err := d.Service.DB.EventNames(c.Request().Context())
	if err != nil {
		return err
	}
	view := eventNamesView{Search: strings.TrimSpace(c.QueryParam("q"))}
	names = slices.DeleteFunc(names, func(name *storage.EventName) bool {
		return !strings.Contains(strings.ToLower(name.Name), strings.ToLower(view.Search))
	})
	// By the hour, so that rows do not swap places at every refresh.
	slices.SortStableFunc(names, func(a, b *storage.EventName) int {
		now := d.Service.Clock()
		return cmp.Compare(now.Sub(a.LastSeen)/time.Hour, now.Sub(b.LastSeen)/time.Hour)
	})
	view.Names, err = readPage(c, func(skip, limit int) ([]*storage.EventName, error) {
		return names[min(skip, len(names)):min(skip+limit, len(names))], nil
	})
	if err != nil {
		return err
	}
	return page{Template: "events", Title: "Events", Section: "events", Refresh: c.Request().URL.RequestURI(), Form: form.Empty(), Body: view}.show(c, key)
}

const eventImportPath = "/events/import"

type eventImportView struct {
	// Result is nil until a file is stored.
	Result  *ingest.ImportedEvents
	Imports []ingest.EventImport
}

func (d *dashboard) eventImportPage(c echo.Context, key *access.Key) error {
	return d.showEventImport(c, key, form.Empty(), nil)
}

func (d *dashboard) showEventImport(c echo.Context, key *access.Key, f *form.Form, result *ingest.ImportedEvents) error {
	imports, err := d.Service.Ingest.EventImports(c.Request().Context())
	if err != nil {
		return err
	}
	return page{Template: "import-events", Title: "Import events", Section: "events", Form: f, Body: eventImportView{result, imports}}.show(c, key)
}

func (d *dashboard) importEvents(c echo.Context, key *access.Key) error {
	var result *ingest.ImportedEvents
	f, err := d.withFile(c, func(f *form.Form, shared service.FileOptions, file io.Reader) error {
		imported, err := d.Service.ImportEvents(c.Request().Context(), key.Actor(), file, service.EventImportOptions{
			FileOptions: shared, Name: f.Text("name"), Event: f.Text("event"), ID: f.Text("id"), Value: f.Text("value"), Currency: f.Text("currency"), Properties: f.Text("properties"),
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

func (d *dashboard) undoEventImport(c echo.Context, key *access.Key) error {
	return withID(c, eventImportPath, func(id int32) error { return d.Service.UndoEventImport(c.Request().Context(), key.Actor(), id) })
}
