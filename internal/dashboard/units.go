package dashboard

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"temper/internal/counting"
	"temper/internal/dashboard/form"
	"temper/internal/storage"
	"temper/internal/storage/access"
	"temper/internal/storage/ingest"
	"temper/internal/storage/tally"
)

// mostNamedExperiments is how many are named for one reason of one event.
const mostNamedExperiments = 5

type unitView struct {
	ID string
	// Unit is nil where nothing is stored.
	Unit   *tally.Unit
	Events []unitEventRow
	Erased *ingest.Erasure
}

type unitEventRow struct {
	tally.UnitEvent
	Fates []fate
}

// fate is what some experiments made of an event.
type fate struct {
	Status      counting.Status
	Experiments []string
	More        int64
}

func fatesOf(event tally.UnitEvent) (fates []fate) {
	byStatus := map[counting.Status][]string{}
	for experiment, status := range event.Counted {
		byStatus[status] = append(byStatus[status], experiment)
	}
	rank := map[counting.Status]int{counting.Counted: -1, counting.Unassigned: 1, counting.NotRead: 2}
	for _, status := range slices.SortedFunc(maps.Keys(byStatus), func(a, b counting.Status) int { return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b)) }) {
		all := byStatus[status]
		slices.Sort(all)
		named := all[:min(len(all), mostNamedExperiments)]
		fates = append(fates, fate{status, named, int64(len(all) - len(named))})
	}
	return fates
}

func (d *dashboard) unitPage(c echo.Context, key *access.Key) error {
	return d.showUnit(c, key, form.New(url.Values{"id": {c.QueryParam("id")}}))
}

func (d *dashboard) showUnit(c echo.Context, key *access.Key, f *form.Form) error {
	view := unitView{ID: f.Values.Get("id")}
	shown := page{Template: "unit", Title: "Look up a unit", Section: "events", Form: f, Body: &view}
	if view.ID == "" {
		f.Focus = "id"
		return shown.show(c, key)
	}
	read := func() (tally.Unit, error) {
		return d.Service.Tally.Unit(c.Request().Context(), view.ID, c.QueryParam("after"), pageSize, d.Service.Clock())
	}
	unit, err := read()
	// An id may hold spaces, but far more often they came along when it was pasted.
	if errors.Is(err, storage.ErrNotFound) && view.ID != f.Text("id") {
		view.ID = f.Text("id")
		unit, err = read()
	}
	if err == nil {
		view.Unit = &unit
	} else if !errors.Is(err, storage.ErrNotFound) && f.Absorb(err) != nil {
		return err
	}
	for _, event := range unit.Events {
		view.Events = append(view.Events, unitEventRow{event, fatesOf(event)})
	}
	if !f.Failed() && c.QueryParam("after") == "" {
		shown.Refresh = root + unitPath(view.ID)
	}
	return shown.show(c, key)
}

func unitPath(id string) string { return "/units?id=" + url.QueryEscape(id) }

func (d *dashboard) eraseUnit(c echo.Context, key *access.Key, f *form.Form) error {
	if f.Text("confirm") == "" {
		f.Refuse("confirm", "tick this to confirm")
		return d.showUnit(c, key, f)
	}
	erased, err := d.Service.Erase(c.Request().Context(), key.Actor(), f.Values.Get("id"))
	if err := f.Absorb(err); err != nil {
		return err
	} else if f.Failed() {
		return d.showUnit(c, key, f)
	}
	return page{Template: "unit", Title: "Erased", Section: "events", Form: form.Empty(), Body: unitView{Erased: &erased}}.show(c, key)
}

func (d *dashboard) unlinkUnit(c echo.Context, key *access.Key, f *form.Form) error {
	if err := d.Service.Unlink(c.Request().Context(), key.Actor(), f.Values.Get("anonymous_id")); err != nil {
		return err
	}
	return seeOther(c, unitPath(f.Values.Get("id")))
}
