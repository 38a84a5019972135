package dashboard

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"

	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/service"
	"temper/internal/storage/access"
	"temper/internal/storage/ingest"
)

const (
	mostImportFields = 10
	mostColumnBytes  = 1 << 10
)

type importView struct {
	experiment.Experiment
	// Result is nil until a file is stored.
	Result *ingest.Imported
}

func (d *dashboard) importPage(c echo.Context, key *access.Key) error {
	return d.showImport(c, key, newForm(url.Values{}), nil)
}

func (d *dashboard) showImport(c echo.Context, key *access.Key, f *form, result *ingest.Imported) error {
	e, err := d.Service.Experiments.Experiment(c.Request().Context(), c.Param("key"))
	if err != nil {
		return err
	}
	return page{Template: "import", Title: "Import into " + e.Key, Section: "experiments", Form: f, Body: importView{e, result}}.show(c, key)
}

func (d *dashboard) importFile(c echo.Context, key *access.Key) error {
	body, err := d.Upload(c)
	if err != nil {
		return err
	}
	f, file, err := readUpToFile(c.Request().Header.Get(echo.HeaderContentType), body)
	if err != nil {
		return err
	}
	if file.FileName() == "" {
		f.refuse("file", "choose a CSV file")
		return d.showImport(c, key, f, nil)
	}
	result, err := d.Service.Import(c.Request().Context(), key.Actor(), c.Param("key"), wholePart{file}, service.ImportOptions{
		Unit: f.text("unit"), Arm: f.text("arm"), Outcome: f.text("outcome"), Time: f.text("time"), DateOrder: f.text("date_order"), Decimal: f.text("decimal"),
		Attributes: f.text("attributes"),
	})
	if err == nil {
		return d.showImport(c, key, f, &result)
	}
	// A browser shows no answer until it has sent the whole file.
	_, _ = io.Copy(io.Discard, body)
	if fault, ok := errors.AsType[*csvimport.Error](err); ok {
		f.refuse("file", fault.Error())
	} else if err := f.absorb(err); err != nil {
		return err
	}
	return d.showImport(c, key, f, nil)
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
		value, err := io.ReadAll(io.LimitReader(part, mostColumnBytes))
		if err != nil {
			break
		}
		f.values.Set(part.FormName(), string(value))
	}
	return nil, nil, errBadForm
}
