package dashboard

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/storage/access"
)

type createView struct {
	form.Lists
	// Edit is nil for a new experiment.
	Edit    *editView
	Plan    *planView
	Arrived suggestions
}

func (d *dashboard) createPage(c echo.Context, key *access.Key) error {
	return d.showCreate(c, key, form.New(url.Values{"type": {string(experiment.Conversion)}, "arms[0].key": {"control"}}), nil)
}

func (d *dashboard) showCreate(c echo.Context, key *access.Key, f *form.Form, plan *planView) error {
	view, err := d.newCreateView(c.Request().Context(), f)
	if err != nil {
		return err
	}
	view.Plan = plan
	return page{Template: "create", Title: "New experiment", Section: "experiments", Form: f, Body: view, Revisited: true}.show(c, key)
}

func (d *dashboard) newCreateView(ctx context.Context, f *form.Form) (createView, error) {
	arrived, err := d.suggestions(ctx)
	return createView{Lists: f.Lists(), Arrived: arrived}, err
}

func (d *dashboard) create(c echo.Context, key *access.Key, f *form.Form) error {
	if f.Reshaping() {
		return d.showCreate(c, key, f, nil)
	}
	// The service stops at its first refusal, and these two are the usual ones.
	_ = f.Absorb(experiment.CheckKey("key", f.Text("key")))
	_ = f.Absorb(experiment.CheckName("metric", f.Text("metric")))
	definition := f.Definition()
	var err error
	if !f.Failed() {
		var e experiment.Experiment
		var created bool
		e, created, err = d.Service.Create(c.Request().Context(), key.Actor(), definition)
		// A double click sends the form twice. Any later repeat means a new experiment, and would silently get the old one.
		if err == nil && !created && (e.State == experiment.Stopped || d.Service.Clock().Sub(e.CreatedAt) > time.Minute) {
			f.Refuse("key", "is taken by an experiment that is "+strings.Replace(string(e.State), "draft", "a draft", 1)+"; choose another key")
		}
	}
	if err := f.Absorb(err); err != nil {
		return err
	}
	if f.Failed() {
		return d.showCreate(c, key, f, nil)
	}
	return seeOther(c, experimentPath(definition.Key))
}
