package dashboard

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/importer"
)

const (
	// mostImportFields leaves room for a name and a role for each column of a wide file.
	mostImportFields = 500
	mostFieldBytes   = 16 << 10
)

// withFile reads a form into the options, and streams its file to use.
func (r *request) withFile(o *importer.FileOptions, fields importer.Parameters, use func(*form.Form, io.Reader) error) error {
	body, err := r.Upload(r.Context)
	if err != nil {
		return err
	}
	f, file, err := readUpToFile(r.Request().Header.Get(echo.HeaderContentType), body)
	if err != nil {
		return err
	}
	r.form = f
	if file.FileName() == "" {
		return experiment.Invalid("file", "choose a CSV file")
	}
	for name, option := range fields {
		*option = f.Text(name)
	}
	o.File, o.DryRun = file.FileName(), f.Text("dry_run") != ""
	err = use(f, wholePart{file})
	// A browser shows no answer until it has sent the whole file.
	_, _ = io.Copy(io.Discard, body)
	if fault, ok := errors.AsType[*csvimport.Error](err); ok {
		return experiment.Invalid("file", "%v", fault)
	}
	return err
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
func readUpToFile(contentType string, body io.Reader) (*form.Form, *multipart.Part, error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, nil, errBadForm
	}
	f, parts := form.Empty(), multipart.NewReader(body, parameters["boundary"])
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
		f.Values.Set(part.FormName(), string(value))
	}
	return nil, nil, errBadForm
}
