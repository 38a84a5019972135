package dashboard

import (
	"strings"
	"time"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
)

type createView struct {
	form.Lists
	// Edit is nil for a new experiment.
	Edit    *editView
	Plan    *planView
	Arrived suggestions
}

func createPage(r *request) (page, error) {
	r.preset("type", string(experiment.Conversion))
	r.preset("arms[0].key", "control")
	return definitionPage(r, "New experiment", createView{})
}

func definitionPage(r *request, title string, view createView) (_ page, err error) {
	view.Lists = r.form.Lists()
	view.Arrived, err = r.suggestions(r.ctx)
	return page{Template: "create", Title: title, Section: "experiments", Body: view, Revisited: true}, err
}

func create(r *request) (page, error) {
	f := r.form
	if f.Reshaping() {
		return createPage(r)
	}
	// The service stops at its first refusal, and these two are the usual ones.
	_ = f.Absorb(experiment.CheckKey("key", f.Text("key")))
	_ = f.Absorb(experiment.CheckName("metric", f.Text("metric")))
	definition := f.Definition()
	if f.Failed() {
		return page{}, nil
	}
	e, created, err := r.Service.Create(r.ctx, r.key.Actor(), definition)
	// A double click sends the form twice. Any later repeat means a new experiment, and would silently get the old one.
	if err == nil && !created && (e.State == experiment.Stopped || r.Service.Clock().Sub(e.CreatedAt) > time.Minute) {
		state := strings.Replace(string(e.State), "draft", "a draft", 1)
		f.Refuse("key", "is taken by an experiment that is "+state+"; choose another key")
	}
	return seeOther(experimentPath(definition.Key)), err
}
