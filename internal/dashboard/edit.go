package dashboard

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/storage/audit"
)

// editView turns the form for a new experiment into that of a stored one.
type editView struct {
	experiment.Experiment
	// Opened is form.Digests of the definition as the form opened.
	Opened string
}

func editPage(r *request) (page, error) {
	e, err := r.experiment()
	if err != nil {
		return page{}, err
	}
	r.form = form.Of(e.Definition)
	r.preset("add", r.QueryParam("add"))
	return showEdit(r, e)
}

func showEdit(r *request, e experiment.Experiment) (page, error) {
	hasUnits, err := r.Service.DB.HasUnits(r.ctx, e.ID)
	if err != nil {
		return page{}, err
	}
	r.form.FrozenFields = e.Frozen(hasUnits)
	return definitionPage(r, "Edit "+e.Key, createView{Edit: &editView{e, form.Digests(e.Definition)}})
}

// edit shows the form again by itself, under the very edition that the form was compared with.
func edit(r *request) (page, error) {
	e, err := r.experiment()
	if err != nil {
		return page{}, err
	}
	f := r.form
	if f.Text("edition") != e.Edition {
		r.form = f.Rebased(e.Definition)
		err = r.staleForm("The form now has their changes as well as yours. Look it over, and save again.")
	} else if !f.Reshaping() {
		err = save(r, e)
		if errors.Is(err, experiment.ErrStale) {
			return edit(r)
		} else if err == nil && !f.Failed() {
			return seeOther(experimentPath(e.Key)), nil
		}
	}
	if err := r.form.Absorb(err); err != nil {
		return page{}, err
	}
	return showEdit(r, e)
}

func save(r *request, e experiment.Experiment) error {
	shown, typed := form.Of(e.Definition).Definition(), r.form.Definition()
	if r.form.Failed() {
		return nil
	}
	apply := func(d experiment.Definition) (experiment.Definition, error) {
		return d.Edited(shown, typed, r.form.RowOrigins())
	}
	_, err := r.Service.IfUnchanged(e.Edition).Change(r.ctx, r.key.Actor(), e.Key, apply)
	return err
}

// staleForm refuses a form by saying who changed the experiment after it was opened.
func (r *request) staleForm(advice string) error {
	entries, err := r.Service.Audit.Recent(r.ctx, r.Param("key"), 0, pageSize)
	change := "the experiment changed"
	at := slices.IndexFunc(entries, func(e audit.Entry) bool { return !strings.HasSuffix(e.Action, "share") })
	if at >= 0 {
		change = entries[at].Actor + " " + entries[at].Words()
	}
	return cmp.Or(err, experiment.Conflict("", "Since you opened this page, %s. %s", change, advice))
}
