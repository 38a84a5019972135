package dashboard

import (
	"errors"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/formats/audittext"
	"temper/internal/storage/access"
	"temper/internal/storage/audit"
)

// editView turns the form for a new experiment into that of a stored one.
type editView struct {
	experiment.Experiment
	// Opened is form.Digests of the definition as the form opened.
	Opened string
}

func (d *dashboard) editPage(c echo.Context, key *access.Key) error {
	e, err := d.Service.Experiments.Experiment(c.Request().Context(), c.Param("key"))
	if err != nil {
		return err
	}
	f := form.Of(e.Definition)
	f.Values.Set("add", c.QueryParam("add"))
	return d.showEdit(c, key, e, f)
}

func (d *dashboard) showEdit(c echo.Context, key *access.Key, e experiment.Experiment, f *form.Form) error {
	hasUnits, err := d.Service.DB.HasUnits(c.Request().Context(), e.ID)
	if err != nil {
		return err
	}
	f.FrozenFields = e.Frozen(hasUnits)
	view, err := d.newCreateView(c.Request().Context(), f)
	if err != nil {
		return err
	}
	view.Edit = &editView{e, form.Digests(e.Definition)}
	return page{Template: "create", Title: "Edit " + e.Key, Section: "experiments", Form: f, Body: view, Revisited: true}.show(c, key)
}

func (d *dashboard) edit(c echo.Context, key *access.Key, f *form.Form) error {
	ctx := c.Request().Context()
	e, err := d.Service.Experiments.Experiment(ctx, c.Param("key"))
	if err != nil {
		return err
	}
	if f.Text("edition") == e.Edition {
		if f.Reshaping() {
			return d.showEdit(c, key, e, f)
		}
		typed := f.Definition()
		if !f.Failed() {
			err = d.Service.IfUnchanged(e.Edition).Edit(ctx, key.Actor(), e.Key, form.Of(e.Definition).Definition(), typed, f.RowOrigins())
		}
		if !errors.Is(err, experiment.ErrStale) {
			if err := f.Absorb(err); err != nil {
				return err
			} else if f.Failed() {
				return d.showEdit(c, key, e, f)
			}
			return seeOther(c, experimentPath(e.Key))
		}
		if e, err = d.Service.Experiments.Experiment(ctx, e.Key); err != nil {
			return err
		}
	}
	f = f.Rebased(e.Definition)
	if err := d.refuseStale(c, f, "The form now has their changes as well as yours. Look it over, and save again."); err != nil {
		return err
	}
	return d.showEdit(c, key, e, f)
}

// refuseStale says who changed the experiment after a form was opened.
func (d *dashboard) refuseStale(c echo.Context, f *form.Form, advice string) error {
	entries, err := d.Service.Audit.Recent(c.Request().Context(), c.Param("key"), 0, pageSize)
	change := "the experiment changed"
	if at := slices.IndexFunc(entries, func(e audit.Entry) bool { return !strings.HasSuffix(e.Action, "share") }); at >= 0 {
		change = entries[at].Actor + " " + audittext.Action(entries[at].Action, entries[at].Detail)
	}
	f.Refuse("", "Since you opened this page, "+change+". "+advice)
	return err
}
