package dashboard

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"temper/internal/dashboard/form"
	"temper/internal/importer"
	"temper/internal/storage"
)

type eventNamesView struct {
	Search string
	Names  paged[*storage.EventName]
}

func eventsPage(r *request) (page, error) {
	names, err := r.Service.DB.EventNames(r.ctx)
	if err != nil {
		return page{}, err
	}
	view := eventNamesView{Search: strings.TrimSpace(r.QueryParam("q"))}
	names = slices.DeleteFunc(names, func(name *storage.EventName) bool {
		return !strings.Contains(strings.ToLower(name.Name), strings.ToLower(view.Search))
	})
	// By the hour, so that rows do not swap places at every refresh.
	now := r.Service.Clock()
	slices.SortStableFunc(names, func(a, b *storage.EventName) int {
		return cmp.Compare(now.Sub(a.LastSeen)/time.Hour, now.Sub(b.LastSeen)/time.Hour)
	})
	view.Names, err = readPage(r, func(skip, limit int) ([]*storage.EventName, error) {
		return names[min(skip, len(names)):min(skip+limit, len(names))], nil
	})
	return page{Template: "events", Title: "Events", Section: "events", Refresh: r.address(), Body: view}, err
}

const eventImportPath = "/events/import"

type eventImportView struct {
	// Result is nil until a file is stored.
	Result  *importer.ImportedEvents
	Imports []importer.Listed[importer.ImportedEvents]
}

func eventImportPage(r *request) (page, error) { return showEventImport(r, nil) }

func showEventImport(r *request, result *importer.ImportedEvents) (page, error) {
	imports, err := r.Service.Importer.EventImports(r.ctx)
	view := eventImportView{result, imports}
	return page{Template: "import-events", Title: "Import events", Section: "events", Body: view}, err
}

func importEvents(r *request) (page, error) {
	var result importer.ImportedEvents
	var options importer.EventOptions
	err := r.withFile(&options.FileOptions, options.Parameters(), func(_ *form.Form, file io.Reader) (err error) {
		result, err = r.Service.ImportEvents(r.ctx, r.key.Actor(), file, options)
		return err
	})
	if err != nil {
		return page{}, err
	}
	return showEventImport(r, &result)
}

func undoEventImport(r *request) (page, error) {
	return r.withID(eventImportPath, r.Service.UndoEventImport)
}
