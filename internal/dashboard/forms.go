package dashboard

import (
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/storage/access"
)

// formHandler shows a form, or acts on one.
type formHandler = func(c echo.Context, key *access.Key, f *form.Form) error

// blank serves a request with an empty form.
func blank(serve formHandler) Handler {
	return func(c echo.Context, key *access.Key) error { return serve(c, key, form.Empty()) }
}

// posted serves a request with the form in its body.
func (d *dashboard) posted(serve formHandler) Handler {
	return func(c echo.Context, key *access.Key) error {
		f, err := d.readForm(c)
		if err != nil {
			return err
		}
		return serve(c, key, f)
	}
}

var errBadForm = refusal{http.StatusBadRequest, "The form could not be read. Reload the page and send it again."}

func (d *dashboard) readForm(c echo.Context) (*form.Form, error) {
	if f, read := c.Get(formEntry).(*form.Form); read {
		return f, nil
	}
	body, err := d.ReadForm(c, c.Get(signedInEntry) != nil)
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, errBadForm
	}
	for name := range values {
		if !utf8.ValidString(values.Get(name)) {
			return nil, errBadForm
		}
		// Browsers send every line break so.
		values.Set(name, strings.ReplaceAll(values.Get(name), "\r\n", "\n"))
	}
	f := form.New(values)
	c.Set(formEntry, f)
	return f, nil
}
