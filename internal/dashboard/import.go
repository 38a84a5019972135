package dashboard

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/service"
	"temper/internal/storage/access"
	"temper/internal/storage/ingest"
)

const (
	// mostImportFields leaves room for a name and a role for each column of a wide file.
	mostImportFields = 500
	mostFieldBytes   = 16 << 10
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
	return d.showImport(c, key, newForm(url.Values{}), nil)
}

func (d *dashboard) showImport(c echo.Context, key *access.Key, f *form, result *ingest.Imported) error {
	e, readErr := d.Service.Experiments.Experiment(c.Request().Context(), c.Param("key"))
	imports, err := d.Service.Ingest.Imports(c.Request().Context(), c.Param("key"))
	if err := cmp.Or(readErr, err); err != nil {
		return err
	}
	return page{Template: "import", Title: "Import into " + e.Key, Section: "experiments", Form: f, Body: importView{e, result, imports}}.show(c, key)
}

func (d *dashboard) importFile(c echo.Context, key *access.Key) error {
	var result *ingest.Imported
	f, err := d.withFile(c, func(f *form, shared service.FileOptions, file io.Reader) error {
		options := service.ImportOptions{
			FileOptions: shared, Arm: f.text("arm"), Outcome: f.text("outcome"), Units: f.text("units"), Attributes: f.text("attributes"),
			Converted: f.text("converted"), Conflicts: f.text("conflicts"), Metrics: map[string]string{},
		}
		for field := range f.values {
			// A browser writes a quote in a field's name as %22.
			if name, ok := strings.CutPrefix(field, "metric."); ok && f.text(field) != "" {
				options.Metrics[strings.ReplaceAll(name, "%22", `"`)] = f.text(field)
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
	id, err := strconv.ParseInt(c.Param("id"), 10, 32)
	if err != nil {
		return errNoPage
	}
	if c.Param("key") == "" {
		return afterUndo(c, eventImportPath, d.Service.UndoEventImport(c.Request().Context(), key.Actor(), int32(id)))
	}
	return afterUndo(c, experimentPath(c.Param("key"))+"/import", d.Service.UndoImport(c.Request().Context(), key.Actor(), c.Param("key"), int32(id)))
}

func afterUndo(c echo.Context, path string, err error) error {
	if err != nil {
		return err
	}
	return seeOther(c, path)
}

// withFile streams a form's file to use, and puts a refusal in the form.
func (d *dashboard) withFile(c echo.Context, use func(*form, service.FileOptions, io.Reader) error) (*form, error) {
	body, err := d.Upload(c)
	if err != nil {
		return nil, err
	}
	f, file, err := readUpToFile(c.Request().Header.Get(echo.HeaderContentType), body)
	if err != nil {
		return nil, err
	}
	if file.FileName() == "" {
		f.refuse("file", "choose a CSV file")
		return f, nil
	}
	err = use(f, service.FileOptions{
		File: file.FileName(), Unit: f.text("unit"), Time: f.text("time"), DateOrder: f.text("date_order"), Decimal: f.text("decimal"),
		Repeat: ingest.Repeat(f.text("repeat")), DryRun: f.text("dry_run") != "",
	}, wholePart{file})
	// A browser shows no answer until it has sent the whole file.
	_, _ = io.Copy(io.Discard, body)
	if fault, ok := errors.AsType[*csvimport.Error](err); ok {
		f.refuse("file", fault.Error())
		return f, nil
	}
	return f, f.absorb(err)
}

// wholePart keeps a file that lacks its closing boundary from being taken for a fault in Postgres.
type wholePart struct{ *multipart.Part }

func (p wholePart) Read(into []byte) (int, error) {
	n, err := p.Part.Read(into)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = experiment.Invalid("file", "the file broke off; send it again")
	}
	return n, err
}

// readUpToFile leaves the file to be streamed. Browsers send a form's fields in order, and the page puts the file last.
func readUpToFile(contentType string, body io.Reader) (*form, *multipart.Part, error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, nil, errBadForm
	}
	f, parts := newForm(url.Values{}), multipart.NewReader(body, parameters["boundary"])
	for range mostImportFields {
		part, err := parts.NextPart()
		if err != nil {
			break
		}
		if part.FormName() == "file" {
			return f, part, nil
		}
		value, err := io.ReadAll(io.LimitReader(part, mostFieldBytes))
		if err != nil || !utf8.Valid(value) {
			break
		}
		f.values.Set(part.FormName(), string(value))
	}
	return nil, nil, errBadForm
}
