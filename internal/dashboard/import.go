package dashboard

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/importer"
)

type importView struct {
	experiment.Experiment
	// Result is nil until a file is stored.
	Result  *importer.Imported
	Imports []importer.Listed[importer.Imported]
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

func importPage(r *request) (page, error) { return showImport(r, nil) }

func showImport(r *request, result *importer.Imported) (page, error) {
	e, readErr := r.experiment()
	imports, err := r.Service.Importer.Imports(r.ctx, r.Param("key"))
	view := importView{e, result, imports}
	return page{Template: "import", Title: "Import into " + e.Key, Section: "experiments", Body: view}, cmp.Or(readErr, err)
}

func importFile(r *request) (page, error) {
	var result importer.Imported
	options := importer.Options{Metrics: map[string]string{}}
	err := r.withFile(&options.FileOptions, options.Parameters(), func(f *form.Form, file io.Reader) (err error) {
		for field := range f.Values {
			// A browser writes a quote in a field's name as %22.
			if name, ok := strings.CutPrefix(field, "metric."); ok && f.Text(field) != "" {
				options.Metrics[strings.ReplaceAll(name, "%22", `"`)] = f.Text(field)
			}
		}
		result, err = r.Service.Import(r.ctx, r.key.Actor(), r.Param("key"), file, options)
		return err
	})
	if err != nil {
		return page{}, err
	}
	return showImport(r, &result)
}

func undoImport(r *request) (page, error) {
	return r.withID(experimentPath(r.Param("key"))+"/import", func(ctx context.Context, actor string, id int32) error {
		return r.Service.UndoImport(ctx, actor, r.Param("key"), id)
	})
}
