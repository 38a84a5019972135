package dashboard

import (
	"crypto/rand"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/service"
	"temper/internal/storage/access"
)

type keysView struct {
	Keys []access.Key
	// Created is the key that was just made, whose secret is shown this once.
	Created *service.NewKey
	// Once tells this form from all others.
	Once string
}

func (d *dashboard) keysPage(c echo.Context, key *access.Key) error {
	return d.showKeys(c, key, form.Empty(), nil)
}

func (d *dashboard) showKeys(c echo.Context, key *access.Key, f *form.Form, created *service.NewKey) error {
	keys, err := d.Service.Access.Keys(c.Request().Context())
	if err != nil {
		return err
	}
	slices.Reverse(keys)
	return page{Template: "keys", Title: "Keys", Section: "keys", Form: f, Body: keysView{keys, created, rand.Text()}}.show(c, key)
}

func (d *dashboard) createKey(c echo.Context, key *access.Key, f *form.Form) error {
	request := service.KeyRequest{Name: f.Text("name"), Role: access.Role(f.Text("role")), Origins: readOrigins(f)}
	if once := f.Text("once"); once != "" {
		request.Once = sessionToken(c) + once
	}
	created, err := d.Service.CreateKey(c.Request().Context(), key.Actor(), request)
	if err == nil {
		return d.showKeys(c, key, form.Empty(), &created)
	}
	if err := f.Absorb(err); err != nil {
		return err
	}
	return d.showKeys(c, key, withOriginsJoined(f), nil)
}

func readOrigins(f *form.Form) []string {
	return strings.FieldsFunc(f.Text("origins"), func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// withOriginsJoined moves the refusal of one origin to the field that they all share.
func withOriginsJoined(f *form.Form) *form.Form {
	f.Errors[0].Field, _, _ = strings.Cut(f.Errors[0].Field, "[")
	return f
}

func (d *dashboard) originsPage(c echo.Context, key *access.Key) error {
	named, err := d.namedKey(c)
	if err != nil {
		return err
	}
	return showOrigins(c, key, named, form.New(url.Values{"origins": {strings.Join(named.Origins, "\n")}}))
}

func showOrigins(c echo.Context, key *access.Key, named access.Key, f *form.Form) error {
	return page{Template: "origins", Title: "The sites of " + named.Name, Section: "keys", Form: f, Body: named}.show(c, key)
}

func (d *dashboard) setOrigins(c echo.Context, key *access.Key, f *form.Form) error {
	named, err := d.namedKey(c)
	if err != nil {
		return err
	}
	if _, err = d.Service.SetKeyOrigins(c.Request().Context(), key.Actor(), named.ID, readOrigins(f)); err == nil {
		return seeOther(c, "/keys")
	} else if err := f.Absorb(err); err != nil {
		return err
	}
	return showOrigins(c, key, named, withOriginsJoined(f))
}

func (d *dashboard) namedKey(c echo.Context) (access.Key, error) {
	keys, err := d.Service.Access.Keys(c.Request().Context())
	if err != nil {
		return access.Key{}, err
	}
	at := slices.IndexFunc(keys, func(k access.Key) bool { return strconv.Itoa(int(k.ID)) == c.Param("id") })
	if at < 0 {
		return access.Key{}, errNoPage
	}
	return keys[at], nil
}

func (d *dashboard) showRevoke(c echo.Context, key *access.Key, f *form.Form) error {
	named, err := d.namedKey(c)
	if err != nil {
		return err
	}
	return page{Template: "revoke", Title: "Revoke " + named.Name, Section: "keys", Form: f, Body: named}.show(c, key)
}

func (d *dashboard) revoke(c echo.Context, key *access.Key, f *form.Form) error {
	named, err := d.namedKey(c)
	if err != nil {
		return err
	}
	if _, err = d.Service.RevokeKey(c.Request().Context(), key.Actor(), named.ID); err == nil {
		return seeOther(c, "/keys")
	} else if err := f.Absorb(err); err != nil {
		return err
	}
	return d.showRevoke(c, key, f)
}
