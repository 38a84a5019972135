package dashboard

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/counting"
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
	return d.showUnit(c, key, newForm(url.Values{"id": {c.QueryParam("id")}}))
}

func (d *dashboard) showUnit(c echo.Context, key *access.Key, f *form) error {
	view := unitView{ID: f.values.Get("id")}
	shown := page{Template: "unit", Title: "Look up a unit", Section: "events", Form: f, Body: &view}
	if view.ID == "" {
		f.focus = "id"
		return shown.show(c, key)
	}
	read := func() (tally.Unit, error) {
		return d.Service.Tally.Unit(c.Request().Context(), view.ID, c.QueryParam("after"), pageSize, d.Service.Clock())
	}
	unit, err := read()
	// An id may hold spaces, but far more often they came along when it was pasted.
	if errors.Is(err, storage.ErrNotFound) && view.ID != f.text("id") {
		view.ID = f.text("id")
		unit, err = read()
	}
	if err == nil {
		view.Unit = &unit
	} else if !errors.Is(err, storage.ErrNotFound) && f.absorb(err) != nil {
		return err
	}
	for _, event := range unit.Events {
		view.Events = append(view.Events, unitEventRow{event, fatesOf(event)})
	}
	if !f.failed() && c.QueryParam("after") == "" {
		shown.Refresh = root + unitPath(view.ID)
	}
	return shown.show(c, key)
}

func unitPath(id string) string { return "/units?id=" + url.QueryEscape(id) }

func (d *dashboard) eraseUnit(c echo.Context, key *access.Key) error {
	f, err := d.readForm(c)
	if err != nil {
		return err
	}
	if f.text("confirm") == "" {
		f.refuse("confirm", "tick this to confirm")
		return d.showUnit(c, key, f)
	}
	erased, err := d.Service.Erase(c.Request().Context(), key.Actor(), f.values.Get("id"))
	if err := f.absorb(err); err != nil {
		return err
	} else if f.failed() {
		return d.showUnit(c, key, f)
	}
	return page{Template: "unit", Title: "Erased", Section: "events", Form: newForm(url.Values{}), Body: unitView{Erased: &erased}}.show(c, key)
}

func (d *dashboard) unlinkUnit(c echo.Context, key *access.Key) error {
	f, err := d.readForm(c)
	if err != nil {
		return err
	}
	if err := d.Service.Unlink(c.Request().Context(), key.Actor(), f.values.Get("anonymous_id")); err != nil {
		return err
	}
	return seeOther(c, unitPath(f.values.Get("id")))
}

type eventNamesView struct {
	Search string
	Names  paged[*storage.EventName]
}

func (d *dashboard) eventsPage(c echo.Context, key *access.Key) error {
	names, err := d.Service.DB.EventNames(c.Request().Context())
	if err != nil {
		return err
	}
	view := eventNamesView{Search: strings.TrimSpace(c.QueryParam("q"))}
	names = slices.DeleteFunc(names, func(name *storage.EventName) bool {
		return !strings.Contains(strings.ToLower(name.Name), strings.ToLower(view.Search))
	})
	// By the hour, so that rows do not swap places at every refresh.
	slices.SortStableFunc(names, func(a, b *storage.EventName) int {
		now := d.Service.Clock()
		return cmp.Compare(now.Sub(a.LastSeen)/time.Hour, now.Sub(b.LastSeen)/time.Hour)
	})
	view.Names, err = readPage(c, func(skip, limit int) ([]*storage.EventName, error) {
		return names[min(skip, len(names)):min(skip+limit, len(names))], nil
	})
	if err != nil {
		return err
	}
	return page{Template: "events", Title: "Events", Section: "events", Refresh: c.Request().URL.RequestURI(), Form: newForm(url.Values{}), Body: view}.show(c, key)
}

// reasonInWords says why an event or a unit is left out.
func reasonInWords(status counting.Status) string {
	return cmp.Or(leftOutReasons[status], strings.ReplaceAll(string(status), "_", " "))
}
