package dashboard

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/service"
	"temper/internal/storage/access"
	"temper/internal/storage/ingest"
)

type importView struct {
	experiment.Experiment
	// Result is nil until a file is stored.
	Result  *ingest.Imported
	Imports []ingest.Import
}

// Titles lists the secondary metrics that a column can give.
func (v importView) Titles() (titles []string) {
	for _, metric := range v.Secondary {
		if metric.Per == "" && !slices.Contains(titles, metric.Title()) {
			titles = append(titles, metric.Title())
		}
	}
	return titles
}

func (d *dashboard) importPage(c echo.Context, key *access.Key) error {
	return d.showImport(c, key, form.Empty(), nil)
}

func (d *dashboard) showImport(c echo.Context, key *access.Key, f *form.Form, result *ingest.Imported) error {
	e, readErr := d.Service.Experiments.Experiment(c.Request().Context(), c.Param("key"))
	imports, err := d.Service.Ingest.Imports(c.Request().Context(), c.Param("key"))
	if err := cmp.Or(readErr, err); err != nil {
		return err
	}
	return page{Template: "import", Title: "Import into " + e.Key, Section: "experiments", Form: f, Body: importView{e, result, imports}}.show(c, key)
}

func (d *dashboard) importFile(c echo.Context, key *access.Key) error {
	var result *ingest.Imported
	f, err := d.withFile(c, func(f *form.Form, shared service.FileOptions, file io.Reader) error {
		options := service.ImportOptions{
			FileOptions: shared, Arm: f.Text("arm"), Outcome: f.Text("outcome"), Units: f.Text("units"), Attributes: f.Text("attributes"),
			Converted: f.Text("converted"), Conflicts: f.Text("conflicts"), Metrics: map[string]string{},
		}
		for field := range f.Values {
			// A browser writes a quote in a field's name as %22.
			if name, ok := strings.CutPrefix(field, "metric."); ok && f.Text(field) != "" {
				options.Metrics[strings.ReplaceAll(name, "%22", `"`)] = f.Text(field)
			}
		}
		imported, err := d.Service.Import(c.Request().Context(), key.Actor(), c.Param("key"), file, options)
		if err == nil {
			result = &imported
		}
		return err
	})
	if err != nil {
		return err
	}
	return d.showImport(c, key, f, result)
}

func (d *dashboard) undoImport(c echo.Context, key *access.Key) error {
	return withID(c, experimentPath(c.Param("key"))+"/import", func(id int32) error {
		return d.Service.UndoImport(c.Request().Context(), key.Actor(), c.Param("key"), id)
	})
}
